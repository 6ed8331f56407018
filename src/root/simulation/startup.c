#include "root/simulation/startup.h"

#include "jobtable/transitions.h"
#include "root/state/allocation.h"
#include "root/state/bars.h"
#include "root/state/input.h"
#include "root/state/stored.h"

#include <inttypes.h>

enum { MOST_NAMED = 4 };
/* For a lost checkpoint's holders, even if the work is quickly redone. */
#define LEAST_WAIT_US (2 * SECOND)
/* For devices that are still compiling, once one is ready. Later ones get their share by a move. */
#define STRAGGLER_US (3 * SECOND)
#define PATIENT_STRAGGLER_US (30 * SECOND)
#define LINK_TESTS_US (10 * SECOND)
#define HURRIED_LINK_TESTS_US SECOND

static bool wait_for(struct startup *startup, char *reason)
{
    jobs_report(startup->attempt->grid->jobs, startup->attempt->entry, JOB_WAITING, reason);
    free(reason);
    return false;
}

/* The nodes that went last, or those of the grid before a restart that have not come back. */
static char *name_the_missing(const struct peers *peers)
{
    const struct graph *last = peers->last_graph;
    char *names = NULL;
    size_t count = peers->departed.count + (last ? last->count : 0);
    for (size_t i = 0, named = 0; i < count && named < MOST_NAMED; i++) {
        const char *name = i < peers->departed.count ? peers->departed.at[peers->departed.count - 1 - i]
                                                     : last->nodes[i - peers->departed.count].name;
        if (graph_find_name(peers->graph, name))
            continue;
        char *longer = named++ ? mem_format("%s, %s", names, name) : mem_text(name);
        free(names);
        names = longer;
    }
    return names ? names : mem_text("the nodes that held it");
}

/* A better checkpoint is worth waiting for about as long as it would take to compute it again. */
static bool has_waited_enough(struct startup *startup, int64_t usable)
{
    struct grid *grid = startup->attempt->grid;
    struct job_entry *entry = startup->attempt->entry;
    const struct job_record *record = entry->record;
    if (!entry->incomplete_since)
        entry->incomplete_since = grid->out->now;
    int64_t back_to = max64(usable, jobs_first_step(entry));
    int64_t redo_us = (int64_t)(jobs_mean_step_us(entry) * (double)(record->checkpoint_step - back_to));
    int64_t until = entry->incomplete_since + max64(redo_us, LEAST_WAIT_US);
    if (grid->founded)
        until = max64(until, grid->began_at + peers_timeout(grid->peers));
    if (outbox_due(grid->out, until))
        return true;
    char *names = name_the_missing(grid->peers);
    wait_for(startup,
             mem_format("part of the checkpoint at step %" PRId64 " is missing. It waits up to %s for %s, "
                        "and then goes back to step %" PRId64,
                        record->checkpoint_step, units_duration(until - entry->incomplete_since).text, names,
                        back_to));
    free(names);
    return false;
}

static bool find_start(struct startup *startup, struct array_key *start)
{
    struct grid *grid = startup->attempt->grid;
    struct job_entry *entry = startup->attempt->entry;
    int64_t usable = stored_newest_usable(grid, entry);
    if (usable < entry->record->checkpoint_step && !has_waited_enough(startup, usable))
        return false;
    *start =
        usable < 0
            ? stored_input(entry)
            : (struct array_key){.dataset = entry->record->dataset, .series = SERIES_STATE, .step = usable};
    entry->needs_input =
        (usable < 0 && !stored_has_input(grid, entry)) || stored_lacking_forcing(grid, entry, usable) >= 0;
    if (!entry->needs_input)
        return true;
    if (!input_has_room(grid, entry))
        return wait_for(startup, mem_text("storage is full: no disk has room for its input. Fetch or forget "
                                          "jobs, or lend more with --disk"));
    /* Only its first try may keep the nodes from others for so long. */
    bool is_overdue = entry->queue_entry.stalled_until || grid->out->now - startup->began_at > MINUTE;
    if (entry->record->step > jobs_first_step(entry) || is_overdue)
        return wait_for(startup, mem_text("it needs its input, which a running `gridnode JOB` or `gridctl "
                                          "submit` supplies"));
    jobs_report(grid->jobs, entry, JOB_QUEUED, "its input is on the way");
    return false;
}

struct readiness {
    int ready, compiling;
    int unseated;                      /* of those that count as compiling */
    const struct device_report *worst; /* the fault that says most */
    const char *warnings;
    const struct bar *bar; /* of one of its devices */
};

static struct readiness count_ready(const struct startup *startup, const part_list *parts)
{
    const struct attempt *attempt = startup->attempt;
    const struct grid *grid = attempt->grid;
    struct readiness found = {.warnings = ""};
    vec_each (part, parts) {
        const struct node_report *node_report = devices_node_report(attempt, part->node);
        const struct device_report *device_report = &node_report->device_reports[part->device];
        bool is_ours = device_report->spec_hash == attempt->spec->hash;
        uint64_t job_key = attempt->entry->record->job_key;
        if (!allocation_wants_device(grid, part->node, part->device, job_key))
            continue;
        is_ours &= allocation_serves(grid, part->node, job_key) &&
                   grid_job_report_is_current(grid, part->node, job_key);
        if (part->weight > 0) {
            found.ready++;
            found.warnings = device_report->fault ? found.warnings : device_report->text;
        } else if (bars_find(grid, part->node, part->device)) {
            found.bar = bars_find(grid, part->node, part->device);
        } else if (is_ours && device_report->fault && !device_report->attempt) {
            found.worst = !found.worst || device_report->fault == FAULT_COMPILE ? device_report : found.worst;
        } else if (!*node_report->away && !node_report->leaving && !(is_ours && device_report->ready)) {
            found.compiling++;
            found.unseated += !allocation_serves(grid, part->node, job_key);
        }
    }
    found.compiling += grid->reports.count < grid->peers->graph->count;
    return found;
}

static void wait_for_healthy_device(struct startup *startup, const struct bar *bar)
{
    struct pool pool = {0};
    wait_for(startup, mem_format("no healthy device is left: %s", bars_explain(bar, &pool)));
    pool_free(&pool);
}

/* The queue's estimate leaves out what each device sets aside, so it is told to ask for more. */
static void wait_for_memory(struct startup *startup, int64_t missing_cells)
{
    const struct plan *plan = startup->attempt->spec->plan;
    struct queue_entry *queue_entry = &startup->attempt->entry->queue_entry;
    int64_t per_cell = plan_memory_per_cell(plan), missing = missing_cells * per_cell;
    queue_entry->least_memory = max64(queue_entry->least_memory, queue_entry->memory + missing);
    wait_for(
        startup,
        mem_format("it needs %s of memory, and %s of that is missing. Add nodes, or raise their --memory",
                   units_size(plan->cells * per_cell).text, units_size(missing).text));
}

static void explain_lack(struct startup *startup, const struct readiness *found, int64_t missing_cells,
                         struct startup_outcome *outcome)
{
    const struct attempt *attempt = startup->attempt;
    if (found->ready)
        wait_for_memory(startup, missing_cells);
    else if (found->bar && !found->worst)
        wait_for_healthy_device(startup, found->bar);
    else if (!found->worst && attempt->grid->peers->leaving)
        wait_for(startup, mem_format("%s is leaving, and no other node has a device to lend now",
                                     attempt->grid->peers->self->name));
    else if (!found->worst)
        wait_for(startup, mem_text("no node has a device to lend now"));
    else if (found->worst->fault == FAULT_UNFIT)
        wait_for(startup, mem_format("no device can run it: %s", found->worst->text));
    else
        *outcome = (struct startup_outcome){.exit_code = EXIT_JOB_FAILED, .text = found->worst->text};
}

static void gather_devices(struct startup *startup, struct array_key start, struct startup_outcome *outcome)
{
    const struct attempt *attempt = startup->attempt;
    struct grid *grid = attempt->grid;
    const struct job_record *record = attempt->entry->record;
    part_list parts = balance_parts(startup->balance);
    struct readiness found = count_ready(startup, &parts);
    int64_t missing =
        split_shares(&attempt->spec->plan->layout, &parts, layout_all(&attempt->spec->plan->layout));
    if (!missing && !startup->first_ready_at)
        startup->first_ready_at = grid->out->now;
    int64_t patience = startup->is_rolling_back ? 0
                       : record->min_nodes > 1  ? PATIENT_STRAGGLER_US
                                                : STRAGGLER_US;
    bool awaits_links =
        devices_test_new_links(attempt, &parts) &&
        !outbox_due(grid->out, startup->first_ready_at +
                                   (startup->is_rolling_back ? HURRIED_LINK_TESTS_US : LINK_TESTS_US));
    if (!missing && !found.compiling && awaits_links) {
        jobs_report(grid->jobs, attempt->entry, startup->is_rolling_back ? JOB_RECOVERING : JOB_QUEUED,
                    "measuring the links");
    } else if (!missing && (!found.compiling || outbox_due(grid->out, startup->first_ready_at + patience))) {
        *outcome = (struct startup_outcome){
            .is_ready = true, .parts = parts, .start = start, .text = found.warnings};
        return;
    } else if (found.compiling) {
        jobs_report(grid->jobs, attempt->entry, startup->is_rolling_back ? JOB_RECOVERING : JOB_QUEUED,
                    found.unseated == found.compiling && allocation_awaits_commands(grid, record->job_key)
                        ? "it waits for the commands that hold its cores to end"
                        : "compiling its kernel");
    } else if (faults_readmit(startup->faults)) {
        grid_poke(grid);
    } else {
        explain_lack(startup, &found, missing, outcome);
    }
    vec_free(&parts);
}

/* This is told at once, whatever else the job waits for. */
static bool fails_to_compile(struct startup *startup, struct startup_outcome *outcome)
{
    part_list parts = balance_parts(startup->balance);
    struct readiness found = count_ready(startup, &parts);
    vec_free(&parts);
    if (found.ready || found.compiling || !found.worst || found.worst->fault != FAULT_COMPILE)
        return false;
    *outcome = (struct startup_outcome){.exit_code = EXIT_BAD_INPUT, .text = found.worst->text};
    return true;
}

void startup_reset(struct startup *startup)
{
    startup->first_ready_at = 0;
}

void startup_advance(struct startup *startup, struct startup_outcome *outcome)
{
    struct grid *grid = startup->attempt->grid;
    int64_t nodes = (int64_t)grid->peers->graph->count, wanted = startup->attempt->entry->record->min_nodes;
    struct array_key start;
    if (fails_to_compile(startup, outcome))
        return;
    if (nodes < wanted)
        wait_for(startup,
                 mem_format("it has %" PRId64 " of the %" PRId64 " nodes that it asks for", nodes, wanted));
    else if (grid_has_all_reports(grid) && find_start(startup, &start))
        gather_devices(startup, start, outcome);
}
