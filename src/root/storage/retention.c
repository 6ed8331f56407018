#include "root/storage/retention.h"

#include "root/simulation/coordinator.h"
#include "root/state/stored.h"

static bool has_transient_node(const struct root *root)
{
    for (size_t i = 0; i < root->tree->chart->count; i++)
        if (root->tree->chart->nodes[i].transient)
            return true;
    return false;
}

static struct appraisal appraise_job(const struct root *root, struct job_entry *entry)
{
    int64_t newest = entry->record->checkpoint_step;
    const struct coordinator *coordinator = root_coordinator(root, entry->record->run);
    bool wants_steady_copy =
        !entry->record->is_flow && entry->spec->job->checkpoint_copies > 1 && has_transient_node(root);
    bool may_go_on = !entry->record->is_flow && entry->record->state != JOB_DONE;
    int64_t latest = may_go_on ? stored_newest_before(root, entry, entry->spec->job->steps + 1) : NEVER;
    return (struct appraisal){
        .entry = entry,
        .wants_steady_copy = wants_steady_copy,
        .steady = wants_steady_copy ? stored_newest_steady(root, entry) : -1,
        .copies_wanted = stored_copies_wanted(root, entry),
        .newest_copies = stock_copies(stored_checkpoint(root, entry, newest), spec_blocks(entry->spec)),
        .second = stored_newest_before(root, entry, newest),
        .saving = coordinator ? coordinator->checkpoints.saving : -1,
        .latest = latest,
        .before_latest = may_go_on ? stored_newest_before(root, entry, latest) : NEVER,
        .usable = may_go_on ? stored_newest_usable(root, entry) : -1,
    };
}

struct dataset_appraisal *appraise_dataset(const struct root *root, uint64_t dataset, struct pool *pool)
{
    job_list sharers = jobs_of_dataset(root->jobs, dataset);
    struct dataset_appraisal *all = pool_alloc(pool, 1, sizeof *all);
    all->at = pool_alloc(pool, sharers.count, sizeof *all->at);
    all->is_unknown = !sharers.count;
    vec_each (entry, &sharers) {
        if ((*entry)->spec)
            all->at[all->count++] = appraise_job(root, *entry);
        else
            all->is_unknown |= (*entry)->record->state != JOB_FORGOTTEN;
    }
    return all;
}

bool worth_is_spent(const struct record *record)
{
    return (record->state == JOB_DONE && record->fetched) || record->state == JOB_CANCELLED;
}

static enum worth appraise_checkpoint(const struct appraisal *job, struct stock *stock, bool is_fetched)
{
    int64_t step = stock->object.step, newest = job->entry->record->checkpoint_step;
    if (step == newest || step == job->saving)
        return WORTH_KEEPING;
    /* A later one is another tree's or another job's, and the rest of it may yet turn up. */
    if (step > newest && (step == job->latest || step == job->usable))
        return WORTH_KEEPING;
    if (step > newest)
        return step >= job->before_latest && step <= job->entry->spec->job->steps ? WORTH_FALLBACK
                                                                                  : WORTH_NOTHING;
    if (!job->newest_copies)
        return WORTH_KEEPING;
    if (step == job->second && !is_fetched)
        return WORTH_FALLBACK;
    bool is_becoming_steady =
        job->wants_steady_copy && step == job->entry->steadying_step && step > job->steady;
    if (!is_fetched && (step == job->steady || is_becoming_steady))
        return WORTH_SPARE;
    return job->newest_copies >= job->copies_wanted || is_fetched ? WORTH_NOTHING : WORTH_SPARE;
}

static bool is_owed(const struct job_entry *entry, struct object object)
{
    const struct plan *plan = entry->spec->plan;
    if (object.series == plan->journal_id)
        return !object.step || object.step == plan->job->steps;
    for (size_t v = 0; v < plan->job->views_count; v++)
        if (plan->views[v].id == object.series && object.step % plan->job->views[v].every == 0)
            return object.step >= entry->record->fetched_to && object.step <= plan->job->steps;
    return false;
}

enum worth appraise_for_job(const struct appraisal *job, struct stock *stock)
{
    const struct record *record = job->entry->record;
    struct object object = stock->object;
    bool is_fetched = record->state == JOB_DONE && record->fetched;
    enum worth worth = WORTH_KEEPING;
    if (object.series == SERIES_STATE)
        worth = appraise_checkpoint(job, stock, is_fetched);
    else if (object.series == SERIES_INPUT)
        worth = is_fetched ? WORTH_NOTHING : job->newest_copies ? WORTH_FALLBACK : WORTH_KEEPING;
    else if (!record->is_flow && !is_owed(job->entry, object))
        worth = WORTH_SPARE;
    return worth > WORTH_FETCHED_JOB && worth_is_spent(record) ? WORTH_FETCHED_JOB : worth;
}

struct verdict appraise(const struct dataset_appraisal *dataset, struct stock *stock)
{
    struct verdict verdict = {.worth = dataset->is_unknown ? WORTH_FALLBACK : WORTH_NOTHING};
    vec_each (job, dataset) {
        enum worth worth = appraise_for_job(job, stock);
        if (worth > verdict.worth ||
            (worth == verdict.worth && (!verdict.job || job->copies_wanted > verdict.job->copies_wanted)))
            verdict = (struct verdict){.worth = worth, .job = job};
    }
    return verdict;
}
