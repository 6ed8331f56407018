#include "root/state/bars.h"

#include "base/shell_word.h"
#include "jobtable/job_history.h"
#include "jobtable/transitions.h"

#include <inttypes.h>

const struct bar *bars_find(const struct grid *grid, uint64_t node, int64_t device)
{
    const struct accounting *accounting = &grid->jobs->accounting;
    return accounting->ledger.bars_count
               ? accounting_find_bar(accounting, graph_find(grid->peers->graph, node)->name,
                                     grid_node_report(grid, node)->devices[device].identity)
               : NULL;
}

bool bars_cover(const struct grid *grid, uint64_t node)
{
    const struct node_report *node_report = grid_node_report(grid, node);
    bool covers = node_report && node_report->devices_count;
    for (size_t d = 0; covers && d < node_report->devices_count; d++)
        covers = bars_find(grid, node, (int64_t)d);
    return covers;
}

const char *bars_name_device(const struct grid *grid, uint64_t node, int64_t device, struct pool *pool)
{
    const struct device *about = &grid_node_report(grid, node)->devices[device];
    return pool_format(pool, "device %" PRId64 " (%s) of %s", about->index, about->name,
                       graph_find(grid->peers->graph, node)->name);
}

void bars_add(struct grid *grid, uint64_t node, int64_t device, int64_t job_id)
{
    const struct device *about = &grid_node_report(grid, node)->devices[device];
    accounting_set_bar(&grid->jobs->accounting,
                       (struct bar){.node = graph_find(grid->peers->graph, node)->name,
                                    .identity = about->identity,
                                    .device = about->index,
                                    .set_ms = grid->out->wall_ms,
                                    .job_id = job_id});
    accounting_publish(&grid->jobs->accounting, grid->peers);
}

const char *bars_explain(const struct bar *bar, struct pool *pool)
{
    return pool_format(pool,
                       "device %" PRId64 " of %s is barred, as it computed wrongly in job %" PRId64
                       "; `gridctl trust %s` lifts that",
                       bar->device, bar->node, bar->job_id, shell_word(bar->node, pool));
}

bool bars_lift(struct grid *grid, const char *node, struct error *error)
{
    struct accounting *accounting = &grid->jobs->accounting;
    bool is_known = graph_find_name(grid->peers->graph, node), has_lifted = false;
    for (size_t i = 0; i < accounting->ledger.bars_count; i++) {
        struct bar bar = accounting->ledger.bars[i];
        is_known |= !strcmp(bar.node, node);
        if (bar.is_lifted || strcmp(bar.node, node) != 0)
            continue;
        bar.is_lifted = has_lifted = true;
        bar.set_ms = grid->out->wall_ms;
        accounting_set_bar(accounting, bar);
        outbox_log(grid->out, "device %" PRId64 " of %s is no longer barred", bar.device, node);
        job_history_note_order(grid->jobs, "trust", "device %" PRId64 " of %s", bar.device, node);
    }
    if (has_lifted) {
        accounting_publish(accounting, grid->peers);
        grid_poke(grid);
    }
    if (!is_known)
        return error_set(error, EXIT_BAD_INPUT, "the grid has no node named %s; `gridtop --once` lists them",
                         node);
    return accounting_is_kept(accounting, grid->peers);
}

static bool is_in_use(const struct jobs *jobs, uint64_t dataset)
{
    job_list sharers = jobs_of_dataset(jobs, dataset);
    vec_each (entry, &sharers)
        if ((*entry)->record->state != JOB_FORGOTTEN && !(*entry)->record->is_flow)
            return true;
    return false;
}

void bars_follow_table(struct grid *grid)
{
    vec_each (entry, &grid->jobs->all)
        for (size_t i = 0; i < (*entry)->record->spoiled_count; i++)
            if (is_in_use(grid->jobs, (*entry)->record->spoiled[i]))
                jobs_start_over(grid->jobs, (*entry)->record->spoiled[i],
                                "it shares its checkpoints with a job that was computed wrongly");
}
