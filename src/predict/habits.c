#include "predict/habits.h"

#define FADE_A_WEEK 0.8
/* A half hour's own weeks count against this many of what the same time is like on any day. */
#define DAILY_WEIGHT 0.5

static size_t index_of(int64_t slot, bool is_busy)
{
    return (size_t)(slot % HABITS_SLOTS) * HABIT_COUNTS + (is_busy ? HABIT_BEGAN_BUSY : HABIT_BEGAN_FREE);
}

bool habits_observe(struct habits *habits, int64_t now, bool is_busy)
{
    int64_t slot = max64(now, 0) / HABITS_SLOT_US;
    if (slot == habits->slot) {
        habits->has_changed |= is_busy != habits->began_busy;
        return false;
    }
    /* After a sleep or a jump of the clock, what became of the last slot is unknown. */
    bool counts = slot == habits->slot + 1;
    if (counts) {
        double *count = &habits->counts[index_of(habits->slot, habits->began_busy)];
        /* A user who was out for a few minutes has not gone. */
        bool has_changed = is_busy != habits->began_busy || (habits->has_changed && !habits->began_busy);
        count[0] = count[0] * FADE_A_WEEK + 1;
        count[1] = count[1] * FADE_A_WEEK + has_changed;
    }
    habits->slot = slot;
    habits->began_busy = is_busy;
    habits->has_changed = false;
    return counts;
}

static double chance_of_change(const struct habits *habits, int64_t slot, bool is_busy)
{
    double began = 1, changed = 0; /* one quiet day in advance, so that a single visit is no habit */
    for (int64_t day = 0; day < HABITS_SLOTS; day += HABITS_SLOTS_A_DAY) {
        began += habits->counts[index_of(slot + day, is_busy)];
        changed += habits->counts[index_of(slot + day, is_busy) + 1];
    }
    const double *count = &habits->counts[index_of(slot, is_busy)];
    return (count[1] + DAILY_WEIGHT * changed / began) / (count[0] + DAILY_WEIGHT);
}

int64_t habits_lasts(const struct habits *habits, int64_t from, bool is_busy)
{
    double survival = 1;
    from = max64(from, 0);
    for (int64_t at = from; at - from < HABITS_SLOTS * HABITS_SLOT_US;) {
        int64_t slot = at / HABITS_SLOT_US, rest = (slot + 1) * HABITS_SLOT_US - at;
        double loss = survival * chance_of_change(habits, slot, is_busy) * (double)rest / HABITS_SLOT_US;
        if (survival - loss < 0.5)
            return max64(at - from + (int64_t)((survival - 0.5) / loss * (double)rest), 1);
        survival -= loss;
        at += rest;
    }
    return NEVER;
}
