/* A chart never changes, so all members that are sent the same graph share one. Otherwise 1,000 members
 * would spend most of a history decoding. This file takes the place of chart.c when gridsim is linked. */
#include "tree/graph.h"

static struct chart *decode_afresh(struct buf *encoded);
static void free_for_good(struct chart *chart);

#define chart_decode decode_afresh
#define chart_free free_for_good
#include "tree/graph.c" // NOLINT(bugprone-suspicious-include)
#undef chart_decode
#undef chart_free

struct shared_chart {
    struct chart *chart;
    int users;
};

/* By the address of the bytes, which the chart keeps alive. */
static struct map in_use;

struct chart *chart_decode(struct buf *encoded)
{
    struct shared_chart *shared = map_get(&in_use, (uintptr_t)encoded);
    if (!shared) {
        struct chart *chart = decode_afresh(encoded);
        if (!chart)
            return NULL;
        shared = mem_zeroed(1, sizeof *shared);
        shared->chart = chart;
        map_put(&in_use, (uintptr_t)encoded, shared);
    }
    shared->users++;
    return shared->chart;
}

void chart_free(struct chart *chart)
{
    struct shared_chart *shared = chart ? map_get(&in_use, (uintptr_t)chart->encoded) : NULL;
    if (!shared || --shared->users)
        return;
    free(map_remove(&in_use, (uintptr_t)chart->encoded));
    free_for_good(chart);
}
