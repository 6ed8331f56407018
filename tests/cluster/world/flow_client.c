#include "world/flow_client.h"

#include "world/world.h"

#include <inttypes.h>
#include <stdio.h>

enum { FORGETFUL_TIMEOUTS = 8 };
#define POLL_GAP_US (100 * MILLISECOND)
/* As in src/client. */
#define REPORT_DELAY_US (2 * SECOND)
#define LOST_AFTER_US (3 * SECOND)

static void carry_on(struct caller *caller);

static void rest(struct flow_client *client)
{
    caller_sleep(&client->caller, POLL_GAP_US, carry_on);
}

static int64_t now_of(const struct flow_client *client)
{
    return client->caller.world->agenda.now;
}

static void submit(struct flow_client *client, struct submit body)
{
    struct world *world = client->caller.world;
    world_trace(world, client->caller.host.name, "submits %zu tasks, spec %" PRIx64 "%s%s",
                client->workload->flow.tasks_count, client->workload->spec_hash,
                body.restart ? ", to restart" : "", body.is_separate ? ", apart" : "");
    body.token = random_next(&world->random);
    body.owner = client->owner;
    body.client = client->identity;
    body.spares_outputs = true;
    client->session = (struct flow_session){.submit = body};
    client->is_finished = false;
    world->observer->on_flow_submission(client);
    rest(client);
}

void flow_client_submit(struct flow_client *client, const struct flow_workload *workload, bool restart)
{
    client->workload = workload;
    submit(client, (struct submit){.restart = restart});
}

static void on_signed_off(struct caller *caller, struct reply reply)
{
    (void)reply;
    ((struct flow_client *)caller)->is_finished = true;
}

static void poll_root(struct flow_client *client, struct poll poll, reply_handler *on_reply)
{
    poll.job.job_key = client->session.job_key;
    poll.spec_hash = client->workload->spec_hash;
    poll.client = client->identity;
    caller_ask_root(&client->caller, MSG_POLL, &poll, NULL, on_reply);
}

static bool has_all_that_can_succeed(const struct flow_client *client)
{
    for (size_t t = 0; t < client->workload->flow.tasks_count; t++)
        if (client->workload->can_succeed[t] && client->session.deliveries[t] != DELIVERY_DONE)
            return false;
    return true;
}

/* All that the root has listed is written. */
static void conclude(struct flow_client *client)
{
    struct flow_session *session = &client->session;
    const struct job_record *record = session->record;
    bool has_all = has_all_that_can_succeed(client);
    if (record->state == JOB_FAILED || (record->state == JOB_DONE && has_all)) {
        client->caller.world->observer->on_flow_end(client);
        if (has_all)
            poll_root(client, (struct poll){.fetched = record->state == JOB_DONE, .is_last = true},
                      on_signed_off);
        else
            submit(client, (struct submit){0});
        return;
    }
    session->hole_since = record->state != JOB_DONE ? 0
                          : session->hole_since     ? session->hole_since
                                                    : now_of(client);
    if (record->fetched && session->hole_since && now_of(client) > session->hole_since + LOST_AFTER_US)
        submit(client, (struct submit){0});
    else
        rest(client);
}

static void write_results(struct flow_client *client);

/* A task's log comes before its outputs. */
static const struct blob *file_of(const struct task_outcome *outcome, size_t index)
{
    return index ? &outcome->outputs[index - 1] : &outcome->log;
}

/* A failure is worth telling even if its log is gone. */
static void on_fetched(struct caller *caller, bool ok)
{
    struct flow_client *client = (struct flow_client *)caller;
    struct flow_session *session = &client->session;
    const struct task_outcome *outcome = &session->news->ends[session->next_end].outcome;
    if (!ok && outcome->verdict == VERDICT_DONE) {
        rest(client);
        return;
    }
    if (ok)
        map_put(&client->written, blob_hash(file_of(outcome, session->next_file)), client);
    session->next_file++;
    write_results(client);
}

static void write_results(struct flow_client *client)
{
    struct flow_session *session = &client->session;
    const struct flow_news *news = session->news;
    for (; session->next_end < news->ends_count; session->next_end++, session->next_file = 0) {
        const struct task_end *end = &news->ends[session->next_end];
        for (; session->next_file <= end->outcome.outputs_count; session->next_file++) {
            const struct blob *blob = file_of(&end->outcome, session->next_file);
            if (!blob_is_inline(blob) && !map_get(&client->written, blob_hash(blob))) {
                caller_get_blob(&client->caller, session->job_key, blob, on_fetched);
                return;
            }
        }
        client->caller.world->observer->on_delivery(client, end);
        session->deliveries[end->task] =
            end->outcome.verdict == VERDICT_DONE ? DELIVERY_DONE : DELIVERY_FAILED;
        session->poll.cursor = end->cursor;
    }
    if (news->wanted_count || news->has_more)
        rest(client);
    else
        conclude(client);
}

static void send_sources(struct flow_client *client);

static void send_source(struct flow_client *client, const char *address, blob_handler *on_end)
{
    const struct flow_session *session = &client->session;
    caller_put_blob(&client->caller, caller_keep_address(&client->caller, address), session->job_key,
                    &client->workload->contents[session->news->wanted[session->next_wanted]], on_end);
}

/* If the second copy is refused, the grid finds another place for it. */
static void on_spare_sent(struct caller *caller, bool ok)
{
    (void)ok;
    struct flow_client *client = (struct flow_client *)caller;
    client->session.sent_at[client->session.news->wanted[client->session.next_wanted++]] = now_of(client);
    send_sources(client);
}

static void on_source_sent(struct caller *caller, bool ok)
{
    struct flow_client *client = (struct flow_client *)caller;
    if (!ok)
        write_results(client);
    else if (*client->session.news->spare_address)
        send_source(client, client->session.news->spare_address, on_spare_sent);
    else
        on_spare_sent(caller, false);
}

static void send_sources(struct flow_client *client)
{
    struct flow_session *session = &client->session;
    for (; session->next_wanted < session->news->wanted_count; session->next_wanted++) {
        int64_t sent_at = session->sent_at[session->news->wanted[session->next_wanted]];
        if (!sent_at || now_of(client) >= sent_at + REPORT_DELAY_US) {
            send_source(client, session->news->address, on_source_sent);
            return;
        }
    }
    write_results(client);
}

static void on_flow_news(struct caller *caller, struct reply reply)
{
    struct flow_client *client = (struct flow_client *)caller;
    struct flow_session *session = &client->session;
    const struct flow_news *news = reply.type == MSG_FLOW_NEWS ? reply.body : NULL;
    if (!news || news->spec_hash != client->workload->spec_hash) {
        rest(client);
        return;
    }
    session->news = codec_clone(&flow_news_codec, news, &client->pool);
    session->next_wanted = session->next_end = session->next_file = 0;
    session->poll.cursor = session->poll.round == news->round ? session->poll.cursor : 0;
    session->poll.round = news->round;
    send_sources(client);
}

static void poll_flow(struct caller *caller, struct reply reply)
{
    (void)reply;
    caller_ask_root(caller, MSG_FLOW_POLL, &((struct flow_client *)caller)->session.poll, NULL, on_flow_news);
}

static bool is_as_wished(enum command_verb wish, const struct job_record *record)
{
    if (wish != COMMAND_RESUME)
        return !job_state_is_active(record->state);
    return record->state == JOB_DONE || record->state == JOB_FAILED ||
           (job_state_is_active(record->state) && !record->pause_wanted);
}

/* If every machine that knew of the flow has lost it, the user would type the command again. */
static void on_no_news(struct flow_client *client)
{
    struct world *world = client->caller.world;
    struct flow_session *session = &client->session;
    bool is_known = false;
    for (size_t i = 0; i < world->count; i++)
        is_known |= machine_has_job(&world->machines[i], session->job_key) && !world->injected.damage;
    if (!session->unknown_since || is_known)
        session->unknown_since = now_of(client);
    if ((world->injected.any || world->injected.absence) &&
        now_of(client) - session->unknown_since > FORGETFUL_TIMEOUTS * world->timeout_us)
        submit(client, (struct submit){0});
    else
        rest(client);
}

static void on_news(struct caller *caller, struct reply reply)
{
    struct flow_client *client = (struct flow_client *)caller;
    struct world *world = caller->world;
    if (reply.type != MSG_NEWS) {
        on_no_news(client);
        return;
    }
    const struct job_record *record = &((const struct news *)reply.body)->job.record;
    if (record->spec_hash != client->workload->spec_hash || record->state == JOB_FORGOTTEN) {
        if (!world->injected.any && !world->injected.absence)
            world_fail(world, "the flow of %s is changed while it waits", caller->host.name);
        submit(client, (struct submit){.is_separate = true});
        return;
    }
    pool_free(&client->pool);
    client->session.record = codec_clone(&job_record_codec, record, &client->pool);
    client->session.unknown_since = 0;
    if (client->wish == COMMAND_RESUME || (record->state != JOB_PAUSED && record->state != JOB_CANCELLED))
        client->session.stopped_since = 0;
    else if (!client->session.stopped_since)
        client->session.stopped_since = now_of(client);
    if (is_as_wished(client->wish, record))
        poll_flow(caller, reply);
    else
        caller_ask_root(caller, MSG_COMMAND, &(struct command){.verb = client->wish, .job.id = record->id},
                        NULL, poll_flow);
}

static void on_submitted(struct caller *caller, struct reply reply)
{
    struct flow_client *client = (struct flow_client *)caller;
    const struct submitted *answer = reply.type == MSG_SUBMITTED ? reply.body : NULL;
    if (reply.type == MSG_REFUSAL)
        world_fail(caller->world, "the flow is refused: %s", ((const struct refusal *)reply.body)->text);
    if (!answer) {
        rest(client);
        return;
    }
    world_trace(caller->world, caller->host.name, "is told: %s", answer->note);
    client->session.job_key = client->session.poll.job_key = answer->record.job_key;
    client->session.submitted_at = now_of(client);
    carry_on(caller);
}

static void carry_on(struct caller *caller)
{
    struct flow_client *client = (struct flow_client *)caller;
    if (client->session.job_key)
        poll_root(client, (struct poll){0}, on_news);
    else
        caller_ask_root(caller, MSG_SUBMIT, &client->session.submit, client->workload->spec, on_submitted);
}

void flow_client_lose_folder(struct flow_client *client)
{
    map_free(&client->written);
    client->identity = random_next(&client->caller.world->random) | 1;
}

void flow_client_init(struct flow_client *client, struct world *world, size_t index)
{
    *client = (struct flow_client){.owner = OWNERS[index % OWNERS_COUNT], .wish = COMMAND_RESUME};
    caller_init(&client->caller, world, world->machines->host.address);
    snprintf(client->caller.host.name, sizeof client->caller.host.name, "flow%zu", index);
    flow_client_lose_folder(client);
}

void flow_client_free(struct flow_client *client)
{
    caller_free(&client->caller);
    map_free(&client->written);
    pool_free(&client->pool);
}
