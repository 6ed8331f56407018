#include "tree/link_meter.h"

#include "base/units.h"

#include <math.h>

enum { LEAST_TIMED_BYTES = 4 << 10, LEAST_KNOWN_BYTES = 64 << 10 };
#define LAG_PERIOD_US (10 * SECOND)
#define MEMORY_BYTES 64e6
#define MEMORY_US 4e6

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

void throughput_add(struct throughput *throughput, int64_t bytes, int64_t due_at, int64_t now)
{
    if (bytes < LEAST_TIMED_BYTES)
        return;
    double busy_us = (double)max64(now - max64(due_at, throughput->free_at), 1);
    double kept = exp(-(double)bytes / MEMORY_BYTES - busy_us / MEMORY_US);
    throughput->bytes = throughput->bytes * kept + (double)bytes;
    throughput->busy_us = throughput->busy_us * kept + busy_us;
    throughput->free_at = now;
}

double throughput_rate(const struct throughput *throughput)
{
    return throughput->bytes >= LEAST_KNOWN_BYTES ? throughput->bytes / throughput->busy_us * SECOND : 0;
}
