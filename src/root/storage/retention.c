#include "root/storage/retention.h"

#include "job/cadence.h"
#include "root/state/stored.h"

static bool has_transient_node(const struct grid *grid)
{
    for (size_t i = 0; i < grid->peers->graph->count; i++)
        if (grid->peers->graph->nodes[i].transient)
            return true;
    return false;
}

static struct assessment assess_job(const struct grid *grid, struct job_entry *entry)
{
    int64_t newest = entry->record->checkpoint_step;
    bool wants_stable_copy =
        !entry->record->is_flow && entry->spec->job->checkpoint_copies > 1 && has_transient_node(grid);
    bool may_go_on = !entry->record->is_flow && entry->record->state != JOB_DONE;
    int64_t latest = may_go_on ? stored_newest_before(grid, entry, entry->spec->job->steps + 1) : NEVER;
    return (struct assessment){
        .entry = entry,
        .wants_stable_copy = wants_stable_copy,
        .stable = wants_stable_copy ? stored_newest_stable(grid, entry) : -1,
        .copies_wanted = stored_copies_wanted(grid, entry),
        .newest_copies = replicas_copies(stored_checkpoint(grid, entry, newest), spec_blocks(entry->spec)),
        .second = stored_newest_before(grid, entry, newest),
        .saving = entry->activity.has_attempt ? entry->activity.saving_step : -1,
        .latest = latest,
        .before_latest = may_go_on ? stored_newest_before(grid, entry, latest) : NEVER,
        .usable = may_go_on ? stored_newest_usable(grid, entry) : -1,
    };
}

/* The jobs that have left a spoiled dataset. Some still have their input there. */
static void assess_leavers(const struct grid *grid, uint64_t dataset, struct dataset_assessment *all,
                           struct pool *pool)
{
    VEC(struct assessment) users = {0};
    bool is_spoiled = false, lacks_spec = false;
    vec_each (entry, &grid->jobs->all) {
        const struct job_record *record = (*entry)->record;
        is_spoiled |= record_spoils(record, dataset);
        if (record->input_dataset == dataset && (*entry)->spec)
            vec_push(&users, assess_job(grid, *entry));
        else if (record->input_dataset == dataset)
            lacks_spec |= record->state != JOB_FORGOTTEN;
    }
    all->at = pool_copy(pool, users.at, users.count, sizeof *users.at);
    all->count = users.count;
    all->is_unknown = is_spoiled ? lacks_spec : all->is_unknown;
    vec_free(&users);
}

struct dataset_assessment *assess_dataset(const struct grid *grid, uint64_t dataset, struct pool *pool)
{
    job_list sharers = jobs_of_dataset(grid->jobs, dataset);
    struct dataset_assessment *all = pool_alloc(pool, 1, sizeof *all);
    all->at = pool_alloc(pool, sharers.count, sizeof *all->at);
    all->is_unknown = !sharers.count;
    vec_each (entry, &sharers) {
        if ((*entry)->spec)
            all->at[all->count++] = assess_job(grid, *entry);
        else
            all->is_unknown |= (*entry)->record->state != JOB_FORGOTTEN;
    }
    if (!all->count)
        assess_leavers(grid, dataset, all, pool);
    return all;
}

bool retention_is_spent(const struct job_record *record)
{
    return (record->state == JOB_DONE && record->fetched) || record->state == JOB_CANCELLED;
}

static enum retention assess_checkpoint(const struct assessment *job, struct replicas *replicas,
                                        bool is_fetched)
{
    int64_t step = replicas->array.step, newest = job->entry->record->checkpoint_step;
    if (step == newest || step == job->saving)
        return RETENTION_KEEPING;
    /* A later one is another tree's or another job's, and the rest of it may yet turn up. */
    if (step > newest && (step == job->latest || step == job->usable))
        return RETENTION_KEEPING;
    if (step > newest)
        return step >= job->before_latest && step <= job->entry->spec->job->steps ? RETENTION_FALLBACK
                                                                                  : RETENTION_NOTHING;
    if (!job->newest_copies)
        return RETENTION_KEEPING;
    if (step == job->second && !is_fetched)
        return RETENTION_FALLBACK;
    bool is_becoming_stable =
        job->wants_stable_copy && step == job->entry->stable_copy_step && step > job->stable;
    if (!is_fetched && (step == job->stable || is_becoming_stable))
        return RETENTION_SPARE;
    return job->newest_copies >= job->copies_wanted || is_fetched ? RETENTION_NOTHING : RETENTION_SPARE;
}

static bool is_owed(const struct job_entry *entry, struct array_key array)
{
    const struct plan *plan = entry->spec->plan;
    if (array.series == plan->journal_id)
        return !array.step || array.step == plan->job->steps;
    for (size_t v = 0; v < plan->job->views_count; v++) {
        const struct job_view *view = &plan->job->views[v];
        if (view->clock && array.series == cadence_quiet_id(view))
            return true;
        if (plan->views[v].id == array.series && (view->clock || cadence_is_due(plan->job, view, array.step)))
            return array.step >= entry->record->fetched_to && array.step <= plan->job->steps;
    }
    return false;
}

enum retention assess_for_job(const struct assessment *job, struct replicas *replicas)
{
    const struct job_record *record = job->entry->record;
    struct array_key array = replicas->array;
    if (array.dataset != record->dataset && array.series != SERIES_INPUT && !series_is_forcing(array.series))
        return RETENTION_NOTHING;
    bool is_fetched = record->state == JOB_DONE && record->fetched;
    enum retention retention = RETENTION_KEEPING;
    if (array.series == SERIES_STATE)
        retention = assess_checkpoint(job, replicas, is_fetched);
    else if (array.series == SERIES_INPUT)
        retention = is_fetched           ? RETENTION_NOTHING
                    : job->newest_copies ? RETENTION_FALLBACK
                                         : RETENTION_KEEPING;
    else if (!record->is_flow && series_is_forcing(array.series))
        retention = is_fetched ? RETENTION_NOTHING : RETENTION_KEEPING;
    else if (!record->is_flow && !is_owed(job->entry, array))
        retention = RETENTION_SPARE;
    return retention > RETENTION_FETCHED_JOB && retention_is_spent(record) ? RETENTION_FETCHED_JOB
                                                                           : retention;
}

struct verdict assess(const struct dataset_assessment *dataset, struct replicas *replicas)
{
    struct verdict verdict = {.retention = dataset->is_unknown ? RETENTION_FALLBACK : RETENTION_NOTHING};
    vec_each (job, dataset) {
        enum retention retention = assess_for_job(job, replicas);
        if (retention > verdict.retention ||
            (retention == verdict.retention &&
             (!verdict.job || job->copies_wanted > verdict.job->copies_wanted)))
            verdict = (struct verdict){.retention = retention, .job = job};
    }
    return verdict;
}
