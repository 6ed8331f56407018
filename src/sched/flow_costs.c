#include "sched/flow_costs.h"

#include "base/random.h"

#include <math.h>

#define GIGABIT_BYTES_PER_SECOND 125e6
/* A mean follows about so many of its latest samples. */
#define MEMORY_SAMPLES 8.0
/* A smaller transfer measures the round trip, and a shorter run the cost of starting it. */
#define LEAST_TRANSFER_BYTES (256 * KIB)
#define LEAST_TELLING_RUN_US (100 * MILLISECOND)

struct mean {
    double value, samples;
};

struct kind {
    struct mean work_us;
    uint64_t first_zone;
};

struct zone {
    struct mean log_speed, wait_us, bytes, transfer_us;
};

static void add_sample(struct mean *mean, double sample)
{
    mean->samples = fmin(mean->samples + 1, MEMORY_SAMPLES);
    mean->value += (sample - mean->value) / mean->samples;
}

static void *entry(struct costs *costs, struct map *map, uint64_t key, size_t size)
{
    void *found = map_get(map, key);
    if (!found) {
        found = pool_alloc(&costs->pool, 1, size);
        map_put(map, key, found);
    }
    return found;
}

void costs_free(struct costs *costs)
{
    map_free(&costs->kinds);
    map_free(&costs->zones);
    map_free(&costs->runs);
    pool_free(&costs->pool);
}

/* A run time is the kind's work over the zone's speed. The zone where a kind first ran tells its work, and
 * only the others tell speeds: if one run moved both figures, they could drift together without end. */
void costs_observe_run(struct costs *costs, uint64_t kind, uint64_t zone, int64_t us)
{
    struct kind *k = entry(costs, &costs->kinds, kind, sizeof *k);
    struct zone *z = entry(costs, &costs->zones, zone, sizeof *z);
    add_sample(entry(costs, &costs->runs, hash_pair(kind, zone), sizeof(struct mean)), (double)us);
    if (k->work_us.samples == 0)
        k->first_zone = zone;
    if (zone == k->first_zone)
        add_sample(&k->work_us, (double)us * exp(z->log_speed.value));
    else if (us >= LEAST_TELLING_RUN_US && k->work_us.value >= LEAST_TELLING_RUN_US)
        add_sample(&z->log_speed, log(k->work_us.value / (double)us));
}

void costs_observe_transfer(struct costs *costs, uint64_t zone, int64_t bytes, int64_t us)
{
    if (bytes < LEAST_TRANSFER_BYTES)
        return;
    struct zone *z = entry(costs, &costs->zones, zone, sizeof *z);
    add_sample(&z->bytes, (double)bytes);
    add_sample(&z->transfer_us, (double)max64(us, 1));
}

void costs_observe_wait(struct costs *costs, uint64_t zone, int64_t us)
{
    struct zone *z = entry(costs, &costs->zones, zone, sizeof *z);
    add_sample(&z->wait_us, (double)max64(us, 0));
}

int64_t costs_work_us(const struct costs *costs, uint64_t kind, int64_t guess_us)
{
    const struct kind *k = map_get(&costs->kinds, kind);
    return k ? llround(k->work_us.value) : guess_us;
}

int64_t costs_run_us(const struct costs *costs, uint64_t kind, uint64_t zone, int64_t guess_us)
{
    const struct mean *seen = map_get(&costs->runs, hash_pair(kind, zone));
    return llround(seen ? seen->value
                        : (double)costs_work_us(costs, kind, guess_us) / costs_site(costs, zone, 0).speed);
}

struct dag_site costs_site(const struct costs *costs, uint64_t zone, int64_t cores)
{
    struct dag_site site = {.cores = cores, .speed = 1, .bytes_per_second = GIGABIT_BYTES_PER_SECOND};
    const struct zone *z = map_get(&costs->zones, zone);
    if (z) {
        site.speed = exp(z->log_speed.value);
        site.queue_wait_us = llround(z->wait_us.value);
        if (z->bytes.samples > 0)
            site.bytes_per_second = z->bytes.value * SECOND / z->transfer_us.value;
    }
    return site;
}
