#include "field/ranges.h"

CODEC_DEFINE(range, RANGE_FIELDS);

void range_set_add(range_set *set, struct range range)
{
    if (!range_length(range))
        return;
    size_t at = 0;
    while (at < set->count && set->at[at].end < range.begin)
        at++;
    while (at < set->count && set->at[at].begin <= range.end) {
        range.begin = min64(range.begin, set->at[at].begin);
        range.end = max64(range.end, set->at[at].end);
        vec_remove(set, at);
    }
    vec_insert(set, at, range);
}

void range_set_remove(range_set *set, struct range range)
{
    for (size_t at = set->count; at-- > 0;) {
        struct range old = set->at[at];
        if (!range_length(range_intersect(old, range)))
            continue;
        vec_remove(set, at);
        if (range.end < old.end)
            vec_insert(set, at, (struct range){range.end, old.end});
        if (old.begin < range.begin)
            vec_insert(set, at, (struct range){old.begin, range.begin});
    }
}

int64_t range_set_reach(const range_set *set, int64_t at)
{
    vec_each (range, set)
        if (range_has(*range, at))
            return range->end;
    return at;
}
