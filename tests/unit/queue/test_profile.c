#include "base/random.h"
#include "sched/profile.h"
#include "unit.h"

enum { CORES = 8, REACH = 40, EDGE = 3 * REACH };

/* The plain model has an entry for each instant from -EDGE up to EDGE. */
static bool model_fits(const int64_t *model, int64_t start, int64_t cores, int64_t length)
{
    for (int64_t time = start; time < start + length; time++)
        if (model[time] < cores)
            return false;
    return true;
}

TEST_ROUNDS(searches_agree_with_a_plain_model, 20)
{
    struct random random = {(uint64_t)_i};
    struct profile profile = {0};
    int64_t instants[2 * EDGE], *model = instants + EDGE;
    profile_reset(&profile, CORES);
    for (size_t i = 0; i < COUNT_OF(instants); i++)
        instants[i] = CORES;
    for (int round = 0; round < 200; round++) {
        int64_t at = random_below(&random, 2L * REACH) - REACH, cores = 1 + random_below(&random, CORES);
        int64_t length = 1 + random_below(&random, REACH / 2), earliest = at, latest = at - length;
        while (!model_fits(model, earliest, cores, length))
            earliest++;
        while (!model_fits(model, latest, cores, length))
            latest--;
        ck_assert_int_eq(profile_earliest(&profile, at, cores, length), earliest);
        ck_assert_int_eq(profile_latest(&profile, at, cores, length), latest);
        ck_assert(profile_fits(&profile, at, cores, length) == (earliest == at));
        ck_assert_int_eq(profile_free_at(&profile, at), model[at]);
        int64_t change = random_below(&random, 5) - 2;
        profile_reserve(&profile, at, change, length);
        for (int64_t time = at; time < at + length; time++)
            model[time] -= change;
    }
    profile_free(&profile);
}

TEST(an_endless_claim_leaves_no_later_start_and_can_be_undone)
{
    struct profile profile = {0};
    profile_reset(&profile, 4);
    profile_reserve(&profile, 10, 3, PROFILE_NEVER);
    ck_assert_int_eq(profile_earliest(&profile, 0, 2, 10), 0);
    ck_assert_int_eq(profile_earliest(&profile, 1, 2, 10), PROFILE_NEVER);
    ck_assert_int_eq(profile_latest(&profile, 99, 5, 1), PROFILE_ALWAYS);
    ck_assert_int_eq(profile_lasts_until(&profile, 0, 2), 10);
    profile_release(&profile, 10, 3, PROFILE_NEVER);
    ck_assert_uint_eq(profile.steps.count, 1);
    profile_free(&profile);
}
