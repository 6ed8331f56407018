#include "run/root/worth.h"

#include "run/root/coordinator.h"
#include "run/root/stored.h"

static bool has_transient_node(const struct root *root)
{
    for (size_t i = 0; i < root->tree->chart->count; i++)
        if (root->tree->chart->nodes[i].transient)
            return true;
    return false;
}

struct appraisal appraise_job(const struct root *root, uint64_t run)
{
    const struct job_entry *entry = jobs_find(root->jobs, run);
    if (!entry || !entry->spec)
        return (struct appraisal){.is_forgotten = entry && entry->record.state == JOB_FORGOTTEN};
    int64_t newest = entry->record.checkpoint_step;
    const struct coordinator *coordinator = root_coordinator(root, run);
    bool wants_steady_copy =
        !entry->record.is_flow && entry->spec->job->checkpoint_copies > 1 && has_transient_node(root);
    return (struct appraisal){
        .entry = entry,
        .wants_steady_copy = wants_steady_copy,
        .steady = wants_steady_copy ? stored_newest_steady(root, entry) : -1,
        .copies_wanted = stored_copies_wanted(root, entry),
        .newest_copies = stock_copies(stored_checkpoint(root, entry, newest), spec_blocks(entry->spec)),
        .second = stored_newest_before(root, entry, newest),
        .saving = coordinator ? coordinator->checkpoints.saving : -1,
    };
}

static enum worth appraise_checkpoint(const struct appraisal *job, struct stock *stock, bool is_fetched)
{
    int64_t step = stock->object.step, newest = job->entry->record.checkpoint_step;
    if (step == newest || step == job->saving)
        return WORTH_KEEPING;
    if (step > newest)
        return stock_copies(stock, spec_blocks(job->entry->spec)) ? WORTH_KEEPING : WORTH_FALLBACK;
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

enum worth appraise(const struct appraisal *job, struct stock *stock)
{
    if (!job->entry)
        return job->is_forgotten ? WORTH_NOTHING : WORTH_FALLBACK;
    const struct record *record = &job->entry->record;
    const struct plan *plan = job->entry->spec->plan;
    struct object object = stock->object;
    bool is_fetched = record->state == JOB_DONE && record->fetched;
    enum worth worth = WORTH_KEEPING;
    if (object.series == SERIES_STATE)
        worth = appraise_checkpoint(job, stock, is_fetched);
    else if (object.series == SERIES_INPUT)
        worth = is_fetched ? WORTH_NOTHING : job->newest_copies ? WORTH_FALLBACK : WORTH_KEEPING;
    else if (!record->is_flow && object.series != plan->journal_id &&
             (!plan_series(plan, object.series) || object.step < record->fetched_to))
        worth = WORTH_SPARE;
    return worth > WORTH_FETCHED_JOB && (is_fetched || record->state == JOB_CANCELLED) ? WORTH_FETCHED_JOB
                                                                                       : worth;
}
