#include "node/member/rpc.h"

#include "jobtable/job_history.h"
#include "node/member/drain.h"
#include "node/member/rights.h"
#include "node/member/status.h"
#include "root/commands.h"
#include "root/history_answers.h"
#include "root/queue/requests.h"
#include "root/root.h"
#include "root/state/bars.h"
#include "root/state/input.h"
#include "root/state/stored.h"

#include <assert.h>

enum { MOST_MEMBERS_NAMED = 8 };

struct request {
    struct member *member;
    struct root *root;
    struct key_holder caller;
    uint64_t route, tag;
    const struct packet *packet;
    struct pool pool;
};

static void answer(struct request *request, enum message_type type, const void *body, struct buf *bulk)
{
    outbox_reply(&request->member->out, request->route, packet_make(type, body, bulk));
}

static void ask_later(struct request *request)
{
    answer(request, MSG_LATER, &(struct later){.tag = request->tag}, NULL);
}

static void refuse(struct request *request, enum exit_code code, const char *text)
{
    assert(code != EXIT_DONE && *text);
    answer(request, MSG_REFUSAL, &(struct refusal){.tag = request->tag, .exit_code = code, .text = text},
           NULL);
}

/* An error with no code means "not yet". */
static void decline(struct request *request, const struct error *error)
{
    if (error->code)
        refuse(request, error->code, error->text);
    else
        ask_later(request);
}

/* A task's simulation is trusted as its flow is. False until this tree has that flow. */
static bool note_origin(const struct request *request, struct submit *submit)
{
    const struct job_entry *flow = submit->flow ? jobs_find(request->root->grid.jobs, submit->flow) : NULL;
    submit->is_from_user = flow ? flow->record->is_from_user : request->caller.role != KEY_ADMIN;
    return flow || !submit->flow;
}

static void on_submit(struct request *request, const void *body)
{
    struct submit submit = *(const struct submit *)body;
    struct submitted submitted;
    struct error error = {0};
    if (note_origin(request, &submit) &&
        submissions_take(&request->root->submissions, &submit, request->packet->bulk, &request->pool,
                         &submitted, &error))
        answer(request, MSG_SUBMITTED, &submitted, NULL);
    else
        decline(request, &error);
}

static void list_zones(const struct root *root, uint64_t job_key, struct pool *pool, struct news *news)
{
    const struct graph *graph = root->grid.peers->graph;
    struct map listed = {0};
    news->zones = pool_alloc(pool, graph->count, sizeof *news->zones);
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        const struct node_report *node_report =
            node_seat(node, job_key).job_key ? grid_node_report(&root->grid, node->id) : NULL;
        if (!node_report || !node_report->devices_count || map_get(&listed, hash_text(node->zone)))
            continue;
        map_put(&listed, hash_text(node->zone), news);
        news->zones[news->zones_count++] = node->zone;
    }
    map_free(&listed);
}

static void address_for_client(struct request *request, struct place *places, size_t count)
{
    const struct graph *graph = request->root->grid.peers->graph;
    for (struct place *place = places; count && place < places + count; place++)
        place->address = graph_client_address(graph, graph_find(graph, place->node), &request->pool);
}

static void on_poll(struct request *request, const void *body)
{
    const struct poll *poll = body;
    struct root *root = request->root;
    const struct graph *graph = root->grid.peers->graph;
    struct error error = {0};
    struct job_entry *entry = commands_find_job(&root->grid, poll->job, &error);
    if (entry && entry->record->state == JOB_FORGOTTEN) {
        answer(request, MSG_NEWS, &(struct news){.tag = poll->tag, .job.record = *entry->record}, NULL);
        return;
    }
    /* A job that this tree lacks may come with a merge. */
    if (!entry && !error.code && grid_has_all_reports(&root->grid)) {
        static const char reason[] =
            "no member has this job. Start the machines that had it, or submit it again";
        answer(request, MSG_LATER, &(struct later){.tag = request->tag, .reason = reason}, NULL);
        return;
    }
    if (!entry || !entry->spec) {
        decline(request, &error);
        return;
    }
    assert(entry->spec->hash == entry->record->spec_hash);
    clients_on_poll(&root->submissions.clients, entry, poll);
    struct news news = {.tag = poll->tag,
                        .job = status_of_job(request->member, entry, &request->pool),
                        .ready_to = stored_ready_to(&root->grid, entry)};
    input_ask(&root->grid, entry, &request->pool, &news);
    address_for_client(request, news.input_wanted, news.input_wanted_count);
    list_zones(root, entry->record->job_key, &request->pool, &news);
    const char *members[MOST_MEMBERS_NAMED];
    news.members = members;
    for (size_t i = 0; i < graph->count && news.members_count < MOST_MEMBERS_NAMED; i++)
        if (!relay_is_hidden(graph->nodes[i].address))
            members[news.members_count++] = graph->nodes[i].address;
    answer(request, MSG_NEWS, &news, poll->spec_hash == entry->spec->hash ? NULL : entry->spec->encoded);
}

static void on_flow_poll(struct request *request, const void *body)
{
    const struct flow_poll *poll = body;
    struct flow_news news;
    if (flows_answer(request->root->flows, poll, &request->pool, &news))
        answer(request, MSG_FLOW_NEWS, &news, NULL);
    else
        ask_later(request);
}

static void on_task_log_request(struct request *request, const void *body)
{
    const struct task_log_request *wish = body;
    struct error error = {0};
    const struct job_entry *entry = commands_find_job(&request->root->grid, wish->job, &error);
    if (!entry || !flows_answer_log(request->root->flows, entry, wish, request->route, &error))
        decline(request, &error);
}

static void on_pilot_report(struct request *request, const void *body)
{
    const struct pilot_report *report = body;
    struct pilot_report learnt = flows_on_clusters(request->root->flows, report, &request->pool);
    answer(request, MSG_PILOT_REPORT, &learnt, NULL);
}

static void on_locate(struct request *request, const void *body)
{
    const struct locate *locate = body;
    struct root *root = request->root;
    struct located located = {.tag = locate->tag};
    located.places =
        replicas_places(catalog_find(&root->grid.catalog, locate->array), (struct range){0, INT64_MAX},
                        root->grid.peers->graph, &request->pool, &located.places_count);
    address_for_client(request, located.places, located.places_count);
    if (grid_has_all_reports(&root->grid))
        answer(request, MSG_LOCATED, &located, NULL);
    else
        ask_later(request);
}

static void on_command(struct request *request, const void *body)
{
    const struct command *command = body;
    if (command->verb == COMMAND_DRAIN) {
        drain_on_request(request->member, command->node,
                         (struct drainer){.route = request->route, .tag = request->tag});
        return;
    }
    struct error error = {0};
    if (command->verb == COMMAND_TRUST) {
        if (bars_lift(&request->root->grid, command->node, &error))
            answer(request, MSG_COMMAND_DONE, &(struct command_done){.tag = command->tag}, NULL);
        else
            decline(request, &error);
        return;
    }
    struct job_entry *entry = commands_find_job(&request->root->grid, command->job, &error);
    if (entry && commands_obey(&request->root->grid, entry, (enum command_verb)command->verb, &error))
        answer(request, MSG_COMMAND_DONE,
               &(struct command_done){.tag = command->tag, .record = *entry->record}, NULL);
    else
        decline(request, &error);
}

static void on_queue_request(struct request *request, const void *body)
{
    const struct queue_request *wish = body;
    struct queue_report report;
    struct error error = {0};
    if (queue_answer(&request->root->queue, wish, &request->pool, &report, &error))
        answer(request, MSG_QUEUE_REPORT, &report, NULL);
    else
        decline(request, &error);
}

static void note_key(struct jobs *jobs, const struct keyring *ring, const struct keyring_entry *entry)
{
    const struct key_terms *terms = &entry->terms;
    const struct keyring_entry *subject = terms->revokes ? keyring_certificate(ring, terms->revokes) : entry;
    const char *change = !terms->revokes ? "added" : terms->from_ms ? "given an end" : "revoked";
    if (subject)
        job_history_note_order(jobs, "key", "the %s key %s is %s", key_role_name(subject->terms.role),
                               subject->terms.name, change);
}

static void on_key_request(struct request *request, const void *body)
{
    struct keys *keys = &request->member->keys;
    struct key_list report;
    struct error error = {0};
    size_t known = keys->ring.entries.count;
    bool is_kept = keys_answer(keys, body, &request->pool, &report, &error);
    for (size_t i = known; i < keys->ring.entries.count; i++)
        note_key(request->root->grid.jobs, &keys->ring, keys->ring.entries.at[i]);
    if (is_kept)
        answer(request, MSG_KEY_REPORT, &report, NULL);
    else
        decline(request, &error);
}

/* Takes the frames over. */
static void answer_with_frames(struct request *request, enum message_type type, const void *body,
                               frame_buffer *frames)
{
    struct buf *bulk = frames->count ? buf_copy(frames->at, frames->count) : NULL;
    answer(request, type, body, bulk);
    buf_unref(bulk);
    vec_free(frames);
}

static void on_history_request(struct request *request, const void *body)
{
    struct history_part part;
    frame_buffer frames = {0};
    if (history_answer_list(&request->root->grid, body, rights_reader(request->caller), &part, &frames))
        answer_with_frames(request, MSG_HISTORY, &part, &frames);
    else
        ask_later(request);
}

static void on_log_request(struct request *request, const void *body)
{
    struct job_log log;
    frame_buffer frames = {0};
    struct error error = {0};
    if (history_answer_log(&request->root->grid, body, &request->pool, &log, &frames, &error) &&
        rights_allow_log(request->caller, log.job.owner, &error))
        answer_with_frames(request, MSG_JOB_LOG, &log, &frames);
    else
        decline(request, &error);
    vec_free(&frames);
}

/* Who asks, for the logs. The first key has no person's name, so the client's word counts where it gives one.
 */
static const char *asker_of(const struct request *request, const void *body)
{
    bool is_first = request->caller.id == KEY_ID_FIRST;
    const struct submit *submit = body;
    switch (request->packet->header.type) {
    case MSG_SUBMIT:
        return !is_first ? request->caller.name : *submit->user ? submit->user : submit->owner;
    case MSG_COMMAND:
        return is_first ? ((const struct command *)body)->user : request->caller.name;
    case MSG_QUEUE_REQUEST:
        return is_first ? ((const struct queue_request *)body)->user : request->caller.name;
    case MSG_KEY_REQUEST:
        return request->caller.name;
    default:
        return NULL;
    }
}

static void on_status_request(struct request *request)
{
    struct status status = *status_of_grid(request->member, &request->pool);
    status.tag = request->tag;
    rights_censor(request->caller, &status, &request->pool);
    answer(request, MSG_STATUS, &status, NULL);
}

typedef void request_handler(struct request *request, const void *body);

/* NULL for a message that is no request for the root. */
static request_handler *root_handler(int64_t type)
{
    static request_handler *const handlers[] = {
        [MSG_KEY_REQUEST] = on_key_request,
        [MSG_SUBMIT] = on_submit,
        [MSG_POLL] = on_poll,
        [MSG_QUEUE_REQUEST] = on_queue_request,
        [MSG_FLOW_POLL] = on_flow_poll,
        [MSG_TASK_LOG_REQUEST] = on_task_log_request,
        [MSG_PILOT_REPORT] = on_pilot_report,
        [MSG_HISTORY_REQUEST] = on_history_request,
        [MSG_LOG_REQUEST] = on_log_request,
        [MSG_LOCATE] = on_locate,
        [MSG_COMMAND] = on_command,
    };
    return type >= 0 && type < (int64_t)COUNT_OF(handlers) ? handlers[type] : NULL;
}

static void redirect(struct request *request)
{
    const struct tree *tree = &request->member->tree;
    const char *root = tree->phase == TREE_MEMBER ? tree->peers.graph->nodes[0].address : "";
    answer(request, MSG_REDIRECT,
           &(struct redirect){.tag = request->tag, .address = root, .zone = tree->options.self.zone}, NULL);
}

/* False if the request has had its answer. A node that is in no tree may not know of a revocation. */
static bool screen(struct request *request, const void *body, bool is_for_root)
{
    struct member *member = request->member;
    struct error error = {0};
    if (is_for_root ? !request->root
                    : member->tree.phase != TREE_MEMBER && request->caller.id != KEY_ID_FIRST &&
                          request->caller.id != member->keys.own_id)
        redirect(request);
    else if (!rights_allow(&member->runtime, request->caller, request->packet->header.type, body, &error))
        decline(request, &error);
    else
        return true;
    return false;
}

void rpc_on_request(struct member *member, const struct packet *packet, uint64_t route,
                    struct key_holder caller)
{
    int64_t type = packet->header.type;
    bool is_for_disk = type == MSG_PUT || type == MSG_GET;
    request_handler *handle = root_handler(type);
    struct request request = {
        .member = member, .root = member->runtime.root, .caller = caller, .route = route, .packet = packet};
    void *body =
        is_for_disk || handle || type == MSG_STATUS_REQUEST ? packet_open(packet, &request.pool) : NULL;
    request.tag = body ? *(const uint64_t *)body : 0; /* the first field of every request */
    if (body && screen(&request, body, handle != NULL)) {
        member->runtime.jobs.asker = asker_of(&request, body);
        if (is_for_disk)
            chunk_server_on_request(&member->runtime.chunk_server, packet, body, route);
        else if (type == MSG_STATUS_REQUEST && member->tree.phase == TREE_MEMBER)
            on_status_request(&request);
        else if (handle && request.root)
            handle(&request, body);
        else
            redirect(&request);
        member->runtime.jobs.asker = NULL;
    }
    pool_free(&request.pool);
}
