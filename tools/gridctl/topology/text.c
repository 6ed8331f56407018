#include "gridctl/topology/topology.h"

#include "job/text.h"

#include <inttypes.h>

static char rounding_mark(int64_t size, const struct cluster_report *report, bool *any)
{
    *any |= size != report->wishes.nodes;
    return size != report->wishes.nodes ? '*' : ' ';
}

static void explain_rounding(bool any, const struct cluster_report *report)
{
    if (any)
        printf("* %" PRId64 " does not fit this, and is rounded up\n", report->wishes.nodes);
}

static void print_shapes(const struct cluster_report *report, struct pool *pool)
{
    bool rounded = false;
    printf("1. Topologies for %" PRId64
           " nodes. Delay is in hops; bisection and a node's throughput are in links.\n\n",
           report->wishes.nodes);
    puts("TOPOLOGY  FORM               HOSTS   LINKS SWITCHES PORTS LEAST    MEAN MOST BISECTION THROUGHPUT");
    for (const struct shape *shape = report->shapes; shape < report->shapes + report->shapes_count; shape++)
        printf("%-9s %-18s %5" PRId64 "%c %6" PRId64 " %8" PRId64 " %5" PRId64 " %5" PRId64 " %7.2f %4" PRId64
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
        100 * report->wishes.load);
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
    printf("\n3. Interconnects.%s\n\n",
           table.is_illustrative ? " These figures are illustrative; give your own with --interconnects."
                                 : "");
    puts("INTERCONNECT   GBIT/S  LATENCY PORTS ADAPTER   PORT  CABLE TOPOLOGIES");
    for (const struct interconnect *row = table.at; row < table.at + table.count; row++)
        printf("%-14s %6g %8s %5" PRId64 " %7g %6g %6g %s\n", row->name, row->gigabits,
               units_delay(row->latency_us).text, row->switch_ports, row->adapter_cost, row->port_cost,
               row->cable_cost,
               memchr(row->allows, false, sizeof row->allows) ? interconnect_shapes(row, pool) : "all");
}

static void print_dropped(struct choice choice, struct pool *pool)
{
    for (size_t i = 0; i < choice.count; i++) {
        const struct candidate *first = &choice.at[i];
        if (first->verdict != VERDICT_DROPPED)
            continue;
        const char *shapes = SHAPE_NAMES[first->shape.kind];
        for (; i + 1 < choice.count && choice.at[i + 1].interconnect == first->interconnect &&
               strcmp(choice.at[i + 1].reason, first->reason) == 0;
             i++)
            shapes = pool_format(pool, "%s, %s", shapes, SHAPE_NAMES[choice.at[i + 1].shape.kind]);
        printf("dropped: %s %s: %s\n", first->interconnect->name, shapes, first->reason);
    }
}

static void print_choice(const struct cluster_report *report, struct pool *pool)
{
    struct choice choice = report->choice;
    const double *weights = report->wishes.weights;
    printf(
        "\n4. The choice, with weights %g for delay, %g for throughput and %g for cost. Of %zu candidates,\n"
        "   %zu are within the limits and not beaten in all three by another.\n\n",
        weights[BY_DELAY], weights[BY_THROUGHPUT], weights[BY_COST], choice.count, choice.ranked);
    if (choice.ranked)
        puts(" # INTERCONNECT   TOPOLOGY  FORM               MEAN DELAY   THROUGHPUT       COST SCORE");
    for (size_t i = 0; i < choice.ranked; i++) {
        const struct candidate *candidate = &choice.at[i];
        printf("%2zu %-14s %-9s %-18s %10s %12s %10.0f %5.2f\n", i + 1, candidate->interconnect->name,
               SHAPE_NAMES[candidate->shape.kind], shape_describe(&candidate->shape, pool),
               units_delay(candidate->delay_us).text, units_rate(candidate->throughput).text, candidate->cost,
               candidate->score);
    }
    print_dropped(choice, pool);
}

static void print_predictions(const struct cluster_report *report, struct pool *pool)
{
    struct choice choice = report->choice;
    int64_t cheapest = predict_cheapest_fast(choice, report->predictions);
    if (cheapest < 0)
        return;
    char *name = pool_text(pool, report->job.plan->job->name);
    text_make_plain(name, '?');
    printf("\n5. The job %s, on nodes that each do %s cell updates a second (--speed).\n\n", name,
           units_count(report->job.speed).text);
    puts(" # INTERCONNECT   TOPOLOGY        COST      STEP EFFICIENCY BEST NODES THEIR STEP");
    for (size_t i = 0; i < choice.count && choice.at[i].verdict != VERDICT_DROPPED; i++) {
        const struct prediction *prediction = &report->predictions[i];
        printf("%2s %-14s %-9s %10.0f %9s %9.0f%% %10" PRId64 " %10s\n",
               i < choice.ranked ? pool_format(pool, "%zu", i + 1) : "", choice.at[i].interconnect->name,
               SHAPE_NAMES[choice.at[i].shape.kind], choice.at[i].cost, units_delay(prediction->step_us).text,
               100 * prediction->efficiency, prediction->best_nodes,
               units_delay(prediction->best_step_us).text);
    }
    printf("\nThe cheapest that runs it about as fast as any: %s %s.\n",
           choice.at[cheapest].interconnect->name, SHAPE_NAMES[choice.at[cheapest].shape.kind]);
}

void topology_print_text(const struct cluster_report *report, struct pool *pool)
{
    print_shapes(report, pool);
    print_switches(report);
    print_interconnects(report->table, pool);
    print_choice(report, pool);
    if (report->predictions)
        print_predictions(report, pool);
}
