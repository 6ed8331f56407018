/* The forecast's answer to single events, on progress with no noise. */
#include "predict/forecast.h"

#include "base/units.h"
#include "unit.h"

#include <math.h>

#define TICK_US (250 * MILLISECOND)

struct story {
    struct forecast forecast;
    int64_t now_us;
    double step;
};

static void run_for(struct story *story, int64_t span_us, double rate, double capacity)
{
    for (int64_t end_us = story->now_us + span_us; story->now_us < end_us;) {
        story->now_us += TICK_US;
        story->step += rate * TICK_US / SECOND;
        forecast_observe(&story->forecast, story->now_us, (int64_t)story->step, capacity);
    }
}

static struct eta predict(const struct story *story, int64_t steps_left)
{
    struct eta eta;
    ck_assert(forecast_predict(&story->forecast, story->now_us, steps_left, NULL, 0, &eta));
    ck_assert(0 <= eta.low && eta.low <= eta.seconds && eta.seconds <= eta.high);
    return eta;
}

TEST(there_is_no_forecast_before_there_is_progress)
{
    struct story story = {0};
    struct eta eta;
    run_for(&story, MINUTE, 0, 1e9);
    ck_assert(!forecast_predict(&story.forecast, story.now_us, 100, NULL, 0, &eta));
    ck_assert_double_eq(forecast_rate(&story.forecast), 0);
    run_for(&story, 2 * SECOND, 100, 1e9);
    ck_assert_double_eq_tol(predict(&story, 1000).seconds, 10, 0.01);
    ck_assert_double_eq(predict(&story, 0).high, 0);
}

TEST(the_old_rate_stands_in_when_capacity_halves_until_the_new_one_is_measured)
{
    struct story story = {0};
    run_for(&story, MINUTE, 100, 2e9);
    run_for(&story, TICK_US, 60, 1e9);
    struct eta eta = predict(&story, 6000);
    ck_assert_double_eq_tol(eta.seconds, 120, 0.5);
    ck_assert_double_lt(eta.low, 100);
    run_for(&story, 10 * SECOND, 60, 1e9);
    ck_assert_double_eq_tol(forecast_rate(&story.forecast), 60, 0.5);
}

TEST(a_slowdown_that_the_weights_miss_is_followed)
{
    struct story story = {0};
    run_for(&story, MINUTE, 100, 1e9);
    run_for(&story, 20 * SECOND, 40, 1e9);
    ck_assert_double_eq_tol(forecast_rate(&story.forecast), 40, 1);
}

TEST(one_stall_is_not_taken_for_the_new_pace)
{
    struct story story = {0};
    run_for(&story, MINUTE, 100, 1e9);
    run_for(&story, 5 * SECOND, 0, 1e9);
    for (int second = 0; second < 60; second++) {
        run_for(&story, SECOND, 100, 1e9);
        ck_assert_double_gt(forecast_rate(&story.forecast), 70);
    }
}

TEST_ROUNDS(pauses_rollbacks_and_clock_jumps_leave_the_rate_alone, 4)
{
    struct story story = {0};
    run_for(&story, 10 * SECOND, 100, 1e9);
    if (_i == 0) {
        story.now_us += 30 * DAY;
        forecast_break(&story.forecast);
    } else if (_i == 1) {
        story.step -= 500;
    } else if (_i == 2) {
        story.now_us -= 5 * SECOND;
    } else {
        run_for(&story, HOUR, 0, 0);
    }
    ck_assert_double_eq_tol(predict(&story, 10000).seconds, 100, 0.5);
    run_for(&story, 3 * SECOND, 0, 1e9);
    run_for(&story, 3 * SECOND, 100, 1e9);
    ck_assert_double_eq_tol(predict(&story, 10000).seconds, 100, 0.5);
}

TEST(slow_steps_count_down_between_steps_for_weeks)
{
    struct story story = {0};
    run_for(&story, 14 * DAY, 1.0 / 1024, 1e9);
    double before_s = predict(&story, 10).seconds;
    run_for(&story, MINUTE, 1.0 / 1024, 1e9);
    ck_assert_double_eq_tol(before_s, 10240 - fmod(14 * 86400, 1024), 1);
    ck_assert_double_eq_tol(predict(&story, 10).seconds, before_s - 60, 0.01);
}

TEST(announced_leaves_stretch_the_rest)
{
    struct story story = {0};
    struct eta eta;
    run_for(&story, MINUTE, 100, 1e9);
    struct capacity_change leaves[] = {
        {story.now_us + 60 * SECOND, 0.25},
        {story.now_us + 20 * SECOND, 0.5},
        {story.now_us + 200 * SECOND, 0.25},
    };
    /* 20 s at full speed, 40 s at half and 80 s at a quarter do the work of 60 s. */
    ck_assert(forecast_predict(&story.forecast, story.now_us, 6000, leaves, 3, &eta));
    ck_assert_double_eq_tol(eta.seconds, 140, 0.1);
    ck_assert(!forecast_predict(&story.forecast, story.now_us, 9000, leaves, 3, &eta));
}
