#include "root/state/stored.h"

static bool is_whole(const struct root *root, const struct job_entry *entry, uint64_t series, int64_t step)
{
    struct stock *stock = catalog_find(
        &root->catalog, (struct object){.run = entry->record->dataset, .series = series, .step = step});
    return stock_copies(stock, spec_blocks(entry->spec)) > 0;
}

struct stock *stored_checkpoint(const struct root *root, const struct job_entry *entry, int64_t step)
{
    return catalog_find(&root->catalog,
                        (struct object){.run = entry->record->dataset, .series = SERIES_STATE, .step = step});
}

int64_t stored_copies_wanted(const struct root *root, const struct job_entry *entry)
{
    const struct chart *chart = root->tree->chart;
    int64_t wanted = max64(entry->spec->job->checkpoint_copies, 1), staying = 0;
    for (size_t i = 0; i < chart->count && staying < wanted; i++)
        staying += !chart->nodes[i].leaving;
    return max64(staying, 1);
}

static int64_t journal_reach(const struct root *root, const struct job_entry *entry, struct range steps)
{
    struct object journal = {.run = entry->record->dataset, .series = entry->spec->plan->journal_id};
    tier_list tiers = stock_tiers(catalog_find(&root->catalog, journal), steps, NULL);
    int64_t reach = steps.begin;
    for (size_t i = 0; i < tiers.count && tiers.at[i].copies; i++)
        reach = tiers.at[i].blocks.end;
    vec_free(&tiers);
    return reach;
}

int64_t stored_outputs_reach(const struct root *root, const struct job_entry *entry)
{
    const struct plan *plan = entry->spec->plan;
    int64_t reach = plan->job->steps + 1, rows_from = reach;
    vec_each (output, &entry->spec->outputs) {
        int64_t from = max64(entry->record->fetched_to, record_output_from(entry->record, output->id));
        if (output->kind != OUTPUT_VIEW) {
            rows_from = min64(rows_from, from);
            continue;
        }
        int64_t step = next_multiple(max64(from, 1) - 1, output->every);
        while (step < reach && is_whole(root, entry, plan->views[output->index].id, step))
            step += output->every;
        reach = min64(reach, step);
    }
    return rows_from < reach ? min64(reach, journal_reach(root, entry, (struct range){rows_from, reach}))
                             : reach;
}

static bool lacks_last_row(const struct root *root, const struct job_entry *entry)
{
    const struct plan *plan = entry->spec->plan;
    struct object row = {.run = entry->record->dataset, .series = plan->journal_id, .step = plan->job->steps};
    return job_has_extra_row(plan->job) && !entry->record->last_row_is_inline &&
           !catalog_find(&root->catalog, row);
}

int64_t stored_ready_to(const struct root *root, const struct job_entry *entry)
{
    int64_t end = entry->spec->job->steps + !lacks_last_row(root, entry);
    return min64(min64(stored_outputs_reach(root, entry), end), entry->record->step + 1);
}

int64_t stored_newest_before(const struct root *root, const struct job_entry *entry, int64_t step)
{
    int64_t newest = -1;
    vec_each (stock, &root->catalog.all) {
        struct object object = (*stock)->object;
        if (object.run == entry->record->dataset && object.series == SERIES_STATE && object.step > newest &&
            object.step < step && stock_copies(*stock, spec_blocks(entry->spec)))
            newest = object.step;
    }
    return newest;
}

int64_t stored_newest_usable(const struct root *root, const struct job_entry *entry)
{
    const struct record *record = entry->record;
    int64_t reached =
        max64(record->reached, jobs_known_reach(root->jobs, record->dataset, entry->spec->job, 0));
    /* The rows at a checkpoint's own step are sampled again when it is loaded, but its views are not. */
    return stored_newest_before(root, entry, min64(stored_outputs_reach(root, entry), reached + 1));
}

bool stored_has_input(const struct root *root, const struct job_entry *entry)
{
    return !entry->spec->plan->input.cell_bytes || is_whole(root, entry, SERIES_INPUT, 0);
}

bool stored_has_results(const struct root *root, const struct job_entry *entry)
{
    return is_whole(root, entry, SERIES_STATE, entry->record->step) &&
           stored_ready_to(root, entry) > entry->record->step;
}

range_set stored_on_steady_nodes(const struct root *root, const struct stock *stock)
{
    range_set held = {0};
    vec_each (holder, &stock->holders) {
        const struct node *node = chart_find(root->tree->chart, holder->node);
        for (size_t i = 0; node && stored_is_steady_node(node) && i < holder->ranges.count; i++)
            range_set_add(&held, holder->ranges.at[i]);
    }
    return held;
}

int64_t stored_newest_steady(const struct root *root, const struct job_entry *entry)
{
    for (int64_t step = entry->record->checkpoint_step + 1;
         (step = stored_newest_before(root, entry, step)) >= 0;) {
        range_set held = stored_on_steady_nodes(root, stored_checkpoint(root, entry, step));
        bool is_steady = range_set_reach(&held, 0) >= entry->spec->plan->layout.blocks;
        vec_free(&held);
        if (is_steady)
            return step;
    }
    return -1;
}
