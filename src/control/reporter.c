#include "control/reporter.h"

#define NEWS_DELAY_US (4 * MILLISECOND)
/* A progress count waits longer, for the rest of the subtree. */
#define PROGRESS_DELAY_US (100 * MILLISECOND)

static void clear_report(struct reporter *reporter)
{
    pool_free(&reporter->pool);
    vec_free(&reporter->recounted);
    vec_free(&reporter->node_report);
    vec_free(&reporter->inventory);
    progress_set_free(&reporter->progress);
    reporter->send_at = NEVER;
}

void reporter_free(struct reporter *reporter)
{
    clear_report(reporter);
    progress_set_free(&reporter->own);
}

static void send_within(struct reporter *reporter, int64_t delay_us)
{
    struct peers *peers = reporter->peers;
    int64_t delay = peers_is_root(peers) ? 0 : peers_scaled(peers, delay_us);
    reporter->send_at = min64(reporter->send_at, peers->out->now + delay);
}

static void add_progress(struct reporter *reporter, const struct progress *progress)
{
    struct orders *orders = order_table_find_attempt(reporter->order_table, progress->attempt);
    const struct job_entry *entry = orders ? jobs_find(reporter->jobs, orders->job_key) : NULL;
    bool has_job = entry && entry->spec && entry->spec->hash == orders->grant.spec_hash;
    progress_set_add(&reporter->progress, progress, has_job ? entry->spec->job : NULL);
    send_within(reporter, PROGRESS_DELAY_US);
    if (progress->is_sample || !orders)
        return;
    struct window_count *window = &orders->windows[(uint64_t)progress->number % ORDERS_WINDOWS];
    if (window->attempt != progress->attempt || window->number != progress->number)
        *window = (struct window_count){.attempt = progress->attempt, .number = progress->number};
    window->blocks += progress->blocks;
    if (window->blocks >= orders->subtree_blocks)
        send_within(reporter, 0);
}

bool reporter_follow_tree(struct reporter *reporter)
{
    const struct graph *graph = reporter->peers->graph;
    uint64_t epoch = graph ? graph->epoch : 0;
    if (epoch == reporter->epoch && (!graph || graph->record->generation == reporter->generation))
        return false;
    clear_report(reporter);
    reporter->epoch = epoch;
    if (!graph)
        return false;
    reporter->generation = graph->record->generation;
    vec_push(&reporter->recounted, reporter->peers->id);
    vec_each (progress, &reporter->own)
        add_progress(reporter, progress);
    return true;
}

static const struct grant *grant_of(const void *order_table, uint64_t attempt)
{
    const struct orders *orders = order_table_find_attempt(order_table, attempt);
    return orders ? &orders->grant : NULL;
}

void reporter_follow_grants(struct reporter *reporter)
{
    progress_set_settle_all(&reporter->own, grant_of, reporter->order_table);
}

void reporter_add_node_report(struct reporter *reporter, const struct node_report *node_report)
{
    const struct node_report *copy = codec_clone(&node_report_codec, node_report, &reporter->pool);
    send_within(reporter, NEWS_DELAY_US);
    vec_each (row, &reporter->node_report) {
        if (row->node == node_report->node) {
            *row = *copy;
            return;
        }
    }
    vec_push(&reporter->node_report, *copy);
}

void reporter_add_inventory(struct reporter *reporter, const struct inventory_row *row)
{
    struct inventory_row copy = *row;
    copy.holding.ranges =
        pool_copy(&reporter->pool, row->holding.ranges, row->holding.ranges_count, sizeof(struct range));
    send_within(reporter, NEWS_DELAY_US);
    /* A node that is saving reports the same array again and again. */
    struct inventory_row *last = reporter->inventory.count ? vec_last(&reporter->inventory) : NULL;
    if (last && last->node == row->node && array_key_equal(last->holding.array, row->holding.array))
        *last = copy;
    else
        vec_push(&reporter->inventory, copy);
}

void reporter_add_own_progress(struct reporter *reporter, const struct progress *progress)
{
    progress_set_add(&reporter->own, progress, NULL);
    add_progress(reporter, progress);
}

void reporter_add_report(struct reporter *reporter, const struct report *report)
{
    for (size_t i = 0; i < report->recounted_count; i++)
        vec_push(&reporter->recounted, report->recounted[i]);
    for (size_t i = 0; i < report->nodes_count; i++)
        reporter_add_node_report(reporter, &report->nodes[i]);
    for (size_t i = 0; i < report->inventory_count; i++)
        reporter_add_inventory(reporter, &report->inventory[i]);
    for (size_t i = 0; i < report->progress_count; i++)
        add_progress(reporter, &report->progress[i]);
}

void reporter_advance(struct reporter *reporter)
{
    struct peers *peers = reporter->peers;
    if (!peers->graph || !outbox_due(peers->out, reporter->send_at))
        return;
    struct report report = {
        .generation = reporter->generation,
        .recounted = reporter->recounted.at,
        .recounted_count = reporter->recounted.count,
        .nodes = reporter->node_report.at,
        .nodes_count = reporter->node_report.count,
        .inventory = reporter->inventory.at,
        .inventory_count = reporter->inventory.count,
        .progress = reporter->progress.at,
        .progress_count = reporter->progress.count,
    };
    peers_send(peers, peers->self->parent ? peers->self->parent : peers->id, MSG_REPORT, &report, NULL);
    clear_report(reporter);
}
