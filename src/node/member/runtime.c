#include "node/member/runtime.h"

#include "jobtable/sync.h"
#include "root/root.h"
#include "step/judge.h"

#include <assert.h>
#include <math.h>

enum {
    TRANSFER_TIMEOUTS = 30,  /* how long a transfer may wait for an attempt that this node has not heard of */
    LEAVE_BYTES_PER_US = 20, /* the most that a hand-over is expected to reach */
};
#define LEAVE_MARGIN_US (6 * SECOND)

void runtime_init(struct runtime *runtime, struct tree *tree, const struct device *devices, size_t count)
{
    *runtime = (struct runtime){
        .tree = tree,
        .gone_at = NEVER,
        .devices_count = count,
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
        .context = {.peers = &tree->peers,
                    .reporter = &runtime->reporter,
                    .chunk_writer = &runtime->chunk_writer},
    };
    history_init(&runtime->jobs.history, &tree->peers);
    runtime->devices = pool_alloc(&runtime->pool, count, sizeof *runtime->devices);
    runtime->steppers = pool_alloc(&runtime->pool, count, sizeof *runtime->steppers);
    for (size_t i = 0; i < count; i++) {
        runtime->devices[i] = *(struct device *)codec_clone(&device_codec, &devices[i], &runtime->pool);
        runtime->steppers[i] =
            (struct stepper){.context = &runtime->context, .device = i, .about = &runtime->devices[i]};
        runtime->context.memory += max64(devices[i].memory, 0);
    }
}

void runtime_free(struct runtime *runtime)
{
    root_free(runtime->root);
    for (size_t i = 0; i < runtime->devices_count; i++)
        lifecycle_free(&runtime->steppers[i]);
    mailbox_free(&runtime->context.mailbox);
    spec_unref(runtime->context.spec);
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

/* Workers compile the job's latest spec while they wait, and keep the attempt's own during one. */
static struct spec *served_spec(const struct runtime *runtime, const struct grant *grant)
{
    const struct job_entry *entry = jobs_find(&runtime->jobs, runtime->context.job_key);
    struct spec *latest = entry && !entry->record->is_flow ? entry->spec : NULL;
    if (!grant->attempt)
        return latest && runtime->context.spec && latest->hash == runtime->context.spec->hash
                   ? runtime->context.spec
                   : latest;
    if (runtime->context.spec && runtime->context.spec->hash == grant->spec_hash)
        return runtime->context.spec;
    return latest && latest->hash == grant->spec_hash ? latest : NULL;
}

/* A job whose record has gone is not known to be trusted. */
const char *runtime_guest(const struct runtime *runtime)
{
    const struct job_entry *entry = jobs_find(&runtime->jobs, runtime->context.job_key);
    if (!entry)
        return "";
    return runtime->task_agent.confines_all || entry->record->is_from_user ? entry->record->owner : NULL;
}

/* After a new graph, order or spec: brings the context and its steppers to the job that this node serves. */
static void follow_orders(struct runtime *runtime)
{
    struct step_context *context = &runtime->context;
    struct spec *old = context->spec;
    uint64_t old_job_key = context->job_key;
    runtime->jobs.has_new_spec = false;
    context->job_key = runtime->tree->peers.self ? runtime->tree->peers.self->job_key : context->job_key;
    context->orders = order_table_find(&runtime->order_table, context->job_key);
    const struct grant *grant = context->orders ? &context->orders->grant : &(struct grant){0};
    uint64_t attempt = grant->attempt;
    bool new_attempt = attempt != context->attempt;
    /* An attempt that goes on without this node may want it back, even under a new id. */
    if (!runtime->tree->peers.graph)
        mailbox_free(&context->mailbox);
    else if (new_attempt && context->attempt &&
             !order_table_find_attempt(&runtime->order_table, context->attempt))
        mailbox_close(&context->mailbox, context->attempt);
    context->attempt = attempt;
    context->spec = spec_ref(served_spec(runtime, grant));
    assert(!context->spec || !attempt || context->spec->hash == grant->spec_hash);
    /* Two jobs may have one spec, but no worker passes to or from a confined one. */
    bool is_confined = context->spec && runtime_guest(runtime);
    bool new_job = context->spec != old ||
                   (context->job_key != old_job_key && (is_confined || runtime->serves_confined));
    runtime->serves_confined = is_confined;
    context->sandbox_gap = is_confined ? runtime->task_agent.sandbox_gap : NULL;
    if (new_job && runtime->devices_count)
        memory_reset(runtime->budget, runtime->devices, runtime->steppers, runtime->devices_count);
    for (size_t i = 0; i < runtime->devices_count; i++) {
        if (new_job)
            lifecycle_change_job(&runtime->steppers[i]);
        else if (new_attempt)
            lifecycle_change_attempt(&runtime->steppers[i]);
    }
    spec_unref(old);
    context->is_shared =
        runtime->devices_count > 1 || (runtime->tree->peers.graph && runtime->tree->peers.graph->count > 1);
    reporter_follow_grant(&runtime->reporter, grant);
    mailbox_expire(&context->mailbox, attempt,
                   runtime->tree->peers.out->now - TRANSFER_TIMEOUTS * peers_timeout(&runtime->tree->peers));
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
        runtime->context.device_reports_changed = true;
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
        mailbox_put(&runtime->context.mailbox, body, packet->bulk, runtime->tree->peers.out->now);
        return true;
    case MSG_EVIDENCE:
        for (size_t i = 0; i < runtime->devices_count; i++)
            if ((int64_t)i == ((const struct evidence *)body)->device)
                judge_on_evidence(&runtime->steppers[i], packet, body);
        return true;
    case MSG_OPINION:
        for (size_t i = 0; i < runtime->devices_count; i++)
            inquiry_on_opinion(&runtime->steppers[i].inquiry, body);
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
        for (size_t i = 0; i < runtime->devices_count; i++)
            chunk_reader_on_chunk(runtime->steppers[i].reader, body, packet->bulk);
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
    runtime->context.is_away = reason != NULL;
    runtime->context.device_reports_changed = true;
}

/* Early enough for the blocks and the copies to cross a slow link. */
static int64_t time_to_leave(const struct runtime *runtime)
{
    int64_t bytes = runtime->chunk_server.bytes;
    for (size_t i = 0; runtime->context.spec && i < runtime->devices_count; i++)
        bytes += runtime->steppers[i].script.cells * runtime->context.spec->plan->state.cell_bytes;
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
    if (runtime->devices_count)
        memory_pass_on(runtime->budget, runtime->devices, runtime->steppers, runtime->devices_count);
    for (size_t i = 0; i < runtime->devices_count; i++)
        stepper_advance(&runtime->steppers[i]);
    if (runtime->tree->phase != TREE_MEMBER)
        return;
    chunk_copier_advance(&runtime->chunk_copier);
    chunk_server_advance(&runtime->chunk_server);
}
