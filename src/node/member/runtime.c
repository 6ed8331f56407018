#include "node/member/runtime.h"

#include "root/flow/flows.h"
#include "root/root.h"

#include <assert.h>
#include <math.h>

enum {
    PARCEL_TIMEOUTS = 30,    /* how long a parcel may wait for an attempt that this node has not heard of */
    LEAVE_BYTES_PER_US = 20, /* the most that a hand-over is expected to reach */
};
#define LEAVE_MARGIN_US (6 * SECOND)

void run_init(struct run *run, struct tree *tree, const struct device *devices, size_t count)
{
    *run = (struct run){
        .tree = tree,
        .gone_at = NEVER,
        .devices_count = count,
        .jobs = {.tree = tree},
        .book = {.tree = tree},
        .reporter = {.tree = tree, .jobs = &run->jobs, .book = &run->book, .send_at = NEVER},
        .vault = {.tree = tree, .reporter = &run->reporter},
        .saver = {.tree = tree},
        .foreman = {.tree = tree},
        .copier = {.tree = tree, .jobs = &run->jobs},
        .shop = {.tree = tree, .reporter = &run->reporter, .saver = &run->saver},
    };
    run->devices = pool_alloc(&run->pool, count, sizeof *run->devices);
    run->steppers = pool_alloc(&run->pool, count, sizeof *run->steppers);
    for (size_t i = 0; i < count; i++) {
        run->devices[i] = *(struct device *)codec_clone(&device_codec, &devices[i], &run->pool);
        run->steppers[i] = (struct stepper){.shop = &run->shop, .device = i, .memory = devices[i].memory};
        run->shop.memory += max64(devices[i].memory, 0);
    }
}

void run_free(struct run *run)
{
    root_free(run->root);
    for (size_t i = 0; i < run->devices_count; i++)
        stepper_free(&run->steppers[i]);
    mailbox_free(&run->shop.mailbox);
    spec_unref(run->shop.spec);
    copier_clear(&run->copier);
    saver_free(&run->saver);
    foreman_free(&run->foreman);
    vault_free(&run->vault);
    reporter_free(&run->reporter);
    order_book_free(&run->book);
    jobs_free(&run->jobs);
    free(run->away);
    pool_free(&run->pool);
}

/* Workers compile the job's latest spec while they wait, and keep the attempt's own during one. */
static struct spec *served_spec(const struct run *run, const struct grant *grant)
{
    const struct job_entry *entry = jobs_find(&run->jobs, run->shop.run);
    struct spec *latest = entry && !entry->record->is_flow ? entry->spec : NULL;
    if (!grant->attempt)
        return latest && run->shop.spec && latest->hash == run->shop.spec->hash ? run->shop.spec : latest;
    if (run->shop.spec && run->shop.spec->hash == grant->spec_hash)
        return run->shop.spec;
    return latest && latest->hash == grant->spec_hash ? latest : NULL;
}

/* After a new graph, order or spec: brings the workshop and its steppers to the job that this node serves. */
static void follow_orders(struct run *run)
{
    struct workshop *shop = &run->shop;
    struct spec *old = shop->spec;
    run->jobs.has_new_spec = false;
    shop->run = run->tree->self ? run->tree->self->run : shop->run;
    shop->orders = order_book_find(&run->book, shop->run);
    const struct grant *grant = shop->orders ? &shop->orders->grant : &(struct grant){0};
    uint64_t attempt = grant->attempt;
    bool new_attempt = attempt != shop->attempt;
    /* An attempt that goes on without this node may want it back, even under a new id. */
    if (!run->tree->chart)
        mailbox_free(&shop->mailbox);
    else if (new_attempt && shop->attempt && !order_book_find_attempt(&run->book, shop->attempt))
        mailbox_close(&shop->mailbox, shop->attempt);
    shop->attempt = attempt;
    shop->spec = spec_ref(served_spec(run, grant));
    assert(!shop->spec || !attempt || shop->spec->hash == grant->spec_hash);
    for (size_t i = 0; i < run->devices_count; i++) {
        if (shop->spec != old)
            stepper_change_job(&run->steppers[i]);
        else if (new_attempt)
            stepper_change_attempt(&run->steppers[i]);
    }
    spec_unref(old);
    reporter_follow_grant(&run->reporter, grant);
    mailbox_expire(&shop->mailbox, attempt, run->tree->out->now - PARCEL_TIMEOUTS * tree_timeout(run->tree));
}

void run_follow_tree(struct run *run)
{
    struct tree *tree = run->tree;
    uint64_t epoch = run->book.epoch;
    order_book_follow_tree(&run->book);
    if (epoch != run->book.epoch)
        copier_clear(&run->copier);
    if (epoch != run->book.epoch || !tree_is_root(tree)) {
        root_free(run->root);
        run->root = tree_is_root(tree) ? root_create(tree, &run->jobs, &run->saver) : NULL;
    }
    assert(!run->root == !tree_is_root(tree));
    follow_orders(run);
    if (reporter_follow_tree(&run->reporter)) {
        run->shop.gauges_changed = true;
        vault_report_all(&run->vault);
    }
    saver_follow_tree(&run->saver);
    foreman_follow_tree(&run->foreman);
    vec_each (neighbour, &tree->new_neighbours) {
        jobs_greet(&run->jobs, *neighbour);
        if (*neighbour != tree->self->parent)
            order_book_greet(&run->book, *neighbour);
    }
    if (run->root)
        root_follow_tree(run->root);
}

static void on_report(struct run *run, const struct report *report)
{
    if (report->census != run->tree->chart->graph->census)
        return;
    if (run->root)
        root_on_report(run->root, report);
    else
        reporter_add_report(&run->reporter, report);
}

/* These hold whoever is the root: stored chunks are the same bits in any epoch, and a task may
 * run on across a change of root. */
static bool on_any_epoch(struct run *run, const struct packet *packet, void *body)
{
    uint64_t from = packet->header.from;
    switch (packet->header.type) {
    case MSG_RECORD:
        jobs_on_record(&run->jobs, from, body, packet->bulk);
        return true;
    case MSG_LEDGER:
        books_on_ledger(&run->jobs.books, run->tree, from, body);
        return true;
    case MSG_SPEC_WANTED:
        jobs_on_spec_wanted(&run->jobs, from, body);
        return true;
    case MSG_RECORD_KEPT:
        jobs_on_kept(&run->jobs, body);
        return true;
    case MSG_PARCEL:
        mailbox_put(&run->shop.mailbox, body, packet->bulk, run->tree->out->now);
        return true;
    case MSG_PUT:
    case MSG_GET:
        vault_on_request(&run->vault, packet, body, 0);
        return true;
    case MSG_STORED:
        if (!saver_on_stored(&run->saver, from, body))
            copier_on_stored(&run->copier, body);
        return true;
    case MSG_CHUNK:
        copier_on_chunk(&run->copier, body, packet->bulk);
        if (run->root)
            flows_on_chunk(run->root->flows, body, packet->bulk);
        for (size_t i = 0; i < run->devices_count; i++)
            fetch_on_chunk(run->steppers[i].fetch, body, packet->bulk);
        return true;
    case MSG_COPY:
        copier_add(&run->copier, from, body);
        return true;
    case MSG_TASK_RUNNING:
        if (run->root)
            flows_on_running(run->root->flows, from, body);
        return true;
    case MSG_TASK_OUTCOME:
        if (run->root)
            flows_on_outcome(run->root->flows, from, body);
        return true;
    default:
        return false;
    }
}

/* Orders and reports, which count only in the epoch that they were sent in. */
static void on_this_epoch(struct run *run, const struct packet *packet, void *body)
{
    if (packet->header.type == MSG_REPORT) {
        on_report(run, body);
    } else if (packet->header.type == MSG_COPIED && run->root) {
        root_on_copied(run->root, body);
    } else if (packet->header.type == MSG_DISCARD) {
        vault_discard(&run->vault, &run->jobs, body);
        tree_send_down(run->tree, packet);
    } else if (packet->header.type == MSG_TASK_ORDER) {
        foreman_on_order(&run->foreman, packet, body);
    } else if (packet->header.type == MSG_TASK_STOP) {
        foreman_on_stop(&run->foreman, body);
    } else if (packet->header.type == MSG_SOUND) {
        tree_send_sounding(run->tree, ((const struct subject *)body)->id);
    }
}

void run_on_packet(struct run *run, const struct packet *packet)
{
    bool in_epoch = packet->header.epoch == run->tree->chart->epoch;
    if (packet->header.type == MSG_ASSIGNMENT || packet->header.type == MSG_GRANT) {
        if (in_epoch && order_book_receive(&run->book, packet))
            follow_orders(run);
        return;
    }
    struct pool pool = {0};
    void *body = packet_open(packet, &pool);
    if (body && !on_any_epoch(run, packet, body) && in_epoch)
        on_this_epoch(run, packet, body);
    pool_free(&pool);
}

void run_set_away(struct run *run, const char *reason)
{
    free(run->away);
    run->away = reason ? mem_text(reason) : NULL;
    run->shop.is_away = reason != NULL;
    run->shop.gauges_changed = true;
}

/* Early enough for the blocks and the copies to cross a slow link. */
static int64_t time_to_leave(const struct run *run)
{
    int64_t bytes = run->vault.bytes;
    for (size_t i = 0; run->shop.spec && i < run->devices_count; i++)
        bytes += run->steppers[i].script.cells * run->shop.spec->plan->state.cell_bytes;
    double per_us = run->link.bytes_per_second > 0 ? run->link.bytes_per_second / SECOND / 2 : INFINITY;
    return run->gone_at - LEAVE_MARGIN_US - (int64_t)((double)bytes / fmin(per_us, LEAVE_BYTES_PER_US));
}

void run_advance(struct run *run)
{
    if (run->gone_at != NEVER && !run->tree->leaving && outbox_due(run->tree->out, time_to_leave(run))) {
        outbox_log(run->tree->out, "leaving now, to be gone in %s",
                   units_duration(max64(run->gone_at - run->tree->out->now, 0)).text);
        run->tree->leaving = true;
        outbox_wake(run->tree->out, run->tree->out->now);
    }
    if (run->root)
        root_advance(run->root);
    if (run->jobs.has_new_spec)
        follow_orders(run);
    jobs_advance(&run->jobs);
    saver_advance(&run->saver);
    foreman_advance(&run->foreman, run->away != NULL);
    for (size_t i = 0; i < run->devices_count; i++)
        stepper_advance(&run->steppers[i]);
    if (run->tree->phase != TREE_MEMBER)
        return;
    copier_advance(&run->copier);
    vault_advance(&run->vault);
    run_report_vitals(run);
    reporter_advance(&run->reporter);
}
