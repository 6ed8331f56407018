/* Before an attempt: a whole state to start from, and enough devices that have compiled the kernel. */
#include "root/simulation/coordinator.h"
#include "root/state/stored.h"

#include <inttypes.h>

enum { MOST_NAMED = 4 };
/* For a lost checkpoint's holders, even if the work is quickly redone. */
#define LEAST_WAIT_US (2 * SECOND)
/* For devices that are still compiling, once one is ready. Later ones get their share by a move. */
#define STRAGGLER_US (3 * SECOND)
#define PATIENT_STRAGGLER_US (30 * SECOND)

static bool wait_for(struct coordinator *coordinator, char *reason)
{
    jobs_report(coordinator->root->jobs, coordinator->entry, JOB_WAITING, reason);
    free(reason);
    return false;
}

/* The nodes that went last, or those of the grid before a restart that have not come back. */
static char *name_the_missing(const struct tree *tree)
{
    const struct graph *last = tree->last_graph;
    char *names = NULL;
    size_t count = tree->departed.count + (last ? last->count : 0);
    for (size_t i = 0, named = 0; i < count && named < MOST_NAMED; i++) {
        const char *name = i < tree->departed.count ? tree->departed.at[tree->departed.count - 1 - i]
                                                    : last->nodes[i - tree->departed.count].name;
        if (graph_find_name(tree->graph, name))
            continue;
        char *longer = named++ ? mem_format("%s, %s", names, name) : mem_text(name);
        free(names);
        names = longer;
    }
    return names ? names : mem_text("the nodes that held it");
}

/* A better checkpoint is worth waiting for about as long as it would take to compute it again. */
static bool has_waited_enough(struct coordinator *coordinator, int64_t usable)
{
    struct root *root = coordinator->root;
    struct job_entry *entry = coordinator->entry;
    const struct job_record *record = entry->record;
    if (!entry->incomplete_since)
        entry->incomplete_since = root->out->now;
    double step_us = (double)record->stepping_us / (double)max64(record->step + record->steps_redone, 1);
    int64_t redo_us = (int64_t)(step_us * (double)(record->checkpoint_step - max64(usable, 0)));
    int64_t until = entry->incomplete_since + max64(redo_us, LEAST_WAIT_US);
    if (root->tree->founded)
        until = max64(until, root->began_at + tree_timeout(root->tree));
    if (outbox_due(root->out, until))
        return true;
    char *names = name_the_missing(root->tree);
    wait_for(coordinator,
             mem_format("part of the checkpoint at step %" PRId64 " is missing. It waits up to %s for %s, "
                        "and then goes back to step %" PRId64,
                        record->checkpoint_step, units_duration(until - entry->incomplete_since).text, names,
                        max64(usable, 0)));
    free(names);
    return false;
}

static bool find_start(struct coordinator *coordinator, struct array_key *start)
{
    struct root *root = coordinator->root;
    struct job_entry *entry = coordinator->entry;
    int64_t usable = stored_newest_usable(root, entry);
    if (usable < entry->record->checkpoint_step && !has_waited_enough(coordinator, usable))
        return false;
    *start = (struct array_key){.dataset = entry->record->dataset,
                                .series = usable < 0 ? SERIES_INPUT : SERIES_STATE,
                                .step = max64(usable, 0)};
    entry->needs_input = usable < 0 && !stored_has_input(root, entry);
    if (!entry->needs_input)
        return true;
    if (!root_has_room_for_input(root, entry))
        return wait_for(coordinator,
                        mem_text("storage is full: no disk has room for its input. Fetch or forget "
                                 "jobs, or lend more with --disk"));
    if (entry->record->step || root->out->now - coordinator->began_at > MINUTE)
        return wait_for(coordinator,
                        mem_text("it needs its input, which a running `gridnode JOB` or `gridctl "
                                 "submit` supplies"));
    jobs_report(root->jobs, entry, JOB_QUEUED, "its input is on the way");
    return false;
}

struct readiness {
    int ready, compiling;
    const struct device_report *worst; /* the fault that says most */
    const char *warnings;
};

static struct readiness survey(const struct coordinator *coordinator, const part_list *parts)
{
    const struct root *root = coordinator->root;
    struct readiness found = {.warnings = ""};
    vec_each (part, parts) {
        const struct node_report *node_report = root_node_report(root, part->node);
        const struct device_report *device_report = &node_report->device_reports[part->device];
        bool is_ours = device_report->spec_hash == coordinator->spec->hash;
        uint64_t job_key = coordinator->entry->record->job_key;
        if (root_allocated(root, part->node) != job_key)
            continue;
        is_ours &= root_serves(root, part->node, job_key);
        if (part->weight > 0) {
            found.ready++;
            found.warnings = device_report->fault ? found.warnings : device_report->text;
        } else if (is_ours && device_report->fault && !device_report->attempt) {
            found.worst = !found.worst || device_report->fault == FAULT_COMPILE ? device_report : found.worst;
        } else if (!*node_report->away && !node_report->leaving && !(is_ours && device_report->ready)) {
            found.compiling++;
        }
    }
    found.compiling += root->roster.count < root->tree->graph->count;
    return found;
}

static void explain_lack(struct coordinator *coordinator, const struct readiness *found,
                         int64_t missing_cells)
{
    int64_t per_cell = plan_memory_per_cell(coordinator->spec->plan);
    if (found->ready)
        wait_for(
            coordinator,
            mem_format("it needs %s of memory, and %s of that is missing. Add nodes, or raise their --memory",
                       units_size(coordinator->spec->plan->cells * per_cell).text,
                       units_size(missing_cells * per_cell).text));
    else if (!found->worst && coordinator->root->tree->leaving)
        wait_for(coordinator, mem_format("%s is leaving, and no other node has a device to lend now",
                                         coordinator->root->tree->options.self.name));
    else if (!found->worst)
        wait_for(coordinator, mem_text("no node has a device to lend now"));
    else if (found->worst->fault == FAULT_UNFIT)
        wait_for(coordinator, mem_format("no device can run it: %s", found->worst->text));
    else
        coordinator_fail(coordinator, EXIT_JOB_FAILED, found->worst->text);
}

static void gather_devices(struct coordinator *coordinator, struct array_key start)
{
    struct root *root = coordinator->root;
    const struct job_record *record = coordinator->entry->record;
    part_list parts = balance_parts(coordinator);
    struct readiness found = survey(coordinator, &parts);
    int64_t missing = split_shares(&coordinator->spec->plan->layout, &parts);
    if (!missing && !coordinator->first_ready_at)
        coordinator->first_ready_at = root->out->now;
    int64_t patience = coordinator->is_rolling_back ? 0
                       : record->min_nodes > 1      ? PATIENT_STRAGGLER_US
                                                    : STRAGGLER_US;
    if (!missing && (!found.compiling || outbox_due(root->out, coordinator->first_ready_at + patience))) {
        coordinator_start(coordinator, &parts, start, found.warnings);
    } else if (found.compiling) {
        jobs_report(root->jobs, coordinator->entry,
                    coordinator->is_rolling_back ? JOB_RECOVERING : JOB_QUEUED, "compiling its kernel");
    } else if (faults_end_quarantines(coordinator)) {
        root_poke(root);
    } else {
        explain_lack(coordinator, &found, missing);
    }
    vec_free(&parts);
}

/* This is told at once, whatever else the job waits for. */
static bool fails_to_compile(struct coordinator *coordinator)
{
    part_list parts = balance_parts(coordinator);
    struct readiness found = survey(coordinator, &parts);
    vec_free(&parts);
    if (found.ready || found.compiling || !found.worst || found.worst->fault != FAULT_COMPILE)
        return false;
    coordinator_fail(coordinator, EXIT_BAD_INPUT, found.worst->text);
    return true;
}

void startup_advance(struct coordinator *coordinator)
{
    struct root *root = coordinator->root;
    int64_t nodes = (int64_t)root->tree->graph->count, wanted = coordinator->entry->record->min_nodes;
    struct array_key start;
    if (fails_to_compile(coordinator))
        return;
    if (nodes < wanted)
        wait_for(coordinator,
                 mem_format("it has %" PRId64 " of the %" PRId64 " nodes that it asks for", nodes, wanted));
    else if (root_has_all_reports(root) && find_start(coordinator, &start))
        gather_devices(coordinator, start);
}
