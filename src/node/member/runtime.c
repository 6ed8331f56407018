#include "node/member/runtime.h"

#include "jobtable/sync.h"
#include "root/root.h"

#include <assert.h>
#include <math.h>

enum {
    LEAVE_BYTES_PER_US = 20, /* the most that a hand-over is expected to reach */
};
#define LEAVE_MARGIN_US (6 * SECOND)

void runtime_init(struct runtime *runtime, struct tree *tree, const struct device *devices, size_t count)
{
    *runtime = (struct runtime){
        .tree = tree,
        .gone_at = NEVER,
        .tenants = {.jobs = &runtime->jobs, .order_table = &runtime->order_table},
        .jobs = {.peers = &tree->peers},
        .order_table = {.peers = &tree->peers},
        .reporter = {.peers = &tree->peers,
                     .jobs = &runtime->jobs,
                     .order_table = &runtime->order_table,
                     .send_at = NEVER},
        .chunk_server = {.peers = &tree->peers, .reporter = &runtime->reporter},
        .chunk_writer = {.peers = &tree->peers},
        .task_agent = {.peers = &tree->peers},
        .chunk_copier = {.peers = &tree->peers, .jobs = &runtime->jobs},
    };
    history_init(&runtime->jobs.history, &tree->peers);
    struct device own[GRID_MAX_DEVICES];
    assert(count <= GRID_MAX_DEVICES);
    for (size_t i = 0; i < count; i++)
        own[i] = *(struct device *)codec_clone(&device_codec, &devices[i], &runtime->pool);
    struct step_context context = {
        .peers = &tree->peers, .reporter = &runtime->reporter, .chunk_writer = &runtime->chunk_writer};
    tenants_init(&runtime->tenants, context, own, count);
}

void runtime_free(struct runtime *runtime)
{
    root_free(runtime->root);
    tenants_free(&runtime->tenants);
    chunk_copier_clear(&runtime->chunk_copier);
    chunk_writer_free(&runtime->chunk_writer);
    task_agent_free(&runtime->task_agent);
    chunk_server_free(&runtime->chunk_server);
    reporter_free(&runtime->reporter);
    order_table_free(&runtime->order_table);
    jobs_free(&runtime->jobs);
    free(runtime->away);
    pool_free(&runtime->pool);
}

static void follow_orders(struct runtime *runtime)
{
    runtime->jobs.has_new_spec = false;
    tenants_follow_orders(&runtime->tenants);
    reporter_follow_grants(&runtime->reporter);
}

void runtime_follow_tree(struct runtime *runtime)
{
    struct tree *tree = runtime->tree;
    uint64_t epoch = runtime->order_table.epoch;
    order_table_follow_tree(&runtime->order_table);
    if (epoch != runtime->order_table.epoch)
        chunk_copier_clear(&runtime->chunk_copier);
    if (epoch != runtime->order_table.epoch || !peers_is_root(&tree->peers)) {
        root_free(runtime->root);
        runtime->root =
            peers_is_root(&tree->peers)
                ? root_create(tree, &runtime->jobs, &runtime->chunk_writer, runtime->splits_among_all)
                : NULL;
    }
    assert(!runtime->root == !peers_is_root(&tree->peers));
    follow_orders(runtime);
    if (reporter_follow_tree(&runtime->reporter)) {
        runtime->must_report = true;
        chunk_server_report_all(&runtime->chunk_server);
    }
    chunk_writer_follow_tree(&runtime->chunk_writer);
    task_agent_follow_tree(&runtime->task_agent);
    vec_each (neighbour, &tree->new_neighbours) {
        jobs_greet(&runtime->jobs, *neighbour);
        if (*neighbour != tree->peers.self->parent)
            order_table_greet(&runtime->order_table, *neighbour);
    }
    if (runtime->root)
        root_follow_tree(runtime->root);
}

static void on_report(struct runtime *runtime, const struct report *report)
{
    if (report->generation != runtime->tree->peers.graph->record->generation)
        return;
    if (runtime->root)
        root_on_report(runtime->root, report);
    else
        reporter_add_report(&runtime->reporter, report);
}

/* These hold whoever is the root: stored chunks are the same bits in any epoch, and a task may
 * run on across a change of root. */
static bool on_any_epoch(struct runtime *runtime, const struct packet *packet, void *body)
{
    uint64_t from = packet->header.from;
    switch (packet->header.type) {
    case MSG_RECORD:
        jobs_on_record(&runtime->jobs, from, body, packet->bulk);
        return true;
    case MSG_LEDGER:
        accounting_on_ledger(&runtime->jobs.accounting, &runtime->tree->peers, from, body);
        return true;
    case MSG_SPEC_WANTED:
        jobs_on_spec_wanted(&runtime->jobs, from, body);
        return true;
    case MSG_RECORD_KEPT:
        jobs_on_kept(&runtime->jobs, body);
        return true;
    case MSG_TRANSFER:
        mailbox_put(&runtime->tenants.mailbox, body, packet->bulk, runtime->tree->peers.out->now);
        return true;
    case MSG_EVIDENCE:
        tenants_on_evidence(&runtime->tenants, packet, body);
        return true;
    case MSG_OPINION:
        tenants_on_opinion(&runtime->tenants, body);
        return true;
    case MSG_PUT:
    case MSG_GET:
        chunk_server_on_request(&runtime->chunk_server, packet, body, 0);
        return true;
    case MSG_STORED:
        if (!chunk_writer_on_stored(&runtime->chunk_writer, from, body))
            chunk_copier_on_stored(&runtime->chunk_copier, body);
        return true;
    case MSG_CHUNK:
        chunk_copier_on_chunk(&runtime->chunk_copier, body, packet->bulk);
        if (runtime->root)
            flows_on_chunk(runtime->root->flows, body, packet->bulk);
        tenants_on_chunk(&runtime->tenants, body, packet->bulk);
        return true;
    case MSG_COPY:
        chunk_copier_add(&runtime->chunk_copier, from, body);
        return true;
    case MSG_TASK_LOG_READ:
        task_agent_on_log_read(&runtime->task_agent, packet);
        return true;
    case MSG_TASK_RUNNING:
        if (runtime->root)
            flows_on_running(runtime->root->flows, from, body);
        return true;
    case MSG_TASK_OUTCOME:
        if (runtime->root)
            flows_on_outcome(runtime->root->flows, from, body);
        return true;
    default:
        return history_on_packet(&runtime->jobs.history, packet, body);
    }
}

/* Orders and reports, which count only in the epoch that they were sent in. */
static void on_this_epoch(struct runtime *runtime, const struct packet *packet, void *body)
{
    if (packet->header.type == MSG_REPORT) {
        on_report(runtime, body);
    } else if (packet->header.type == MSG_COPIED && runtime->root) {
        collector_on_copied(runtime->root->collector, ((const struct tagged *)body)->tag);
    } else if (packet->header.type == MSG_DISCARD) {
        chunk_server_discard(&runtime->chunk_server, &runtime->jobs, body);
        peers_send_down(&runtime->tree->peers, packet);
    } else if (packet->header.type == MSG_TASK_ORDER) {
        task_agent_on_order(&runtime->task_agent, packet, body);
    } else if (packet->header.type == MSG_TASK_STOP) {
        task_agent_on_stop(&runtime->task_agent, body);
    } else if (packet->header.type == MSG_TASK_LOG && runtime->root) {
        outbox_reply(runtime->tree->peers.out, ((const struct task_log *)body)->route,
                     packet_make(MSG_TASK_LOG, body, NULL));
    } else if (packet->header.type == MSG_TEST_LINK) {
        peers_send_train(&runtime->tree->peers, body);
    } else if (packet->header.type == MSG_LINK_TEST) {
        peers_on_train(&runtime->tree->peers, packet->header.from, body);
    } else if (packet->header.type == MSG_LINK_RESULT && runtime->root) {
        root_on_link_result(runtime->root, packet->header.from, body);
    }
}

void runtime_on_packet(struct runtime *runtime, const struct packet *packet)
{
    bool in_epoch = packet->header.epoch == runtime->tree->peers.graph->epoch;
    if (packet->header.type == MSG_ASSIGNMENT || packet->header.type == MSG_GRANT) {
        if (in_epoch && order_table_receive(&runtime->order_table, packet))
            follow_orders(runtime);
        return;
    }
    struct pool pool = {0};
    void *body = packet_open(packet, &pool);
    if (body && !on_any_epoch(runtime, packet, body) && in_epoch)
        on_this_epoch(runtime, packet, body);
    pool_free(&pool);
}

void runtime_set_away(struct runtime *runtime, const char *reason)
{
    free(runtime->away);
    runtime->away = reason ? mem_text(reason) : NULL;
    tenants_set_away(&runtime->tenants, reason != NULL);
    runtime->must_report = true;
}

/* Early enough for the blocks and the copies to cross a slow link. */
static int64_t time_to_leave(const struct runtime *runtime)
{
    int64_t bytes = runtime->chunk_server.bytes + tenants_state_bytes(&runtime->tenants);
    double per_us =
        runtime->link.bytes_per_second > 0 ? runtime->link.bytes_per_second / SECOND / 2 : INFINITY;
    return runtime->gone_at - LEAVE_MARGIN_US - (int64_t)((double)bytes / fmin(per_us, LEAVE_BYTES_PER_US));
}

void runtime_advance(struct runtime *runtime)
{
    if (runtime->gone_at != NEVER && !runtime->tree->peers.leaving &&
        outbox_due(runtime->tree->peers.out, time_to_leave(runtime))) {
        outbox_log(runtime->tree->peers.out, "leaving now, to be gone in %s",
                   units_duration(max64(runtime->gone_at - runtime->tree->peers.out->now, 0)).text);
        tree_leave(runtime->tree);
        outbox_wake(runtime->tree->peers.out, runtime->tree->peers.out->now);
    }
    if (runtime->root && root_advance(runtime->root)) {
        jobs_flush(&runtime->jobs);
        tree_hand_over(runtime->tree);
    }
    if (runtime->jobs.has_new_spec)
        follow_orders(runtime);
    jobs_advance(&runtime->jobs);
    chunk_writer_advance(&runtime->chunk_writer);
    task_agent_advance(&runtime->task_agent, runtime->away != NULL);
    tenants_advance(&runtime->tenants);
    if (runtime->tree->phase != TREE_MEMBER)
        return;
    chunk_copier_advance(&runtime->chunk_copier);
    chunk_server_advance(&runtime->chunk_server);
}
