#include "gridctl/topology/choice.h"
#include "unit.h"

#define ROW "interconnects:\n- {name: a, gigabits: 1, latency_us: 5, switch_ports: 8"

static struct choice choose(struct wishes wishes, struct pool *pool)
{
    wishes.load = 0.5;
    return choice_make(interconnects_shipped(), &wishes, pool);
}

static bool is_as_good(const struct candidate *one, const struct candidate *other)
{
    return one->delay_us <= other->delay_us && one->throughput >= other->throughput &&
           one->cost <= other->cost;
}

TEST_ROUNDS(the_ranking_is_the_pareto_set_within_the_limits, 6)
{
    struct pool pool = {0};
    struct wishes wishes = {3 << (2 * _i), 16, 4, 1000000, .weights = {1, 2, 3}};
    struct choice choice = choose(wishes, &pool);
    ck_assert_uint_gt(choice.ranked, 0);
    for (size_t i = 0; i < choice.count; i++) {
        const struct candidate *candidate = &choice.at[i];
        bool is_allowed = candidate->cost <= 1000000 && candidate->shape.host_ports <= 4 &&
                          candidate->shape.switch_ports <= 16;
        bool has_better = false;
        for (size_t rival = 0; rival < choice.ranked; rival++)
            has_better |= rival != i && is_as_good(&choice.at[rival], candidate);
        ck_assert_int_eq(candidate->verdict, !is_allowed  ? VERDICT_DROPPED
                                             : has_better ? VERDICT_BEATEN
                                                          : VERDICT_RANKED);
        ck_assert(!i || candidate->score <= choice.at[i - 1].score);
    }
    pool_free(&pool);
}

TEST(the_weights_decide_who_is_first)
{
    struct pool pool = {0};
    const struct candidate *cheapest = choose((struct wishes){24, .weights = {[BY_COST] = 1}}, &pool).at;
    ck_assert_str_eq(cheapest->interconnect->name, "fast-ethernet");
    ck_assert_double_eq(cheapest->cost, 24 * (5 + 3 + 2));
    ck_assert_double_eq(cheapest->throughput, 12.5e6);
    ck_assert_double_eq(cheapest->score, 1);
    ck_assert_str_eq(choose((struct wishes){24, .weights = {[BY_DELAY] = 1}}, &pool).at->interconnect->name,
                     "infiniband");
    ck_assert_uint_eq(choose((struct wishes){24, .budget = 239, .weights = {1}}, &pool).ranked, 0);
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
