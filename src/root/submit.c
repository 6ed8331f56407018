#include "root/submit.h"

#include "jobtable/sync.h"
#include "root/queue/offers.h"
#include "root/resume.h"

#include <inttypes.h>

/* Longer than a client takes to repeat its request. */
#define HOLD_US (3 * SECOND)
#define PENDING_US MINUTE

struct pending_submission {
    uint64_t token;
    int64_t since;
    uint64_t job_key; /* once it is accepted */
};

struct submission {
    struct submissions *all;
    struct grid *grid;
    const struct submit *submit;
    struct spec *spec;
    uint64_t identity;
    int64_t since; /* when it first came */
    struct pool *pool;
    bool must_wait; /* until it is known whether some client is still there */

    struct job_entry *own; /* the job that it carries on, or NULL */
    struct resumption resumption;
    const struct job_entry *spared; /* one that it would carry on but for another client */
    bool is_shared;                 /* another client may wait for `own` too */
    id_list replaced, left_behind;
};

static struct pending_submission *remember(struct submissions *all, uint64_t token)
{
    struct grid *grid = all->queue->grid;
    while (all->pending.count && all->pending.at[0].since + PENDING_US < grid->out->now)
        vec_shift(&all->pending, 1);
    vec_each (pending, &all->pending)
        if (pending->token == token)
            return pending;
    vec_push(&all->pending, (struct pending_submission){.token = token, .since = grid->out->now});
    return vec_last(&all->pending);
}

static enum client_wait other_client(const struct submission *submission, const struct job_entry *entry)
{
    return clients_waiting(&submission->all->clients, entry, submission->submit->client, submission->since);
}

static bool may_change(struct submission *submission, const struct job_entry *entry)
{
    enum client_wait wait = other_client(submission, entry);
    submission->must_wait |= wait == CLIENT_WAIT_UNKNOWN;
    return wait == CLIENT_WAIT_NONE;
}

static bool is_own(const struct submission *submission, const struct job_record *record)
{
    return record->state != JOB_FORGOTTEN && !strcmp(record->owner, submission->submit->owner);
}

static bool is_same_job(const struct submission *submission, const struct job_record *record)
{
    return record->identity == submission->identity && is_own(submission, record) &&
           resume_may_share(record, submission->submit) && !strcmp(record->name, submission->spec->job->name);
}

static bool is_being_replaced(const struct jobs *jobs, uint64_t job_key)
{
    vec_each (entry, &jobs->all)
        for (size_t i = 0; i < (*entry)->record->replaces_count; i++)
            if ((*entry)->record->replaces[i] == job_key)
                return true;
    return false;
}

static bool fits_better(const struct submission *submission, const struct job_record *a,
                        const struct job_record *b)
{
    bool a_is_exact = a->spec_hash == submission->spec->hash,
         b_is_exact = b->spec_hash == submission->spec->hash;
    return a_is_exact != b_is_exact ? a_is_exact : a->step >= b->step;
}

static void choose_own_job(struct submission *submission)
{
    struct grid *grid = submission->grid;
    const struct submit *submit = submission->submit;
    vec_each (entry, &grid->jobs->all) {
        const struct job_record *record = (*entry)->record;
        if (!is_same_job(submission, record) || is_being_replaced(grid->jobs, record->job_key) ||
            !resume_is_possible(grid, *entry, submit, submission->spec) ||
            (submission->own && !fits_better(submission, record, submission->own->record)))
            continue;
        struct resumption resumption = resume_job(grid, *entry, submit, submission->spec, submission->pool);
        bool is_edit = record->spec_hash != submission->spec->hash;
        if (is_edit && submit->is_separate)
            continue;
        if ((is_edit || resumption.sets_back) && !may_change(submission, *entry)) {
            submission->spared = *entry;
            continue;
        }
        submission->own = *entry;
        submission->resumption = resumption;
        submission->is_shared = other_client(submission, *entry) != CLIENT_WAIT_NONE;
    }
}

/* The `gridnode JOB` that held this state folder before is dead, and its job would have the grid first. */
static bool is_left_behind(const struct submission *submission, const struct job_record *record)
{
    return record->origin && record->origin == submission->submit->origin && is_own(submission, record) &&
           job_state_is_active(record->state);
}

static void list_displaced(struct submission *submission)
{
    vec_each (entry, &submission->grid->jobs->all) {
        const struct job_record *record = (*entry)->record;
        bool is_replaced = submission->submit->restart && is_same_job(submission, record);
        if (*entry == submission->own || !(is_replaced || is_left_behind(submission, record)))
            continue;
        if (may_change(submission, *entry))
            vec_push(is_replaced ? &submission->replaced : &submission->left_behind, record->job_key);
        else if (is_replaced)
            submission->spared = *entry;
    }
}

static const char *why_not_same(const struct submission *submission, const struct job_entry *other)
{
    const struct job_record *record = other->record;
    const struct job *job = submission->spec->job;
    struct pool *pool = submission->pool;
    if (!resume_may_share(record, submission->submit))
        return NULL;
    if (record->identity != submission->identity) {
        const char *difference =
            strcmp(record->name, job->name) ? NULL : job_difference(other->spec->job, job, pool);
        return difference ? pool_format(pool, "it differs from job %" PRId64 " in %s", record->id, difference)
                          : NULL;
    }
    if (!is_same_job(submission, record))
        return pool_format(pool, "job %" PRId64 " has the same numbers, but another %s", record->id,
                           is_own(submission, record) ? "name" : "owner");
    if (record->step > job->steps)
        return pool_format(pool, "job %" PRId64 " is the same, but has reached step %" PRId64 " already",
                           record->id, record->step);
    if (!resume_is_possible(submission->grid, other, submission->submit, submission->spec))
        return pool_format(pool, "job %" PRId64 " may have passed a step at which %s stops this one",
                           record->id, other->spec->job->allow_nan && !job->allow_nan ? "a NaN" : "`until`");
    return NULL;
}

static const char *why_new(const struct submission *submission)
{
    const struct jobs *jobs = submission->grid->jobs;
    if (submission->spared)
        return pool_format(submission->pool, "another client waits for job %" PRId64 ", which stays as it is",
                           submission->spared->record->id);
    const char *why = NULL;
    for (size_t i = jobs->all.count; !why && !submission->submit->restart && !submission->spec->flow &&
                                     !submission->submit->flow && i-- > 0;)
        why = jobs->all.at[i]->spec ? why_not_same(submission, jobs->all.at[i]) : NULL;
    return why;
}

static const char *note_on(const struct job_entry *entry, struct pool *pool)
{
    const struct job_record *record = entry->record;
    if (record->is_flow)
        return pool_format(pool, "job %" PRId64 " is a flow of %" PRId64 " task%s", record->id, record->steps,
                           record->steps == 1 ? "" : "s");
    if (record->state == JOB_DONE)
        return pool_format(pool, "job %" PRId64 " is done, at step %" PRId64 "; collecting its results",
                           record->id, record->step);
    if (entry->activity.has_attempt)
        return pool_format(pool, "job %" PRId64 " is still running, at step %" PRId64, record->id,
                           record->step);
    if (record->checkpoint_step > 0)
        return pool_format(pool, "job %" PRId64 " resumes at step %" PRId64, record->id,
                           record->checkpoint_step);
    return pool_format(pool, "job %" PRId64 " starts at step %" PRId64, record->id, jobs_first_step(entry));
}

static void pause_all(struct grid *grid, const id_list *job_keys)
{
    vec_each (job_key, job_keys) {
        struct job_entry *entry = jobs_find(grid->jobs, *job_key);
        if (job_state_is_active(entry->record->state))
            jobs_ask_pause(grid->jobs, entry);
    }
}

static void write_note(const struct submission *submission, struct job_entry *entry, const char *why)
{
    struct pool *pool = submission->pool;
    const char *note = note_on(entry, pool);
    if (why)
        note = pool_format(pool, "%s, as a new job: %s", note, why);
    if (submission->resumption.sets_back)
        note = pool_format(pool, "%s, as neither the grid nor the output folder has all outputs after that",
                           note);
    if (submission->resumption.adds_outputs)
        note = pool_format(pool, "%s; new outputs begin after it, or at step 0 with --restart", note);
    vec_each (job_key, &submission->left_behind) {
        const struct job_record *other = jobs_find(submission->grid->jobs, *job_key)->record;
        note = strcmp(other->name, entry->record->name) == 0
                   ? pool_format(pool, "%s; job %" PRId64 ", its earlier version, is paused", note, other->id)
                   : pool_format(pool, "%s; job %" PRId64 " (%s), which an earlier gridnode left, is paused",
                                 note, other->id, other->name);
    }
    free(entry->note);
    entry->note = mem_text(note);
}

/* A job that only carries on keeps its terms: after a power cut, few nodes may be back to make offers. */
static bool find_terms(const struct submission *submission, struct terms *terms, struct error *error)
{
    const struct job_entry *own = submission->own;
    if (!own || !own->spec ||
        codec_hash(&job_needs_codec, &own->spec->job->needs) !=
            codec_hash(&job_needs_codec, &submission->spec->job->needs))
        return queue_admit(submission->grid, submission->all->queue->has_planned,
                           flows_borrowable_cores(submission->all->flows), submission->submit,
                           submission->spec, terms, submission->pool, error);
    *terms = own->record->terms;
    return true;
}

static struct job_entry *accept(struct submission *submission, struct error *error)
{
    struct grid *grid = submission->grid;
    struct job_entry *entry = submission->own;
    struct job_request request = {.submit = submission->submit, .spec = submission->spec};
    if (!find_terms(submission, &request.terms, error))
        return NULL;
    const char *why = entry ? NULL : why_new(submission);
    if (!entry)
        submission->resumption = resume_from_others(grid, request.submit, request.spec, submission->pool);
    request.start = submission->resumption.start;
    if (entry && submission->is_shared)
        request.start.fetched_to = min64(request.start.fetched_to, entry->record->fetched_to);
    if (entry)
        jobs_revise(grid->jobs, entry, &request);
    else
        entry = jobs_admit(grid->jobs, &request, submission->resumption.dataset, &submission->replaced);
    entry->held_until = entry->incomplete_since = 0;
    clients_on_submit(&submission->all->clients, entry, request.submit->client);
    pause_all(grid, &submission->replaced);
    pause_all(grid, &submission->left_behind);
    write_note(submission, entry, why);
    grid_poke(grid);
    return entry;
}

static struct job_entry *decide(struct submission *submission, bool *is_deferred, struct error *error)
{
    struct grid *grid = submission->grid;
    if (!submission->submit->restart)
        choose_own_job(submission);
    list_displaced(submission);
    struct job_entry *own = submission->own;
    if (submission->must_wait &&
        !(own && own->record->spec_hash == submission->spec->hash && !submission->submit->origin))
        return NULL;
    bool must_stop = own && own->activity.has_attempt &&
                     (own->record->spec_hash != submission->spec->hash || submission->resumption.sets_back);
    *is_deferred =
        own && !must_stop && submission->submit->spares_outputs && submission->resumption.drops_outputs;
    if (!must_stop && !*is_deferred)
        return accept(submission, error);
    own->held_until = grid->out->now + HOLD_US;
    grid_poke(grid);
    return must_stop ? NULL : own;
}

/* The record has only the latest token, and two clients may submit one job at once. */
static struct job_entry *find_repeated(const struct jobs *jobs, const struct pending_submission *pending)
{
    vec_each (entry, &jobs->all)
        if ((*entry)->record->token == pending->token)
            return *entry;
    return jobs_find(jobs, pending->job_key ? pending->job_key : jobs_key_of(pending->token));
}

bool submissions_take(struct submissions *all, const struct submit *submit, struct buf *encoded,
                      struct pool *pool, struct submitted *answer, struct error *error)
{
    struct grid *grid = all->queue->grid;
    struct pending_submission *pending = remember(all, submit->token);
    struct job_entry *entry = find_repeated(grid->jobs, pending);
    bool is_deferred = false;
    if (entry)
        jobs_offer_spec(grid->jobs, entry, encoded);
    if (!entry && grid_has_all_reports(grid) && !grid->root_hands_over) {
        struct submit heeded = *submit;
        struct submission submission = {.all = all,
                                        .grid = grid,
                                        .submit = &heeded,
                                        .spec = spec_decode(encoded, error),
                                        .since = pending->since,
                                        .pool = pool};
        if (submission.spec) {
            submission.identity = job_identity(submission.spec->job);
            if (jobs_spoil(grid->jobs, submission.identity, submit->folder.dataset))
                heeded.folder = (struct folder_state){0}; /* the client will empty it */
            entry = decide(&submission, &is_deferred, error);
            pending->job_key = entry && !is_deferred ? entry->record->job_key : 0;
        }
        spec_unref(submission.spec);
        vec_free(&submission.replaced);
        vec_free(&submission.left_behind);
    }
    if (!entry || !jobs_is_kept(grid->jobs, entry))
        return false;
    *answer = (struct submitted){.tag = submit->tag,
                                 .record = *entry->record,
                                 .note = entry->note ? entry->note : note_on(entry, pool),
                                 .is_deferred = is_deferred};
    return true;
}

/* One that its owner has resumed since, or that a client has come to wait for, is wanted after all. */
static void discard(struct submissions *all, struct job_entry *old, int64_t successor_id)
{
    struct grid *grid = all->queue->grid;
    bool is_active = job_state_is_active(old->record->state);
    if (old->record->state == JOB_FORGOTTEN || (is_active && !old->record->pause_wanted) ||
        clients_waiting(&all->clients, old, 0, 0) == CLIENT_WAIT_CERTAIN)
        return;
    char *reason = mem_format("job %" PRId64 " has replaced it, by --restart", successor_id);
    if (is_active)
        jobs_cancel(grid->jobs, old);
    jobs_forget(grid->jobs, old, reason);
    free(reason);
}

void submissions_discard_replaced(struct submissions *all)
{
    struct grid *grid = all->queue->grid;
    vec_each (entry, &grid->jobs->all) {
        const struct job_record *record = (*entry)->record;
        if (!record->replaces_count || !record->is_proven || record->state == JOB_FORGOTTEN)
            continue;
        for (size_t i = 0; i < record->replaces_count; i++) {
            struct job_entry *old = jobs_find(grid->jobs, record->replaces[i]);
            if (old && old != *entry)
                discard(all, old, record->id);
        }
        jobs_end_replacing(grid->jobs, *entry);
    }
}

void submissions_free(struct submissions *all)
{
    clients_free(&all->clients);
    vec_free(&all->pending);
}
