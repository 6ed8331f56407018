#include "gridctl/topology/wiring.h"

static void wire_lattice(const struct shape *shape, cable_list *cables)
{
    for (int64_t axis = 0, stride = 1; axis < shape->axes; stride *= shape->sides[axis++]) {
        int64_t last = shape->sides[axis] - 1;
        for (int64_t host = 0; host < shape->hosts; host++) {
            if (host / stride % shape->sides[axis] < last)
                vec_push(cables, (struct cable){.from = host, .to = host + stride});
            else if (shape_side_wraps(shape, axis))
                vec_push(cables, (struct cable){.from = host, .to = host - last * stride});
        }
    }
}

static void wire_tree(const struct shape *shape, cable_list *cables)
{
    for (int64_t lower = 0; lower < shape->switches - 1; lower++)
        vec_push(cables, (struct cable){.from = shape->hosts + lower,
                                        .to = shape->hosts + (shape->hosts + lower) / shape->arity});
}

/* Written in base `arity`, a switch's number differs from those above it in its level's digit alone. */
static void wire_fat_tree(const struct shape *shape, cable_list *cables)
{
    int64_t arity = shape->arity, width = shape->hosts / arity;
    for (int64_t lower = 0; lower < shape->switches - width; lower++) {
        int64_t digit = whole_power(arity, lower / width);
        int64_t first = lower + width - lower % width / digit % arity * digit;
        for (int64_t up = 0; up < arity; up++)
            vec_push(cables,
                     (struct cable){.from = shape->hosts + lower, .to = shape->hosts + first + up * digit});
    }
}

/* Within a pod every edge switch meets every middle one. Each middle one has a group of the core. */
static void wire_pods(const struct shape *shape, cable_list *cables)
{
    int64_t half = shape->arity, width = shape->hosts / half;
    int64_t edges = shape->hosts, middles = edges + width, core = middles + width;
    for (int64_t i = 0; i < width; i++) {
        for (int64_t up = 0; up < half; up++) {
            vec_push(cables, (struct cable){.from = edges + i, .to = middles + i / half * half + up});
            vec_push(cables, (struct cable){.from = middles + i, .to = core + i % half * half + up});
        }
    }
}

cable_list wiring_of(const struct shape *shape)
{
    cable_list cables = {0};
    for (int64_t host = 0; shape->switches && host < shape->hosts; host++)
        vec_push(&cables, (struct cable){.from = host, .to = shape->hosts + host / shape->arity});
    if (shape->kind == SHAPE_TREE)
        wire_tree(shape, &cables);
    else if (shape->kind == SHAPE_FAT_TREE)
        wire_fat_tree(shape, &cables);
    else if (shape->kind == SHAPE_FAT_TREE3)
        wire_pods(shape, &cables);
    else
        wire_lattice(shape, &cables);
    return cables;
}
