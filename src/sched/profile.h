/* The capacity profile: how many cores are free at each time, past and future. Backfill, reservations and
 * the flow planners all plan on it. Intervals are half-open, and times are in any one unit and may be
 * negative. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

/* As ends of intervals, and as the answers of searches that find nothing. */
#define PROFILE_ALWAYS INT64_MIN
#define PROFILE_NEVER INT64_MAX

struct profile_step {
    int64_t from; /* until the next step */
    int64_t free; /* below 0 where more was taken than there is */
};

/* Starts zeroed, and needs profile_reset or profile_copy before any other use. */
struct profile {
    VEC(struct profile_step) steps; /* by time, from PROFILE_ALWAYS on; neighbours differ */
};

/* Both reuse the memory of the profile that they overwrite. */
void profile_reset(struct profile *profile, int64_t cores);
void profile_copy(struct profile *to, const struct profile *from);
void profile_free(struct profile *profile);

/* start + length, held at PROFILE_NEVER. A length of PROFILE_NEVER has no end. */
static inline int64_t profile_end(int64_t start, int64_t length)
{
    int64_t end;
    return length == PROFILE_NEVER || __builtin_add_overflow(start, length, &end) ? PROFILE_NEVER : end;
}

/* The first start from `not_before` on with `cores` free for all of `length`, or PROFILE_NEVER. A length of 0
 * still needs its cores at that instant. */
int64_t profile_earliest(const struct profile *profile, int64_t not_before, int64_t cores, int64_t length);
/* The last such start that ends by `finish_by`, or PROFILE_ALWAYS. A length of 0 needs its cores just before
 * that instant. */
int64_t profile_latest(const struct profile *profile, int64_t finish_by, int64_t cores, int64_t length);
/* Whether profile_earliest would give `start`, without a search beyond it. */
bool profile_fits(const struct profile *profile, int64_t start, int64_t cores, int64_t length);
/* The first time from `start` on at which fewer cores are free, or PROFILE_NEVER. */
int64_t profile_lasts_until(const struct profile *profile, int64_t start, int64_t cores);
int64_t profile_free_at(const struct profile *profile, int64_t time);

/* Takes the cores whether or not they are free. */
void profile_reserve(struct profile *profile, int64_t start, int64_t cores, int64_t length);
void profile_release(struct profile *profile, int64_t start, int64_t cores, int64_t length);
