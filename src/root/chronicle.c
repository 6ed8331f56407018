#include "root/chronicle.h"

#include "jobtable/job_history.h"
#include "root/queue/requests.h"
#include "root/state/allocation.h"

#include <inttypes.h>
#include <math.h>

#define LOOK_GAP_US (400 * MILLISECOND)
/* A new reason to wait is logged after half of the wait so far, within these bounds. */
#define LEAST_WAIT_GAP_US SECOND
#define MOST_WAIT_GAP_US HOUR
#define PACE_GAP_US (30 * SECOND)
#define NOTABLE_PACE_RATIO 1.25

enum { MOST_NAMED = 8 };

/* A job's seat on a node, as it was last seen. */
struct node_trace {
    uint64_t id, job_key;
    struct seat seat;
    char *name;
    bool is_away, stalls, is_leaving;
};

/* The nodes that one job has got, or given up, at one time. */
struct node_change {
    uint64_t job_key;
    bool is_gain;
    size_t count;
    const char *names;
};

struct changes {
    struct pool pool;
    VEC(struct node_change) all;
};

void chronicle_free(struct chronicle *chronicle)
{
    vec_each (trace, &chronicle->nodes)
        free(trace->name);
    vec_free(&chronicle->nodes);
}

static struct job_entry *active_job(const struct grid *grid, uint64_t job_key)
{
    struct job_entry *entry = job_key ? jobs_find(grid->jobs, job_key) : NULL;
    return entry && job_state_is_active(entry->record->state) ? entry : NULL;
}

static void add_change(struct changes *changes, uint64_t job_key, bool is_gain, const char *name)
{
    vec_each (change, &changes->all) {
        if (change->job_key != job_key || change->is_gain != is_gain)
            continue;
        if (change->count++ < MOST_NAMED)
            change->names = pool_format(&changes->pool, "%s, %s", change->names, name);
        return;
    }
    vec_push(&changes->all, (struct node_change){job_key, is_gain, 1, pool_text(&changes->pool, name)});
}

static void note_changes(const struct grid *grid, struct changes *changes)
{
    vec_each (change, &changes->all) {
        struct job_entry *entry = active_job(grid, change->job_key);
        const char *more = change->count > MOST_NAMED
                               ? pool_format(&changes->pool, " and %zu more", change->count - MOST_NAMED)
                               : "";
        if (entry)
            job_history_note(grid->jobs, entry, "nodes", "it %s %s%s", change->is_gain ? "gets" : "gives up",
                             change->names, more);
    }
    vec_free(&changes->all);
    pool_free(&changes->pool);
}

static void note_departure(const struct grid *grid, const struct node_trace *trace)
{
    const struct graph_record *graph = grid->peers->graph->record;
    struct job_entry *entry = active_job(grid, trace->job_key);
    if (!entry)
        return;
    for (size_t i = 0; i < graph->down_count; i++) {
        if (!strcmp(graph->down[i].name, trace->name)) {
            job_history_note(grid->jobs, entry, "lost", "%s: %s", trace->name, graph->down[i].reason);
            return;
        }
    }
    job_history_note(grid->jobs, entry, trace->is_leaving ? "nodes" : "lost", "%s %s", trace->name,
                     trace->is_leaving ? "has left the grid" : "was restarted, or has joined again");
}

/* A flow's seat changes with each of its commands, which is no news. */
static bool has_kept_seat(const struct grid *grid, const struct node *node, const struct node_trace *trace)
{
    struct seat seat = node_seat(node, trace->job_key);
    const struct job_entry *entry = active_job(grid, trace->job_key);
    return seat.job_key && (seat_equal(seat, trace->seat) || !entry || entry->record->is_flow);
}

/* Keeps the traces of the seats that are still there, and notes them in `kept`. */
static void drop_traces(struct chronicle *chronicle, struct changes *changes, struct map *kept)
{
    const struct grid *grid = chronicle->queue->grid;
    size_t count = 0;
    vec_each (trace, &chronicle->nodes) {
        const struct node *node = graph_find(grid->peers->graph, trace->id);
        if (node && has_kept_seat(grid, node, trace)) {
            trace->is_leaving = node->leaving;
            map_put(kept, hash_pair(trace->id, trace->job_key), chronicle);
            chronicle->nodes.at[count++] = *trace;
            continue;
        }
        if (node)
            add_change(changes, trace->job_key, false, node->name);
        else
            note_departure(grid, trace);
        free(trace->name);
    }
    chronicle->nodes.count = count;
}

/* A part of a node is named with its size, as a job may give it up for a smaller one. */
static const char *name_seat(const struct grid *grid, const struct node *node, struct seat seat,
                             struct pool *pool)
{
    const struct node_report *report = seat.is_whole ? NULL : grid_node_report(grid, node->id);
    return report ? pool_format(pool, "%s (%" PRId64 " of %" PRId64 " cores)", node->name,
                                seat_cores(seat, report), seat_cores((struct seat){.is_whole = true}, report))
                  : node->name;
}

static void add_traces(struct chronicle *chronicle, const struct node *node, const struct map *kept,
                       struct changes *changes)
{
    seat_list seats = {0};
    node_list_seats(node, &seats);
    vec_each (seat, &seats) {
        if (map_get(kept, hash_pair(node->id, seat->job_key)))
            continue;
        add_change(changes, seat->job_key, true,
                   name_seat(chronicle->queue->grid, node, *seat, &changes->pool));
        vec_push(&chronicle->nodes, (struct node_trace){.id = node->id,
                                                        .job_key = seat->job_key,
                                                        .seat = *seat,
                                                        .name = mem_text(node->name),
                                                        .is_leaving = node->leaving});
    }
    vec_free(&seats);
}

static void note_new_root(const struct grid *grid)
{
    vec_each (entry, &grid->jobs->all) {
        int64_t state = (*entry)->record->state;
        (*entry)->meter = (struct core_meter){0};
        (*entry)->trace = (struct job_trace){0};
        if (job_state_is_active(state) && state != JOB_QUEUED)
            job_history_note(grid->jobs, *entry, "root", "%s is now the root", grid->peers->self->name);
    }
}

void chronicle_follow_tree(struct chronicle *chronicle)
{
    const struct grid *grid = chronicle->queue->grid;
    struct changes changes = {0};
    if (!chronicle->has_begun)
        note_new_root(grid);
    chronicle->has_begun = true;
    struct map kept = {0};
    drop_traces(chronicle, &changes, &kept);
    for (size_t i = 0; i < grid->peers->graph->count; i++)
        add_traces(chronicle, &grid->peers->graph->nodes[i], &kept, &changes);
    map_free(&kept);
    note_changes(grid, &changes);
}

static void watch_node(const struct grid *grid, struct node_trace *trace)
{
    struct job_entry *entry = active_job(grid, trace->job_key);
    const struct node_report *report = entry ? grid_job_report(grid, trace->id, trace->job_key) : NULL;
    if (!report)
        return;
    int64_t stall_us = 0;
    for (size_t i = 0; i < report->device_reports_count; i++)
        stall_us = max64(stall_us, report->device_reports[i].stall_us);
    if (*report->away && !trace->is_away)
        job_history_note(grid->jobs, entry, "away", "%s steps aside: %s", trace->name, report->away);
    if (!*report->away && trace->is_away)
        job_history_note(grid->jobs, entry, "back", "%s is lent again", trace->name);
    if (stall_us && !trace->stalls)
        job_history_note(grid->jobs, entry, "stall", "%s stands still for %s at a time", trace->name,
                         units_duration(stall_us).text);
    trace->is_away = *report->away != '\0';
    trace->stalls = stall_us > 0;
}

static void watch_wait(const struct chronicle *chronicle, struct job_entry *entry)
{
    const struct grid *grid = chronicle->queue->grid;
    struct job_trace *trace = &entry->trace;
    int64_t now = grid->out->now;
    if (!trace->waits_since)
        trace->waits_since = now;
    if (now < trace->wait_look_at)
        return;
    struct pool pool = {0};
    struct job_status status = {.record.reason = ""};
    queue_explain(chronicle->queue, entry, &status, &pool);
    trace->wait_look_at = now + clamp64((now - trace->waits_since) / 10, LEAST_WAIT_GAP_US, MINUTE);
    if (*status.record.reason && hash_text(status.record.reason) != trace->wait_hash) {
        job_history_note(grid->jobs, entry, "queued", "%s", status.record.reason);
        trace->wait_hash = hash_text(status.record.reason);
        trace->wait_look_at =
            now + clamp64((now - trace->waits_since) / 2, LEAST_WAIT_GAP_US, MOST_WAIT_GAP_US);
    }
    pool_free(&pool);
}

/* The node that computes most of the time is the one that the others wait for. */
static const char *name_busiest(const struct chronicle *chronicle, uint64_t job_key, struct pool *pool)
{
    const char *name = NULL;
    double most = 0;
    vec_each (trace, &chronicle->nodes) {
        const struct node_report *report =
            trace->job_key == job_key ? grid_job_report(chronicle->queue->grid, trace->id, job_key) : NULL;
        for (size_t i = 0; report && i < report->device_reports_count; i++) {
            name = report->device_reports[i].busy > most ? trace->name : name;
            most = fmax(most, report->device_reports[i].busy);
        }
    }
    return name ? pool_format(pool, "; %s is the busiest node, and computes %.0f%% of the time", name,
                              100 * most)
                : "";
}

static void watch_pace(const struct chronicle *chronicle, struct job_entry *entry)
{
    const struct grid *grid = chronicle->queue->grid;
    struct job_trace *trace = &entry->trace;
    int64_t steps = entry->record->step - trace->paced_step, elapsed_us = grid->out->now - trace->paced_at;
    if (trace->paced_at && (elapsed_us < PACE_GAP_US || !steps))
        return;
    double step_us = trace->paced_at && steps > 0 ? (double)elapsed_us / (double)steps : 0;
    trace->paced_at = grid->out->now;
    trace->paced_step = entry->record->step;
    if (!step_us || fmax(step_us, trace->step_us) < NOTABLE_PACE_RATIO * fmin(step_us, trace->step_us))
        return;
    struct pool pool = {0};
    const char *before =
        trace->step_us ? pool_format(&pool, ", after %s", units_delay(trace->step_us).text) : "";
    job_history_note(grid->jobs, entry, "pace", "a step takes %s%s%s", units_delay(step_us).text, before,
                     name_busiest(chronicle, entry->record->job_key, &pool));
    trace->step_us = step_us;
    pool_free(&pool);
}

static void watch_job(const struct chronicle *chronicle, struct job_entry *entry)
{
    struct job_trace *trace = &entry->trace;
    if (entry->record->state == JOB_QUEUED)
        watch_wait(chronicle, entry);
    else
        trace->waits_since = trace->wait_look_at = (int64_t)(trace->wait_hash = 0);
    if (entry->record->state == JOB_RUNNING && !entry->record->is_flow)
        watch_pace(chronicle, entry);
    else
        trace->paced_at = 0;
}

void chronicle_advance(struct chronicle *chronicle)
{
    const struct grid *grid = chronicle->queue->grid;
    bool looks = grid->out->now >= chronicle->look_at;
    if (looks)
        chronicle->look_at = grid->out->now + LOOK_GAP_US;
    vec_each (trace, &chronicle->nodes)
        watch_node(grid, trace);
    if (looks)
        vec_each (entry, &grid->jobs->all)
            watch_job(chronicle, *entry);
}

void chronicle_meter(struct chronicle *chronicle)
{
    const struct grid *grid = chronicle->queue->grid;
    bool looks = grid->out->now >= chronicle->meter_at;
    if (looks)
        chronicle->meter_at = grid->out->now + LOOK_GAP_US;
    vec_each (entry, &grid->jobs->all) {
        int64_t cores =
            job_state_is_active((*entry)->record->state) ? allocation_cores_used(grid, *entry) : 0;
        if (cores != (*entry)->meter.cores || (looks && cores))
            job_history_meter(grid->jobs, *entry, cores);
    }
}
