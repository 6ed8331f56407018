/* When a desktop's user tends to come and go, learnt for each half hour of the week. Times are wall-clock
 * microseconds since 1970. */
#pragma once

#include "base/units.h"

#define HABITS_SLOT_US (30 * MINUTE)
enum { HABITS_SLOTS_A_DAY = 48, HABITS_SLOTS = 7 * HABITS_SLOTS_A_DAY };
enum habit_count { HABIT_BEGAN_FREE, HABIT_CAME, HABIT_BEGAN_BUSY, HABIT_WENT, HABIT_COUNTS };

/* Starts zeroed. Only the counts need be kept across a restart. */
struct habits {
    double counts[HABITS_SLOTS * HABIT_COUNTS]; /* of weeks; old ones fade */
    int64_t slot;                               /* that is being watched */
    bool began_busy, has_changed;
};

/* At each change, and at least once a slot. Returns whether the counts changed. */
bool habits_observe(struct habits *habits, int64_t now, bool is_busy);
/* How long a machine that is so at `from` will stay so, with even odds; NEVER if that is over a week. */
int64_t habits_lasts(const struct habits *habits, int64_t from, bool is_busy);
