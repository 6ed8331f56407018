#include "node/metrics_text.h"

#include "archive/past_job.h"
#include "base/units.h"
#include "cli/plain.h"

#include <inttypes.h>
#include <math.h>

struct family {
    const char *name, *help;
};

enum {
    NODE_WEIGHT,
    NODE_SUBTREE_WEIGHT,
    NODE_CELLS,
    NODE_BUSY,
    NODE_MEMORY,
    NODE_FIELD_BYTES,
    NODE_DISK_USED,
    NODE_DISK_FREE,
    NODE_FAMILY_COUNT,
};

static const struct family NODE_FAMILIES[NODE_FAMILY_COUNT] = {
    [NODE_WEIGHT] = {"node_weight_cells_per_second", "Cell updates a second that the node can do."},
    [NODE_SUBTREE_WEIGHT] = {"node_subtree_weight_cells_per_second", "The weight of the node and all below."},
    [NODE_CELLS] = {"node_cells", "Cells that the node computes now."},
    [NODE_BUSY] = {"node_busy_ratio", "The share of recent time spent computing."},
    [NODE_MEMORY] = {"node_memory_bytes", "Memory that the node's devices may use."},
    [NODE_FIELD_BYTES] = {"node_field_bytes", "Memory that one copy of its cells takes."},
    [NODE_DISK_USED] = {"node_disk_used_bytes", "Checkpoints, inputs and results in its state folder."},
    [NODE_DISK_FREE] = {"node_disk_free_bytes", "Room for more of those."},
};

enum {
    JOB_STEP,
    JOB_STEPS,
    JOB_CHECKPOINT,
    JOB_RATE,
    JOB_ETA,
    JOB_ETA_LOW,
    JOB_ETA_HIGH,
    JOB_ROLLBACKS,
    JOB_REDONE,
    JOB_STEPPING,
    JOB_HALO_BYTES,
    JOB_MOVED_BYTES,
    JOB_CHECKPOINT_BYTES,
    JOB_WAIT,
    JOB_START_DELAY,
    JOB_CORE_SECONDS,
    JOB_FAMILY_COUNT,
};

static const struct family JOB_FAMILIES[JOB_FAMILY_COUNT] = {
    [JOB_STEP] = {"job_done_steps", "Steps done. A rollback lowers it."},
    [JOB_STEPS] = {"job_wanted_steps", "Steps that the job asks for."},
    [JOB_CHECKPOINT] = {"job_saved_steps", "The step of the newest committed checkpoint."},
    [JOB_RATE] = {"job_cells_per_second", "Recent cell updates a second."},
    [JOB_ETA] = {"job_remaining_seconds", "The forecast of the time left."},
    [JOB_ETA_LOW] = {"job_remaining_low_seconds", "The low end of the forecast's 90% interval."},
    [JOB_ETA_HIGH] = {"job_remaining_high_seconds", "The high end of the forecast's 90% interval."},
    [JOB_ROLLBACKS] = {"job_rollbacks_total", "Returns to a checkpoint."},
    [JOB_REDONE] = {"job_redone_steps_total", "Steps computed again after rollbacks."},
    [JOB_STEPPING] = {"job_stepping_seconds_total", "Wall time spent stepping."},
    [JOB_HALO_BYTES] = {"job_halo_bytes_total", "Halo data sent between nodes."},
    [JOB_MOVED_BYTES] = {"job_moved_bytes_total", "Field data moved to balance the load."},
    [JOB_CHECKPOINT_BYTES] = {"job_checkpoint_bytes_total", "Checkpoint data written, in all copies."},
    [JOB_WAIT] = {"job_queued_seconds", "For how long the job has been queued, while it is."},
    [JOB_START_DELAY] = {"job_start_delay_seconds", "From the job's submission to its first start."},
    [JOB_CORE_SECONDS] = {"job_core_seconds_total", "Cores that the job has held, times the time."},
};

static const char *const NODE_STATES[] = {"idle", "working", "away", "draining", "suspect", "barred"};

static double memory_of(const struct node_status *node)
{
    double bytes = 0;
    for (size_t i = 0; i < node->devices_count; i++)
        bytes += (double)node->devices[i].memory;
    return bytes;
}

static double seconds_between(int64_t from_ms, int64_t until_ms)
{
    return fmax((double)until_ms - (double)from_ms, 0) / 1000;
}

static double queued_seconds(const struct status *status, const struct job_record *record)
{
    return record->state == JOB_QUEUED
               ? seconds_between(max64(record->changed_ms, record->created), status->now_ms)
               : NAN;
}

static double core_seconds(const struct job_record *record)
{
    return past_job_core_seconds(
        &(struct past_job){.usage = record->usage, .usage_count = record->usage_count}, 0, INT64_MAX);
}

/* In these two, NAN stands for a figure that is not known, and gives no sample. */
static double node_value(const struct status *status, const struct node_status *node, size_t family)
{
    const double values[NODE_FAMILY_COUNT] = {
        [NODE_WEIGHT] = node->node.weight,
        [NODE_SUBTREE_WEIGHT] = node->subtree_weight,
        [NODE_CELLS] = (double)node->cells,
        [NODE_BUSY] = status->from_root ? node->busy : NAN,
        [NODE_MEMORY] = status->from_root ? memory_of(node) : NAN,
        [NODE_FIELD_BYTES] = (double)node->field_bytes,
        [NODE_DISK_USED] = status->from_root ? (double)node->disk_bytes : NAN,
        [NODE_DISK_FREE] = status->from_root ? (double)node->disk_room : NAN,
    };
    return values[family];
}

static double job_value(const struct status *status, const struct job_status *job, size_t family)
{
    const struct job_record *record = &job->record;
    const double values[JOB_FAMILY_COUNT] = {
        [JOB_STEP] = (double)record->step,
        [JOB_STEPS] = (double)record->steps,
        [JOB_CHECKPOINT] = record->checkpoint_step < 0 ? NAN : (double)record->checkpoint_step,
        [JOB_RATE] = status->from_root ? job->cells_per_second : NAN,
        [JOB_ETA] = job->has_eta ? job->eta_s : NAN,
        [JOB_ETA_LOW] = job->has_eta ? job->eta_low_s : NAN,
        [JOB_ETA_HIGH] = job->has_eta ? job->eta_high_s : NAN,
        [JOB_ROLLBACKS] = (double)record->rollbacks,
        [JOB_REDONE] = (double)record->steps_redone,
        [JOB_STEPPING] = (double)record->stepping_us / SECOND,
        [JOB_HALO_BYTES] = (double)record->traffic.halo,
        [JOB_MOVED_BYTES] = (double)record->traffic.moved,
        [JOB_CHECKPOINT_BYTES] = (double)record->traffic.checkpoint,
        [JOB_WAIT] = queued_seconds(status, record),
        [JOB_START_DELAY] = record->started_ms ? seconds_between(record->created, record->started_ms) : NAN,
        [JOB_CORE_SECONDS] = core_seconds(record),
    };
    return values[family];
}

static void introduce(struct family family, FILE *to)
{
    fprintf(to, "# HELP gridnode_%s %s\n# TYPE gridnode_%s %s\n", family.name, family.help, family.name,
            strstr(family.name, "_total") ? "counter" : "gauge");
}

static void write_gauge(struct family family, int64_t value, FILE *to)
{
    introduce(family, to);
    fprintf(to, "gridnode_%s %" PRId64 "\n", family.name, value);
}

/* One byte that is not UTF-8 would fail the whole scrape. */
static void write_label(const char *before, const char *text, FILE *to)
{
    char *plain = plain_line(text);
    fprintf(to, "%s=\"", before);
    for (const char *at = plain; *at; at++)
        fprintf(to, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    fputc('"', to);
    free(plain);
}

/* These two leave the braces open for further labels. */
static void open_node_sample(const char *name, const struct node *node, FILE *to)
{
    fprintf(to, "gridnode_%s", name);
    write_label("{node", node->name, to);
    write_label(",zone", node->zone, to);
}

static void open_job_sample(const char *name, const struct job_record *record, FILE *to)
{
    fprintf(to, "gridnode_%s{id=\"%" PRId64 "\"", name, record->id);
    write_label(",name", record->name, to);
    write_label(",owner", record->owner, to);
}

static void write_nodes(const struct status *status, FILE *to)
{
    const struct node_status *end = status->nodes + status->nodes_count;
    introduce((struct family){.name = "nodes", .help = "Living members in each state."}, to);
    for (size_t state = 0; state < COUNT_OF(NODE_STATES); state++) {
        size_t count = 0;
        for (const struct node_status *node = status->nodes; node < end; node++)
            count += strcmp(node->state, NODE_STATES[state]) == 0;
        fprintf(to, "gridnode_nodes{state=\"%s\"} %zu\n", NODE_STATES[state], count);
    }
    introduce((struct family){.name = "node_info", .help = "1 for each living member."}, to);
    for (const struct node_status *node = status->nodes; node < end; node++) {
        open_node_sample("node_info", &node->node, to);
        write_label(",version", node->node.version, to);
        fprintf(to, ",state=\"%s\"} 1\n", node->state);
    }
    for (size_t family = 0; family < NODE_FAMILY_COUNT; family++) {
        introduce(NODE_FAMILIES[family], to);
        for (const struct node_status *node = status->nodes; node < end; node++) {
            if (isfinite(node_value(status, node, family))) {
                open_node_sample(NODE_FAMILIES[family].name, &node->node, to);
                fprintf(to, "} %.15g\n", node_value(status, node, family));
            }
        }
    }
}

static void write_jobs(const struct status *status, FILE *to)
{
    introduce(
        (struct family){.name = "job_state", .help = "1 for the state that the job is in, 0 for the others."},
        to);
    for (size_t i = 0; i < status->jobs_count; i++) {
        for (int64_t state = 0; state < JOB_FORGOTTEN; state++) {
            open_job_sample("job_state", &status->jobs[i].record, to);
            fprintf(to, ",state=\"%s\"} %d\n", job_state_name(state), status->jobs[i].record.state == state);
        }
    }
    for (size_t family = 0; family < JOB_FAMILY_COUNT; family++) {
        introduce(JOB_FAMILIES[family], to);
        for (size_t i = 0; i < status->jobs_count; i++) {
            double value = job_value(status, &status->jobs[i], family);
            if (isfinite(value)) {
                open_job_sample(JOB_FAMILIES[family].name, &status->jobs[i].record, to);
                fprintf(to, "} %.15g\n", value);
            }
        }
    }
}

static void write_down(const struct status *status, FILE *to)
{
    introduce((struct family){.name = "node_down_seconds", .help = "For how long a lost node has been gone."},
              to);
    for (const struct down_node *node = status->down; node < status->down + status->down_count; node++) {
        write_label("gridnode_node_down_seconds{node", node->name, to);
        fprintf(to, "} %.15g\n", seconds_between(node->since_ms, status->now_ms));
    }
}

static void write_queue(const struct status *status, FILE *to)
{
    int64_t count = 0;
    double longest = 0;
    for (size_t i = 0; i < status->jobs_count; i++) {
        count += status->jobs[i].record.state == JOB_QUEUED;
        longest = fmax(longest, queued_seconds(status, &status->jobs[i].record));
    }
    write_gauge((struct family){.name = "queued_jobs", .help = "Jobs in the queue."}, count, to);
    introduce(
        (struct family){.name = "queue_longest_wait_seconds", .help = "Of the jobs that are queued now."},
        to);
    fprintf(to, "gridnode_queue_longest_wait_seconds %.15g\n", longest);
}

static void write_root(const struct status *status, FILE *to)
{
    introduce((struct family){.name = "root_info", .help = "1, if the root has answered for this page."}, to);
    if (!status->from_root)
        return;
    write_label("gridnode_root_info{node", status->nodes[0].node.name, to);
    fputs("} 1\n", to);
}

void metrics_text_write(const struct status *status, bool is_root, FILE *to)
{
    introduce((struct family){.name = "build_info", .help = "1, with this program's version."}, to);
    fputs("gridnode_build_info{version=\"" GRID_VERSION "\"} 1\n", to);
    write_gauge((struct family){.name = "member", .help = "1 while this node is in a tree."}, status != NULL,
                to);
    write_gauge((struct family){.name = "root", .help = "1 while this node is the root."}, is_root, to);
    if (!status)
        return;
    write_gauge((struct family){.name = "term", .help = "Rises with each change of root."}, status->term, to);
    write_root(status, to);
    write_nodes(status, to);
    write_down(status, to);
    write_queue(status, to);
    write_jobs(status, to);
}
