#include "root/state/link_tests.h"

#include <math.h>

/* Long trains that follow short ones do not start together, and so overrate an uplink. The last round sends
 * only long ones, where the one before has shown that they will not block it. */
enum { PAIRED_ROUNDS = 3, COUPLES_ROUND, FIRST_UPLINK_ROUND, LAST_UPLINK_ROUND };
enum { MOST_UPLINK_RECEIVERS = 16 };
#define ROUND_US SECOND
#define MUCH 1.5
#define CONTENTION 4.0
enum { LEAST_CONTENDERS = 6 };

struct tested_link {
    uint64_t node;
    struct link_rates rates;
    double in, out, from_afar; /* the best of this series */
    double worst_in;           /* within its zone */
    bool is_wanted, is_tested, is_known;
};

struct entrant {
    const struct node *node;
    const struct tested_link *link; /* or NULL */
};

typedef VEC(struct entrant) entrant_list;

static struct tested_link *link_of(struct link_tests *tests, uint64_t node)
{
    struct tested_link *link = map_get(&tests->by_node, node);
    if (!link) {
        link = mem_zeroed(1, sizeof *link);
        *link = (struct tested_link){.node = node, .worst_in = INFINITY};
        map_put(&tests->by_node, node, link);
        vec_push(&tests->all, link);
    }
    return link;
}

void link_tests_free(struct link_tests *tests)
{
    vec_each (link, &tests->all)
        free(*link);
    vec_free(&tests->all);
    map_free(&tests->by_node);
}

void link_tests_follow_tree(struct link_tests *tests)
{
    for (size_t i = tests->all.count; i-- > 0;) {
        if (graph_find(tests->peers->graph, tests->all.at[i]->node))
            continue;
        free(map_remove(&tests->by_node, tests->all.at[i]->node));
        vec_remove(&tests->all, i);
    }
}

void link_tests_want(struct link_tests *tests, uint64_t node)
{
    struct tested_link *link = link_of(tests, node);
    link->is_wanted = !link->is_tested;
    tests->has_wishes |= link->is_wanted;
}

bool link_tests_know(const struct link_tests *tests, uint64_t node)
{
    const struct tested_link *link = map_get(&tests->by_node, node);
    return link && link->is_known;
}

struct link_rates link_tests_rates(const struct link_tests *tests, uint64_t node)
{
    const struct tested_link *link = map_get(&tests->by_node, node);
    return link ? link->rates : (struct link_rates){0};
}

static void set_rate(struct link_tests *tests, double *rate, double measured)
{
    tests->version += measured > MUCH * *rate || *rate > MUCH * measured;
    *rate = measured;
}

/* A slow link's results may come after its series has ended. */
void link_tests_on_result(struct link_tests *tests, uint64_t receiver, const struct link_test *result)
{
    const struct node *ends[] = {graph_find(tests->peers->graph, receiver),
                                 graph_find(tests->peers->graph, result->peer)};
    if (!ends[0] || !ends[1] || !(result->rate > 0))
        return;
    struct tested_link *to = link_of(tests, receiver), *from = link_of(tests, result->peer);
    to->in = fmax(to->in, result->rate);
    from->out = fmax(from->out, result->rate);
    if (result->tag == tests->tag && tests->round >= FIRST_UPLINK_ROUND)
        to->from_afar = result->rate;
    bool may_be_relayed = relay_is_hidden(ends[0]->address) && relay_is_hidden(ends[1]->address);
    if (!strcmp(ends[0]->zone, ends[1]->zone) && ends[0]->host != ends[1]->host && !may_be_relayed)
        to->worst_in = fmin(to->worst_in, result->rate);
    tests->awaited -= result->tag == tests->tag && result->number == TRAIN_PACKETS - 1;
    for (struct tested_link *link = to; link; link = link == to && from != to ? from : NULL)
        if (!link->is_tested && fmin(link->in, link->out) > link->rates.link)
            set_rate(tests, &link->rates.link, fmin(link->in, link->out));
}

static bool is_tested(const struct entrant *entrant)
{
    return entrant->link && entrant->link->is_tested;
}

static double known_rate(const struct entrant *entrant)
{
    return entrant->link ? entrant->link->rates.link : 0;
}

/* Those to be tested come first, and then the best partners for them. */
static int by_need(const void *left, const void *right)
{
    const struct entrant *a = left, *b = right;
    if (is_tested(a) != is_tested(b))
        return is_tested(a) ? -1 : 1;
    if (!is_tested(a) && known_rate(a) != known_rate(b))
        return known_rate(a) > known_rate(b) ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

static int by_zone(const void *left, const void *right)
{
    int order =
        strcmp(((const struct entrant *)left)->node->zone, ((const struct entrant *)right)->node->zone);
    return order ? order : by_need(left, right);
}

static entrant_list list_entrants(const struct link_tests *tests)
{
    const struct graph *graph = tests->peers->graph;
    entrant_list entrants = {0};
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
        vec_push(&entrants, (struct entrant){.node = node, .link = map_get(&tests->by_node, node->id)});
    if (entrants.count)
        qsort(entrants.at, entrants.count, sizeof *entrants.at, by_zone);
    return entrants;
}

static size_t end_of_zone(const entrant_list *entrants, size_t first)
{
    size_t end = first;
    while (end < entrants->count && !strcmp(entrants->at[end].node->zone, entrants->at[first].node->zone))
        end++;
    return end;
}

static void order_train(struct link_tests *tests, const struct entrant *from, const struct entrant *to)
{
    bool is_long = tests->round == LAST_UPLINK_ROUND;
    if (is_long && !(to->link && to->link->from_afar >= LONG_TRAIN_LEAST_BYTES_A_SECOND))
        return;
    peers_send(tests->peers, from->node->id, MSG_TEST_LINK,
               &(struct link_test){.tag = tests->tag, .peer = to->node->id, .is_long = is_long}, NULL);
    tests->awaited++;
}

/* One round of a tournament in which all meet all, among the tested and a few partners. */
static void pair_up(struct link_tests *tests, const struct entrant *entrants, size_t count)
{
    size_t tested = 0;
    while (tested < count && is_tested(&entrants[tested]))
        tested++;
    count = (size_t)min64((int64_t)count, max64((int64_t)tested, PAIRED_ROUNDS + 1));
    size_t last = (count - 1) | 1;
    for (size_t a = 0; a < tested && a < last; a++) {
        size_t b = ((size_t)tests->round + last - a) % last;
        b = b == a ? last : b;
        if (b < count && a < b) {
            order_train(tests, &entrants[a], &entrants[b]);
            order_train(tests, &entrants[b], &entrants[a]);
        }
    }
}

/* A zone of one or two cannot show which link is slow. Its nodes are paired with others like them, or else
 * with anyone. */
static void test_links(struct link_tests *tests, const entrant_list *entrants)
{
    entrant_list others = {0};
    for (size_t first = 0, end; first < entrants->count; first = end) {
        end = end_of_zone(entrants, first);
        if (end - first > 2)
            pair_up(tests, &entrants->at[first], end - first);
        for (size_t i = first; i < end; i++)
            vec_push(&others, (struct entrant){.node = entrants->at[i].node,
                                               .link = end - first > 2 && is_tested(&entrants->at[i])
                                                           ? NULL
                                                           : entrants->at[i].link});
    }
    if (others.count) {
        qsort(others.at, others.count, sizeof *others.at, by_need);
        pair_up(tests, others.at, others.count);
    }
    vec_free(&others);
}

/* So far the two nodes of a zone may have met only across its uplink. */
static void test_couples(struct link_tests *tests, const entrant_list *entrants)
{
    for (size_t first = 0, end; first < entrants->count; first = end) {
        end = end_of_zone(entrants, first);
        if (end - first == 2 && entrants->count > 2)
            pair_up(tests, &entrants->at[first], 2);
    }
}

/* The senders are spread evenly over all nodes of the other zones. */
static void test_uplinks(struct link_tests *tests, const entrant_list *entrants)
{
    for (size_t first = 0, end; first < entrants->count; first = end) {
        end = end_of_zone(entrants, first);
        size_t outside = entrants->count - (end - first);
        size_t receivers = (size_t)min64((int64_t)(end - first), MOST_UPLINK_RECEIVERS);
        for (size_t n = 0; n < receivers && receivers > 1 && outside && is_tested(&entrants->at[first]); n++)
            order_train(tests, &entrants->at[(end + n * outside / receivers) % entrants->count],
                        &entrants->at[first + n]);
    }
}

/* A node is fast in the rounds in which its partner is on the same switch, and slow in the others. */
static void warn_of_hidden_uplinks(struct link_tests *tests, const struct entrant *zone, size_t count)
{
    size_t changeable = 0;
    for (const struct entrant *entrant = zone; entrant < zone + count; entrant++)
        changeable += is_tested(entrant) && entrant->link->in > CONTENTION * entrant->link->worst_in;
    if (tests->has_warned || changeable < LEAST_CONTENDERS || 4 * changeable < count)
        return;
    tests->has_warned = true;
    outbox_log(
        tests->peers->out,
        "the nodes of zone %s slow each other's links down, as if they were on several switches. With a "
        "--zone for each switch, most halos would stay within one",
        zone->node->zone);
}

static void end_series(struct link_tests *tests, const entrant_list *entrants)
{
    for (size_t first = 0, end; first < entrants->count; first = end) {
        end = end_of_zone(entrants, first);
        double uplink = 0;
        warn_of_hidden_uplinks(tests, &entrants->at[first], end - first);
        for (size_t i = first; i < end; i++)
            uplink += entrants->at[i].link ? entrants->at[i].link->from_afar : 0;
        for (size_t i = first; uplink > 0 && i < end; i++)
            set_rate(tests, &link_of(tests, entrants->at[i].node->id)->rates.uplink, uplink);
    }
    vec_each (link, &tests->all) {
        if ((*link)->is_tested)
            set_rate(tests, &(*link)->rates.link, fmin((*link)->in, (*link)->out));
        (*link)->is_known |= (*link)->is_tested;
        (*link)->is_tested = false;
    }
    tests->round = 0;
}

static void begin_series(struct link_tests *tests)
{
    vec_each (link, &tests->all) {
        (*link)->in = (*link)->out = (*link)->from_afar = 0;
        (*link)->worst_in = INFINITY;
        (*link)->is_tested = (*link)->is_wanted;
        (*link)->is_wanted = false;
    }
    tests->has_wishes = false;
}

bool link_tests_advance(struct link_tests *tests)
{
    struct outbox *out = tests->peers->out;
    bool has_ended = false;
    while (tests->round ? tests->awaited <= 0 || outbox_due(out, tests->round_ends_at) : tests->has_wishes) {
        if (!tests->round)
            begin_series(tests);
        entrant_list entrants = list_entrants(tests);
        tests->tag = outbox_new_id(out);
        tests->awaited = 0;
        tests->round_ends_at = out->now + ROUND_US;
        if (++tests->round <= PAIRED_ROUNDS) {
            test_links(tests, &entrants);
        } else if (tests->round == COUPLES_ROUND) {
            test_couples(tests, &entrants);
        } else if (tests->round <= LAST_UPLINK_ROUND) {
            test_uplinks(tests, &entrants);
        } else {
            end_series(tests, &entrants);
            has_ended = true;
        }
        vec_free(&entrants);
    }
    return has_ended;
}
