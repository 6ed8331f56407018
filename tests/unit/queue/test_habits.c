#include "base/random.h"
#include "predict/ensemble.h"
#include "predict/habits.h"
#include "unit.h"

#include <math.h>

enum { CYCLE = 12 };

TEST_ROUNDS(the_ensemble_keeps_up_with_its_best_member, 3)
{
    struct random random = {1};
    struct ensemble ensemble = {.samples_an_hour = CYCLE};
    double walk = 0, error = 0, best = INFINITY;
    for (int i = 0; i < 3000; i++) {
        double noise = random_unit(&random) - 0.5;
        walk += noise;
        double sample = _i == 0 ? 50 + noise : _i == 1 ? walk : 30.0 * (i % CYCLE == 0) + noise;
        error += i ? fabs(ensemble_predict(&ensemble) - sample) : 0;
        ensemble_add(&ensemble, sample);
    }
    for (size_t i = 0; i < ENSEMBLE_MEMBERS; i++)
        best = fmin(best, ensemble.error[i]);
    ck_assert_double_le(error, 1.05 * best);
    if (_i != 1)
        ck_assert_double_lt(error, 0.8 * ensemble.error[0]);
}

static bool is_at_work(int64_t time)
{
    return time / DAY % 7 < 5 && time % DAY >= 9 * HOUR && time % DAY < 17 * HOUR;
}

static void assert_about(int64_t found, int64_t wanted)
{
    ck_assert_int_le(llabs(found - wanted), HABITS_SLOT_US);
}

TEST(office_hours_and_weekends_are_learnt)
{
    struct habits habits = {0};
    ck_assert_int_eq(habits_lasts(&habits, 0, false), NEVER);
    for (int64_t time = 0; time < 21 * DAY; time += 5 * MINUTE)
        habits_observe(&habits, time, is_at_work(time));
    assert_about(habits_lasts(&habits, 21 * DAY + 2 * HOUR, false), 7 * HOUR);
    assert_about(habits_lasts(&habits, 21 * DAY + 10 * HOUR, true), 7 * HOUR);
    assert_about(habits_lasts(&habits, 25 * DAY + 20 * HOUR, false), 2 * DAY + 13 * HOUR);
}

TEST(flicker_within_an_hour_foretells_nothing_for_today)
{
    struct habits habits = {0};
    for (int64_t time = DAY; time < DAY + HOUR; time += MINUTE)
        habits_observe(&habits, time, time / MINUTE % 2);
    ck_assert_int_gt(habits_lasts(&habits, DAY + HOUR, false), 20 * HOUR);
}
