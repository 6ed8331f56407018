#include "node/member/rpc.h"

#include "node/member/status.h"
#include "root/commands.h"
#include "root/queue/requests.h"
#include "root/root.h"
#include "root/state/bars.h"
#include "root/state/input.h"
#include "root/state/stored.h"

#include <assert.h>
#include <inttypes.h>

enum { MOST_MEMBERS_NAMED = 8, MOST_DRAINERS = 16 };

struct request {
    struct member *member;
    struct root *root;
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

static void on_submit(struct request *request, const void *body)
{
    const struct submit *submit = body;
    struct submitted submitted;
    struct error error = {0};
    if (submissions_take(&request->root->submissions, submit, request->packet->bulk, &request->pool,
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
    list_zones(root, entry->record->job_key, &request->pool, &news);
    const char *members[MOST_MEMBERS_NAMED];
    news.members = members;
    for (; news.members_count < graph->count && news.members_count < MOST_MEMBERS_NAMED; news.members_count++)
        members[news.members_count] = graph->nodes[news.members_count].address;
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
    if (grid_has_all_reports(&root->grid))
        answer(request, MSG_LOCATED, &located, NULL);
    else
        ask_later(request);
}

static void remember_drainer(struct member *member, struct drainer drainer)
{
    for (size_t i = member->drainers.count; i-- > 0;)
        if (member->drainers.at[i].route == drainer.route)
            vec_remove(&member->drainers, i);
    if (member->drainers.count == MOST_DRAINERS)
        vec_shift(&member->drainers, 1);
    vec_push(&member->drainers, drainer);
}

static struct packet answer_drain(uint64_t tag, const char *name, int64_t stranded_id)
{
    if (!stranded_id)
        return packet_make(MSG_COMMAND_DONE, &(struct command_done){.tag = tag}, NULL);
    char *text = mem_format("%s has gone, but its state folder has the only copy of data of job %" PRId64
                            "; keep that, and start the node again when the job needs it",
                            name, stranded_id);
    struct packet packet = packet_make(
        MSG_REFUSAL, &(struct refusal){.tag = tag, .exit_code = EXIT_JOB_FAILED, .text = text}, NULL);
    free(text);
    return packet;
}

void rpc_watch_own_leave(struct member *member)
{
    if (!member->drainers.count || !member->runtime.root || !member->tree.peers.graph)
        return;
    const struct job_entry *entry =
        collector_last_copy_on(member->runtime.root->collector, member->tree.peers.id);
    member->stranded_id = entry ? entry->record->id : 0;
}

void rpc_close(struct member *member)
{
    vec_each (drainer, &member->drainers)
        outbox_reply(&member->out, drainer->route,
                     answer_drain(drainer->tag, member->tree.options.self.name, member->stranded_id));
    member->drainers.count = 0;
}

static void on_drain(struct request *request, const char *name)
{
    struct tree *tree = &request->member->tree;
    const struct node *node = graph_find_name(tree->peers.graph, name);
    if (node) {
        if (node->id == tree->peers.id)
            remember_drainer(request->member, (struct drainer){.route = request->route, .tag = request->tag});
        membership_mark_leaving(tree->membership, node->id);
        const char *why = status_why_node_stays(request->member, node->id, &request->pool);
        const char *reason =
            *why
                ? pool_format(&request->pool,
                              "%s must stay on: %s. It takes no work from now on, even if you interrupt this",
                              name, why)
                : "";
        answer(request, MSG_LATER, &(struct later){.tag = request->tag, .reason = reason}, NULL);
    } else if (peers_has_departed(&tree->peers, name)) {
        const struct job_entry *entry = collector_last_copy_gone_with(request->root->collector, name);
        outbox_reply(&request->member->out, request->route,
                     answer_drain(request->tag, name, entry ? entry->record->id : 0));
    } else {
        refuse(
            request, EXIT_BAD_INPUT,
            pool_format(&request->pool, "the grid has no node named %s; `gridtop --once` lists them", name));
    }
}

static void on_command(struct request *request, const void *body)
{
    const struct command *command = body;
    if (command->verb == COMMAND_DRAIN) {
        on_drain(request, command->node);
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

static void on_status_request(struct request *request)
{
    struct status status = *status_of_grid(request->member, &request->pool);
    status.tag = request->tag;
    answer(request, MSG_STATUS, &status, NULL);
}

typedef void request_handler(struct request *request, const void *body);

/* NULL for a message that is no request for the root. */
static request_handler *root_handler(int64_t type)
{
    static request_handler *const handlers[] = {
        [MSG_SUBMIT] = on_submit,
        [MSG_POLL] = on_poll,
        [MSG_QUEUE_REQUEST] = on_queue_request,
        [MSG_FLOW_POLL] = on_flow_poll,
        [MSG_PILOT_REPORT] = on_pilot_report,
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

void rpc_on_request(struct member *member, const struct packet *packet, uint64_t route)
{
    int64_t type = packet->header.type;
    bool is_for_disk = type == MSG_PUT || type == MSG_GET;
    request_handler *handle = root_handler(type);
    struct request request = {
        .member = member, .root = member->runtime.root, .route = route, .packet = packet};
    void *body =
        is_for_disk || handle || type == MSG_STATUS_REQUEST ? packet_open(packet, &request.pool) : NULL;
    if (body) {
        request.tag = *(const uint64_t *)body; /* the first field of every request */
        if (is_for_disk)
            chunk_server_on_request(&member->runtime.chunk_server, packet, body, route);
        else if (type == MSG_STATUS_REQUEST && member->tree.phase == TREE_MEMBER)
            on_status_request(&request);
        else if (handle && request.root)
            handle(&request, body);
        else
            redirect(&request);
    }
    pool_free(&request.pool);
}
