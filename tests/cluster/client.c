#include "token.h"
#include "world.h"

#include <inttypes.h>

enum { FORGETFUL_TIMEOUTS = 8 };

static const struct plan *plan_of(const struct client *client)
{
    return client->workload.plan;
}

void client_free(struct client *client)
{
    pool_free(&client->pool);
    vec_free(&client->places);
    job_audit_free(&client->audit);
    workload_free(&client->workload);
}

int64_t client_fetched_to(const struct client *client)
{
    const struct plan *plan = plan_of(client);
    int64_t reach = plan->journal_id ? client->next_row : NEVER;
    for (size_t v = 0; v < plan->job->views_count; v++)
        reach = min64(reach, client->next_view[v]);
    return reach;
}

static int64_t ready_to(const struct client *client)
{
    const struct record *record = client->news ? &client->news->job.record : NULL;
    if (!record)
        return 0;
    return record->state == JOB_DONE ? record->step + 1 : max64(client->news->ready_to, record->fetched_to);
}

/* A copy of an address that lasts as long as the world; NULL if it is nobody's. */
static const char *lasting(const struct client *client, const char *address)
{
    const struct host *host = map_get(&client->world->network.hosts, hash_text(address));
    return host ? host->address : NULL;
}

static void carry_on(struct client *client);
static void on_silence(void *subject, int64_t tag);

static void ask(struct client *client, const char *address, enum message_type type, void *body,
                struct buf *bulk)
{
    struct world *world = client->world;
    *(uint64_t *)body = ++client->tag;
    client->asked = type;
    client->asked_of = address;
    struct packet packet = packet_make(type, body, bulk);
    network_send(&world->network, &client->host, address, &packet);
    packet_unref(&packet);
    agenda_after(&world->agenda, world->timeout_us + SECOND, on_silence, client, (int64_t)client->tag);
}

static void rest(struct client *client)
{
    client->asked = 0;
    client->is_fresh = false;
    client->places.count = 0;
    agenda_after(&client->world->agenda, client->poll_gap_us, on_silence, client, (int64_t)++client->tag);
}

static void strike_places(struct client *client, const char *address)
{
    for (size_t i = client->places.count; i-- > 0;)
        if (client->places.at[i].address == address)
            vec_remove(&client->places, i);
}

static void try_another_member(struct client *client)
{
    struct world *world = client->world;
    client->root = world->machines[world_between(world, 0, (int64_t)world->count - 1)].host.address;
    rest(client);
}

static void on_silence(void *subject, int64_t tag)
{
    struct client *client = subject;
    if (client->tag != (uint64_t)tag)
        return;
    if (client->asked)
        network_hang_up(&client->world->network, &client->host, client->asked_of);
    if (client->asked == MSG_GET || client->asked == MSG_PUT)
        strike_places(client, client->asked_of);
    if (!client->asked || client->asked == MSG_GET || client->asked == MSG_PUT)
        carry_on(client);
    else
        try_another_member(client);
}

static void keep_places(struct client *client, const struct place *places, size_t count)
{
    client->places.count = 0;
    for (size_t i = 0; i < count; i++)
        vec_push(&client->places, (struct place){0, lasting(client, places[i].address), places[i].blocks});
}

static void supply(struct client *client)
{
    const struct plan *plan = plan_of(client);
    struct place *place = vec_last(&client->places);
    struct put put = {0, client->object, plan_first_chunk(&plan->input, place->blocks)};
    struct buf *chunk = token_new((struct meaning){&client->workload, SERIES_INPUT, 0, put.blocks},
                                  plan_chunk_bytes(plan, &plan->input, put.blocks));
    ask(client, place->address, MSG_PUT, &put, chunk);
    buf_unref(chunk);
    place->blocks.begin = put.blocks.end;
    client->places.count -= !range_length(place->blocks);
}

static void download(struct client *client)
{
    vec_each (place, &client->places) {
        if (range_has(place->blocks, client->missing.begin)) {
            ask(client, place->address, MSG_GET, &(struct get){0, client->object, client->missing.begin},
                NULL);
            return;
        }
    }
    rest(client);
}

/* The next array that the grid has and the client lacks; its series is 0 if there is none. */
static struct object next_due(const struct client *client)
{
    const struct plan *plan = plan_of(client);
    const struct record *record = &client->news->job.record;
    int64_t limit = ready_to(client);
    if (plan->journal_id && client->next_row < limit)
        return (struct object){client->run, plan->journal_id};
    for (size_t v = 0; v < plan->job->views_count; v++)
        if (client->next_view[v] < limit)
            return (struct object){client->run, plan->views[v].id, client->next_view[v]};
    bool is_due = record->state == JOB_DONE && !client->has_results;
    return (struct object){client->run, is_due ? SERIES_STATE : 0, record->step};
}

static void locate(struct client *client, struct object object)
{
    const struct plan *plan = plan_of(client);
    if (object.series == plan->journal_id)
        client->missing = (struct range){client->next_row, ready_to(client)};
    else if (!object_equal(object, client->object) || !range_length(client->missing))
        client->missing = (struct range){0, plan->layout.blocks};
    client->object = object;
    ask(client, client->root, MSG_LOCATE, &(struct locate){0, object}, NULL);
}

static void poll_root(struct client *client)
{
    struct poll poll = {.run = client->run,
                        .spec_hash = client->news ? client->news->job.record.spec_hash : 0,
                        .fetched_to = min64(client_fetched_to(client), ready_to(client)),
                        .fetched = client->has_results};
    ask(client, client->root, MSG_POLL, &poll, NULL);
}

static bool is_as_wished(enum command_verb wish, const struct record *record)
{
    if (wish != COMMAND_RESUME || record->state == JOB_DONE)
        return !job_state_is_active(record->state);
    return job_state_is_active(record->state) && !record->pause_wanted;
}

static void act_on_news(struct client *client)
{
    const struct record *record = &client->news->job.record;
    struct object due = next_due(client);
    if (!is_as_wished(client->wish, record) && !client->has_commanded) {
        client->has_commanded = true;
        struct command command = {0, client->wish, record->id};
        ask(client, client->root, MSG_COMMAND, &command, NULL);
    } else if (due.series) {
        locate(client, due);
    } else {
        rest(client);
    }
}

static void carry_on(struct client *client)
{
    if (!client->is_submitted)
        ask(client, client->root, MSG_SUBMIT,
            &(struct submit){
                .token = client->token, .min_nodes = client->min_nodes, .priority = client->priority},
            client->has_raised_steps ? client->workload.spec : client->workload.first_spec);
    else if (!client->is_fresh)
        poll_root(client);
    else if (client->places.count && client->object.series == SERIES_INPUT)
        supply(client);
    else if (client->places.count)
        download(client);
    else if (client->asked == MSG_GET && range_length(client->missing))
        rest(client);
    else
        act_on_news(client);
}

void client_submit_again(struct client *client)
{
    world_trace(client->world, client->host.name, "submits the job");
    client->has_raised_steps = client->token != 0;
    client->token = random_next(&client->world->random);
    client->is_submitted = client->is_finished = false;
    client->unanswered_since = 0;
    rest(client);
}

static void on_news(struct client *client, const struct news *news)
{
    struct world *world = client->world;
    pool_free(&client->pool);
    client->news = codec_clone(&news_codec, news, &client->pool);
    client->is_fresh = true;
    client->has_commanded = false;
    client->unanswered_since = 0;
    const struct record *record = &news->job.record;
    bool is_short = record->spec_hash != client->workload.spec_hash;
    int64_t last_step = is_short ? record->steps : client->workload.last_step;
    if (record->state == JOB_DONE && record->step != last_step)
        world_fail(world, "the job ends at step %" PRId64 ", not %" PRId64, record->step, last_step);
    if (record->state == JOB_FAILED && world->harm.worker_crashes < 2)
        world_fail(world, "the job fails: %s", record->reason);
    client->is_finished = client->has_results && !is_short && record->state == JOB_DONE && record->fetched;
    if (news->input_wanted_count) {
        client->object = (struct object){client->run, SERIES_INPUT};
        keep_places(client, news->input_wanted, news->input_wanted_count);
    }
    if (record->state == JOB_FAILED || (is_short && record->state == JOB_DONE))
        client_submit_again(client);
    else
        carry_on(client);
}

/* A chunk of the journal must hold exactly the rows that are due in its steps. */
static void take_rows(struct client *client, struct range steps, const struct buf *data)
{
    struct world *world = client->world;
    struct pool pool = {0};
    const struct journal *journal = codec_decode(&journal_codec, data->data, data->size, &pool);
    size_t next = 0;
    for (int64_t step = steps.begin; step < steps.end; step++) {
        if (!plan_sample_due(plan_of(client), step))
            continue;
        const struct row *row = next < journal->rows_count ? &journal->rows[next++] : NULL;
        if (!row || row->step != step || !workload_row_is_right(&client->workload, row))
            world_fail(world, "the row of step %" PRId64 " is missing or wrong", step);
    }
    if (next != journal->rows_count)
        world_fail(world, "the journal has a row too many from step %" PRId64 " on", steps.begin);
    client->next_row = min64(steps.end, client->missing.end);
    pool_free(&pool);
}

static void on_array_fetched(struct client *client)
{
    const struct plan *plan = plan_of(client);
    client->places.count = 0;
    client->has_results |= client->object.series == SERIES_STATE;
    for (size_t v = 0; v < plan->job->views_count; v++)
        if (plan->views[v].id == client->object.series && client->next_view[v] == client->object.step)
            client->next_view[v] += plan->job->views[v].every;
}

static void on_chunk(struct client *client, const struct chunk *chunk, const struct buf *data)
{
    struct object object = client->object;
    if (!range_has(chunk->blocks, client->missing.begin)) {
        strike_places(client, client->asked_of);
        return;
    }
    if (object.series == plan_of(client)->journal_id)
        take_rows(client, chunk->blocks, data);
    else if (!token_is_chunk(data, &client->workload, object, chunk->blocks))
        world_fail(client->world, "the client is given a wrong chunk for step %" PRId64, object.step);
    client->missing.begin = chunk->blocks.end;
    if (!range_length(client->missing))
        on_array_fetched(client);
}

/* If every machine that knew of the job has lost it, the user would type the command again. */
static void on_later(struct client *client)
{
    struct world *world = client->world;
    bool is_known = false;
    for (size_t i = 0; i < world->count; i++)
        is_known |= audit_record(&world->machines[i], client) && !world->harm.damage;
    if (!client->unanswered_since || is_known || client->asked != MSG_POLL)
        client->unanswered_since = world->agenda.now;
    if (world->harm.any &&
        world->agenda.now - client->unanswered_since > FORGETFUL_TIMEOUTS * world->timeout_us)
        client_submit_again(client);
    else
        rest(client);
}

static void on_answer(struct client *client, const struct packet *packet, const void *body)
{
    int64_t type = packet->header.type;
    if (type == MSG_NEWS) {
        on_news(client, body);
    } else if (type == MSG_LATER) {
        on_later(client);
    } else if (type == MSG_REDIRECT && *((const struct redirect *)body)->address) {
        client->root = lasting(client, ((const struct redirect *)body)->address);
        rest(client);
    } else if (type == MSG_REDIRECT || type == MSG_REFUSAL) {
        try_another_member(client);
    } else if (type == MSG_SUBMITTED) {
        client->is_submitted = true;
        client->run = ((const struct submitted *)body)->record.run;
        carry_on(client);
    } else if (type == MSG_LOCATED) {
        keep_places(client, ((const struct located *)body)->places,
                    ((const struct located *)body)->places_count);
        download(client);
    } else {
        if (type == MSG_CHUNK)
            on_chunk(client, body, packet->bulk);
        carry_on(client);
    }
}

static void receive(struct host *host, const struct event *event)
{
    struct client *client = (struct client *)host;
    if (event->kind == EVENT_DOWN) {
        if (client->asked && event->address == client->asked_of)
            on_silence(client, (int64_t)client->tag);
        return;
    }
    struct pool pool = {0};
    const uint64_t *tag = packet_open(event->packet, &pool); /* the first field of every answer */
    if (*tag == client->tag)
        on_answer(client, event->packet, tag);
    pool_free(&pool);
}

void client_start(struct client *client)
{
    const struct job *job = plan_of(client)->job;
    for (size_t v = 0; v < job->views_count; v++)
        client->next_view[v] = job->views[v].every;
    client->host.receive = receive;
    client->root = client->world->machines[0].host.address;
    client_submit_again(client);
}
