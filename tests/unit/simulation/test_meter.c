#include "step/meter.h"

#include "base/units.h"
#include "unit.h"

/* Returns the time of the last frame. */
static int64_t measure(struct meter *meter, int64_t now)
{
    meter_add_frame(meter, now, 1000, 1000, SECOND);
    meter_add_frame(meter, now + SECOND, 1000, 1000, SECOND);
    return now + SECOND;
}

TEST(an_idle_device_forgets_its_weight_ever_more_rarely)
{
    struct meter meter = {0};
    ck_assert(!meter_expire(&meter, DAY));
    for (int64_t now = DAY, gap = 4 * SECOND; now < 2 * DAY; now += gap, gap *= gap < HOUR ? 2 : 1) {
        now = measure(&meter, now);
        ck_assert(!meter_expire(&meter, now + gap - 1));
        ck_assert_double_eq(meter_weight(&meter), 1000);
        ck_assert(meter_expire(&meter, now + gap));
        ck_assert_double_eq(meter_weight(&meter), 0);
    }
}
