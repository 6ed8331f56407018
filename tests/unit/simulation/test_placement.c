/* What must hold of the cost model and of placement, whatever their constants are. */
#include "base/random.h"
#include "base/units.h"
#include "partition/placement.h"
#include "partition/zoning.h"
#include "stencil.h"
#include "unit.h"

#include <math.h>

#define GIGABIT 125e6 /* in bytes a second */

struct office {
    struct pool pool;
    struct random random;
    const struct plan *plan;
    const struct footprint *footprint;
    part_list parts;
};

static void open_office(struct office *office, const int64_t shape[3], int64_t radius, bool wraps)
{
    office->plan = stencil_plan(shape, radius, wraps, &office->pool);
    office->footprint = footprint_make(office->plan, (struct bytes){0}, &office->pool);
}

static void open_cube(struct office *office, int64_t side)
{
    open_office(office, (int64_t[]){side, side, side}, 1, false);
}

static void close_office(struct office *office)
{
    vec_free(&office->parts);
    pool_free(&office->pool);
}

static struct part *add_machine(struct office *office, uint64_t zone, double weight, double link_rate)
{
    part_list *parts = &office->parts;
    vec_push(parts, (struct part){.node = parts->count + 1,
                                  .zone = zone,
                                  .level = parts->count && vec_last(parts)->zone == zone,
                                  .most_cells = office->plan->cells,
                                  .weight = weight,
                                  .best_steps = 4,
                                  .pass_cost = 1,
                                  .threads = 4,
                                  .link_rate = link_rate,
                                  .link_delay_us = 100});
    return vec_last(parts);
}

static double spread(struct office *office, double low, double high)
{
    return low * pow(high / low, random_unit(&office->random));
}

/* Any field, on up to four zones of any machines, which together have room for it. */
static void draw_office(struct office *office)
{
    struct random *random = &office->random;
    int64_t shape[] = {1, 1, 1}, axes = 1 + random_below(random, 3);
    for (int64_t axis = 3 - axes; axis < 3; axis++)
        shape[axis] = llround(spread(office, 8, pow(1e9, 1 / (double)axes)));
    open_office(office, shape, 1 + random_below(random, 3), random_below(random, 2));
    bool is_tight = random_below(random, 2);
    for (int64_t zone = random_below(random, 4); zone >= 0; zone--) {
        double uplink_rate = spread(office, 1e5, 1e9);
        for (int64_t n = random_below(random, 6); n >= 0; n--) {
            double weight = random_below(random, 8) ? spread(office, 1e6, 1e9) : 0;
            struct part *part = add_machine(office, (uint64_t)zone, weight, spread(office, 1e5, 1e9));
            part->uplink_rate = uplink_rate;
            part->stall_us = random_below(random, 8) ? 0 : SECOND;
            part->most_cells = is_tight ? random_below(random, part->most_cells / 2) : part->most_cells;
        }
    }
    if (split_shares(&office->plan->layout, &office->parts, layout_all(&office->plan->layout))) {
        double uplink_rate = vec_last(&office->parts)->uplink_rate;
        add_machine(office, 0, 1e6, GIGABIT)->uplink_rate = uplink_rate;
    }
}

/* Also checks that each block has one device that works and has room for it. */
static struct placement place(struct office *office)
{
    placement_share(office->footprint, &office->parts);
    struct placement placement = placement_cut(office->footprint, &office->parts);
    int64_t begin = 0;
    vec_each (part, &office->parts) {
        ck_assert_int_le(begin, part->end);
        int64_t cells = layout_cells(&office->plan->layout, (struct range){begin, part->end});
        ck_assert_int_le(cells, part->weight > 0 ? part->most_cells : 0);
        ck_assert_double_eq(part->outline.cells, (double)cells);
        begin = part->end;
    }
    ck_assert_int_eq(begin, office->plan->layout.blocks);
    return placement;
}

static double share_of(const struct office *office, size_t index)
{
    return office->parts.at[index].outline.cells / (double)office->plan->cells;
}

TEST_ROUNDS(any_office_gets_a_cut_that_takes_what_was_promised_and_no_less_than_its_work, 200)
{
    struct office office = {.random = {(uint64_t)_i}};
    draw_office(&office);
    struct placement placement = place(&office);
    double weight = 0;
    vec_each (part, &office.parts)
        weight += part->weight;
    ck_assert_double_finite(placement.step_us);
    ck_assert_double_eq(placement.step_us, cost_of_cut(office.footprint, &office.parts, placement.framing));
    ck_assert_double_ge(placement.step_us, (double)office.plan->cells / weight * SECOND);
    close_office(&office);
}

TEST_ROUNDS(no_office_is_slower_than_one_of_its_machines_alone, 200)
{
    struct office office = {.random = {(uint64_t)_i}};
    draw_office(&office);
    double together_us = place(&office).step_us;
    vec_each (part, &office.parts) {
        struct part alone = *part;
        if (part->weight > 0 && !part->stall_us && part->most_cells >= office.plan->cells)
            ck_assert_double_le(
                together_us,
                1.1 * placement_share(office.footprint, &(part_list){.at = &alone, .count = 1}).step_us);
    }
    close_office(&office);
}

TEST_ROUNDS(a_worse_device_or_link_never_shortens_a_step, 100)
{
    struct office office = {.random = {(uint64_t)_i}};
    draw_office(&office);
    struct part part = *add_machine(&office, 0, spread(&office, 1e6, 1e9), spread(&office, 1e5, 1e9));
    struct framing framing = {.steps = 1 + random_below(&office.random, 8), .is_thin = _i % 2};
    struct exchange exchange = cost_exchange(office.footprint, (struct company){2, true}, framing);
    struct outline outline =
        outline_of_share(&office.plan->layout, (double)office.plan->cells * spread(&office, 0.01, 0.5));
    struct step_cost cost = cost_of_part(&exchange, &part, &outline);
    ck_assert_double_ge(cost.total_us, cost.link_us);
    struct part worse[] = {part, part, part, part};
    worse[0].weight /= 2;
    worse[1].link_rate /= 2;
    worse[2].link_delay_us *= 100;
    worse[3].stall_us = SECOND;
    for (size_t n = 0; n < COUNT_OF(worse); n++)
        ck_assert_double_ge(cost_of_part(&exchange, &worse[n], &outline).total_us, cost.total_us);
    close_office(&office);
}

TEST(a_long_delay_makes_frames_longer)
{
    struct office office = {0};
    open_cube(&office, 256);
    add_machine(&office, 0, 1e9, GIGABIT);
    add_machine(&office, 0, 1e9, GIGABIT);
    struct framing near = placement_share_among_all(office.footprint, &office.parts).framing;
    vec_each (part, &office.parts)
        part->link_delay_us = 100 * MILLISECOND;
    struct framing far = placement_share_among_all(office.footprint, &office.parts).framing;
    ck_assert(far.steps > near.steps && !far.is_thin);
    close_office(&office);
}

TEST(on_ample_links_the_shares_follow_the_weights)
{
    struct office office = {0};
    open_cube(&office, 1024);
    for (int n = 1; n <= 4; n++)
        add_machine(&office, 0, n * 1e7, GIGABIT);
    place(&office);
    for (size_t i = 0; i < 4; i++)
        ck_assert_double_eq_tol(share_of(&office, i), (double)(i + 1) / 10, 0.03);
    close_office(&office);
}

TEST_ROUNDS(a_machine_that_would_not_help_gets_nothing_for_the_right_reason, HINDRANCE_OVERHEAD + 1)
{
    struct office office = {0};
    open_cube(&office, _i == HINDRANCE_OVERHEAD ? 32 : 256);
    add_machine(&office, 0, 1e9, GIGABIT);
    struct part *other = add_machine(&office, 1, _i == HINDRANCE_SLOW ? 1e4 : 0.9e9, GIGABIT);
    other->stall_us = _i == HINDRANCE_STALLS ? MINUTE : 0;
    other->link_rate = _i == HINDRANCE_LINK ? 1e4 : _i == HINDRANCE_OVERHEAD ? 10 * GIGABIT : GIGABIT;
    other->uplink_rate = _i == HINDRANCE_UPLINK ? 1e4 : 0;
    other->link_delay_us = 0;
    struct placement placement = place(&office);
    ck_assert_double_eq(share_of(&office, 1), 0);
    ck_assert_int_eq(placement_hindrance(office.footprint, other, placement), _i);
    close_office(&office);
}

TEST_ROUNDS(a_slow_link_among_many_costs_no_more_than_its_machine, 20)
{
    struct office office = {.random = {(uint64_t)_i}};
    open_cube(&office, 512);
    for (int n = 0; n < 30; n++)
        add_machine(&office, 0, spread(&office, 1e7, 2e7), GIGABIT);
    double without_us = placement_share(office.footprint, &office.parts).step_us;
    add_machine(&office, 0, 2e7, spread(&office, 1e4, 1e6));
    ck_assert_double_le(placement_share(office.footprint, &office.parts).step_us, 1.02 * without_us);
    close_office(&office);
}

TEST(a_machine_behind_a_slow_link_is_used_if_its_memory_is_needed)
{
    struct office office = {0};
    open_cube(&office, 256);
    add_machine(&office, 0, 1e9, GIGABIT)->most_cells = office.plan->cells * 3 / 4;
    add_machine(&office, 0, 1e9, 1e4);
    place(&office);
    ck_assert_double_ge(share_of(&office, 1), 0.25);
    close_office(&office);
}

TEST_ROUNDS(the_stretches_found_for_zones_suit_their_uplinks, 10)
{
    struct office office = {.random = {(uint64_t)_i}};
    const struct layout *layout = (open_cube(&office, 1024), &office.plan->layout);
    for (uint64_t n = 0; n < 20; n++)
        add_machine(&office, n / 5, spread(&office, 1e9, 1e10), 10 * GIGABIT)->most_cells /= 10;
    vec_each (part, &office.parts)
        part->uplink_rate = GIGABIT / 100;
    struct exchange exchange =
        cost_exchange(office.footprint, (struct company){20, true}, (struct framing){.steps = 1});
    /* Four columns have two faces each, and no four pieces have much less. */
    struct outline column = outline_of_range(layout, (struct range){0, layout->blocks / 4});
    double column_us = cost_of_uplink(&exchange, office.parts.at, &column);
    ck_assert(!zoning_find(&exchange, &office.parts, column_us / 100, column_us / 2));
    ck_assert(zoning_find(&exchange, &office.parts, column_us / 2, 4 * column_us));
    struct range range = {0};
    split_each_zone (zone, &office.parts) {
        range = (struct range){range.end, vec_last(&zone)->end};
        struct outline outline = outline_of_range(layout, range);
        ck_assert_double_eq_tol(split_fair_sum(&zone), outline.cells, 1);
        ck_assert_double_le(cost_of_uplink(&exchange, zone.at, &outline), 1.02 * column_us);
    }
    ck_assert_int_eq(range.end, layout->blocks);
    ck_assert_double_le(place(&office).step_us, 1.25 * column_us);
    close_office(&office);
}
