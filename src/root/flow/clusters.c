#include "root/flow/clusters.h"

#include "base/random.h"

#include <math.h>

enum { MOST_CORES = 1 << 24, SILENT_ROUNDS = 3 };
/* These bound the figures of a report, so that no sum or product of them overflows. */
#define LONGEST_US (365 * DAY)
#define MOST_SPEED 1e6
#define MOST_BYTES_PER_SECOND 1e30
/* A round takes this much longer when a cluster does not answer. */
#define SLOW_ROUND_US MINUTE

struct known_cluster {
    struct pool pool;
    const struct cluster *latest; /* in the pool */
    int64_t heard_at, round_us;
};

void clusters_free(struct clusters *clusters)
{
    vec_each (known, &clusters->known) {
        pool_free(&(*known)->pool);
        free(*known);
    }
    vec_free(&clusters->known);
    map_free(&clusters->started);
    zone_costs_free(&clusters->costs);
}

static struct known_cluster *find_or_add(struct clusters *clusters, const char *zone)
{
    vec_each (known, &clusters->known)
        if (!strcmp((*known)->latest->zone, zone))
            return *known;
    struct known_cluster *known = mem_zeroed(1, sizeof *known);
    vec_push(&clusters->known, known);
    return known;
}

static void learn(struct clusters *clusters, const struct cluster *cluster)
{
    struct zone_costs *costs = &clusters->costs;
    uint64_t zone = hash_text(cluster->zone);
    zone_costs_assume(costs, zone,
                      (struct dag_site){
                          .speed = fmin(fmax(cluster->speed, 1 / MOST_SPEED), MOST_SPEED),
                          .queue_wait_us = clamp64(cluster->queue_wait_us, 0, LONGEST_US),
                          .bytes_per_second = fmin(fmax(cluster->bytes_per_second, 1), MOST_BYTES_PER_SECOND),
                      });
    for (size_t i = 0; i < cluster->pilots_count; i++) {
        const struct cluster_pilot *pilot = &cluster->pilots[i];
        if (!pilot->is_running || map_get(&clusters->started, hash_text(pilot->node)))
            continue;
        map_put(&clusters->started, hash_text(pilot->node), clusters);
        zone_costs_observe_wait(costs, zone, clamp64(pilot->waited_us, 0, LONGEST_US));
    }
}

struct pilot_report clusters_on_report(struct clusters *clusters, const struct pilot_report *report,
                                       int64_t now, struct pool *pool)
{
    struct pilot_report answer = {.tag = report->tag, .clusters_count = report->clusters_count};
    answer.clusters = pool_alloc(pool, answer.clusters_count, sizeof *answer.clusters);
    for (size_t i = 0; i < report->clusters_count; i++) {
        const struct cluster *cluster = &report->clusters[i];
        struct known_cluster *known = find_or_add(clusters, cluster->zone);
        learn(clusters, cluster);
        pool_free(&known->pool);
        known->latest = codec_clone(&cluster_codec, cluster, &known->pool);
        known->heard_at = now;
        known->round_us = clamp64(report->round_us, 0, LONGEST_US);
        struct dag_site site = zone_costs_site(&clusters->costs, hash_text(cluster->zone));
        answer.clusters[i] = (struct cluster){.zone = cluster->zone,
                                              .speed = site.speed,
                                              .bytes_per_second = site.bytes_per_second,
                                              .queue_wait_us = site.queue_wait_us};
    }
    return answer;
}

static void add_arrival(const struct cluster *cluster, struct arrival arrival, arrival_list *arrivals)
{
    arrival.zone = cluster->zone;
    arrival.cores = min64(arrival.cores, MOST_CORES);
    arrival.life_us = clamp64(cluster->life_us, 0, LONGEST_US);
    if (arrival.cores > 0)
        vec_push(arrivals, arrival);
}

/* Slurm's own estimate if it gives one, and else what is left of the queue's usual wait. */
static int64_t starts_in_us(const struct cluster_pilot *pilot, int64_t usual_wait_us)
{
    return pilot->has_start ? clamp64(pilot->starts_in_us, -LONGEST_US, LONGEST_US)
                            : usual_wait_us - clamp64(pilot->waited_us, 0, LONGEST_US);
}

static bool is_silent(const struct known_cluster *known, int64_t now)
{
    return now > known->heard_at + SILENT_ROUNDS * known->round_us + SLOW_ROUND_US;
}

int64_t clusters_cores(const struct clusters *clusters, const struct graph *graph, int64_t now)
{
    int64_t cores = 0;
    vec_each (known, &clusters->known) {
        const struct cluster *cluster = (*known)->latest;
        if (is_silent(*known, now))
            continue;
        cores += clamp64(cluster->spare_cores, 0, MOST_CORES);
        for (size_t i = 0; i < cluster->pilots_count; i++)
            if (!graph_find_name(graph, cluster->pilots[i].node))
                cores += clamp64(cluster->pilots[i].cores, 0, MOST_CORES);
    }
    return cores;
}

void clusters_expect(const struct clusters *clusters, int64_t ready_since, int64_t now,
                     arrival_list *arrivals)
{
    vec_each (each, &clusters->known) {
        const struct known_cluster *known = *each;
        const struct cluster *cluster = known->latest;
        if (!cluster->runs_commands || is_silent(known, now))
            continue;
        int64_t wait_us = zone_costs_site(&clusters->costs, hash_text(cluster->zone)).queue_wait_us;
        for (const struct cluster_pilot *pilot = cluster->pilots;
             pilot && pilot < cluster->pilots + cluster->pilots_count; pilot++)
            add_arrival(cluster,
                        (struct arrival){.node = pilot->node,
                                         .cores = pilot->cores,
                                         .due_at = known->heard_at + starts_in_us(pilot, wait_us)},
                        arrivals);
        /* `gridctl pilot` sees new work within a round, and may then ask for the spare cores. They count
         * until its report on that round is in, or a slow node would take the tasks before it could. */
        int64_t asked_at = ready_since + known->round_us;
        if (known->heard_at < asked_at + known->round_us)
            add_arrival(
                cluster,
                (struct arrival){.node = "", .cores = cluster->spare_cores, .due_at = asked_at + wait_us},
                arrivals);
    }
}

int64_t arrival_wait_us(const struct arrival *arrival, int64_t now)
{
    return llabs(arrival->due_at - now);
}
