#include "jobtable/transitions.h"

#include "jobtable/job_history.h"
#include "jobtable/row.h"

#include <assert.h>
#include <inttypes.h>

/* Ids have nine digits. They are drawn at random, since grids that have never met must not hand out the same.
 */
enum { FIRST_ID = 100000000, IDS = 900000000 };

static struct job_record *edit(struct job_entry *entry)
{
    assert(entry->record->state != JOB_FORGOTTEN);
    return &row_of(entry)->record;
}

static struct job_record *edit_active(struct job_entry *entry)
{
    assert(job_state_is_active(entry->record->state));
    return edit(entry);
}

/* For progress, which is published a little later. */
static struct job_record *edit_progress(struct job_entry *entry)
{
    row_of(entry)->is_unpublished = true;
    return edit_active(entry);
}

/* Copies what the record points at, and tells the grid. */
static void commit(struct jobs *jobs, struct job_entry *entry)
{
    row_take_record(row_of(entry), entry->record);
    row_publish(jobs, row_of(entry));
}

static void enter(struct jobs *jobs, struct job_entry *entry, enum job_state state, const char *reason)
{
    struct job_record *record = edit(entry);
    /* The cause of a failure is long, and is the client's to show. */
    bool with_reason = *reason && !job_state_hides_reason(state);
    outbox_log(jobs->peers->out, "job %" PRId64 " (%s) is %s at step %" PRId64 "%s%s", record->id,
               record->name, job_state_name(state), record->step, with_reason ? ": " : "",
               with_reason ? reason : "");
    if (*reason && state == JOB_RECOVERING)
        outbox_add_cause(jobs->peers->out, reason);
    vec_last(&jobs->peers->out->actions)->is_job_state = state != JOB_RECOVERING;
    job_history_on_state(jobs, entry, state, reason);
    record->state = state;
    record->reason = reason;
    record->last_row_is_inline &= state == JOB_DONE;
    commit(jobs, entry);
}

static int64_t next_intent(const struct jobs *jobs, const struct job_record *record)
{
    return max64(record->intent + 1, jobs->peers->out->wall_ms);
}

static void obey(struct jobs *jobs, struct job_entry *entry, enum job_state state)
{
    edit(entry)->intent = next_intent(jobs, entry->record);
    if (entry->record->state != state)
        enter(jobs, entry, state, "");
    else
        commit(jobs, entry);
}

/* A client must learn from its own job that its folder holds spoiled results. */
static void learn_spoiled(const struct jobs *jobs, struct job_entry *entry)
{
    id_list spoiled = {0};
    vec_each (other, &jobs->all) {
        const struct job_record *record = (*other)->record;
        for (size_t i = 0; record->identity == entry->record->identity && i < record->spoiled_count; i++)
            if (!id_list_has(&spoiled, record->spoiled[i]))
                vec_push(&spoiled, record->spoiled[i]);
    }
    edit(entry)->spoiled = spoiled.at;
    edit(entry)->spoiled_count = spoiled.count;
    row_take_record(row_of(entry), entry->record);
    vec_free(&spoiled);
}

static void take_request(struct jobs *jobs, struct job_entry *entry, const struct job_request *request)
{
    const struct submit *submit = request->submit;
    const struct job_start *start = &request->start;
    struct job_record *record = edit(entry);
    assert(request->spec->flow || start->checkpoint_step <= min64(start->reached, request->spec->job->steps));
    row_set_spec(jobs, row_of(entry), request->spec);
    record->spec_hash = request->spec->hash;
    record->steps = request->spec->job->steps;
    record->priority = submit->priority;
    record->terms = request->terms;
    record->token = submit->token;
    record->origin = submit->origin;
    record->flow = submit->flow;
    record->input_stamps = submit->input_stamps;
    record->input_stamps_count = submit->input_stamps_count;
    record->awaited_by = submit->client ? submit->client : record->awaited_by;
    record->checkpoint_step = start->checkpoint_step;
    record->reached = start->reached;
    record->fetched_to = start->fetched_to;
    record->late = start->late;
    record->late_count = start->late_count;
    learn_spoiled(jobs, entry);
}

uint64_t jobs_key_of(uint64_t token)
{
    return hash_pair(token, FIRST_ID) | 1;
}

static bool has_id(const struct jobs *jobs, int64_t id)
{
    vec_each (entry, &jobs->all)
        if ((*entry)->record->id == id)
            return true;
    return false;
}

struct job_entry *jobs_admit(struct jobs *jobs, const struct job_request *request, uint64_t dataset,
                             const id_list *replaced)
{
    const struct spec *spec = request->spec;
    assert(!spec->flow || !dataset);
    uint64_t job_key = jobs_key_of(request->submit->token), draw = job_key;
    while (has_id(jobs, FIRST_ID + (int64_t)(draw / 2 % IDS)))
        draw = hash_pair(draw, job_key);
    int64_t created = jobs->peers->out->wall_ms;
    vec_each (other, &jobs->all)
        created = max64(created, (*other)->record->created + 1);
    int64_t step = max64(request->start.checkpoint_step, 0);
    struct job_record record = {.job_key = job_key,
                                .id = FIRST_ID + (int64_t)(draw / 2 % IDS),
                                .dataset = dataset ? dataset : job_key,
                                .identity = job_identity(spec->job),
                                .name = spec->job->name,
                                .owner = request->submit->owner,
                                .is_from_user = request->submit->is_from_user,
                                .is_flow = spec->flow != NULL,
                                .created = created,
                                .min_nodes = request->submit->min_nodes,
                                .submitted = jobs->peers->out->wall_ms,
                                .replaces = replaced->at,
                                .replaces_count = replaced->count,
                                .state = JOB_QUEUED,
                                .is_proven = spec->flow != NULL,
                                .step = max64(step, spec->job->start.step),
                                .resumed_from = step};
    struct job_entry *entry = &row_add(jobs, &record)->entry;
    job_history_note_request(jobs, entry, "submit", request->submit->restart ? "with --restart" : "");
    take_request(jobs, entry, request);
    obey(jobs, entry, JOB_QUEUED);
    return entry;
}

/* Of the keys that may change, only the monitor's can keep a kernel from compiling. */
static bool keeps_monitor(const struct spec *old, const struct spec *new)
{
    return codec_hash(&job_monitor_codec, &old->job->monitor) ==
           codec_hash(&job_monitor_codec, &new->job->monitor);
}

void jobs_revise(struct jobs *jobs, struct job_entry *entry, const struct job_request *request)
{
    const struct spec *spec = request->spec;
    struct job_record *record = edit(entry);
    assert(!strcmp(record->owner, request->submit->owner) && !strcmp(record->name, spec->job->name));
    assert(record->is_flow == (spec->flow != NULL) && !request->submit->restart);
    assert(spec->flow || record->step <= spec->job->steps);
    assert(!request->start.is_done || record->state == JOB_DONE);
    job_history_note_request(jobs, entry, "submit", "it is submitted again");
    bool was_active = job_state_is_active(record->state);
    record->is_proven &=
        request->start.is_done || spec->flow || !entry->spec || keeps_monitor(entry->spec, spec);
    take_request(jobs, entry, request);
    record->min_nodes = record->state == JOB_RUNNING ? 0 : request->submit->min_nodes;
    record->pause_wanted = record->fetched = false;
    record->exit_code = 0;
    if (!was_active) {
        record->time_used_us = 0;
        record->submitted = next_intent(jobs, record);
    }
    if (!was_active && spec->flow)
        record->step = record->active_us = 0;
    obey(jobs, entry,
         request->start.is_done ? JOB_DONE
         : was_active           ? (enum job_state)record->state
                                : JOB_QUEUED);
}

void jobs_ask_pause(struct jobs *jobs, struct job_entry *entry)
{
    job_history_note_request(jobs, entry, "pause",
                             entry->record->flow && !jobs->asker ? "its flow has stopped" : "");
    edit_active(entry)->pause_wanted = true;
    obey(jobs, entry, (enum job_state)entry->record->state);
}

void jobs_resume(struct jobs *jobs, struct job_entry *entry)
{
    struct job_record *record = edit(entry);
    assert(record->state != JOB_DONE);
    job_history_note_request(jobs, entry, "resume", "");
    /* Or a flow that stands still, or the next `gridnode JOB`, would pause it again. */
    record->flow = record->origin = 0;
    record->time_used_us = record->exit_code = 0;
    record->pause_wanted = false;
    obey(jobs, entry, job_state_is_active(record->state) ? (enum job_state)record->state : JOB_QUEUED);
}

void jobs_cancel(struct jobs *jobs, struct job_entry *entry)
{
    assert(entry->record->state != JOB_DONE);
    job_history_note_request(jobs, entry, "cancel", "");
    obey(jobs, entry, JOB_CANCELLED);
}

void jobs_forget(struct jobs *jobs, struct job_entry *entry, const char *reason)
{
    struct job_record *record = edit(entry);
    assert(!job_state_is_active(record->state));
    record->intent = next_intent(jobs, record);
    record->late_count = record->replaces_count = record->input_stamps_count = 0;
    record->awaited_by = 0;
    row_set_spec(jobs, row_of(entry), NULL);
    enter(jobs, entry, JOB_FORGOTTEN, reason);
}

void jobs_end_replacing(struct jobs *jobs, struct job_entry *entry)
{
    assert(entry->record->is_proven);
    edit(entry)->replaces_count = 0;
    commit(jobs, entry);
}

void jobs_set_awaited(struct jobs *jobs, struct job_entry *entry, uint64_t client)
{
    edit(entry)->awaited_by = client;
    commit(jobs, entry);
}

void jobs_note_fetched_to(struct job_entry *entry, int64_t step)
{
    assert(step > entry->record->fetched_to && step <= JOB_MAX_STEPS + 1L);
    edit(entry)->fetched_to = step;
    row_of(entry)->is_unpublished = true;
}

void jobs_note_fetched(struct jobs *jobs, struct job_entry *entry)
{
    assert(entry->record->state == JOB_DONE);
    edit(entry)->fetched = true;
    commit(jobs, entry);
}

void jobs_use_time(struct job_entry *entry, int64_t us)
{
    assert(entry->record->state == JOB_RUNNING && us >= 0);
    edit(entry)->time_used_us += us;
}

void jobs_time_out(struct jobs *jobs, struct job_entry *entry)
{
    job_history_note_request(jobs, entry, "pause", "it has had the time that `needs` asks for");
    edit_active(entry)->pause_wanted = true;
    commit(jobs, entry);
}

void jobs_set_terms(struct jobs *jobs, struct job_entry *entry, const struct terms *terms)
{
    edit_active(entry)->terms = *terms;
    commit(jobs, entry);
}

void jobs_evict(struct jobs *jobs, struct job_entry *entry)
{
    struct job_record *record = edit(entry);
    assert((record->state == JOB_DONE && record->fetched) || record->state == JOB_CANCELLED);
    record->checkpoint_step = -1;
    commit(jobs, entry);
}

void jobs_redo(struct jobs *jobs, struct job_entry *entry)
{
    assert(entry->record->state == JOB_DONE && !entry->record->fetched);
    edit(entry)->intent++;
    enter(jobs, entry, JOB_QUEUED, "its results were lost before they were fetched");
}

void jobs_report(struct jobs *jobs, struct job_entry *entry, enum job_state state, const char *reason)
{
    const struct job_record *record = edit_active(entry);
    assert(job_state_is_active(state));
    if (record->state != state || strcmp(record->reason, reason) != 0)
        enter(jobs, entry, state, reason);
}

void jobs_pause(struct jobs *jobs, struct job_entry *entry)
{
    const struct job_record *record = edit_active(entry);
    assert(record->pause_wanted);
    enter(jobs, entry, JOB_PAUSED, "");
}

void jobs_finish(struct jobs *jobs, struct job_entry *entry)
{
    struct job_record *record = edit_active(entry);
    assert(entry->spec->flow || record->checkpoint_step == record->step);
    record->exit_code = EXIT_DONE;
    record->is_proven = true;
    enter(jobs, entry, JOB_DONE, "");
}

void jobs_fail(struct jobs *jobs, struct job_entry *entry, enum exit_code code, const char *cause)
{
    assert(code == EXIT_JOB_FAILED || code == EXIT_BAD_INPUT);
    struct job_record *record = edit_active(entry);
    record->exit_code = code;
    if (!record->is_proven)
        record->replaces_count = 0;
    enter(jobs, entry, JOB_FAILED, cause);
}

void jobs_add_active_time(struct job_entry *entry, int64_t us)
{
    assert(us >= 0);
    edit_active(entry)->active_us += us;
}

void jobs_note_started(struct job_entry *entry)
{
    entry->has_awaited_nodes |= entry->record->min_nodes > 1;
    edit_active(entry)->min_nodes = 0;
}

void jobs_count_tasks(struct job_entry *entry, int64_t done)
{
    assert(entry->spec->flow && done >= 0);
    if (entry->record->step != done)
        edit_progress(entry)->step = done;
}

void jobs_begin_attempt(struct job_entry *entry, struct array_key start, bool is_rollback,
                        const char *warnings)
{
    struct job_record *record = edit_progress(entry);
    assert(start.dataset == (start.series == SERIES_INPUT ? record_input_dataset(record) : record->dataset));
    assert(start.step <= entry->spec->job->steps);
    assert(start.series == SERIES_STATE || (start.series == SERIES_INPUT && !start.step));
    if (!is_rollback)
        record->resumed_from = start.step;
    int64_t step = max64(start.step, entry->spec->job->start.step);
    record->steps_redone += max64(record->step - step, 0);
    record->checkpoint_step = start.series == SERIES_STATE ? start.step : -1;
    record->warnings = warnings;
    row_take_record(row_of(entry), record);
    jobs_note_started(entry);
    jobs_reach_step(entry, step);
}

void jobs_reach_step(struct job_entry *entry, int64_t step)
{
    assert(step >= 0 && step <= entry->spec->job->steps);
    if (entry->record->step == step && entry->record->reached >= step)
        return;
    struct job_record *record = edit_progress(entry);
    record->step = step;
    record->reached = max64(record->reached, step);
}

void jobs_prove(struct jobs *jobs, struct job_entry *entry)
{
    if (entry->record->is_proven)
        return;
    edit_active(entry)->is_proven = true;
    commit(jobs, entry);
}

void jobs_add_costs(struct job_entry *entry, struct traffic traffic, int64_t stepping_us)
{
    struct job_record *record = edit_progress(entry);
    record->traffic.halo += traffic.halo;
    record->traffic.moved += traffic.moved;
    record->traffic.checkpoint += traffic.checkpoint;
    record->stepping_us += stepping_us;
}

void jobs_add_credits(struct job_entry *entry, const struct credit *credits, size_t count)
{
    struct job_record record = *edit_active(entry);
    struct credit *sums = mem_zeroed(record.credits_count + count, sizeof *sums);
    struct map by_name = {0};
    for (size_t i = 0; i < record.credits_count; i++) {
        sums[i] = record.credits[i];
        map_put(&by_name, hash_text(sums[i].name), &sums[i]);
    }
    for (size_t i = 0; i < count; i++) {
        struct credit *sum = map_get(&by_name, hash_text(credits[i].name));
        if (!sum) {
            sum = &sums[record.credits_count++];
            sum->name = credits[i].name;
            map_put(&by_name, hash_text(sum->name), sum);
        }
        sum->cell_updates += credits[i].cell_updates;
    }
    record.credits = sums;
    row_take_record(row_of(entry), &record);
    map_free(&by_name);
    free(sums);
}

void jobs_count_audit(struct job_entry *entry)
{
    edit_progress(entry)->audits++;
}

void jobs_roll_back(struct jobs *jobs, struct job_entry *entry, const char *cause)
{
    edit_active(entry)->rollbacks += entry->record->state == JOB_RUNNING;
    jobs_report(jobs, entry, JOB_RECOVERING, cause);
}

void jobs_commit_checkpoint(struct jobs *jobs, struct job_entry *entry, int64_t step)
{
    assert(step >= 0);
    jobs_find_checkpoint(entry, step);
    commit(jobs, entry);
}

void jobs_find_checkpoint(struct job_entry *entry, int64_t step)
{
    assert(step >= -1 && step <= entry->record->reached);
    edit_progress(entry)->checkpoint_step = step;
}

static void start_over(struct jobs *jobs, struct job_entry *entry, uint64_t dataset, const char *cause)
{
    struct job_record *record = edit(entry);
    uint64_t *spoiled = mem_zeroed(record->spoiled_count + 1, sizeof *spoiled);
    for (size_t i = 0; i < record->spoiled_count; i++)
        spoiled[i] = record->spoiled[i];
    spoiled[record->spoiled_count++] = record->dataset;
    record->spoiled = spoiled;
    record->input_dataset = record_input_dataset(record);
    row_unlist_from_dataset(jobs, row_of(entry));
    record->dataset = dataset;
    row_list_in_dataset(jobs, row_of(entry));
    record->fresh_starts++;
    record->checkpoint_step = -1;
    record->fetched_to = 0;
    bool is_spent = record->state == JOB_DONE && record->fetched;
    if (!is_spent) {
        record->rollbacks += record->state == JOB_RUNNING;
        record->steps_redone += max64(record->step - jobs_first_step(entry), 0);
        record->step = jobs_first_step(entry);
        record->reached = record->audits = 0;
        record->credits_count = 0;
    }
    if (job_state_is_active(record->state) || (record->state == JOB_DONE && !is_spent))
        enter(jobs, entry, JOB_QUEUED, cause);
    else
        commit(jobs, entry);
    free(spoiled);
}

void jobs_start_over(struct jobs *jobs, uint64_t dataset, const char *cause)
{
    uint64_t fresh = outbox_new_id(jobs->peers->out);
    vec_each (entry, &jobs->all)
        if ((*entry)->record->dataset == dataset && (*entry)->record->state != JOB_FORGOTTEN)
            start_over(jobs, *entry, fresh, cause);
}
