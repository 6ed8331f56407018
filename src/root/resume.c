#include "root/resume.h"

#include "job/cadence.h"
#include "root/state/stored.h"

static int64_t known_reach(const struct grid *grid, const struct job_entry *entry,
                           const struct submit *submit, const struct spec *spec)
{
    const struct job_record *record = entry->record;
    return max64(record->spec_hash == spec->hash ? record->reached : 0,
                 jobs_known_reach(grid->jobs, record->dataset, spec->job, submit->folder.until_unmet_to));
}

bool resume_is_possible(const struct grid *grid, const struct job_entry *entry, const struct submit *submit,
                        const struct spec *spec)
{
    const struct job_record *record = entry->record;
    if (record->is_flow != (spec->flow != NULL) || (!entry->spec && record->spec_hash != spec->hash))
        return false;
    int64_t reach = spec->flow ? 0 : max64(known_reach(grid, entry, submit, spec), spec->job->start.step);
    return spec->flow || max64(record->step, record->checkpoint_step) <= min64(spec->job->steps, reach);
}

/* The first step of the output that the folder may lack, or -1. No file shows that a clocked view was not due
 * since its last frame. Left at that frame, the client would seem to need all later outputs again. */
static int64_t held_to(const struct grid *grid, uint64_t dataset, const struct folder_state *folder,
                       const struct job *job, const struct output *output)
{
    int64_t held = output_marks_find(folder->held, folder->held_count, output->id);
    if (held < 0 || output->kind != OUTPUT_VIEW || !job->views[output->index].clock)
        return held;
    range_set quiet = stored_quiet_steps(grid, dataset, &job->views[output->index], held);
    held = max64(held, cadence_may_be_due_from(job, &job->views[output->index], &quiet, held));
    vec_free(&quiet);
    return held;
}

/* What the client needs of each output. With no client that waits, a job owes what it owed before. Outputs
 * that are added to `old` begin at `added_from`, and none begins later. Returns whether any is added late. */
static bool list_needs(const struct grid *grid, const struct job_entry *old, const struct submit *submit,
                       const struct spec *spec, int64_t added_from, struct pool *pool,
                       struct resumption *resumption)
{
    struct job_start *start = &resumption->start;
    const struct folder_state *folder = &submit->folder;
    bool adds = false;
    start->late = pool_alloc(pool, spec->outputs.count, sizeof *start->late);
    start->late_count = 0;
    start->fetched_to = spec->outputs.count ? spec->job->steps + 1 : 0;
    vec_each (output, &spec->outputs) {
        int64_t held = held_to(grid, resumption->dataset, folder, spec->job, output), from = 0;
        bool is_added = old && old->spec && !outputs_have(old->spec->outputs, output->id);
        if (is_added && held < 0)
            from = added_from;
        else if (old && (folder->is_used || !submit->client))
            from = min64(record_output_from(old->record, output->id), added_from);
        if (old && !is_added && !submit->client)
            held = old->record->fetched_to;
        if (from)
            start->late[start->late_count++] = (struct output_mark){.output = output->id, .step = from};
        start->fetched_to = min64(start->fetched_to, max64(from, held));
        adds |= is_added && from;
    }
    return adds;
}

static struct job_record imagine(const struct resumption *resumption)
{
    const struct job_start *start = &resumption->start;
    return (struct job_record){.dataset = resumption->dataset,
                               .reached = start->reached,
                               .fetched_to = start->fetched_to,
                               .late = start->late,
                               .late_count = start->late_count};
}

static int64_t newest_usable(const struct grid *grid, const struct resumption *resumption, struct spec *spec)
{
    struct job_record record = imagine(resumption);
    return stored_newest_usable(grid, &(struct job_entry){.record = &record, .spec = spec});
}

static bool is_still_done(const struct grid *grid, const struct job_entry *old,
                          const struct resumption *resumption, struct spec *spec)
{
    const struct job *before = old->spec ? old->spec->job : spec->job;
    struct job_record record = imagine(resumption);
    record.step = old->record->step;
    record.last_row_is_inline = old->record->last_row_is_inline;
    bool ends_alike = spec->job->steps == before->steps && job_until_is_no_sooner(before, spec->job);
    return old->record->state == JOB_DONE && ends_alike &&
           (!old->spec || outputs_equal(old->spec->outputs, spec->outputs)) &&
           stored_has_results(grid, &(struct job_entry){.record = &record, .spec = spec});
}

/* The monitor and the probes share one journal, so a change to one begins it anew for all. */
static bool stops_keeping_outputs(const struct spec *old, const struct spec *new)
{
    bool stops = old->plan->journal_id && old->plan->journal_id != new->plan->journal_id;
    vec_each (output, &old->outputs)
        stops |= !outputs_have(new->outputs, output->id);
    return stops;
}

static int64_t step_after(int64_t checkpoint_step)
{
    return checkpoint_step > 0 ? checkpoint_step + 1 : 0;
}

/* An output that is added to a job with no step left would be empty, and a task's outputs are whole. */
static bool needs_outputs_from_start(const struct job_entry *old, const struct submit *submit,
                                     const struct spec *spec)
{
    const struct job_record *record = old->record;
    if (!old->spec)
        return false;
    bool adds = false;
    vec_each (output, &spec->outputs)
        adds |= !outputs_have(old->spec->outputs, output->id);
    bool stays_stopped = record->state == JOB_DONE && record->step < record->steps &&
                         job_until_is_no_sooner(old->spec->job, spec->job);
    return adds && (submit->flow || stays_stopped || record->checkpoint_step >= spec->job->steps);
}

struct resumption resume_job(const struct grid *grid, const struct job_entry *entry,
                             const struct submit *submit, struct spec *spec, struct pool *pool)
{
    const struct job_record *record = entry->record;
    struct resumption resumption = {.dataset = record->dataset, .start.checkpoint_step = -1};
    struct job_start *start = &resumption.start;
    if (spec->flow)
        return resumption;
    start->checkpoint_step = record->checkpoint_step;
    start->reached = known_reach(grid, entry, submit, spec);
    bool is_whole = needs_outputs_from_start(entry, submit, spec);
    resumption.adds_outputs = list_needs(
        grid, entry, submit, spec, is_whole ? 0 : step_after(record->checkpoint_step), pool, &resumption);
    if (!entry->spec)
        return resumption;
    int64_t client_has_to = spec->outputs.count && !is_whole ? start->fetched_to : NEVER;
    resumption.drops_outputs = record->checkpoint_step > 0 && stops_keeping_outputs(entry->spec, spec) &&
                               min64(record->fetched_to, client_has_to) <= record->checkpoint_step;
    int64_t usable = newest_usable(grid, &resumption, spec);
    resumption.sets_back = usable < min64(record->checkpoint_step, stored_newest_usable(grid, entry));
    if (resumption.sets_back) {
        start->checkpoint_step = usable;
        resumption.adds_outputs =
            list_needs(grid, entry, submit, spec, is_whole ? 0 : step_after(usable), pool, &resumption);
    }
    start->is_done = !resumption.sets_back && is_still_done(grid, entry, &resumption, spec);
    return resumption;
}

bool resume_may_share(const struct job_record *record, const struct submit *submit)
{
    return record->is_from_user == submit->is_from_user &&
           (!record->is_from_user || !strcmp(record->owner, submit->owner));
}

/* Named by the job's numbers, so that two trees that compute the same can share it when they meet. One whose
 * jobs were forgotten is being deleted, as is a spoiled one. */
static uint64_t name_dataset(const struct grid *grid, const struct submit *submit, uint64_t identity)
{
    uint64_t numbers = submit->is_from_user ? hash_pair(identity, hash_text(submit->owner)) : identity;
    uint64_t dataset = hash_pair(numbers, submit->restart ? submit->token : 0) | 1;
    while (jobs_of_dataset(grid->jobs, dataset).count || jobs_spoil(grid->jobs, identity, dataset))
        dataset = hash_pair(dataset, identity) | 1;
    return dataset;
}

struct resumption resume_from_others(const struct grid *grid, const struct submit *submit, struct spec *spec,
                                     struct pool *pool)
{
    struct resumption best = {.start.checkpoint_step = -1};
    if (spec->flow)
        return best;
    uint64_t identity = job_identity(spec->job);
    list_needs(grid, NULL, submit, spec, 0, pool, &best);
    for (size_t i = grid->jobs->all.count; !submit->restart && i-- > 0;) {
        const struct job_entry *other = grid->jobs->all.at[i];
        struct resumption next = best;
        next.dataset = other->record->dataset;
        if (other->record->identity != identity || !other->spec || next.dataset == best.dataset ||
            !resume_may_share(other->record, submit))
            continue;
        list_needs(grid, NULL, submit, spec, 0, pool, &next);
        next.start.reached =
            jobs_known_reach(grid->jobs, next.dataset, spec->job, submit->folder.until_unmet_to);
        next.start.checkpoint_step = newest_usable(grid, &next, spec);
        if (!best.dataset || next.start.checkpoint_step > best.start.checkpoint_step)
            best = next;
    }
    best.dataset = best.dataset ? best.dataset : name_dataset(grid, submit, identity);
    return best;
}
