#include "job/cadence.h"
#include "job/forcing.h"
#include "model/fake_data.h"
#include "world/world.h"

#include <inttypes.h>

enum { FORGETFUL_TIMEOUTS = 8 };
#define LOST_AFTER_US (3 * SECOND)
/* Less than a root waits for a silent client. */
#define IN_TOUCH_US (4 * SECOND)

static const struct plan *plan_of(const struct client *client)
{
    return client->folder.job->plan;
}

void client_free(struct client *client)
{
    pool_free(&client->pool);
    vec_free(&client->places);
    for (size_t v = 0; v < CLIENT_VIEWS; v++)
        vec_free(&client->quiet[v]);
}

static int64_t ready_to(const struct client *client)
{
    const struct job_record *record = client->news ? &client->news->job.record : NULL;
    if (!record || !record->is_proven)
        return 0;
    int64_t step =
        record->state == JOB_DONE ? record->step + 1 : max64(client->news->ready_to, record->fetched_to);
    return min64(step, plan_of(client)->job->steps + 1);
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
    client->is_fresh = client->is_locating_quiet = false;
    client->places.count = 0;
    agenda_after(&client->world->agenda, client->poll_gap_us, on_silence, client, (int64_t)++client->tag);
}

static void drop_places(struct client *client, const char *address)
{
    for (size_t i = client->places.count; i-- > 0;)
        if (client->places.at[i].address == address)
            vec_remove(&client->places, i);
}

static void try_another_member(struct client *client)
{
    client->root = world_any_address(client->world);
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
        drop_places(client, client->asked_of);
    if (!client->asked || client->asked == MSG_GET || client->asked == MSG_PUT)
        carry_on(client);
    else
        try_another_member(client);
}

static void keep_places(struct client *client, const struct place *places, size_t count)
{
    client->places.count = 0;
    for (size_t i = 0; i < count; i++)
        vec_push(&client->places,
                 (struct place){.node = 0,
                                .address = network_keep_address(&client->world->network, places[i].address),
                                .blocks = places[i].blocks});
}

static void upload(struct client *client)
{
    const struct plan *plan = plan_of(client);
    struct place *place = vec_last(&client->places);
    const struct job_forcing *forcing = forcing_find(plan, client->array.series);
    const struct series *series = forcing ? &plan->forcings[forcing - plan->job->forcings] : &plan->input;
    if (place->blocks.end > plan->layout.blocks * (forcing ? forcing->frames : 1))
        world_fail(client->world, "%s is asked for input that the job does not have", client->host.name);
    struct put put = {
        .tag = 0, .array = client->array, .blocks = forcing_first_chunk(plan, series, place->blocks)};
    struct buf *chunk = fake_data_new(
        (struct data_label){.job = client->workload, .series = series->id, .step = 0, .blocks = put.blocks},
        forcing_chunk_bytes(plan, series, put.blocks));
    ask(client, place->address, MSG_PUT, &put, chunk);
    buf_unref(chunk);
    client->chunks_supplied++;
    place->blocks.begin = put.blocks.end;
    client->places.count -= !range_length(place->blocks);
}

static void submit(struct client *client, const struct workload *workload, struct submit body)
{
    struct world *world = client->world;
    world_trace(world, client->host.name,
                "submits for %s: %" PRId64 " steps, to end at %" PRId64 ", spec %" PRIx64 "%s%s",
                client->owner, workload->recipe.steps, workload->last_step, workload->spec_hash,
                body.restart ? ", to restart" : "", body.is_separate ? ", apart" : "");
    if (body.restart || !client->folder.identity)
        client->folder = (struct folder){.identity = client->folder.identity};
    else if (client->folder.job->identity != workload->identity || workload->last_step < client->folder.reach)
        client->folder = (struct folder){0};
    if (!client->folder.identity)
        client->folder.identity = random_next(&world->random) | 1;
    folder_follow(&client->folder, workload);
    world->observer->on_submission(client, body.restart);
    client->submit = body;
    client->submit.token = random_next(&world->random);
    client->is_submitted = client->is_finished = client->only_fetches = false;
    client->unanswered_since = client->hole_since = 0;
    client->missing = (struct range){0};
    client->news = NULL;
    rest(client);
}

static void stop(struct client *client)
{
    client->is_finished = true;
    client->asked = 0;
    client->tag++;
}

/* A client that only fetches has no right to results that another has taken. */
static void submit_apart(struct client *client)
{
    if (client->only_fetches)
        stop(client);
    else
        submit(client, client->folder.job, (struct submit){.is_separate = true});
}

static void on_hole(struct client *client)
{
    const struct job_record *record = &client->news->job.record;
    int64_t now = client->world->agenda.now;
    client->hole_since = client->hole_since ? client->hole_since : now;
    bool was_fetched = record->fetched || folder_fetched_to(&client->folder) < record->fetched_to;
    if (was_fetched && now > client->hole_since + LOST_AFTER_US)
        submit_apart(client);
    else
        rest(client);
}

static void download(struct client *client)
{
    vec_each (place, &client->places) {
        if (range_has(place->blocks, client->missing.begin)) {
            ask(client, place->address, MSG_GET,
                &(struct get){.tag = 0, .array = client->array, .block = client->missing.begin}, NULL);
            return;
        }
    }
    on_hole(client);
}

static struct array_key rows_at(const struct client *client, int64_t step)
{
    const struct plan *plan = plan_of(client);
    bool is_extra = step == plan->job->steps && job_has_extra_row(plan->job);
    return (struct array_key){
        .dataset = client->dataset, .series = plan->journal_id, .step = is_extra ? step : 0};
}

/* The next array that the grid has and the client lacks; its series is 0 if there is none. */
static struct array_key next_due(const struct client *client)
{
    const struct plan *plan = plan_of(client);
    const struct folder *folder = &client->folder;
    const struct job_record *record = &client->news->job.record;
    int64_t limit = ready_to(client);
    if (folder_lacks_row(folder) < limit)
        return rows_at(client, folder_lacks_row(folder));
    for (size_t v = 0; v < plan->job->views_count; v++)
        if (folder_lacks(folder, v) < limit)
            return (struct array_key){
                .dataset = client->dataset, .series = plan->views[v].id, .step = folder_lacks(folder, v)};
    bool is_due = record->state == JOB_DONE && !folder->has_results;
    return (struct array_key){
        .dataset = client->dataset, .series = is_due ? SERIES_STATE : 0, .step = record->step};
}

bool client_lacks(const struct client *client, struct array_key array)
{
    if (!client->news || client->only_fetches || array.dataset != client->dataset ||
        client->folder.has_results)
        return false;
    const struct plan *plan = plan_of(client);
    int64_t row = folder_lacks_row(&client->folder), last = client->folder.job->last_step;
    for (size_t v = 0; v < plan->job->views_count; v++)
        if (array.series == plan->views[v].id && workload_view_is_due(client->folder.job, v, array.step))
            return array.step >= folder_lacks(&client->folder, v) && array.step <= last;
    if (array.series == SERIES_STATE)
        return array.step == last && client->news->job.record.state == JOB_DONE;
    return row <= last && array_key_equal(array, rows_at(client, row));
}

static void locate(struct client *client, struct array_key array)
{
    const struct plan *plan = plan_of(client);
    int64_t end = plan->job->steps + (array.step || !job_has_extra_row(plan->job));
    if (array.series == plan->journal_id)
        client->missing = (struct range){folder_lacks_row(&client->folder), min64(ready_to(client), end)};
    else if (!array_key_equal(array, client->array) || !range_length(client->missing))
        client->missing = (struct range){0, plan->layout.blocks};
    client->array = array;
    ask(client, client->root, MSG_LOCATE, &(struct locate){.tag = 0, .array = array}, NULL);
}

static void poll_root(struct client *client)
{
    struct poll poll = {
        .job = {.job_key = client->only_fetches && !client->news ? 0 : client->job_key, .id = client->id},
        .spec_hash = client->folder.job->spec_hash,
        .fetched_to = min64(folder_fetched_to(&client->folder), ready_to(client)),
        .fetched = client->folder.has_results,
        .dataset = client->folder.dataset,
        .client = client->folder.identity,
        .is_last = client->folder.has_results};
    ask(client, client->root, MSG_POLL, &poll, NULL);
}

static void send_submission(struct client *client)
{
    struct pool pool = {0};
    struct submit *submit = &client->submit;
    submit->min_nodes = client->min_nodes;
    submit->priority = client->priority;
    submit->owner = client->owner;
    submit->client = client->folder.identity;
    submit->folder = folder_describe(&client->folder, &pool);
    ask(client, client->root, MSG_SUBMIT, submit, client->folder.job->spec);
    pool_free(&pool);
}

static bool is_as_wished(enum command_verb wish, const struct job_record *record)
{
    if (wish != COMMAND_RESUME || record->state == JOB_DONE)
        return !job_state_is_active(record->state);
    return job_state_is_active(record->state) && !record->pause_wanted;
}

/* Returns whether the client first has to ask at which steps a clocked view is not due. */
static bool skip_quiet_steps(struct client *client)
{
    const struct job *job = plan_of(client)->job;
    for (size_t v = 0; v < job->views_count; v++) {
        if (!job->views[v].clock || folder_lacks(&client->folder, v) >= ready_to(client))
            continue;
        if (client->quiet_known <= v) {
            client->quiet_known = v + 1;
            client->is_locating_quiet = true;
            struct array_key array = {.dataset = client->dataset, .series = cadence_quiet_id(&job->views[v])};
            ask(client, client->root, MSG_LOCATE, &(struct locate){.tag = 0, .array = array}, NULL);
            return true;
        }
        folder_skip(&client->folder, v, &client->quiet[v], ready_to(client));
    }
    return false;
}

static bool has_run_out(const struct client *client)
{
    const struct job_record *record = &client->news->job.record;
    return record->state == JOB_FAILED && !strcmp(record->reason, UNMET_TEXT);
}

static void act_on_news(struct client *client)
{
    const struct job_record *record = &client->news->job.record;
    if (skip_quiet_steps(client))
        return;
    struct array_key due = next_due(client);
    if (has_run_out(client) && !due.series) {
        client->world->observer->on_failure(client);
        if (client->folder.job == client->workload)
            stop(client);
        else
            client_submit_again(client, false);
    } else if (!has_run_out(client) && !is_as_wished(client->wish, record) && !client->has_commanded) {
        client->has_commanded = true;
        struct command command = {.verb = client->wish, .job.id = record->id};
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
        send_submission(client);
    else if (!client->is_fresh)
        poll_root(client);
    else if (client->places.count &&
             (client->array.series == SERIES_INPUT || series_is_forcing(client->array.series)))
        upload(client);
    else if (client->places.count)
        download(client);
    else if (client->asked == MSG_GET && range_length(client->missing))
        rest(client);
    else
        act_on_news(client);
}

void client_submit_again(struct client *client, bool restart)
{
    submit(client, client->workload, (struct submit){.restart = restart, .spares_outputs = true});
}

bool client_is_in_touch(const struct client *client)
{
    return client->world->agenda.now < client->heard_at + IN_TOUCH_US;
}

/* Whether the root that has just answered has known all along that the client waits. */
static bool note_answer(struct client *client)
{
    struct world *world = client->world;
    const struct machine *root = map_get(&world->network.hosts, hash_text(client->asked_of));
    uint64_t term = machine_is_root(root) ? machine_graph(root)->epoch : 0;
    bool was_in_touch = term && term == client->heard_term && client_is_in_touch(client);
    client->heard_at = world->agenda.now;
    client->heard_term = term;
    /* A node that comes back may bring a command that another root took, and only the clocks order the two.
     */
    bool may_be_overruled = world->injected.leaves && world->injected.clock_jump;
    return was_in_touch && !world->injected.any && !may_be_overruled;
}

static void on_submitted(struct client *client, const struct submitted *answer)
{
    client->submit.spares_outputs = false;
    if (answer->is_deferred) {
        rest(client);
        return;
    }
    note_answer(client);
    world_trace(client->world, client->host.name, "is told: %s", answer->note);
    client->is_submitted = true;
    client->submitted_at = client->world->agenda.now;
    client->job_key = answer->record.job_key;
    client->id = answer->record.id;
    carry_on(client);
}

static void empty_folder(struct client *client)
{
    const struct folder old = client->folder;
    world_trace(client->world, client->host.name, "deletes its spoiled results");
    client->folder = (struct folder){.identity = old.identity, .has_had_results = old.has_had_results};
    folder_follow(&client->folder, old.job);
    client->missing = (struct range){0};
}

static void on_news(struct client *client, const struct news *news)
{
    const struct job_record *record = &news->job.record;
    bool was_in_touch = note_answer(client), is_first = !client->news;
    if (client->folder.has_results) {
        if (client->folder.job == client->workload)
            stop(client);
        else
            client_submit_again(client, false);
        return;
    }
    if (record->spec_hash != client->folder.job->spec_hash || record->state == JOB_FORGOTTEN) {
        if (was_in_touch)
            world_fail(client->world, "the job of %s is changed while it waits", client->host.name);
        submit_apart(client);
        return;
    }
    client->world->observer->on_record(client, record);
    pool_free(&client->pool);
    client->news = codec_clone(&news_codec, news, &client->pool);
    client->is_fresh = true;
    client->has_commanded = false;
    client->quiet_known = 0;
    client->unanswered_since = 0;
    client->dataset = record->dataset;
    if (record_spoils(record, client->folder.dataset) && client->folder.dataset)
        empty_folder(client);
    if (is_first || !client->folder.dataset)
        folder_take(&client->folder, record);
    if (news->input_wanted_count) {
        client->array =
            (struct array_key){.dataset = record_input_dataset(record), .series = news->input_series};
        keep_places(client, news->input_wanted, news->input_wanted_count);
    }
    if (record->state == JOB_FAILED && !has_run_out(client))
        client_submit_again(client, false);
    else
        carry_on(client);
}

/* A chunk of the journal must hold the rows that are due in its steps, in order. */
static void take_rows(struct client *client, struct range steps, const struct buf *data)
{
    struct world *world = client->world;
    struct pool pool = {0};
    const struct journal *journal = codec_decode(&journal_codec, data->data, data->size, &pool);
    const struct row *row = journal->rows, *end = row + journal->rows_count;
    for (int64_t step = steps.begin; step < min64(steps.end, client->missing.end); step++) {
        bool is_there = row < end && row->step == step, is_due = plan_sample_due(plan_of(client), step);
        if (is_there ? !workload_row_is_right(client->folder.job, row) : is_due)
            world_fail(world, "the row of step %" PRId64 " is missing or wrong", step);
        if (is_there && !is_due && step != steps.end - 1)
            world_fail(world, "the journal has a row too many at step %" PRId64, step);
        row += is_there;
        folder_add_row(&client->folder, step);
    }
    pool_free(&pool);
}

static void on_chunk(struct client *client, const struct chunk *chunk, const struct buf *data)
{
    struct array_key array = client->array;
    if (!range_has(chunk->blocks, client->missing.begin)) {
        drop_places(client, client->asked_of);
        return;
    }
    if (array.series == plan_of(client)->journal_id)
        take_rows(client, chunk->blocks, data);
    else if (!fake_data_is_chunk(data, client->workload, array, chunk->blocks))
        world_fail(client->world, "the client is given a wrong chunk for step %" PRId64, array.step);
    client->folder.is_tainted |= fake_data_read(data) && fake_data_read(data)->is_tainted;
    client->missing.begin = chunk->blocks.end;
    client->hole_since = 0;
    if (range_length(client->missing))
        return;
    client->places.count = 0;
    if (array.series != plan_of(client)->journal_id)
        folder_add_array(&client->folder, array);
    if (array.series == SERIES_STATE)
        client->world->observer->on_results(client);
}

static void on_quiet_steps(struct client *client, const struct located *located)
{
    size_t view = client->quiet_known - 1;
    client->is_locating_quiet = false;
    client->quiet[view].count = 0;
    for (size_t i = 0; i < located->places_count; i++)
        range_set_add(&client->quiet[view], located->places[i].blocks);
    vec_each (steps, &client->quiet[view])
        for (int64_t step = max64(steps->begin, folder_lacks(&client->folder, view)); step < steps->end;
             step++)
            if (workload_view_is_due(client->folder.job, view, step))
                world_fail(client->world, "the view of step %" PRId64 " is said not to be due", step);
    act_on_news(client);
}

/* If every machine that knew of the job has lost it, the user would type the command again. */
static void on_later(struct client *client)
{
    struct world *world = client->world;
    bool is_known = false;
    for (const struct machine *at = world->machines; at < world->machines + world->count; at++)
        is_known |= machine_has_job(at, client->job_key) && !world->injected.damage;
    if (!client->unanswered_since || is_known || client->asked != MSG_POLL)
        client->unanswered_since = world->agenda.now;
    if ((world->injected.any || world->injected.absence) &&
        world->agenda.now - client->unanswered_since > FORGETFUL_TIMEOUTS * world->timeout_us)
        submit_apart(client);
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
        client->root =
            network_keep_address(&client->world->network, ((const struct redirect *)body)->address);
        rest(client);
    } else if (type == MSG_REFUSAL && client->only_fetches && client->world->injected.any) {
        stop(client);
    } else if (type == MSG_REDIRECT || type == MSG_REFUSAL) {
        try_another_member(client);
    } else if (type == MSG_SUBMITTED) {
        on_submitted(client, body);
    } else if (type == MSG_LOCATED && client->is_locating_quiet) {
        on_quiet_steps(client, body);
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
        if (client->asked && !strcmp(event->address, relay_plain_address(client->asked_of).text))
            on_silence(client, (int64_t)client->tag);
        return;
    }
    struct pool pool = {0};
    const uint64_t *tag = packet_open(event->packet, &pool); /* the first field of every answer */
    if (*tag == client->tag)
        on_answer(client, event->packet, tag);
    pool_free(&pool);
}

static void dial(struct client *client)
{
    client->host.receive = receive;
    client->root = client->root ? client->root : client->world->machines[0].host.address;
}

void client_start(struct client *client)
{
    dial(client);
    client->folder = (struct folder){0};
    submit(client, client->prelude ? client->prelude : client->workload, (struct submit){0});
}

void client_fetch(struct client *client, const struct client *submitter)
{
    world_trace(client->world, client->host.name, "fetches job %" PRId64, submitter->id);
    dial(client);
    client->owner = submitter->owner;
    client->workload = map_get(&client->world->workloads.by_hash, submitter->folder.job->spec_hash);
    client->folder = (struct folder){.identity = random_next(&client->world->random) | 1};
    folder_follow(&client->folder, client->workload);
    client->job_key = submitter->job_key;
    client->id = submitter->id;
    client->news = NULL;
    client->heard_term = 0;
    client->only_fetches = client->is_submitted = true;
    client->is_finished = false;
    rest(client);
}
