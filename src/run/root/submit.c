/* The users' commands, as changes to the job table. Each may be repeated. */
#include "run/root/coordinator.h"
#include "run/root/queue.h"
#include "run/root/stored.h"

#include <inttypes.h>

/* Longer than a client takes to repeat its request. */
#define HOLD_US (3 * SECOND)

static bool is_stepping(const struct root *root, const struct job_entry *entry)
{
    const struct coordinator *coordinator = root_coordinator(root, entry->record.run);
    return coordinator && coordinator->attempt;
}

static bool is_kept(const struct root *root, const struct job_entry *entry)
{
    return entry->kept_intent >= entry->record.intent || !root->tree->children.count;
}

static void announce(struct root *root, struct job_entry *entry, enum job_state state)
{
    jobs_new_intent(root->jobs, entry);
    if (entry->record.state != state)
        jobs_set_state(root->jobs, entry, state, "");
    else
        jobs_publish(root->jobs, entry);
    root_poke(root);
}

/* A run cannot go back, and the monitor's last row cannot be added to a step that is stored without it. */
static bool can_reach(const struct root *root, const struct job_entry *entry, const struct job *job)
{
    const struct record *record = &entry->record;
    if (record->is_flow)
        return true;
    bool adds_row = record->steps != job->steps && job->monitor.every && job->steps % job->monitor.every;
    bool is_stored = record->step == job->steps || (entry->spec && stored_has_row(root, entry, job->steps));
    return record->step <= job->steps && !(adds_row && is_stored);
}

static struct job_entry *find_run(const struct root *root, const struct job *job, uint64_t identity)
{
    struct job_entry *best = NULL;
    vec_each (entry, &root->jobs->all) {
        const struct record *record = &(*entry)->record;
        if (record->identity == identity && record->state != JOB_FORGOTTEN && can_reach(root, *entry, job) &&
            (!best || record->step > best->record.step))
            best = *entry;
    }
    return best;
}

static const char *why_new(const struct root *root, const struct job *job, uint64_t identity,
                           struct pool *pool)
{
    for (size_t i = root->jobs->all.count; i-- > 0;) {
        const struct job_entry *other = root->jobs->all.at[i];
        const struct record *record = &other->record;
        if (other->spec && record->identity == identity)
            return pool_format(pool, "job %" PRId64 " is the same, but has reached step %" PRId64 " already",
                               record->id, max64(record->step, job->steps));
        const char *difference = other->spec && !strcmp(record->name, job->name)
                                     ? job_difference(other->spec->job, job, pool)
                                     : NULL;
        if (difference)
            return pool_format(pool, "it differs from job %" PRId64 " in %s", record->id, difference);
    }
    return NULL;
}

/* The run's name follows from the job, so that two trees that are given the same job share its data. */
static struct job_entry *add_run(struct root *root, const struct submit *submit, uint64_t identity)
{
    uint64_t run = hash_pair(identity, submit->restart ? submit->token : 0) | 1;
    int64_t highest = 0;
    while (jobs_find(root->jobs, run))
        run = hash_pair(run, identity) | 1;
    vec_each (entry, &root->jobs->all) {
        highest = max64(highest, (*entry)->record.id);
        if (submit->restart && (*entry)->record.identity == identity &&
            (*entry)->record.state != JOB_FORGOTTEN)
            announce(root, *entry, JOB_FORGOTTEN);
    }
    struct job_entry *entry = jobs_add(root->jobs, run);
    entry->record.identity = identity;
    entry->record.id = highest + 1;
    return entry;
}

static bool same_outputs(const struct spec *a, const struct spec *b)
{
    bool same = a->plan->journal_id == b->plan->journal_id && a->job->views_count == b->job->views_count;
    for (size_t v = 0; same && v < a->job->views_count; v++)
        same =
            a->plan->views[v].id == b->plan->views[v].id && a->job->views[v].every == b->job->views[v].every;
    return same;
}

/* Changed outputs begin after the checkpoint, and then clients no longer ask for those before it. */
static bool would_drop_outputs(const struct job_entry *entry, const struct spec *spec)
{
    const struct record *record = &entry->record;
    const struct spec *old = entry->spec;
    if (!old || record->checkpoint_step <= 0 || same_outputs(old, spec))
        return false;
    bool drops_rows = old->plan->journal_id && old->plan->journal_id != spec->plan->journal_id;
    return (drops_rows && max64(record->fetched_to, record->rows_from) <= record->checkpoint_step) ||
           (old->job->views_count &&
            max64(record->fetched_to, record->outputs_from) <= record->checkpoint_step);
}

static void renew(struct root *root, struct job_entry *entry, const struct submit *submit, struct spec *spec)
{
    struct record *record = &entry->record;
    bool was_active = job_state_is_active(record->state),
         keeps_outputs = !entry->spec || same_outputs(entry->spec, spec);
    bool was_done = !spec->flow && record->state == JOB_DONE && record->steps == spec->job->steps &&
                    keeps_outputs && (record->spec_hash == spec->hash || !spec->job->monitor.has_until);
    if (!keeps_outputs) {
        bool keeps_rows = entry->spec->plan->journal_id == spec->plan->journal_id;
        record->outputs_from = record->checkpoint_step > 0 ? record->checkpoint_step + 1 : 0;
        record->rows_from =
            keeps_rows ? min64(record->rows_from, record->outputs_from) : record->outputs_from;
        record->fetched_to = min64(record->fetched_to, record->outputs_from);
    }
    jobs_set_spec(root->jobs, entry, spec);
    record->spec_hash = spec->hash;
    record->name = spec->job->name;
    record->steps = spec->job->steps;
    record->is_flow = spec->flow != NULL;
    if (spec->flow && !was_active)
        record->step = record->active_us = 0;
    record->owner = submit->owner;
    record->priority = submit->priority;
    record->token = submit->token;
    record->seat = submit->seat;
    record->flow = submit->flow;
    record->min_nodes = is_stepping(root, entry) ? 0 : submit->min_nodes;
    record->pause_wanted = record->fetched = false;
    record->exit_code = 0;
    if (!was_active)
        record->time_used_us = 0;
    if (!was_active || !record->submitted)
        record->submitted = max64(record->intent + 1, root->out->wall_ms);
    entry->held_until = entry->incomplete_since = 0;
    jobs_own_record(entry);
    bool is_done = was_done && stored_has_results(root, entry);
    announce(root, entry, is_done ? JOB_DONE : was_active ? (enum job_state)record->state : JOB_QUEUED);
}

static const char *note_on(const struct root *root, const struct job_entry *entry, struct pool *pool)
{
    const struct record *record = &entry->record;
    if (record->is_flow)
        return pool_format(pool, "job %" PRId64 " is a flow of %" PRId64 " task%s", record->id, record->steps,
                           record->steps == 1 ? "" : "s");
    if (record->state == JOB_DONE)
        return pool_format(pool, "job %" PRId64 " is done, at step %" PRId64 "; collecting its results",
                           record->id, record->step);
    if (is_stepping(root, entry))
        return pool_format(pool, "job %" PRId64 " is still running, at step %" PRId64, record->id,
                           record->step);
    if (record->checkpoint_step > 0)
        return pool_format(pool, "job %" PRId64 " resumes at step %" PRId64, record->id,
                           record->checkpoint_step);
    return pool_format(pool, "job %" PRId64 " starts at step 0", record->id);
}

/* The `gridnode JOB` that held this state folder before is dead, and its user has edited the job since.
 * The old version would otherwise have the grid first. Returns a remark for the user. */
static const char *pause_former_versions(struct root *root, const struct job_entry *entry, struct pool *pool)
{
    const char *remark = "";
    vec_each (other, &root->jobs->all) {
        struct record *record = &(*other)->record;
        if (*other == entry || !record->seat || record->seat != entry->record.seat ||
            strcmp(record->name, entry->record.name) != 0 || !job_state_is_active(record->state))
            continue;
        record->pause_wanted = true;
        announce(root, *other, (enum job_state)record->state);
        remark = pool_format(pool, "; job %" PRId64 ", its earlier version, is paused", record->id);
    }
    return remark;
}

static struct job_entry *take_submission(struct root *root, const struct submit *submit, struct spec *spec,
                                         bool *is_deferred, struct error *error)
{
    struct pool pool = {0};
    uint64_t identity = job_identity(spec->job);
    struct job_entry *entry = submit->restart ? NULL : find_run(root, spec->job, identity);
    bool must_stop = entry && is_stepping(root, entry) && entry->record.spec_hash != spec->hash;
    *is_deferred = entry && !must_stop && submit->spares_outputs && would_drop_outputs(entry, spec);
    if (must_stop || *is_deferred) {
        entry->held_until = root->out->now + HOLD_US;
        root_poke(root);
        return must_stop ? NULL : entry;
    }
    /* A job that only carries on keeps its terms: after a power cut, few nodes may be back to make offers. */
    bool needs_terms = !entry || !entry->spec ||
                       codec_hash(&job_needs_codec, &entry->spec->job->needs) !=
                           codec_hash(&job_needs_codec, &spec->job->needs);
    struct terms terms = entry ? entry->record.terms : (struct terms){0};
    if (needs_terms && !queue_admit(root, submit, spec, &terms, &pool, error)) {
        pool_free(&pool);
        return NULL;
    }
    const char *why =
        entry || submit->restart || spec->flow ? NULL : why_new(root, spec->job, identity, &pool);
    if (!entry)
        entry = add_run(root, submit, identity);
    entry->record.terms = terms;
    bool changes_outputs = entry->spec && !same_outputs(entry->spec, spec);
    renew(root, entry, submit, spec);
    const char *note = note_on(root, entry, &pool);
    if (changes_outputs && entry->record.outputs_from)
        note = pool_format(&pool, "%s; new outputs begin after it, or at step 0 with --restart", note);
    free(entry->note);
    entry->note = mem_format("%s%s%s%s", note, why ? ", as a new job: " : "", why ? why : "",
                             pause_former_versions(root, entry, &pool));
    pool_free(&pool);
    return entry;
}

bool root_submit(struct root *root, const struct submit *submit, struct buf *encoded, struct pool *pool,
                 struct submitted *answer, struct error *error)
{
    struct job_entry *entry = NULL;
    bool is_deferred = false;
    vec_each (known, &root->jobs->all)
        if ((*known)->record.token == submit->token && (*known)->spec)
            entry = *known;
    if (!entry && root_has_census(root) && !root->tree->leaving) {
        struct spec *spec = spec_decode(encoded, error);
        entry = spec ? take_submission(root, submit, spec, &is_deferred, error) : NULL;
        spec_unref(spec);
    }
    if (!entry || !is_kept(root, entry))
        return false;
    *answer = (struct submitted){submit->tag, entry->record,
                                 entry->note ? entry->note : note_on(root, entry, pool), is_deferred};
    return true;
}

static bool refuse(const struct record *record, const char *verb, struct error *error)
{
    return error_set(error, EXIT_BAD_INPUT, "job %" PRId64 " is %s, so it cannot be %s", record->id,
                     job_state_name(record->state), verb);
}

bool root_command(struct root *root, struct job_entry *entry, enum command_verb verb, struct error *error)
{
    struct record *record = &entry->record;
    bool is_active = job_state_is_active(record->state);
    if (verb == COMMAND_PAUSE && is_active) {
        if (!record->pause_wanted) {
            record->pause_wanted = true;
            announce(root, entry, (enum job_state)record->state);
        }
        return false;
    }
    if (verb == COMMAND_RESUME && record->state == JOB_DONE)
        return refuse(record, "resumed. Raise its steps and submit it again", error);
    if (verb == COMMAND_RESUME && (!is_active || record->pause_wanted)) {
        record->flow = 0; /* or a flow that stands still would pause it again */
        record->time_used_us = 0;
        record->pause_wanted = false;
        record->exit_code = 0;
        announce(root, entry, is_active ? (enum job_state)record->state : JOB_QUEUED);
    }
    if (verb == COMMAND_CANCEL && record->state == JOB_DONE)
        return refuse(record, "cancelled. `gridctl forget` deletes its data", error);
    if (verb == COMMAND_CANCEL && record->state != JOB_CANCELLED)
        announce(root, entry, JOB_CANCELLED);
    if (verb == COMMAND_FORGET && is_active)
        return refuse(record, "forgotten. Cancel it first", error);
    if (verb == COMMAND_FORGET && record->state != JOB_FORGOTTEN)
        announce(root, entry, JOB_FORGOTTEN);
    return is_kept(root, entry);
}
