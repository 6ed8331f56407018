/* A chart never changes, so all members that are sent the same graph share one. Otherwise 1,000 members
 * would spend most of a history decoding. The linker's --wrap sends the cores' calls here. */
#include "tree/chart.h"

struct chart *__real_chart_decode(struct buf *encoded);
void __real_chart_free(struct chart *chart);
struct chart *__wrap_chart_decode(struct buf *encoded);
void __wrap_chart_free(struct chart *chart);

struct shared_chart {
    struct chart *chart;
    int users;
};

/* By the address of the bytes, which the chart keeps alive. */
static struct map in_use;

struct chart *__wrap_chart_decode(struct buf *encoded)
{
    struct shared_chart *shared = map_get(&in_use, (uintptr_t)encoded);
    if (!shared) {
        struct chart *chart = __real_chart_decode(encoded);
        if (!chart)
            return NULL;
        shared = mem_zeroed(1, sizeof *shared);
        shared->chart = chart;
        map_put(&in_use, (uintptr_t)encoded, shared);
    }
    shared->users++;
    return shared->chart;
}

void __wrap_chart_free(struct chart *chart)
{
    struct shared_chart *shared = chart ? map_get(&in_use, (uintptr_t)chart->encoded) : NULL;
    if (!shared || --shared->users)
        return;
    free(map_remove(&in_use, (uintptr_t)chart->encoded));
    __real_chart_free(chart);
}
