#include "node/member/rights.h"

#include "jobtable/transitions.h"
#include "root/commands.h"
#include "root/root.h"

#include <inttypes.h>

#define USERS_LONGEST_RESERVATION_MS (7.0 * DAY / MILLISECOND)

struct asker {
    const struct runtime *runtime;
    struct key_holder key;
    struct error *error;
};

static bool deny(const struct asker *asker, const char *what)
{
    return error_set(asker->error, EXIT_NO_GRID, "the key %s has the role %s, which may not %s",
                     asker->key.name, key_role_name(asker->key.role), what);
}

/* A machine acts for the flows whose tasks it runs. */
static bool reaches(struct key_holder key, const struct job_record *record)
{
    return key.role == KEY_ADMIN || (key.role == KEY_USER && !strcmp(record->owner, key.name)) ||
           (key.role == KEY_MACHINE && (record->is_flow || record->flow));
}

static bool is_own_job(const struct asker *asker, struct job_ref job)
{
    const struct job_entry *entry = commands_find_job(&asker->runtime->root->grid, job, asker->error);
    if (!entry || reaches(asker->key, entry->record))
        return entry;
    deny(asker, "reach another's job");
    return error_prefix(asker->error, "job %" PRId64 " is %s's", entry->record->id, entry->record->owner);
}

struct claims {
    bool own, foreign;
    bool trusted; /* a job that is not confined reads it */
};

static struct claims claims_on(const struct asker *asker, uint64_t dataset)
{
    struct claims claims = {0};
    vec_each (entry, &asker->runtime->jobs.all) {
        const struct job_record *record = (*entry)->record;
        if (record->dataset != dataset && record_input_dataset(record) != dataset)
            continue;
        claims.trusted |= !record->is_from_user;
        if (!reaches(asker->key, record))
            claims.foreign = true;
        else if (record->state != JOB_FORGOTTEN)
            claims.own = true;
    }
    return claims;
}

/* A node that holds chunks may not have heard of their job yet. */
static bool may_read(const struct asker *asker, uint64_t dataset)
{
    struct claims claims = claims_on(asker, dataset);
    return asker->key.role == KEY_MACHINE || claims.own ||
           (claims.foreign && deny(asker, "read another's data"));
}

static bool check_get(const struct asker *asker, const void *body)
{
    return may_read(asker, ((const struct get *)body)->array.dataset);
}

/* Places are no secret if no job has that dataset, and a client must learn that there are none. */
static bool check_locate(const struct asker *asker, const void *body)
{
    return may_read(asker, ((const struct locate *)body)->array.dataset) || !asker->error->code;
}

/* What an admin has submitted for an owner is not confined, and others' jobs may share its dataset. */
static bool check_put(const struct asker *asker, const void *body)
{
    struct claims claims = claims_on(asker, ((const struct put *)body)->array.dataset);
    return asker->key.role == KEY_MACHINE ||
           (claims.foreign || claims.trusted ? deny(asker, "write to another's data") : claims.own);
}

static bool check_poll(const struct asker *asker, const void *body)
{
    return is_own_job(asker, ((const struct poll *)body)->job);
}

static bool check_flow_poll(const struct asker *asker, const void *body)
{
    return is_own_job(asker, (struct job_ref){.job_key = ((const struct flow_poll *)body)->job_key});
}

static bool check_task_log(const struct asker *asker, const void *body)
{
    return is_own_job(asker, ((const struct task_log_request *)body)->job);
}

static bool check_command(const struct asker *asker, const void *body)
{
    const struct command *command = body;
    bool steers =
        command->verb == COMMAND_RESUME || command->verb == COMMAND_CANCEL || command->verb == COMMAND_FORGET;
    if (command->verb == COMMAND_PAUSE || (steers && asker->key.role == KEY_USER))
        return is_own_job(asker, command->job);
    return deny(asker, steers ? "steer jobs" : "drain or trust nodes");
}

/* The token decides the job's key, which is a flow's dataset. */
static bool check_submit(const struct asker *asker, const void *body)
{
    const struct submit *submit = body;
    if (asker->key.role == KEY_MACHINE)
        return submit->flow || deny(asker, "submit jobs");
    if (submit->flow || strcmp(submit->owner, asker->key.name) != 0)
        return deny(asker, "submit for another owner");
    if (submit->priority > 0) /* it would outweigh the fair share */
        return deny(asker, "give a --priority above 0; give your less urgent jobs one below 0");
    bool is_taken = claims_on(asker, jobs_key_of(submit->token)).foreign;
    vec_each (entry, &asker->runtime->jobs.all) {
        const struct job_record *record = (*entry)->record;
        is_taken |= !reaches(asker->key, record) &&
                    (record->token == submit->token || record->job_key == jobs_key_of(submit->token));
    }
    return !is_taken || deny(asker, "repeat another's submission");
}

/* Whatever a request can ask besides, now or later, is for admins. */
static bool asks_only_about_reservations(struct queue_request request)
{
    request.tag = 0;
    request.reserve = (struct reservation){0};
    request.cancel = 0;
    request.user = NULL;
    struct buf *rest = codec_encode(&queue_request_codec, &request),
               *nothing = codec_encode(&queue_request_codec, &(struct queue_request){0});
    bool is_empty = rest->size == nothing->size;
    buf_unref(rest);
    buf_unref(nothing);
    return is_empty;
}

static bool check_queue_request(const struct asker *asker, const void *body)
{
    const struct queue_request *request = body;
    const struct queue_ledger *ledger = &asker->runtime->jobs.accounting.ledger;
    if (!asks_only_about_reservations(*request))
        return deny(asker, "set the queue's rules");
    if (!request->reserve.token && !request->cancel)
        return true;
    if (asker->key.role != KEY_USER)
        return deny(asker, "change reservations");
    if (!ledger->rules.longest_reservation_us &&
        (double)request->reserve.until_ms - (double)request->reserve.from_ms > USERS_LONGEST_RESERVATION_MS)
        return deny(asker, "reserve for more than a week, unless an admin sets --max-reservation");
    bool is_own = !request->reserve.token || !strcmp(request->reserve.owner, asker->key.name);
    for (size_t i = 0; request->cancel && i < ledger->reservations_count; i++)
        is_own &= ledger->reservations[i].id != request->cancel ||
                  !strcmp(ledger->reservations[i].owner, asker->key.name);
    return is_own || deny(asker, "change another's reservations");
}

enum { VIEWERS = 1 << KEY_VIEWER, USERS = 1 << KEY_USER, MACHINES = 1 << KEY_MACHINE };

/* An admin may do everything, and the others only what is here. Checks of the root's requests run there. */
static const struct right {
    enum message_type type;
    unsigned roles;
    const char *what; /* for the other roles' refusal */
    bool (*check)(const struct asker *asker, const void *body);
} RIGHTS[] = {
    {MSG_STATUS_REQUEST, VIEWERS | USERS | MACHINES, "watch"},
    {MSG_QUEUE_REQUEST, VIEWERS | USERS | MACHINES, "see the queue", check_queue_request},
    {MSG_HISTORY_REQUEST, VIEWERS | USERS, "see the history"},
    {MSG_LOG_REQUEST, USERS, "read a job's log"}, /* see rights_allow_log */
    {MSG_SUBMIT, USERS | MACHINES, "submit jobs", check_submit},
    {MSG_POLL, USERS | MACHINES, "read a job or its results", check_poll},
    {MSG_FLOW_POLL, USERS, "read a flow's results", check_flow_poll},
    {MSG_TASK_LOG_REQUEST, USERS, "read a task's log", check_task_log},
    {MSG_COMMAND, USERS | MACHINES, "steer jobs or nodes", check_command},
    {MSG_LOCATE, USERS | MACHINES, "read data", check_locate},
    {MSG_GET, USERS | MACHINES, "read data", check_get},
    {MSG_PUT, USERS | MACHINES, "write data", check_put},
    {MSG_PILOT_REPORT, 0, "run pilots"},
    {MSG_KEY_REQUEST, 0, "manage keys"},
};

bool rights_allow(const struct runtime *runtime, struct key_holder caller, int64_t type, const void *body,
                  struct error *error)
{
    struct asker asker = {.runtime = runtime, .key = caller, .error = error};
    if (caller.role == KEY_ADMIN)
        return true;
    for (const struct right *right = RIGHTS; right < RIGHTS + COUNT_OF(RIGHTS); right++)
        if (right->type == type)
            return right->roles & 1U << caller.role ? !right->check || right->check(&asker, body)
                                                    : deny(&asker, right->what);
    return deny(&asker, "ask for that");
}

const char *rights_reader(struct key_holder caller)
{
    return caller.role == KEY_ADMIN ? NULL : caller.role == KEY_USER ? caller.name : "";
}

bool rights_allow_log(struct key_holder caller, const char *owner, struct error *error)
{
    return caller.role == KEY_ADMIN || !strcmp(caller.name, owner) ||
           deny(&(struct asker){.key = caller, .error = error},
                "read the grid's log, or that of another's job");
}

void rights_censor(struct key_holder caller, struct status *status, struct pool *pool)
{
    for (size_t i = 0; caller.role != KEY_ADMIN && i < status->events_count; i++) {
        struct logged_event *event = &status->events[i];
        if (event->public_bytes)
            event->text = pool_format(pool, "%.*s", (int)event->public_bytes, event->text);
    }
    for (size_t i = 0; i < status->jobs_count; i++) {
        struct job_record *record = &status->jobs[i].record;
        if (reaches(caller, record))
            continue;
        record->warnings = "";
        record->token = record->awaited_by = record->origin = 0;
        if (job_state_hides_reason(record->state))
            record->reason = RECORD_HIDDEN_CAUSE;
    }
}
