#include "control/reporter.h"

#define NEWS_DELAY_US (4 * MILLISECOND)
/* A tally waits longer, for the rest of the subtree. */
#define TALLY_DELAY_US (100 * MILLISECOND)

static void clear_report(struct reporter *reporter)
{
    pool_free(&reporter->pool);
    vec_free(&reporter->recounted);
    vec_free(&reporter->vitals);
    vec_free(&reporter->stock);
    tally_set_free(&reporter->tallies);
    reporter->send_at = NEVER;
}

void reporter_free(struct reporter *reporter)
{
    clear_report(reporter);
    tally_set_free(&reporter->own);
}

static void send_within(struct reporter *reporter, int64_t delay_us)
{
    struct tree *tree = reporter->tree;
    int64_t delay = tree_is_root(tree) ? 0 : tree_scaled(tree, delay_us);
    reporter->send_at = min64(reporter->send_at, tree->out->now + delay);
}

static void add_tally(struct reporter *reporter, const struct tally *tally)
{
    struct orders *orders = order_book_find_attempt(reporter->book, tally->attempt);
    const struct job_entry *entry = orders ? jobs_find(reporter->jobs, orders->run) : NULL;
    bool has_job = entry && entry->spec && entry->spec->hash == orders->grant.spec_hash;
    tally_set_add(&reporter->tallies, tally, has_job ? entry->spec->job : NULL);
    send_within(reporter, TALLY_DELAY_US);
    if (tally->is_sample || !orders)
        return;
    struct leg_count *leg = &orders->legs[(uint64_t)tally->number % ORDERS_LEGS];
    if (leg->attempt != tally->attempt || leg->number != tally->number)
        *leg = (struct leg_count){.attempt = tally->attempt, .number = tally->number};
    leg->blocks += tally->blocks;
    if (leg->blocks >= orders->subtree_blocks)
        send_within(reporter, 0);
}

bool reporter_follow_tree(struct reporter *reporter)
{
    const struct chart *chart = reporter->tree->chart;
    uint64_t epoch = chart ? chart->epoch : 0;
    if (epoch == reporter->epoch && (!chart || chart->graph->census == reporter->census))
        return false;
    clear_report(reporter);
    reporter->epoch = epoch;
    if (!chart)
        return false;
    reporter->census = chart->graph->census;
    vec_push(&reporter->recounted, reporter->tree->id);
    vec_each (tally, &reporter->own)
        add_tally(reporter, tally);
    return true;
}

void reporter_follow_grant(struct reporter *reporter, const struct grant *grant)
{
    tally_set_settle(&reporter->own, grant->attempt, grant->legs_done, grant->next_sample);
}

void reporter_add_vitals(struct reporter *reporter, const struct vitals *vitals)
{
    const struct vitals *copy = codec_clone(&vitals_codec, vitals, &reporter->pool);
    send_within(reporter, NEWS_DELAY_US);
    vec_each (row, &reporter->vitals) {
        if (row->node == vitals->node) {
            *row = *copy;
            return;
        }
    }
    vec_push(&reporter->vitals, *copy);
}

void reporter_add_stock(struct reporter *reporter, const struct stock_row *row)
{
    struct stock_row copy = *row;
    copy.holding.ranges =
        pool_copy(&reporter->pool, row->holding.ranges, row->holding.ranges_count, sizeof(struct range));
    send_within(reporter, NEWS_DELAY_US);
    /* A node that is saving reports the same array again and again. */
    struct stock_row *last = reporter->stock.count ? vec_last(&reporter->stock) : NULL;
    if (last && last->node == row->node && object_equal(last->holding.object, row->holding.object))
        *last = copy;
    else
        vec_push(&reporter->stock, copy);
}

void reporter_add_own_tally(struct reporter *reporter, const struct tally *tally)
{
    tally_set_add(&reporter->own, tally, NULL);
    add_tally(reporter, tally);
}

void reporter_add_report(struct reporter *reporter, const struct report *report)
{
    for (size_t i = 0; i < report->recounted_count; i++)
        vec_push(&reporter->recounted, report->recounted[i]);
    for (size_t i = 0; i < report->vitals_count; i++)
        reporter_add_vitals(reporter, &report->vitals[i]);
    for (size_t i = 0; i < report->stock_count; i++)
        reporter_add_stock(reporter, &report->stock[i]);
    for (size_t i = 0; i < report->tallies_count; i++)
        add_tally(reporter, &report->tallies[i]);
}

void reporter_advance(struct reporter *reporter)
{
    struct tree *tree = reporter->tree;
    if (!tree->chart || !outbox_due(tree->out, reporter->send_at))
        return;
    struct report report = {
        .census = reporter->census,
        .recounted = reporter->recounted.at,
        .recounted_count = reporter->recounted.count,
        .vitals = reporter->vitals.at,
        .vitals_count = reporter->vitals.count,
        .stock = reporter->stock.at,
        .stock_count = reporter->stock.count,
        .tallies = reporter->tallies.at,
        .tallies_count = reporter->tallies.count,
    };
    tree_send(tree, tree->self->parent ? tree->self->parent : tree->id, MSG_REPORT, &report, NULL);
    clear_report(reporter);
}
