#include "tree/link_meter.h"

#include "base/mem.h"
#include "base/units.h"

#define LAG_PERIOD_US (10 * SECOND)
#define SLOW_TRAIN_US (500 * MILLISECOND)
/* Packets that waited together are read together, and their gaps then say nothing. A slow train goes by its
 * mean gap, as a shaper may let most of a short one through at once. */
enum { MOST_BUNCHING = 4 };

void lag_add(struct lag *lag, int64_t sent_at, int64_t now)
{
    int64_t seen = now - clamp64(sent_at, 0, INT64_MAX / 4), period = now / LAG_PERIOD_US;
    if (period != lag->period)
        *lag =
            (struct lag){.least = {seen, lag->period == period - 1 ? lag->least[0] : seen}, .period = period};
    lag->least[0] = min64(lag->least[0], seen);
}

int64_t lag_least(const struct lag *lag)
{
    return min64(lag->least[0], lag->least[1]);
}

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

double train_add(struct train *train, int64_t number, int64_t packet_bytes, int64_t now)
{
    if (number < 0 || number >= TRAIN_PACKETS || (number && number != train->count))
        return 0;
    train->came_at[number] = now;
    train->count = number + 1;
    int64_t gaps[TRAIN_PACKETS], took_us = now - train->came_at[0];
    if (train->count < TRAIN_PACKETS && took_us < SLOW_TRAIN_US)
        return 0;
    for (int64_t n = 0; n < number; n++)
        gaps[n] = train->came_at[n + 1] - train->came_at[n];
    qsort(gaps, (size_t)number, sizeof *gaps, ascending);
    int64_t bunching = took_us < SLOW_TRAIN_US ? MOST_BUNCHING : 1;
    int64_t gap_us = max64(max64(gaps[number / 2], took_us / number / bunching), 1);
    return (double)packet_bytes * SECOND / (double)gap_us;
}
