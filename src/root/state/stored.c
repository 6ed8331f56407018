#include "root/state/stored.h"

#include "job/cadence.h"
#include "job/forcing.h"

static bool is_whole(const struct grid *grid, const struct job_entry *entry, uint64_t series, int64_t step)
{
    struct replicas *replicas =
        catalog_find(&grid->catalog,
                     (struct array_key){.dataset = entry->record->dataset, .series = series, .step = step});
    return replicas_copies(replicas, spec_blocks(entry->spec)) > 0;
}

struct replicas *stored_checkpoint(const struct grid *grid, const struct job_entry *entry, int64_t step)
{
    return catalog_find(
        &grid->catalog,
        (struct array_key){.dataset = entry->record->dataset, .series = SERIES_STATE, .step = step});
}

int64_t stored_copies_wanted(const struct grid *grid, const struct job_entry *entry)
{
    const struct graph *graph = grid->peers->graph;
    int64_t wanted = max64(entry->spec->job->checkpoint_copies, 1), staying = 0;
    for (size_t i = 0; i < graph->count && staying < wanted; i++)
        staying += !graph->nodes[i].leaving;
    return max64(staying, 1);
}

static int64_t journal_reach(const struct grid *grid, const struct job_entry *entry, struct range steps)
{
    struct array_key journal = {.dataset = entry->record->dataset, .series = entry->spec->plan->journal_id};
    tier_list tiers = replicas_tiers(catalog_find(&grid->catalog, journal), steps, NULL);
    int64_t reach = steps.begin;
    for (size_t i = 0; i < tiers.count && tiers.at[i].copies; i++)
        reach = tiers.at[i].blocks.end;
    vec_free(&tiers);
    return reach;
}

range_set stored_quiet_steps(const struct grid *grid, uint64_t dataset, const struct job_view *view,
                             int64_t from)
{
    struct array_key array = {.dataset = dataset, .series = cadence_quiet_id(view)};
    const struct replicas *replicas = view->clock ? catalog_find(&grid->catalog, array) : NULL;
    range_set quiet = {0};
    for (size_t i = 0; replicas && i < replicas->holders.count; i++)
        vec_each (range, &replicas->holders.at[i].ranges)
            if (range->end > from)
                range_set_add(&quiet, *range);
    return quiet;
}

/* The first step from this one on at which the view is due and not stored, or the limit. */
static int64_t view_reach(const struct grid *grid, const struct job_entry *entry, size_t index,
                          struct range steps)
{
    const struct plan *plan = entry->spec->plan;
    const struct job_view *view = &plan->job->views[index];
    range_set quiet = stored_quiet_steps(grid, entry->record->dataset, view, steps.begin);
    int64_t step = cadence_may_be_due_from(plan->job, view, &quiet, steps.begin);
    while (step < steps.end && is_whole(grid, entry, plan->views[index].id, step))
        step = cadence_may_be_due_from(plan->job, view, &quiet, step + 1);
    vec_free(&quiet);
    return min64(step, steps.end);
}

int64_t stored_outputs_reach(const struct grid *grid, const struct job_entry *entry)
{
    const struct plan *plan = entry->spec->plan;
    int64_t reach = plan->job->steps + 1, rows_from = reach;
    vec_each (output, &entry->spec->outputs) {
        int64_t from = max64(entry->record->fetched_to, record_output_from(entry->record, output->id));
        if (output->kind != OUTPUT_VIEW) {
            rows_from = min64(rows_from, max64(from, plan->job->start.step));
            continue;
        }
        reach = view_reach(grid, entry, output->index, (struct range){from, reach});
    }
    return rows_from < reach ? min64(reach, journal_reach(grid, entry, (struct range){rows_from, reach}))
                             : reach;
}

static bool lacks_last_row(const struct grid *grid, const struct job_entry *entry)
{
    const struct plan *plan = entry->spec->plan;
    struct array_key row = {
        .dataset = entry->record->dataset, .series = plan->journal_id, .step = plan->job->steps};
    return job_has_extra_row(plan->job) && !entry->record->last_row_is_inline &&
           !catalog_find(&grid->catalog, row);
}

int64_t stored_ready_to(const struct grid *grid, const struct job_entry *entry)
{
    int64_t end = entry->spec->job->steps + !lacks_last_row(grid, entry);
    return min64(min64(stored_outputs_reach(grid, entry), end), entry->record->step + 1);
}

int64_t stored_newest_before(const struct grid *grid, const struct job_entry *entry, int64_t step)
{
    int64_t newest = -1;
    vec_each (replicas, &grid->catalog.all) {
        struct array_key array = (*replicas)->array;
        if (array.dataset == entry->record->dataset && array.series == SERIES_STATE && array.step > newest &&
            array.step < step && replicas_copies(*replicas, spec_blocks(entry->spec)))
            newest = array.step;
    }
    return newest;
}

int64_t stored_newest_usable(const struct grid *grid, const struct job_entry *entry)
{
    const struct job_record *record = entry->record;
    int64_t reached =
        max64(record->reached, jobs_known_reach(grid->jobs, record->dataset, entry->spec->job, 0));
    /* The rows at a checkpoint's own step are sampled again when it is loaded, but its views are not. */
    return stored_newest_before(grid, entry, min64(stored_outputs_reach(grid, entry), reached + 1));
}

bool stored_has_input(const struct grid *grid, const struct job_entry *entry)
{
    return !entry->spec->plan->input.cell_bytes ||
           replicas_copies(catalog_find(&grid->catalog, stored_input(entry)), spec_blocks(entry->spec)) > 0;
}

struct range stored_forcing_blocks(const struct job_entry *entry, size_t forcing, int64_t step)
{
    const struct job *job = entry->spec->job;
    return forcing_blocks(entry->spec->plan, forcing,
                          (struct range){max64(step, job->start.step), job->steps});
}

int64_t stored_lacking_forcing(const struct grid *grid, const struct job_entry *entry, int64_t step)
{
    for (size_t n = 0; n < entry->spec->job->forcings_count; n++) {
        struct range blocks = stored_forcing_blocks(entry, n, step);
        tier_list tiers =
            replicas_tiers(catalog_find(&grid->catalog, stored_forcing(entry, n)), blocks, NULL);
        bool lacks = false;
        vec_each (tier, &tiers)
            lacks |= !tier->copies && range_length(tier->blocks);
        vec_free(&tiers);
        if (lacks)
            return (int64_t)n;
    }
    return -1;
}

bool stored_has_results(const struct grid *grid, const struct job_entry *entry)
{
    return is_whole(grid, entry, SERIES_STATE, entry->record->step) &&
           stored_ready_to(grid, entry) > entry->record->step;
}

struct place *stored_sources(const struct grid *grid, struct array_key array, struct range blocks,
                             struct pool *pool, size_t *count)
{
    struct place *places =
        replicas_places(catalog_find(&grid->catalog, array), blocks, grid->peers->graph, pool, count);
    for (size_t i = 0; i < *count; i++)
        places[i].address = NULL;
    return places;
}

range_set stored_on_stable_nodes(const struct grid *grid, const struct replicas *replicas)
{
    range_set held = {0};
    vec_each (holder, &replicas->holders) {
        const struct node *node = graph_find(grid->peers->graph, holder->node);
        for (size_t i = 0; node && stored_is_stable_node(node) && i < holder->ranges.count; i++)
            range_set_add(&held, holder->ranges.at[i]);
    }
    return held;
}

int64_t stored_newest_stable(const struct grid *grid, const struct job_entry *entry)
{
    for (int64_t step = entry->record->checkpoint_step + 1;
         (step = stored_newest_before(grid, entry, step)) >= 0;) {
        range_set held = stored_on_stable_nodes(grid, stored_checkpoint(grid, entry, step));
        bool is_stable = range_set_reach(&held, 0) >= entry->spec->plan->layout.blocks;
        vec_free(&held);
        if (is_stable)
            return step;
    }
    return -1;
}
