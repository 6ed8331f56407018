#include "step/meter.h"

#include "base/units.h"
#include "unit.h"

static const struct frame_size FRAME = {.work = 1e6, .handling_us = 1000};

/* A frame of which the worker spends so long on the processor. */
static struct reading add_frame(struct meter *meter, int64_t running_us, int64_t unstalled_us)
{
    meter_add_command(meter, running_us,
                      &(struct work_done){.busy_us = running_us / 2, .unstalled_us = unstalled_us});
    return meter_end_frame(meter, meter->last_at + running_us, FRAME);
}

static struct meter steady_meter(void)
{
    struct meter meter = {0};
    struct reading reading;
    for (int n = 0; n < 1000; n++)
        reading = add_frame(&meter, 11000, 11000);
    ck_assert_double_eq_tol(reading.weight, 1e8, 1);
    ck_assert_int_eq(reading.stall_us, 0);
    return meter;
}

TEST(a_device_that_stands_still_is_known_to_stall_within_two_frames)
{
    struct meter meter = steady_meter();
    ck_assert_int_eq(meter_patience(&meter, FRAME), SECOND);
    add_frame(&meter, 1100000, 11000);
    ck_assert_int_gt(add_frame(&meter, 1100000, 11000).stall_us, 0);
}

TEST(a_kernel_that_gets_dearer_is_no_stall)
{
    struct meter meter = steady_meter();
    for (int n = 0; n < 20; n++)
        ck_assert_int_eq(add_frame(&meter, 1100000, 1100000).stall_us, 0);
    ck_assert_double_lt(add_frame(&meter, 1100000, 1100000).weight, 1e6);
}

TEST(an_idle_device_is_tried_ever_more_rarely_and_shows_whether_it_still_stalls)
{
    struct meter meter = steady_meter();
    int64_t now = meter.last_at + 4 * SECOND;
    ck_assert_int_eq(meter_next_trial(&meter), now);
    for (int64_t gap = 4 * SECOND; now < DAY; now += gap, gap *= gap < HOUR ? 2 : 1) {
        struct work_done slow = {.updates = 1000000, .busy_us = SECOND, .unstalled_us = 10000};
        ck_assert_int_gt(meter_add_trial(&meter, now, SECOND, &slow).stall_us, 0);
        ck_assert_int_eq(meter_next_trial(&meter), now + gap);
    }
    struct work_done fast = {.updates = 1000000, .busy_us = 10000, .unstalled_us = 10000};
    ck_assert_int_gt(meter_add_trial(&meter, now, 2 * SECOND, &fast).stall_us, SECOND); /* it began late */
    ck_assert_int_eq(meter_add_trial(&meter, now, 10000, &fast).stall_us, 0);
}

TEST(a_long_loop_on_a_crowded_machine_is_credited_with_the_time_that_it_has_computed)
{
    struct meter meter = steady_meter();
    meter.command = (struct frame_times){.running_us = 2e6, .unstalled_us = 4e5};
    ck_assert_double_eq(meter_read_loop_stall(&meter, 2 * SECOND, FRAME).weight, 0);
    meter.command.unstalled_us = 1e5;
    struct reading reading = meter_read_loop_stall(&meter, 2 * SECOND, FRAME);
    ck_assert_double_eq_tol(reading.weight, 5e6, 1);
    ck_assert_int_gt(reading.stall_us, 0);
}
