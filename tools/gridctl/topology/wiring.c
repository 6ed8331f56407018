#include "gridctl/topology/wiring.h"

#include "gridctl/topology/sizing.h"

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

static void wire_tree(const struct shape *tree, cable_list *cables)
{
    for (int64_t index = 0, host = 0; index < tree->switches; index++) {
        for (int64_t end = host + sizing_tree_hosts(tree, index); host < end; host++)
            vec_push(cables, (struct cable){.from = host, .to = tree->hosts + index});
        if (index)
            vec_push(cables, (struct cable){.from = tree->hosts + index,
                                            .to = tree->hosts + sizing_tree_parent(tree, index)});
    }
}

static void wire_fat_tree(const struct shape *tree, cable_list *cables)
{
    for (int64_t host = 0; host < tree->hosts; host++) {
        for (int64_t level = 0, from = host; level < tree->levels; level++) {
            int64_t to = tree->hosts + sizing_fat_tree_switch(tree, host, level);
            vec_push(cables, (struct cable){.from = from, .to = to});
            from = to;
        }
    }
}

cable_list wiring_of(const struct shape *shape)
{
    cable_list cables = {0};
    if (!shape->switches)
        wire_lattice(shape, &cables);
    else if (shape->kind == SHAPE_TREE)
        wire_tree(shape, &cables);
    else
        wire_fat_tree(shape, &cables);
    return cables;
}
