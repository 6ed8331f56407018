#include "gridctl/topology/ranking.h"

#include "base/units.h"
#include "gridctl/topology/fabric.h"
#include "gridctl/topology/sizing.h"

#include <inttypes.h>
#include <math.h>

enum { PACKET_BYTES = 1500 };

/* It is sent once, and waits for its output wherever it is forwarded. A host forwards as a switch would,
 * with one more port for itself. */
double ranking_delay_us(const struct interconnect *interconnect, const struct shape *shape, double distance,
                        double load)
{
    double packet_us = PACKET_BYTES / (interconnect->gigabits * BYTES_PER_GIGABIT) * SECOND;
    double wait = switch_wait(shape->switches ? shape->switch_ports : shape->host_ports + 1, load);
    return interconnect->latency_us + distance * interconnect->hop_us +
           (1 + (distance - 1) * wait) * packet_us;
}

static int64_t tighter(int64_t own, int64_t limit)
{
    return limit ? min64(own, limit) : own;
}

static const char *broken_limit(const struct candidate *candidate, const struct requirements *requirements,
                                struct pool *pool)
{
    const struct shape *shape = &candidate->shape;
    int64_t node_ports = tighter(candidate->interconnect->node_ports, requirements->node_ports);
    if (shape->host_ports > node_ports)
        return pool_format(pool, "needs %" PRId64 " ports on a node, of %" PRId64, shape->host_ports,
                           node_ports);
    if (shape->switch_ports > candidate->switch_ports)
        return pool_format(pool, "needs %" PRId64 " ports on a switch, of %" PRId64, shape->switch_ports,
                           candidate->switch_ports);
    return requirements->budget && candidate->cost > (double)requirements->budget ? "over the budget" : NULL;
}

static struct candidate make_candidate(const struct interconnect *interconnect, enum shape_kind kind,
                                       const struct requirements *requirements, struct pool *pool)
{
    int64_t ports = tighter(interconnect->switch_ports, requirements->switch_ports);
    struct shape shape = sizing_make(kind, requirements->nodes, ports);
    int64_t ends = 2 * shape.links, host_ends = shape.switches ? shape.hosts : ends;
    struct candidate candidate = {
        .interconnect = interconnect,
        .shape = shape,
        .switch_ports = ports,
        .least_delay_us =
            ranking_delay_us(interconnect, &shape, (double)shape.least_distance, requirements->load),
        .delay_us = ranking_delay_us(interconnect, &shape, shape.mean_distance, requirements->load),
        .greatest_delay_us =
            ranking_delay_us(interconnect, &shape, (double)shape.diameter, requirements->load),
        .throughput = shape.throughput * interconnect->gigabits * BYTES_PER_GIGABIT,
        .cost = (double)host_ends * interconnect->adapter_cost +
                (double)(ends - host_ends) * interconnect->port_cost +
                (double)shape.links * interconnect->cable_cost,
    };
    candidate.reason = broken_limit(&candidate, requirements, pool);
    candidate.verdict = candidate.reason ? VERDICT_DROPPED : VERDICT_RANKED;
    return candidate;
}

/* Less is better in each, and all are above 0: equipment that is at hand may cost nothing. */
static double penalty(const struct candidate *candidate, size_t criterion)
{
    const double penalties[] = {[BY_DELAY] = candidate->delay_us,
                                [BY_THROUGHPUT] = 1 / candidate->throughput,
                                [BY_COST] = candidate->cost + 1};
    return penalties[criterion];
}

/* Of two that are alike, as a tree and a fat tree of one switch are, the first stays. */
static bool beats(const struct candidate *one, const struct candidate *other)
{
    bool is_better = one < other;
    for (size_t criterion = 0; criterion < CRITERION_COUNT; criterion++) {
        if (penalty(one, criterion) > penalty(other, criterion))
            return false;
        is_better |= penalty(one, criterion) < penalty(other, criterion);
    }
    return is_better;
}

static void keep_pareto_set(struct ranking *ranking, struct pool *pool)
{
    struct candidate *end = ranking->at + ranking->count;
    for (struct candidate *candidate = ranking->at; candidate < end; candidate++) {
        for (struct candidate *rival = ranking->at; rival < end && !candidate->reason; rival++) {
            if (rival->verdict != VERDICT_DROPPED && beats(rival, candidate)) {
                candidate->verdict = VERDICT_BEATEN;
                candidate->reason = pool_format(pool, "no better than %s %s", rival->interconnect->name,
                                                SHAPE_NAMES[rival->shape.kind]);
            }
        }
        candidate->score = candidate->verdict == VERDICT_RANKED;
        ranking->ranked += candidate->verdict == VERDICT_RANKED;
    }
}

/* A weighted geometric mean, so that the order depends neither on units nor on who else is in the set. */
static void score(struct ranking *ranking, const double weights[CRITERION_COUNT])
{
    double total = weights[BY_DELAY] + weights[BY_THROUGHPUT] + weights[BY_COST];
    for (size_t criterion = 0; criterion < CRITERION_COUNT; criterion++) {
        double least = INFINITY;
        for (size_t i = 0; i < ranking->count; i++)
            if (ranking->at[i].verdict == VERDICT_RANKED)
                least = fmin(least, penalty(&ranking->at[i], criterion));
        for (size_t i = 0; i < ranking->count; i++)
            if (ranking->at[i].verdict == VERDICT_RANKED)
                ranking->at[i].score *=
                    pow(least / penalty(&ranking->at[i], criterion), weights[criterion] / total);
    }
}

static int best_first(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    if (first->verdict != second->verdict)
        return first->verdict < second->verdict ? -1 : 1;
    if (first->score != second->score)
        return first->score > second->score ? -1 : 1;
    if (first->interconnect != second->interconnect)
        return first->interconnect < second->interconnect ? -1 : 1;
    return (int)first->shape.kind - (int)second->shape.kind;
}

struct ranking ranking_make(struct interconnects table, const struct requirements *requirements,
                            struct pool *pool)
{
    struct ranking ranking = {.at = pool_alloc(pool, table.count * SHAPE_KIND_COUNT, sizeof *ranking.at)};
    for (size_t row = 0; row < table.count; row++)
        for (enum shape_kind kind = 0; kind < SHAPE_KIND_COUNT; kind++)
            if (table.at[row].allows[kind] && !requirements->excluded[kind])
                ranking.at[ranking.count++] = make_candidate(&table.at[row], kind, requirements, pool);
    keep_pareto_set(&ranking, pool);
    score(&ranking, requirements->weights);
    qsort(ranking.at, ranking.count, sizeof *ranking.at, best_first);
    return ranking;
}
