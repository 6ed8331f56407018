#include "gridctl/topology/fabric.h"

#include "gridctl/topology/shape.h"

#include <math.h>

/* An output is used unless every input passes it over. */
static double delivered_share(int64_t size, int64_t stages, double load)
{
    double left = load;
    while (stages-- > 0)
        left = 1 - pow(1 - left / (double)size, (double)size);
    return left / load;
}

/* A queue with binomial arrivals and a fixed service time. */
double switch_wait(int64_t size, double load)
{
    return (1 - 1 / (double)size) * load / (2 * (1 - load));
}

struct switching_tree switching_tree_make(int64_t inputs, int64_t size, double load)
{
    int64_t levels = whole_log(size, inputs), rounded = whole_power(size, levels);
    return (struct switching_tree){
        .size = size,
        .inputs = rounded,
        .levels = levels,
        .switches = levels * rounded / size,
        .crosspoints = levels * rounded * size,
        .delay = (double)levels * (1 + switch_wait(size, load)),
        .delivered = delivered_share(size, levels, load),
    };
}

/* Tries each divisor as the inputs of an edge switch. A prime has none, and is rounded up. */
static struct fabric make_clos(struct fabric fabric, int64_t inputs, bool is_strict)
{
    for (; !fabric.crosspoints; inputs++) {
        for (int64_t edge = 2; edge < inputs; edge++) {
            int64_t middles = is_strict ? 2 * edge - 1 : edge, edges = inputs / edge;
            int64_t crosspoints = middles * (2 * inputs + edges * edges);
            if (inputs % edge == 0 && (!fabric.crosspoints || crosspoints < fabric.crosspoints))
                fabric = (struct fabric){.name = fabric.name,
                                         .blocking = fabric.blocking,
                                         .inputs = inputs,
                                         .stages = 3,
                                         .crosspoints = crosspoints,
                                         .edge_inputs = edge,
                                         .middle_switches = middles};
        }
    }
    return fabric;
}

struct fabric fabric_make(enum fabric_kind kind, int64_t inputs)
{
    int64_t depth = whole_log(2, inputs), binary = whole_power(2, depth);
    struct fabric fabric = {.name = "crossbar",
                            .blocking = "never",
                            .inputs = inputs,
                            .stages = 1,
                            .crosspoints = inputs * inputs};
    if (kind == FABRIC_CLOS)
        fabric = make_clos((struct fabric){.name = "clos", .blocking = "never"}, inputs, true);
    else if (kind == FABRIC_CLOS_REARRANGEABLE)
        fabric = make_clos((struct fabric){.name = "clos-rearrangeable", .blocking = "until rerouted"},
                           inputs, false);
    else if (kind == FABRIC_BENES)
        fabric = (struct fabric){.name = "benes",
                                 .blocking = "until rerouted",
                                 .inputs = binary,
                                 .stages = 2 * depth - 1,
                                 .crosspoints = 2 * binary * (2 * depth - 1)};
    else if (kind == FABRIC_BANYAN)
        fabric = (struct fabric){.name = "banyan",
                                 .blocking = "yes",
                                 .inputs = binary,
                                 .stages = depth,
                                 .crosspoints = 2 * binary * depth};
    /* A fabric that can route any permutation loses only the packets that want the same output. */
    fabric.delivered =
        kind == FABRIC_BANYAN ? delivered_share(2, depth, 1) : delivered_share(fabric.inputs, 1, 1);
    return fabric;
}
