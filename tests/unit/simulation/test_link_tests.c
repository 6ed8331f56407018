/* The root's side of link tests, on a network whose true rates the test knows. */
#include "root/state/link_tests.h"
#include "tree/builder.h"
#include "unit.h"

#include <math.h>

enum { MOST_NODES = 24, ROOT = 1 };
#define FAST 125e6
#define SLOW 6e6

struct ordered_train {
    uint64_t from, to, tag;
};

struct lab {
    struct outbox out;
    struct peers peers;
    struct link_tests tests;
    double rates[MOST_NODES + 1]; /* by id; 0 for a node that never sends or receives */
    double uplink;                /* of each zone */
    VEC(struct ordered_train) trains;
};

/* The nodes are dealt to the zones in turn. */
static void open_lab(struct lab *lab, uint64_t nodes, uint64_t zones)
{
    static const char *const ZONES[] = {"a", "b", "c", "d"};
    struct builder builder = {.header = {.fanout = 3, .timeout_us = SECOND}};
    *lab = (struct lab){.out.now = HOUR, .uplink = INFINITY};
    for (uint64_t id = ROOT; id <= nodes; id++) {
        builder_add(&builder, &(struct node){id, .name = "pc", .address = "a:1", .zone = ZONES[id % zones],
                                             .host = id});
        lab->rates[id] = FAST;
    }
    struct buf *encoded = builder_encode(&builder);
    lab->peers = (struct peers){.out = &lab->out, .id = ROOT, .graph = graph_decode(encoded)};
    lab->peers.links =
        (struct links){.out = &lab->out, .self = ROOT, .graph = lab->peers.graph, .routes.out = &lab->out};
    lab->tests.peers = &lab->peers;
    buf_unref(encoded);
    builder_free(&builder);
}

static void close_lab(struct lab *lab)
{
    link_tests_free(&lab->tests);
    links_clear(&lab->peers.links);
    outbox_clear(&lab->out);
    vec_free(&lab->out.actions);
    vec_free(&lab->peers.to_self);
    vec_free(&lab->trains);
    graph_free(lab->peers.graph);
}

static void take_order(struct lab *lab, const struct packet *packet)
{
    struct pool pool = {0};
    const struct link_test *order = packet->header.type == MSG_TEST_LINK ? packet_open(packet, &pool) : NULL;
    if (order)
        vec_push(&lab->trains, (struct ordered_train){packet->header.to, order->peer, order->tag});
    pool_free(&pool);
}

static void take_orders(struct lab *lab)
{
    lab->trains.count = 0;
    vec_each (action, &lab->out.actions)
        take_order(lab, &action->packet);
    vec_each (packet, &lab->peers.to_self) {
        take_order(lab, packet);
        packet_unref(packet);
    }
    lab->peers.to_self.count = 0;
    outbox_clear(&lab->out);
    links_clear(&lab->peers.links);
    links_follow(&lab->peers.links, lab->peers.graph);
}

static bool share_zone(const struct lab *lab, uint64_t a, uint64_t b)
{
    return !strcmp(graph_find(lab->peers.graph, a)->zone, graph_find(lab->peers.graph, b)->zone);
}

/* Trains that come into a zone together share its uplink. */
static double rate_of(const struct lab *lab, const struct ordered_train *train)
{
    double rate = fmin(lab->rates[train->from], lab->rates[train->to]), sharers = 0;
    vec_each (other, &lab->trains)
        sharers += share_zone(lab, other->to, train->to) && !share_zone(lab, other->from, other->to);
    return share_zone(lab, train->from, train->to) ? rate : fmin(rate, lab->uplink / sharers);
}

/* Runs a series for the nodes from `first` to `last`. */
static void test_nodes(struct lab *lab, uint64_t first, uint64_t last)
{
    for (uint64_t id = first; id <= last; id++)
        link_tests_want(&lab->tests, id);
    for (int rounds = 0; lab->out.deadline = NEVER, !link_tests_advance(&lab->tests); rounds++) {
        ck_assert(rounds < 20 && lab->out.deadline != NEVER);
        take_orders(lab);
        bool is_lost = false;
        vec_each (train, &lab->trains) {
            struct link_test result = {train->tag, train->from, TRAIN_PACKETS - 1, rate_of(lab, train)};
            ck_assert_uint_ne(train->from, train->to);
            link_tests_on_result(&lab->tests, train->to, &result);
            is_lost |= result.rate <= 0;
        }
        lab->out.now = is_lost ? lab->out.deadline : lab->out.now;
    }
}

static void check_links(const struct lab *lab)
{
    for (uint64_t id = ROOT; id <= lab->peers.graph->count; id++) {
        ck_assert(link_tests_know(&lab->tests, id));
        ck_assert_double_eq(link_tests_rates(&lab->tests, id).link, lab->rates[id]);
    }
}

TEST(a_train_shows_its_rate_despite_a_late_packet_or_a_shaper)
{
    const int64_t late[] = {0, 1, 2, 3, 14, 15, 16, 17, 18}, bunched[] = {0, 0, 0, 0, 0, 0, 0, 800, 800};
    struct train first = {0}, second = {0};
    double rates[2];
    for (int64_t n = 0; n < TRAIN_PACKETS; n++) {
        rates[0] = train_add(&first, n, 1000, late[n] * MILLISECOND);
        rates[1] = train_add(&second, n, 1000, bunched[n] * MILLISECOND);
    }
    ck_assert_double_eq(rates[0], 1e6);
    ck_assert_double_eq(rates[1], 1e4);
}

TEST_ROUNDS(one_slow_or_silent_link_is_told_from_its_partners, 200)
{
    struct random random = {(uint64_t)_i};
    struct lab lab;
    uint64_t nodes = 3 + (uint64_t)random_below(&random, _i < 100 ? 6 : MOST_NODES - 2);
    open_lab(&lab, nodes, 1 + (uint64_t)random_below(&random, 4));
    lab.rates[ROOT + random_below(&random, (int64_t)nodes)] = _i % 2 ? SLOW : 0;
    ck_assert(!link_tests_know(&lab.tests, ROOT));
    test_nodes(&lab, ROOT, nodes);
    check_links(&lab);
    close_lab(&lab);
}

TEST_ROUNDS(a_link_that_is_tested_again_changes_only_its_own_rate, 8)
{
    struct lab lab;
    uint64_t node = ROOT + (uint64_t)_i;
    open_lab(&lab, 8, 1 + node % 2);
    test_nodes(&lab, ROOT, 8);
    const double rates[] = {SLOW, SLOW, FAST};
    for (size_t n = 0; n < COUNT_OF(rates); n++) {
        int64_t version = lab.tests.version;
        bool changes = lab.rates[node] != rates[n];
        lab.rates[node] = rates[n];
        test_nodes(&lab, node, node);
        check_links(&lab);
        ck_assert_int_eq(lab.tests.version > version, changes);
    }
    close_lab(&lab);
}

TEST_ROUNDS(an_uplink_is_told_from_the_links_behind_it, 6)
{
    struct lab lab;
    uint64_t zones = 2 + (uint64_t)_i % 3, nodes = _i < 3 ? MOST_NODES : 2 * zones;
    open_lab(&lab, nodes, zones);
    lab.uplink = SLOW;
    test_nodes(&lab, ROOT, nodes);
    check_links(&lab);
    for (uint64_t id = ROOT; id <= nodes; id++)
        ck_assert_double_eq_tol(link_tests_rates(&lab.tests, id).uplink, SLOW, 1);
    close_lab(&lab);
}
