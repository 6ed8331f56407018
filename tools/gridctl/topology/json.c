#include "gridctl/topology/report.h"

#include "cli/describe.h"
#include "cli/plain.h"

// clang-format off
static json_t *shape_json(const struct shape *shape, int64_t nodes, struct pool *pool)
{
    return json_pack("{ss ss sI sb sI sI sI sI sI sf sI sI sf}",
        "name", SHAPE_NAMES[shape->kind],
        "form", shape_describe(shape, pool),
        "nodes", (json_int_t)shape->hosts,
        "rounded_up", shape->hosts != nodes,
        "links", (json_int_t)shape->links,
        "switches", (json_int_t)shape->switches,
        "node_ports", (json_int_t)shape->host_ports,
        "switch_ports", (json_int_t)shape->switch_ports,
        "least_distance", (json_int_t)shape->least_distance,
        "mean_distance", shape->mean_distance,
        "diameter", (json_int_t)shape->diameter,
        "bisection", (json_int_t)shape->bisection,
        "throughput_links", shape->throughput);
}

static json_t *tree_json(const struct switching_tree *tree)
{
    return json_pack("{sI sI sI sI sI sf sf}",
        "switch_size", (json_int_t)tree->size,
        "inputs", (json_int_t)tree->inputs,
        "levels", (json_int_t)tree->levels,
        "switches", (json_int_t)tree->switches,
        "crosspoints", (json_int_t)tree->crosspoints,
        "delay_packets", tree->delay,
        "delivered", tree->delivered);
}

static json_t *fabric_json(const struct fabric *fabric)
{
    return json_pack("{ss sI sI sI ss sf}",
        "name", fabric->name,
        "inputs", (json_int_t)fabric->inputs,
        "stages", (json_int_t)fabric->stages,
        "crosspoints", (json_int_t)fabric->crosspoints,
        "blocks", fabric->blocking,
        "delivered", fabric->delivered);
}

static json_t *interconnect_json(const struct interconnect *row)
{
    json_t *shapes = json_array();
    for (size_t kind = 0; kind < SHAPE_KIND_COUNT; kind++)
        if (row->allows[kind])
            json_array_append_new(shapes, json_string(SHAPE_NAMES[kind]));
    return json_pack("{so sf sf sf sI sI sf sf sf so}",
        "name", plain_json(row->name),
        "gigabits", row->gigabits,
        "latency_us", row->latency_us,
        "hop_us", row->hop_us,
        "switch_ports", (json_int_t)row->switch_ports,
        "node_ports", (json_int_t)row->node_ports,
        "adapter_cost", row->adapter_cost,
        "port_cost", row->port_cost,
        "cable_cost", row->cable_cost,
        "topologies", shapes);
}

static json_t *prediction_json(const struct prediction *prediction)
{
    return json_pack("{so so sI so}",
        "step_seconds", describe_number(prediction->step_us / SECOND),
        "efficiency", describe_number(prediction->efficiency),
        "best_nodes", (json_int_t)prediction->best_nodes,
        "best_step_seconds", describe_number(prediction->best_step_us / SECOND));
}

static json_t *candidate_json(const struct cluster_report *report, size_t index, struct pool *pool)
{
    const struct candidate *candidate = &report->ranking.at[index];
    return json_pack("{so ss so sf sf sf sf sf so* so* so*}",
        "interconnect", plain_json(candidate->interconnect->name),
        "topology", SHAPE_NAMES[candidate->shape.kind],
        "shape", shape_json(&candidate->shape, report->requirements.nodes, pool),
        "least_delay_us", candidate->least_delay_us,
        "mean_delay_us", candidate->delay_us,
        "greatest_delay_us", candidate->greatest_delay_us,
        "bytes_per_second", candidate->throughput,
        "cost", candidate->cost,
        "score", candidate->reason ? NULL : json_real(candidate->score),
        "reason", candidate->reason ? plain_json(candidate->reason) : NULL,
        "job", report->predictions ? prediction_json(&report->predictions[index]) : NULL);
}

void report_print_json(const struct cluster_report *report, struct pool *pool)
{
    json_t *shapes = json_array(), *trees = json_array(), *fabrics = json_array(), *rows = json_array();
    json_t *by_verdict[] = {json_array(), json_array(), json_array()};
    for (size_t i = 0; i < report->shapes_count; i++)
        json_array_append_new(shapes, shape_json(&report->shapes[i], report->requirements.nodes, pool));
    for (size_t i = 0; i < report->trees_count; i++)
        json_array_append_new(trees, tree_json(&report->trees[i]));
    for (size_t i = 0; i < FABRIC_KIND_COUNT; i++)
        json_array_append_new(fabrics, fabric_json(&report->fabrics[i]));
    for (size_t i = 0; i < report->table.count; i++)
        json_array_append_new(rows, interconnect_json(&report->table.at[i]));
    for (size_t i = 0; i < report->ranking.count; i++)
        json_array_append_new(by_verdict[report->ranking.at[i].verdict], candidate_json(report, i, pool));
    describe_print(json_pack("{sI so so so sb so so so so}",
        "nodes", (json_int_t)report->requirements.nodes,
        "topologies", shapes,
        "switching_trees", trees,
        "fabrics", fabrics,
        "illustrative", report->table.is_illustrative,
        "interconnects", rows,
        "ranking", by_verdict[VERDICT_RANKED],
        "beaten", by_verdict[VERDICT_BEATEN],
        "dropped", by_verdict[VERDICT_DROPPED]));
}
// clang-format on
