#include "gridctl/topology/shape.h"

#include <inttypes.h>
#include <math.h>

const char *const SHAPE_NAMES[] = {"ring",      "mesh2d", "torus2d",  "mesh3d",    "torus3d",
                                   "hypercube", "tree",   "fat-tree", "fat-tree3", NULL};

int64_t whole_log(int64_t base, int64_t count)
{
    int64_t exponent = 1;
    for (int64_t reach = base; reach < count; reach *= base)
        exponent++;
    return exponent;
}

int64_t whole_power(int64_t base, int64_t exponent)
{
    int64_t power = 1;
    while (exponent-- > 0)
        power *= base;
    return power;
}

/* The smallest lattice that holds the nodes and whose sides differ by one at most. */
static void choose_sides(struct shape *shape, int64_t nodes, int64_t axes)
{
    int64_t side = 2, longer = 1; /* so many sides are this long, and the rest one less */
    while (whole_power(side, axes) < nodes)
        side++;
    while (whole_power(side, longer) * whole_power(side - 1, axes - longer) < nodes)
        longer++;
    shape->hosts = whole_power(side, longer) * whole_power(side - 1, axes - longer);
    shape->axes = side > 2 ? axes : longer;
    for (int64_t axis = 0; axis < shape->axes; axis++)
        shape->sides[axis] = axis < longer ? side : side - 1;
}

/* A cut across an odd side leaves a middle layer, which is halved in its turn. Where a side of 2 does not
 * wrap, a straight cut across that one can be cheaper. */
static int64_t lattice_bisection(const struct shape *shape)
{
    int64_t stepped = 0, straight = INT64_MAX, layer = shape->hosts;
    for (int64_t axis = 0; axis < shape->axes; axis++) {
        int64_t side = shape->sides[axis], crossings = shape_side_wraps(shape, axis) ? 2 : 1;
        stepped += layer / side * crossings;
        layer = side % 2 ? layer / side : 0;
        if (side % 2 == 0)
            straight = min64(straight, shape->hosts / side * crossings);
    }
    return min64(stepped, straight);
}

static void make_lattice(struct shape *shape, int64_t nodes, int64_t axes)
{
    choose_sides(shape, nodes, axes);
    double mean_with_self = 0;
    for (int64_t axis = 0; axis < shape->axes; axis++) {
        int64_t side = shape->sides[axis], round_trip = side * side / 4;
        bool wraps = shape_side_wraps(shape, axis);
        shape->links += shape->hosts / side * (wraps ? side : side - 1);
        shape->diameter += wraps ? side / 2 : side - 1;
        shape->host_ports += min64(side - 1, 2);
        mean_with_self += (wraps ? (double)round_trip : (double)(side * side - 1) / 3) / (double)side;
    }
    shape->least_distance = 1;
    shape->mean_distance = mean_with_self * (double)shape->hosts / (double)(shape->hosts - 1);
    shape->bisection = lattice_bisection(shape);
}

static void make_tree(struct shape *shape, int64_t nodes, int64_t arity)
{
    int64_t levels = shape->levels = whole_log(arity, nodes),
            hosts = shape->hosts = whole_power(arity, levels);
    shape->arity = arity;
    shape->mean_distance = 2 * (double)(levels * hosts) / (double)(hosts - 1) - 2 / (double)(arity - 1);
    if (shape->kind == SHAPE_TREE) {
        shape->switches = (hosts - 1) / (arity - 1);
        shape->switch_ports = arity + (levels > 1);
        shape->links = arity * shape->switches;
        shape->bisection = arity / 2 * (arity % 2 ? levels : 1);
    } else {
        shape->switches = levels * hosts / arity;
        shape->switch_ports = levels > 1 ? 2 * arity : arity;
        shape->links = levels * hosts;
        shape->bisection = hosts / 2;
    }
}

static void make_pods(struct shape *shape, int64_t nodes)
{
    int64_t half = 2; /* of a switch's ports */
    while (2 * half * half * half < nodes)
        half++;
    int64_t pod = half * half, hosts = shape->hosts = 2 * half * pod;
    shape->arity = half;
    shape->levels = 3;
    shape->switches = 5 * pod;
    shape->switch_ports = 2 * half;
    shape->links = 3 * hosts;
    shape->mean_distance =
        (double)(2 * (half - 1) + 4 * (pod - half) + 6 * (hosts - pod)) / (double)(hosts - 1);
    shape->bisection = hosts / 2;
}

struct shape shape_make(enum shape_kind kind, int64_t nodes, int64_t arity)
{
    struct shape shape = {.kind = kind,
                          .wraps = kind == SHAPE_RING || kind == SHAPE_TORUS2D || kind == SHAPE_TORUS3D};
    if (kind == SHAPE_RING)
        make_lattice(&shape, max64(nodes, 3), 1);
    else if (kind == SHAPE_HYPERCUBE)
        make_lattice(&shape, whole_power(2, whole_log(2, nodes)), whole_log(2, nodes));
    else if (kind < SHAPE_HYPERCUBE)
        make_lattice(&shape, nodes, kind < SHAPE_MESH3D ? 2 : 3);
    else if (kind == SHAPE_FAT_TREE3)
        make_pods(&shape, nodes);
    else
        make_tree(&shape, nodes, arity);
    if (shape.switches) {
        shape.host_ports = 1;
        shape.least_distance = 2;
        shape.diameter = 2 * shape.levels;
    }
    /* Bounded by all links together, by the half of the traffic that crosses the middle, and by the host. */
    double hosts = (double)shape.hosts;
    shape.throughput =
        fmin(fmin(2 * (double)shape.links / hosts / shape.mean_distance, 4 * (double)shape.bisection / hosts),
             (double)shape.host_ports);
    return shape;
}

const char *shape_describe(const struct shape *shape, struct pool *pool)
{
    if (shape->switches == 1)
        return "one switch";
    if (shape->switches)
        return pool_format(pool, "%" PRId64 " switches, %" PRId64 " levels", shape->switches, shape->levels);
    if (shape->kind == SHAPE_HYPERCUBE)
        return pool_format(pool, "2^%" PRId64, shape->axes);
    const char *text = "";
    for (int64_t axis = 0; axis < shape->axes; axis++)
        text = pool_format(pool, "%s%s%" PRId64, text, axis ? "x" : "", shape->sides[axis]);
    return text;
}
