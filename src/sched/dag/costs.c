#include "sched/dag/costs.h"

#include "base/random.h"

#include <math.h>

/* A mean follows about so many of its latest samples. */
#define MEMORY_SAMPLES 8.0
/* A smaller transfer measures the round trip, and a shorter run the cost of starting it. */
#define LEAST_TRANSFER_BYTES (256 * KIB)
#define LEAST_TELLING_RUN_US (100 * MILLISECOND)
#define UPSETTING_FACTOR 1.5

/* With no samples, the value is an assumption, which the first sample replaces. */
struct mean {
    double value, samples;
};

struct kind {
    struct mean work_us;
    uint64_t first_zone;
};

struct zone {
    struct mean log_speed, wait_us, bytes, transfer_us;
    double settled_log_speed; /* as of the latest upset */
};

static const struct zone UNKNOWN_ZONE = {.bytes = {.value = DAG_USUAL_BYTES_PER_SECOND},
                                         .transfer_us = {.value = SECOND}};

static void add_sample(struct mean *mean, double sample)
{
    mean->samples = fmin(mean->samples + 1, MEMORY_SAMPLES);
    mean->value += (sample - mean->value) / mean->samples;
}

static void assume(struct mean *mean, double value)
{
    if (mean->samples == 0)
        mean->value = value;
}

static void *find_or_add(struct map *map, uint64_t key, const void *blank, size_t size, struct pool *pool)
{
    void *found = map_get(map, key);
    if (!found) {
        found = pool_copy(pool, blank, 1, size);
        map_put(map, key, found);
    }
    return found;
}

static struct zone *zone_of(struct zone_costs *costs, uint64_t zone)
{
    return find_or_add(&costs->zones, zone, &UNKNOWN_ZONE, sizeof UNKNOWN_ZONE, &costs->pool);
}

void zone_costs_free(struct zone_costs *costs)
{
    map_free(&costs->zones);
    pool_free(&costs->pool);
}

static void check_for_upset(struct zone_costs *costs, struct zone *zone)
{
    if (fabs(zone->log_speed.value - zone->settled_log_speed) > log(UPSETTING_FACTOR)) {
        zone->settled_log_speed = zone->log_speed.value;
        costs->upsets++;
    }
}

void zone_costs_assume(struct zone_costs *costs, uint64_t zone, struct dag_site site)
{
    struct zone *z = zone_of(costs, zone);
    assume(&z->log_speed, log(site.speed));
    check_for_upset(costs, z);
    assume(&z->wait_us, (double)site.queue_wait_us);
    assume(&z->bytes, site.bytes_per_second);
}

void zone_costs_observe_transfer(struct zone_costs *costs, uint64_t zone, int64_t bytes, int64_t us)
{
    if (bytes < LEAST_TRANSFER_BYTES)
        return;
    struct zone *z = zone_of(costs, zone);
    add_sample(&z->bytes, (double)bytes);
    add_sample(&z->transfer_us, (double)max64(us, 1));
}

void zone_costs_observe_wait(struct zone_costs *costs, uint64_t zone, int64_t us)
{
    add_sample(&zone_of(costs, zone)->wait_us, (double)max64(us, 0));
}

struct dag_site zone_costs_site(const struct zone_costs *costs, uint64_t zone)
{
    const struct zone *z = map_get(&costs->zones, zone);
    z = z ? z : &UNKNOWN_ZONE;
    return (struct dag_site){.speed = exp(z->log_speed.value),
                             .queue_wait_us = llround(z->wait_us.value),
                             .bytes_per_second = z->bytes.value * SECOND / z->transfer_us.value};
}

void run_costs_free(struct run_costs *costs)
{
    map_free(&costs->kinds);
    map_free(&costs->runs);
    pool_free(&costs->pool);
}

/* A run time is the kind's work over the zone's speed. The zone where a kind first ran tells its work, and
 * only the others tell speeds: if one run moved both figures, they could drift together without end. */
void run_costs_observe(struct run_costs *costs, uint64_t kind, uint64_t zone, int64_t us)
{
    struct kind *k =
        find_or_add(&costs->kinds, kind, &(struct kind){.first_zone = zone}, sizeof *k, &costs->pool);
    struct mean *run_us =
        find_or_add(&costs->runs, hash_pair(kind, zone), &(struct mean){0}, sizeof *run_us, &costs->pool);
    struct zone *z = zone_of(costs->zones, zone);
    add_sample(run_us, (double)us);
    if (zone == k->first_zone)
        add_sample(&k->work_us, (double)us * exp(z->log_speed.value));
    else if (us >= LEAST_TELLING_RUN_US && k->work_us.value >= LEAST_TELLING_RUN_US)
        add_sample(&z->log_speed, log(k->work_us.value / (double)us));
    check_for_upset(costs->zones, z);
}

bool run_costs_know(const struct run_costs *costs, uint64_t kind)
{
    return map_get(&costs->kinds, kind);
}

bool run_costs_know_in(const struct run_costs *costs, uint64_t kind, uint64_t zone)
{
    return map_get(&costs->runs, hash_pair(kind, zone));
}

int64_t run_costs_us(const struct run_costs *costs, uint64_t kind, uint64_t zone, int64_t guess_us)
{
    const struct mean *seen = map_get(&costs->runs, hash_pair(kind, zone));
    const struct kind *k = map_get(&costs->kinds, kind);
    double work_us = k ? k->work_us.value : (double)guess_us;
    double run_us = seen ? seen->value : work_us / zone_costs_site(costs->zones, zone).speed;
    return llround(fmin(run_us, (double)(NEVER / 2)));
}
