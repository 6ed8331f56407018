#include "gridctl/topology/sizing.h"

#include <math.h>

/* With fewer, a level of switches is no narrower than the one below it. */
enum { LEAST_TREE_PORTS = 3, LEAST_FAT_TREE_PORTS = 4 };

int64_t sizing_tree_parent(const struct shape *tree, int64_t child)
{
    return max64(child - 2, 0) / tree->arity;
}

/* A host on an inner switch loads fewer uplinks, so those are full. The leaves share the other hosts. */
int64_t sizing_tree_hosts(const struct shape *tree, int64_t index)
{
    if (tree->switches == 1)
        return tree->hosts;
    int64_t inner = sizing_tree_parent(tree, tree->switches - 1) + 1, leaves = tree->switches - inner;
    int64_t on_inner = inner * tree->switch_ports - (tree->switches - 1) - (inner - 1);
    if (index < inner)
        return index == inner - 1 ? on_inner : 0;
    return (tree->hosts - on_inner + tree->switches - 1 - index) / leaves;
}

/* Each further switch brings its ports, less the two that join it to the others. */
static void size_tree(struct shape *tree, int64_t ports)
{
    tree->switch_ports = max64(ports, LEAST_TREE_PORTS);
    tree->arity = tree->switch_ports - 1;
    tree->switches = divide_up(tree->hosts - 2, tree->switch_ports - 2);
    tree->links = tree->hosts + tree->switches - 1;
    tree->bisection = 1;
    struct {
        int64_t hosts, height;
    } *below = mem_zeroed((size_t)tree->switches, sizeof *below);
    int64_t hosts = tree->hosts, most_pairs = 0;
    for (int64_t child = tree->switches - 1; child > 0; child--) {
        int64_t parent = sizing_tree_parent(tree, child), height = below[child].height + 1;
        int64_t branch = below[child].hosts + sizing_tree_hosts(tree, child),
                pairs = branch * (hosts - branch);
        tree->mean_distance += 2 * (double)pairs / (double)(hosts * (hosts - 1));
        tree->diameter = max64(tree->diameter, 2 + below[parent].height + height);
        tree->branch_hosts = pairs > most_pairs ? branch : tree->branch_hosts;
        most_pairs = max64(most_pairs, pairs);
        below[parent].hosts += branch;
        below[parent].height = max64(below[parent].height, height);
    }
    tree->levels = below[0].height + 1;
    tree->throughput = fmin((double)(hosts - 1) / (double)most_pairs, 1);
    free(below);
}

/* Below the top, the hosts form groups of arity^(level + 1), each with switches of its own. */
int64_t sizing_fat_tree_switch(const struct shape *tree, int64_t host, int64_t level)
{
    int64_t first = level * divide_up(tree->hosts, tree->arity);
    if (level == tree->levels - 1)
        return first + host % (tree->switches - first);
    int64_t group = whole_power(tree->arity, level + 1), start = host / group * group;
    return first + start / tree->arity +
           (host - start) % divide_up(min64(group, tree->hosts - start), tree->arity);
}

/* A switch of the top level has all its ports down, and any other has half of them up. */
static int64_t fat_tree_levels(int64_t hosts, int64_t ports)
{
    return 1 + whole_log(ports / 2, divide_up(hosts, ports));
}

static void size_fat_tree(struct shape *tree, int64_t ports)
{
    int64_t hosts = tree->hosts;
    ports = max64(ports, LEAST_FAT_TREE_PORTS);
    while (tree->kind == SHAPE_FAT_TREE3 && fat_tree_levels(hosts, ports) > 3)
        ports++;
    int64_t top = divide_up(hosts, ports);
    tree->arity = ports / 2;
    tree->levels = fat_tree_levels(hosts, ports);
    tree->switches = (tree->levels - 1) * divide_up(hosts, tree->arity) + top;
    tree->switch_ports = max64(2 * tree->arity, divide_up(hosts, top));
    tree->links = tree->levels * hosts;
    tree->diameter = 2 * tree->levels;
    for (int64_t level = 1; level < tree->levels; level++) {
        int64_t group = whole_power(tree->arity, level), last = hosts % group;
        int64_t pairs_within = (hosts - last) * (group - 1) + last * (last - 1);
        tree->mean_distance += 2 - 2 * (double)pairs_within / (double)(hosts * (hosts - 1));
    }
}

struct shape sizing_make(enum shape_kind kind, int64_t nodes, int64_t ports)
{
    if (kind < SHAPE_TREE)
        return shape_make(kind, nodes, 0);
    struct shape shape = {.kind = kind,
                          .hosts = nodes,
                          .arity = nodes,
                          .levels = 1,
                          .switches = 1,
                          .switch_ports = nodes,
                          .branch_hosts = 1,
                          .links = nodes,
                          .host_ports = 1,
                          .least_distance = 2,
                          .diameter = 2,
                          .mean_distance = 2,
                          .bisection = nodes / 2,
                          .throughput = 1};
    if (kind == SHAPE_TREE && nodes > max64(ports, LEAST_TREE_PORTS))
        size_tree(&shape, ports);
    else if (kind != SHAPE_TREE && nodes > max64(ports, LEAST_FAT_TREE_PORTS))
        size_fat_tree(&shape, ports);
    return shape;
}
