#include "gridctl/topology/ranking.h"
#include "unit.h"

#define ROW "interconnects:\n- {name: a, gigabits: 1, latency_us: 5, switch_ports: 8"

static struct ranking choose(struct requirements requirements, struct pool *pool)
{
    requirements.load = 0.5;
    return ranking_make(interconnects_shipped(), &requirements, pool);
}

static bool is_as_good(const struct candidate *one, const struct candidate *other)
{
    return one->delay_us <= other->delay_us && one->throughput >= other->throughput &&
           one->cost <= other->cost;
}

TEST_ROUNDS(the_ranking_is_the_pareto_set_within_the_limits, 6)
{
    struct pool pool = {0};
    struct requirements requirements = {3 << (2 * _i), 16, 4, 1000000, .weights = {1, 2, 3}};
    struct ranking ranking = choose(requirements, &pool);
    ck_assert_uint_gt(ranking.ranked, 0);
    for (size_t i = 0; i < ranking.count; i++) {
        const struct candidate *candidate = &ranking.at[i];
        bool is_allowed = candidate->cost <= 1000000 && candidate->shape.host_ports <= 4 &&
                          candidate->shape.switch_ports <= 16;
        bool has_better = false;
        for (size_t rival = 0; rival < ranking.ranked; rival++)
            has_better |= rival != i && is_as_good(&ranking.at[rival], candidate);
        ck_assert_int_eq(candidate->verdict, !is_allowed  ? VERDICT_DROPPED
                                             : has_better ? VERDICT_BEATEN
                                                          : VERDICT_RANKED);
        ck_assert(!i || candidate->score <= ranking.at[i - 1].score);
    }
    pool_free(&pool);
}

/* Counts ports, and knows nothing of the wiring. */
static bool has_spare_switch(const struct shape *shape, int64_t nodes, int64_t ports)
{
    int64_t fewer = shape->switches - 1;
    if (fewer <= 0 || nodes <= ports)
        return fewer > 0;
    if (shape->kind == SHAPE_TREE)
        return fewer * ports >= nodes + 2 * (fewer - 1);
    int64_t needed = divide_up(nodes, ports);
    for (int64_t reach = ports; reach < nodes; reach *= ports / 2)
        needed += divide_up(nodes, ports / 2);
    return fewer >= needed;
}

TEST_ROUNDS(no_candidate_has_more_switches_than_the_catalogue_needs, 4)
{
    int64_t limit = (const int64_t[]){0, 4, 7, 24}[_i];
    for (int64_t nodes = 2; nodes <= SHAPE_MOST_NODES; nodes += _i ? 1 + nodes / 64 : 1) {
        struct pool pool = {0};
        struct ranking ranking =
            choose((struct requirements){.nodes = nodes, .switch_ports = limit, .weights = {1, 1, 1}}, &pool);
        for (const struct candidate *each = ranking.at; each < ranking.at + ranking.count; each++) {
            const struct shape *shape = &each->shape;
            int64_t ports = min64(each->interconnect->switch_ports, limit ? limit : INT64_MAX);
            if (each->verdict != VERDICT_DROPPED && shape->switches &&
                (shape->hosts != nodes || shape->switch_ports > ports ||
                 has_spare_switch(shape, nodes, ports)))
                ck_abort_msg("%s %s for %d nodes has %d switches", each->interconnect->name,
                             SHAPE_NAMES[shape->kind], (int)nodes, (int)shape->switches);
        }
        pool_free(&pool);
    }
}

TEST(the_weights_decide_who_is_first)
{
    struct pool pool = {0};
    const struct candidate *cheapest =
        choose((struct requirements){24, .weights = {[BY_COST] = 1}}, &pool).at;
    ck_assert_str_eq(cheapest->interconnect->name, "fast-ethernet");
    ck_assert_double_eq(cheapest->cost, 24 * (5 + 3 + 2));
    ck_assert_double_eq(cheapest->throughput, 12.5e6);
    ck_assert_double_eq(cheapest->score, 1);
    ck_assert_str_eq(
        choose((struct requirements){24, .weights = {[BY_DELAY] = 1}}, &pool).at->interconnect->name,
        "infiniband");
    ck_assert_uint_eq(choose((struct requirements){24, .budget = 239, .weights = {1}}, &pool).ranked, 0);
    pool_free(&pool);
}

TEST(the_printed_table_reads_back)
{
    struct pool pool = {0};
    struct error error;
    struct interconnects table;
    const char *text = interconnects_format(interconnects_shipped(), &pool);
    ck_assert_msg(interconnects_parse(text, "table", &pool, &table, &error), "%s", error.text);
    ck_assert(table.is_illustrative && table.count == 6);
    ck_assert(strcmp(interconnects_format(table, &pool), text) == 0);
    pool_free(&pool);
}

static const char *const MISTAKES[][2] = {
    {"", "--print-interconnects"},
    {"interconnects: [7]", "expected 'key: value' pairs"},
    {"interconnects: [{name: a}]", "'gigabits' is missing"},
    {ROW ", cable_cots: 1}",
     "t:2: interconnects.0.cable_cots: unknown key; the nearest valid one is 'cable_cost'"},
    {ROW ", hop_us: .nan}", "expected a number"},
    {ROW ", port_cost: -1}", "expected a number"},
    {ROW ", hop_us: 3us}", "with no unit"},
    {ROW ", topologies: tree}", "expected a list"},
    {ROW ", topologies: [star]}", "'star' is not one of: ring"},
    {ROW "}\n- {name: a}", "line 2 has this name"},
};

TEST_ROUNDS(a_mistake_in_a_table_is_named, COUNT_OF(MISTAKES))
{
    struct pool pool = {0};
    struct error error;
    struct interconnects table;
    ck_assert(!interconnects_parse(MISTAKES[_i][0], "t", &pool, &table, &error));
    ck_assert_msg(error.code == EXIT_BAD_INPUT && strstr(error.text, MISTAKES[_i][1]), "%s", error.text);
    pool_free(&pool);
}
