#include "gridctl/topology/report.h"

#include "job/text.h"

#include <inttypes.h>
#include <stdio.h>

static char rounding_mark(int64_t size, const struct cluster_report *report, bool *any)
{
    *any |= size != report->requirements.nodes;
    return size != report->requirements.nodes ? '*' : ' ';
}

static void explain_rounding(bool any, const struct cluster_report *report)
{
    if (any)
        printf("* %" PRId64 " does not fit this, and is rounded up\n", report->requirements.nodes);
}

static void print_shapes(const struct cluster_report *report, struct pool *pool)
{
    bool rounded = false;
    printf("\n1. Regular topologies for %" PRId64
           " nodes. Delay is in hops; bisection and a node's throughput are in links.\n\n",
           report->requirements.nodes);
    puts("TOPOLOGY  FORM                      HOSTS   LINKS SWITCHES PORTS LEAST    MEAN MOST BISECTION "
         "THROUGHPUT");
    for (const struct shape *shape = report->shapes; shape < report->shapes + report->shapes_count; shape++)
        printf("%-9s %-25s %5" PRId64 "%c %6" PRId64 " %8" PRId64 " %5" PRId64 " %5" PRId64 " %7.2f %4" PRId64
               " %9" PRId64 " %10.3f\n",
               SHAPE_NAMES[shape->kind], shape_describe(shape, pool), shape->hosts,
               rounding_mark(shape->hosts, report, &rounded), shape->links, shape->switches,
               shape->switches ? shape->switch_ports : shape->host_ports, shape->least_distance,
               shape->mean_distance, shape->diameter, shape->bisection, shape->throughput);
    explain_rounding(rounded, report);
}

static void print_switches(const struct cluster_report *report)
{
    bool rounded = false;
    printf(
        "\n2. Switches. A switching tree at %.0f%% load: its delay in packet times if it has buffers, and\n"
        "   what it delivers if not. Then fabrics, and what they deliver of a full load.\n\n",
        100 * report->requirements.load);
    puts("SWITCH      INPUTS  LEVELS SWITCHES CROSSPOINTS   DELAY DELIVERED");
    for (const struct switching_tree *tree = report->trees; tree < report->trees + report->trees_count;
         tree++)
        printf("%4" PRId64 "x%-4" PRId64 " %8" PRId64 "%c %6" PRId64 " %8" PRId64 " %11" PRId64
               " %7.2f %8.0f%%\n",
               tree->size, tree->size, tree->inputs, rounding_mark(tree->inputs, report, &rounded),
               tree->levels, tree->switches, tree->crosspoints, tree->delay, 100 * tree->delivered);
    puts("\nFABRIC             INPUTS  STAGES CROSSPOINTS DELIVERED BLOCKS");
    for (const struct fabric *fabric = report->fabrics; fabric < report->fabrics + FABRIC_KIND_COUNT;
         fabric++) {
        printf("%-18s %6" PRId64 "%c %6" PRId64 " %11" PRId64 " %8.0f%% %s", fabric->name, fabric->inputs,
               rounding_mark(fabric->inputs, report, &rounded), fabric->stages, fabric->crosspoints,
               100 * fabric->delivered, fabric->blocking);
        if (fabric->edge_inputs)
            printf(" (n = %" PRId64 ", m = %" PRId64 ")", fabric->edge_inputs, fabric->middle_switches);
        putchar('\n');
    }
    explain_rounding(rounded, report);
}

static void print_interconnects(struct interconnects table, struct pool *pool)
{
    puts("\n3. Interconnects.\n");
    puts("INTERCONNECT   GBIT/S  LATENCY PORTS ADAPTER   PORT  CABLE TOPOLOGIES");
    for (const struct interconnect *row = table.at; row < table.at + table.count; row++)
        printf("%-14s %6g %8s %5" PRId64 " %7g %6g %6g %s\n", row->name, row->gigabits,
               units_delay(row->latency_us).text, row->switch_ports, row->adapter_cost, row->port_cost,
               row->cable_cost,
               memchr(row->allows, false, sizeof row->allows) ? interconnect_shapes(row, pool) : "all");
}

static void print_dropped(struct ranking ranking, struct pool *pool)
{
    for (size_t i = 0; i < ranking.count; i++) {
        const struct candidate *first = &ranking.at[i];
        if (first->verdict != VERDICT_DROPPED)
            continue;
        const char *shapes = SHAPE_NAMES[first->shape.kind];
        for (; i + 1 < ranking.count && ranking.at[i + 1].interconnect == first->interconnect &&
               strcmp(ranking.at[i + 1].reason, first->reason) == 0;
             i++)
            shapes = pool_format(pool, "%s, %s", shapes, SHAPE_NAMES[ranking.at[i + 1].shape.kind]);
        printf("dropped: %s %s: %s\n", first->interconnect->name, shapes, first->reason);
    }
}

static void print_ranking(const struct cluster_report *report, struct pool *pool)
{
    struct ranking ranking = report->ranking;
    const double *weights = report->requirements.weights;
    printf(
        "\n4. The ranking, with weights %g for delay, %g for throughput and %g for cost. Of %zu candidates,\n"
        "   %zu are within the limits and not beaten in all three by another.\n\n",
        weights[BY_DELAY], weights[BY_THROUGHPUT], weights[BY_COST], ranking.count, ranking.ranked);
    if (ranking.ranked)
        puts(
            " # INTERCONNECT   TOPOLOGY  FORM                      MEAN DELAY   THROUGHPUT       COST SCORE");
    for (size_t i = 0; i < ranking.ranked; i++) {
        const struct candidate *candidate = &ranking.at[i];
        printf("%2zu %-14s %-9s %-25s %10s %12s %10.0f %5.2f\n", i + 1, candidate->interconnect->name,
               SHAPE_NAMES[candidate->shape.kind], shape_describe(&candidate->shape, pool),
               units_delay(candidate->delay_us).text, units_rate(candidate->throughput).text, candidate->cost,
               candidate->score);
    }
    if (ranking.ranked)
        print_dropped(ranking, pool);
}

static const char *job_name(const struct cluster_report *report, struct pool *pool)
{
    char *name = pool_text(pool, report->job.plan->job->name);
    text_make_plain(name, '?');
    return name;
}

static void print_predictions(const struct cluster_report *report, struct pool *pool)
{
    struct ranking ranking = report->ranking;
    printf("\n5. The job %s, on nodes that each do %s cell updates a second (--speed).\n\n",
           job_name(report, pool), units_count(report->job.speed).text);
    puts(" # INTERCONNECT   TOPOLOGY        COST      STEP EFFICIENCY BEST NODES THEIR STEP");
    for (size_t i = 0; i < ranking.count && ranking.at[i].verdict != VERDICT_DROPPED; i++) {
        const struct prediction *prediction = &report->predictions[i];
        printf("%2s %-14s %-9s %10.0f %9s %9.0f%% %10" PRId64 " %10s\n",
               i < ranking.ranked ? pool_format(pool, "%zu", i + 1) : "", ranking.at[i].interconnect->name,
               SHAPE_NAMES[ranking.at[i].shape.kind], ranking.at[i].cost,
               units_delay(prediction->step_us).text, 100 * prediction->efficiency, prediction->best_nodes,
               units_delay(prediction->best_step_us).text);
    }
}

void report_print_working(const struct cluster_report *report, struct pool *pool)
{
    print_shapes(report, pool);
    print_switches(report);
    print_interconnects(report->table, pool);
    print_ranking(report, pool);
    if (report->predictions && report->ranking.ranked)
        print_predictions(report, pool);
}

static void print_candidate(const struct cluster_report *report, const struct candidate *candidate,
                            struct pool *pool)
{
    const struct shape *shape = &candidate->shape;
    printf("%s %s", candidate->interconnect->name, SHAPE_NAMES[shape->kind]);
    if (shape->switches)
        printf(", %" PRId64 " switch%s of %" PRId64 " ports.\n", shape->switches,
               shape->switches > 1 ? "es" : "", candidate->switch_ports);
    else
        printf(" (%s) of %" PRId64 " nodes, with no switch.\n", shape_describe(shape, pool), shape->hosts);
    printf("  Cost %.0f, %" PRId64 " cable%s, mean delay %s, %s for each node.\n", candidate->cost,
           shape->links, shape->links > 1 ? "s" : "", units_delay(candidate->delay_us).text,
           units_rate(candidate->throughput).text);
    if (report->predictions) {
        const struct prediction *prediction = &report->predictions[candidate - report->ranking.at];
        printf("  A step of %s takes %s, at %.0f%% efficiency; the best node count is %" PRId64 ".\n",
               job_name(report, pool), units_delay(prediction->step_us).text, 100 * prediction->efficiency,
               prediction->best_nodes);
    }
}

/* Among those that are ranked, as the others are no better in any way. */
static const struct candidate *find_cheapest(struct ranking ranking)
{
    const struct candidate *cheapest = ranking.at;
    for (size_t i = 1; i < ranking.ranked; i++)
        cheapest = ranking.at[i].cost < cheapest->cost ? &ranking.at[i] : cheapest;
    return cheapest;
}

void report_print_answer(const struct cluster_report *report, struct pool *pool)
{
    struct ranking ranking = report->ranking;
    if (!ranking.ranked) {
        printf("No network for %" PRId64 " nodes is within the limits.\n", report->requirements.nodes);
        print_dropped(ranking, pool);
        return;
    }
    printf("Best for %" PRId64 " nodes: ", report->requirements.nodes);
    print_candidate(report, ranking.at, pool);
    const struct candidate *cheapest = report->predictions
                                           ? &ranking.at[predict_cheapest_fast(ranking, report->predictions)]
                                           : find_cheapest(ranking);
    if (cheapest != ranking.at) {
        fputs(report->predictions ? "Cheapest that runs the job about as fast as any: " : "Cheapest: ",
              stdout);
        print_candidate(report, cheapest, pool);
    }
    if (report->table.is_illustrative)
        puts("The prices and speeds are illustrative; give your own with --interconnects.");
}
