#include "gridctl/topology/choice.h"

#include "base/units.h"
#include "gridctl/topology/fabric.h"

#include <inttypes.h>
#include <math.h>

enum { PACKET_BYTES = 1500 };

/* It is sent once, and waits for its output wherever it is forwarded. A host forwards as a switch would,
 * with one more port for itself. */
double choice_delay_us(const struct interconnect *interconnect, const struct shape *shape, double distance,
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

static const char *broken_limit(const struct candidate *candidate, const struct wishes *wishes,
                                struct pool *pool)
{
    const struct shape *shape = &candidate->shape;
    int64_t node_ports = tighter(candidate->interconnect->node_ports, wishes->node_ports);
    if (shape->host_ports > node_ports)
        return pool_format(pool, "needs %" PRId64 " ports on a node, of %" PRId64, shape->host_ports,
                           node_ports);
    if (shape->switch_ports > candidate->switch_ports)
        return pool_format(pool, "needs %" PRId64 " ports on a switch, of %" PRId64, shape->switch_ports,
                           candidate->switch_ports);
    return wishes->budget && candidate->cost > (double)wishes->budget ? "over the budget" : NULL;
}

static struct candidate make_candidate(const struct interconnect *interconnect, enum shape_kind kind,
                                       const struct wishes *wishes, struct pool *pool)
{
    int64_t ports = tighter(interconnect->switch_ports, wishes->switch_ports);
    struct shape shape = shape_for_switches(kind, wishes->nodes, ports);
    int64_t ends = 2 * shape.links, host_ends = shape.switches ? shape.hosts : ends;
    struct candidate candidate = {
        .interconnect = interconnect,
        .shape = shape,
        .switch_ports = ports,
        .least_delay_us = choice_delay_us(interconnect, &shape, (double)shape.least_distance, wishes->load),
        .delay_us = choice_delay_us(interconnect, &shape, shape.mean_distance, wishes->load),
        .greatest_delay_us = choice_delay_us(interconnect, &shape, (double)shape.diameter, wishes->load),
        .throughput = shape.throughput * interconnect->gigabits * BYTES_PER_GIGABIT,
        .cost = (double)host_ends * interconnect->adapter_cost +
                (double)(ends - host_ends) * interconnect->port_cost +
                (double)shape.links * interconnect->cable_cost,
    };
    candidate.reason = broken_limit(&candidate, wishes, pool);
    candidate.verdict = candidate.reason ? VERDICT_DROPPED : VERDICT_RANKED;
    return candidate;
}

/* Less is better in each, and all are above 0: equipment that is at hand may cost nothing. */
static double burden(const struct candidate *candidate, size_t criterion)
{
    const double burdens[] = {[BY_DELAY] = candidate->delay_us,
                              [BY_THROUGHPUT] = 1 / candidate->throughput,
                              [BY_COST] = candidate->cost + 1};
    return burdens[criterion];
}

/* Of two that are alike, as a tree and a fat tree of one switch are, the first stays. */
static bool beats(const struct candidate *one, const struct candidate *other)
{
    bool is_better = one < other;
    for (size_t criterion = 0; criterion < CRITERION_COUNT; criterion++) {
        if (burden(one, criterion) > burden(other, criterion))
            return false;
        is_better |= burden(one, criterion) < burden(other, criterion);
    }
    return is_better;
}

static void keep_pareto_set(struct choice *choice, struct pool *pool)
{
    struct candidate *end = choice->at + choice->count;
    for (struct candidate *candidate = choice->at; candidate < end; candidate++) {
        for (struct candidate *rival = choice->at; rival < end && !candidate->reason; rival++) {
            if (rival->verdict != VERDICT_DROPPED && beats(rival, candidate)) {
                candidate->verdict = VERDICT_BEATEN;
                candidate->reason = pool_format(pool, "no better than %s %s", rival->interconnect->name,
                                                SHAPE_NAMES[rival->shape.kind]);
            }
        }
        candidate->score = candidate->verdict == VERDICT_RANKED;
        choice->ranked += candidate->verdict == VERDICT_RANKED;
    }
}

/* A weighted geometric mean, so that the order depends neither on units nor on who else is in the set. */
static void score(struct choice *choice, const double weights[CRITERION_COUNT])
{
    double total = weights[BY_DELAY] + weights[BY_THROUGHPUT] + weights[BY_COST];
    for (size_t criterion = 0; criterion < CRITERION_COUNT; criterion++) {
        double least = INFINITY;
        for (size_t i = 0; i < choice->count; i++)
            if (choice->at[i].verdict == VERDICT_RANKED)
                least = fmin(least, burden(&choice->at[i], criterion));
        for (size_t i = 0; i < choice->count; i++)
            if (choice->at[i].verdict == VERDICT_RANKED)
                choice->at[i].score *=
                    pow(least / burden(&choice->at[i], criterion), weights[criterion] / total);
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

struct choice choice_make(struct interconnects table, const struct wishes *wishes, struct pool *pool)
{
    struct choice choice = {.at = pool_alloc(pool, table.count * SHAPE_KIND_COUNT, sizeof *choice.at)};
    for (size_t row = 0; row < table.count; row++)
        for (enum shape_kind kind = 0; kind < SHAPE_KIND_COUNT; kind++)
            if (table.at[row].allows[kind] && !wishes->unwanted[kind])
                choice.at[choice.count++] = make_candidate(&table.at[row], kind, wishes, pool);
    keep_pareto_set(&choice, pool);
    score(&choice, wishes->weights);
    qsort(choice.at, choice.count, sizeof *choice.at, best_first);
    return choice;
}
