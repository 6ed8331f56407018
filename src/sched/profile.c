#include "sched/profile.h"

#include <assert.h>

void profile_reset(struct profile *profile, int64_t cores)
{
    profile->steps.count = 0;
    vec_push(&profile->steps, (struct profile_step){.from = PROFILE_ALWAYS, .free = cores});
}

void profile_copy(struct profile *to, const struct profile *from)
{
    if (to->steps.room < from->steps.count) {
        to->steps.room = from->steps.room;
        to->steps.at = mem_resize(to->steps.at, to->steps.room, sizeof *to->steps.at);
    }
    to->steps.count = from->steps.count;
    memcpy(to->steps.at, from->steps.at, from->steps.count * sizeof *from->steps.at);
}

void profile_free(struct profile *profile)
{
    vec_free(&profile->steps);
}

static size_t step_at(const struct profile *profile, int64_t time)
{
    assert(profile->steps.count && profile->steps.at[0].from == PROFILE_ALWAYS);
    size_t low = 0, high = profile->steps.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (profile->steps.at[middle].from <= time)
            low = middle;
        else
            high = middle;
    }
    return low;
}

int64_t profile_free_at(const struct profile *profile, int64_t time)
{
    return profile->steps.at[step_at(profile, time)].free;
}

int64_t profile_lasts_until(const struct profile *profile, int64_t start, int64_t cores)
{
    for (size_t i = step_at(profile, start); i < profile->steps.count; i++)
        if (profile->steps.at[i].free < cores)
            return max64(start, profile->steps.at[i].from);
    return PROFILE_NEVER;
}

bool profile_fits(const struct profile *profile, int64_t start, int64_t cores, int64_t length)
{
    const struct profile_step *steps = profile->steps.at;
    int64_t end = profile_end(start, length);
    size_t i = step_at(profile, start);
    while (steps[i].free >= cores)
        if (++i == profile->steps.count || steps[i].from >= end)
            return true;
    return false;
}

int64_t profile_earliest(const struct profile *profile, int64_t not_before, int64_t cores, int64_t length)
{
    const struct profile_step *steps = profile->steps.at;
    size_t count = profile->steps.count;
    for (size_t i = step_at(profile, not_before); i < count; i++) {
        if (steps[i].free < cores)
            continue;
        int64_t start = max64(not_before, steps[i].from), end = profile_end(start, length);
        do {
            if (++i == count || steps[i].from >= end)
                return start;
        } while (steps[i].free >= cores);
    }
    return PROFILE_NEVER;
}

int64_t profile_latest(const struct profile *profile, int64_t finish_by, int64_t cores, int64_t length)
{
    const struct profile_step *steps = profile->steps.at;
    int64_t end = finish_by;
    for (size_t i = step_at(profile, max64(finish_by, PROFILE_ALWAYS + 1) - 1) + 1; i-- > 0;) {
        int64_t start;
        if (__builtin_sub_overflow(end, length, &start))
            break;
        if (steps[i].free < cores)
            end = steps[i].from;
        else if (steps[i].from <= start)
            return start;
    }
    return PROFILE_ALWAYS;
}

/* Returns the step that starts exactly at `time`. */
static size_t split_at(struct profile *profile, int64_t time)
{
    size_t at = step_at(profile, time);
    if (profile->steps.at[at].from == time)
        return at;
    vec_push(&profile->steps, (struct profile_step){0});
    struct profile_step *steps = profile->steps.at;
    memmove(&steps[at + 1], &steps[at], (profile->steps.count - at - 1) * sizeof *steps);
    steps[at + 1].from = time;
    return at + 1;
}

static void merge_at(struct profile *profile, size_t at)
{
    const struct profile_step *steps = profile->steps.at;
    if (at > 0 && at < profile->steps.count && steps[at].free == steps[at - 1].free)
        vec_remove(&profile->steps, at);
}

/* Whether the steps from `first` to `last` each begin after the one before, and differ from it. */
static bool is_canonical(const struct profile *profile, size_t first, size_t last)
{
    const struct profile_step *steps = profile->steps.at;
    for (size_t i = first ? first : 1; i <= last && i < profile->steps.count; i++)
        if (steps[i].from <= steps[i - 1].from || steps[i].free == steps[i - 1].free)
            return false;
    return true;
}

void profile_release(struct profile *profile, int64_t start, int64_t cores, int64_t length)
{
    int64_t end = profile_end(start, length);
    if (end <= start || !cores)
        return;
    size_t first = split_at(profile, start);
    size_t past = end == PROFILE_NEVER ? profile->steps.count : split_at(profile, end);
    for (size_t i = first; i < past; i++)
        profile->steps.at[i].free += cores;
    merge_at(profile, past);
    merge_at(profile, first);
    assert(is_canonical(profile, first, past));
}

void profile_reserve(struct profile *profile, int64_t start, int64_t cores, int64_t length)
{
    profile_release(profile, start, -cores, length);
}
