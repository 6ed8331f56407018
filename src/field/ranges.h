/* Ranges of block numbers, and sets of them. */
#pragma once

#include "base/codec.h"

/* From begin, up to but not including end. */
#define RANGE_FIELDS(X) \
    X(1, INT, begin)    \
    X(2, INT, end)
CODEC_STRUCT(range, RANGE_FIELDS);

static inline int64_t range_length(struct range range)
{
    return range.end > range.begin ? range.end - range.begin : 0;
}

static inline bool range_has(struct range range, int64_t at)
{
    return range.begin <= at && at < range.end;
}

static inline bool range_equal(struct range a, struct range b)
{
    return a.begin == b.begin && a.end == b.end;
}

static inline struct range range_intersect(struct range a, struct range b)
{
    return (struct range){max64(a.begin, b.begin), min64(a.end, b.end)};
}

/* Sorted, with no two ranges touching. */
typedef VEC(struct range) range_set;

void range_set_add(range_set *set, struct range range);
void range_set_remove(range_set *set, struct range range);
/* The first number from `at` on that is not in the set. */
int64_t range_set_reach(const range_set *set, int64_t at);
