#include "root/flow/clusters.h"
#include "unit.h"

#define ROUND_US (15 * SECOND)
#define LONG_AGO (-DAY)

static struct pool pool;
static struct clusters clusters;
static arrival_list arrivals;

/* Gives the wait that the root has learnt. */
static int64_t report(int64_t now, struct cluster_pilot *pilots, size_t count)
{
    struct cluster centre = {"centre", 1, 1e6, HOUR, true, 2 * HOUR, .spare_cores = 16, pilots, count};
    struct pilot_report request = {.round_us = ROUND_US, &centre, 1};
    return clusters_on_report(&clusters, &request, now, &pool).clusters->queue_wait_us;
}

static size_t expect(int64_t ready_since, int64_t now)
{
    arrivals.count = 0;
    clusters_expect(&clusters, ready_since, now, &arrivals);
    return arrivals.count;
}

TEST(each_pilot_that_starts_teaches_its_wait_once)
{
    struct cluster_pilot pilots[] = {{"a", 4, true, 10 * MINUTE}, {"b", 4, false, 20 * MINUTE}};
    ck_assert_int_eq(report(0, NULL, 0), HOUR);
    ck_assert_int_eq(report(1, pilots, 2), 10 * MINUTE);
    ck_assert_int_eq(report(2, pilots, 2), 10 * MINUTE);
    pilots[1].is_running = true;
    ck_assert_int_eq(report(3, pilots, 2), 15 * MINUTE);
    ck_assert_int_eq(report(4, NULL, 0), 15 * MINUTE);
}

TEST(a_pilot_is_due_when_slurm_says_or_else_after_the_usual_wait)
{
    struct cluster_pilot pilots[] = {{"quoted", 4, .has_start = true, .starts_in_us = 5 * MINUTE},
                                     {"usual", 4, .waited_us = 20 * MINUTE},
                                     {"overdue", 4, .waited_us = 3 * HOUR}};
    report(0, pilots, COUNT_OF(pilots));
    ck_assert_uint_eq(expect(LONG_AGO, MINUTE), 3);
    ck_assert_int_eq(arrival_wait_us(&arrivals.at[0], MINUTE), 4 * MINUTE);
    ck_assert_int_eq(arrival_wait_us(&arrivals.at[1], MINUTE), 39 * MINUTE);
    ck_assert_int_eq(arrival_wait_us(&arrivals.at[2], MINUTE), 2 * HOUR + MINUTE);
    ck_assert_uint_eq(expect(LONG_AGO, 10 * MINUTE), 0); /* the reports have stopped */
}

TEST(spare_cores_count_only_until_they_could_have_been_asked_for)
{
    report(0, NULL, 0);
    ck_assert_uint_eq(expect(SECOND, SECOND), 1);
    ck_assert_int_eq(arrivals.at->cores, 16);
    ck_assert_int_eq(arrival_wait_us(arrivals.at, SECOND), ROUND_US + HOUR);
    report(3 * ROUND_US, NULL, 0);
    ck_assert_uint_eq(expect(SECOND, 3 * ROUND_US), 0);
}
