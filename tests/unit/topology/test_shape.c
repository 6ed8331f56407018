/* Each closed form against a search of the graph that the shape's cables make. */
#include "gridctl/topology/sizing.h"
#include "gridctl/topology/wiring.h"
#include "unit.h"

enum { MOST_SEARCHED_NODES = 130, MOST_BISECTED_HOSTS = 18, MOST_BISECTED_SIZED_HOSTS = 13 };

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

static cable_list regular_wiring(const struct shape *shape)
{
    if (!shape->switches)
        return wiring_of(shape);
    cable_list cables = {0};
    for (int64_t host = 0; host < shape->hosts; host++)
        vec_push(&cables, (struct cable){.from = host, .to = shape->hosts + host / shape->arity});
    if (shape->kind == SHAPE_TREE)
        wire_tree(shape, &cables);
    else if (shape->kind == SHAPE_FAT_TREE)
        wire_fat_tree(shape, &cables);
    else
        wire_pods(shape, &cables);
    return cables;
}

/* Arcs 2i and 2i + 1 are the two directions of cable i. */
struct graph {
    struct pool pool;
    int64_t hosts, vertices, arcs;
    int64_t *first, *next, *target, *degree; /* arcs are chained from each vertex; -1 ends a chain */
    int64_t *flow, *distance, *came_by, *queue;
};

static struct graph graph_of(const struct shape *shape, cable_list cables)
{
    struct graph graph = {.hosts = shape->hosts, .vertices = shape->hosts + shape->switches};
    int64_t **arrays[] = {&graph.first, &graph.next,     &graph.target,  &graph.degree,
                          &graph.flow,  &graph.distance, &graph.came_by, &graph.queue};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = pool_alloc(&graph.pool, 2 * cables.count + (size_t)graph.vertices, sizeof(int64_t));
    memset(graph.first, -1, (size_t)graph.vertices * sizeof(int64_t));
    vec_each (cable, &cables) {
        const int64_t ends[] = {cable->from, cable->to};
        for (int end = 0; end < 2; end++) {
            graph.target[graph.arcs] = ends[!end];
            graph.next[graph.arcs] = graph.first[ends[end]];
            graph.first[ends[end]] = graph.arcs++;
            graph.degree[ends[end]]++;
        }
    }
    vec_free(&cables);
    return graph;
}

/* Breadth first from the `queued` vertices, along arcs that have room. */
static void search(struct graph *graph, int64_t queued)
{
    memset(graph->distance, -1, (size_t)graph->vertices * sizeof(int64_t));
    for (int64_t i = 0; i < queued; i++)
        graph->distance[graph->queue[i]] = 0;
    for (int64_t i = 0; i < queued; i++) {
        for (int64_t arc = graph->first[graph->queue[i]]; arc >= 0; arc = graph->next[arc]) {
            int64_t to = graph->target[arc];
            if (graph->distance[to] < 0 && graph->flow[arc] < 1) {
                graph->distance[to] = graph->distance[graph->queue[i]] + 1;
                graph->came_by[to] = arc;
                graph->queue[queued++] = to;
            }
        }
    }
}

static void check_counts(const struct shape *shape, const struct graph *graph)
{
    int64_t ports[2] = {0};
    for (int64_t vertex = 0; vertex < graph->vertices; vertex++)
        ports[vertex >= graph->hosts] = max64(ports[vertex >= graph->hosts], graph->degree[vertex]);
    ck_assert_int_eq(graph->arcs, 2 * shape->links);
    ck_assert_int_eq(ports[0], shape->host_ports);
    ck_assert_int_eq(ports[1], shape->switch_ports);
}

static void check_by_search(struct shape shape, cable_list cables)
{
    struct graph graph = graph_of(&shape, cables);
    check_counts(&shape, &graph);
    int64_t least = INT64_MAX, most = 0, sum = 0;
    for (int64_t from = 0; from < shape.hosts; from++) {
        graph.queue[0] = from;
        search(&graph, 1);
        for (int64_t to = 0; to < shape.hosts; to++) {
            least = to == from ? least : min64(least, graph.distance[to]);
            most = max64(most, graph.distance[to]);
            sum += graph.distance[to];
        }
    }
    ck_assert_int_eq(least, shape.least_distance);
    ck_assert_int_eq(most, shape.diameter);
    ck_assert_double_eq_tol((double)sum / (double)(shape.hosts * (shape.hosts - 1)), shape.mean_distance,
                            1e-9);
    pool_free(&graph.pool);
}

/* Sends one more unit from the hosts in the set to one outside it, if there is a way. */
static bool augment(struct graph *graph, uint32_t set)
{
    int64_t queued = 0, vertex = 0;
    for (int64_t host = 0; host < graph->hosts; host++)
        if (set >> host & 1)
            graph->queue[queued++] = host;
    search(graph, queued);
    while (vertex < graph->hosts && graph->distance[vertex] <= 0)
        vertex++;
    if (vertex == graph->hosts)
        return false;
    for (; graph->distance[vertex]; vertex = graph->target[graph->came_by[vertex] ^ 1]) {
        graph->flow[graph->came_by[vertex]]++;
        graph->flow[graph->came_by[vertex] ^ 1]--;
    }
    return true;
}

/* The least cut between two sets is their greatest flow, wherever the switches fall. */
static void check_bisection(struct shape shape, cable_list cables)
{
    struct graph graph = graph_of(&shape, cables);
    int64_t least = INT64_MAX;
    for (uint32_t set = 0; set < 1U << shape.hosts; set++) {
        if (__builtin_popcount(set) != shape.hosts / 2)
            continue;
        int64_t flow = 0;
        memset(graph.flow, 0, (size_t)graph.arcs * sizeof(int64_t));
        while (flow < least && augment(&graph, set))
            flow++;
        least = flow;
    }
    ck_assert_msg(least == shape.bisection, "%s %s: %d, not %d", SHAPE_NAMES[shape.kind],
                  shape_describe(&shape, &graph.pool), (int)least, (int)shape.bisection);
    pool_free(&graph.pool);
}

/* Each different shape of a kind that some number of nodes up to `most` gives. */
static void for_each_size(enum shape_kind kind, int64_t most,
                          void (*check)(struct shape shape, cable_list cables))
{
    bool has_arity = kind == SHAPE_TREE || kind == SHAPE_FAT_TREE;
    for (int64_t arity = 2; arity <= (has_arity ? 9 : 2); arity++)
        for (struct shape shape = shape_make(kind, 2, arity); shape.hosts <= most;
             shape = shape_make(kind, shape.hosts + 1, arity))
            check(shape, regular_wiring(&shape));
}

TEST_ROUNDS(links_ports_and_distances_are_those_of_the_graph, SHAPE_KIND_COUNT)
{
    for_each_size(_i, _i == SHAPE_RING ? MOST_SEARCHED_NODES : 4 * MOST_SEARCHED_NODES, check_by_search);
}

TEST_ROUNDS(bisections_are_the_least_over_all_halves, SHAPE_KIND_COUNT)
{
    for_each_size(_i, MOST_BISECTED_HOSTS, check_bisection);
}

TEST_ROUNDS(every_size_is_rounded_up_to_one_that_fits, SHAPE_KIND_COUNT)
{
    for (int64_t nodes = 2, before = 0; nodes <= SHAPE_MOST_NODES; nodes++) {
        int64_t hosts = shape_make(_i, nodes, 4).hosts;
        if (hosts < nodes || (before >= nodes && hosts != before))
            ck_abort_msg("%s gives %d hosts for %d", SHAPE_NAMES[_i], (int)hosts, (int)nodes);
        before = hosts;
    }
}

TEST(trees_of_64_have_their_known_figures)
{
    struct shape tree = shape_make(SHAPE_TREE, 64, 4), fat = shape_make(SHAPE_FAT_TREE, 64, 4);
    ck_assert(tree.links == 84 && tree.switches == 21 && fat.links == 192 && fat.switches == 48);
    ck_assert_double_eq_tol(tree.mean_distance, 5.4286, 1e-4);
    ck_assert_double_eq(tree.throughput, 0.125);
    ck_assert_double_eq(fat.throughput, 1);
}

TEST_ROUNDS(a_sized_network_has_the_figures_of_its_graph, 3)
{
    const int64_t sizes[] = {3, 4, 5, 6, 7, 9, 16, 48};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (int64_t nodes = 2; nodes <= MOST_SEARCHED_NODES; nodes++) {
            struct shape shape = sizing_make(SHAPE_TREE + _i, nodes, sizes[i]);
            check_by_search(shape, wiring_of(&shape));
            bool has_even_uplinks = shape.levels == 2 && shape.arity % divide_up(nodes, sizes[i]) == 0;
            if (shape.kind == SHAPE_FAT_TREE && has_even_uplinks && nodes <= MOST_BISECTED_SIZED_HOSTS)
                check_bisection(shape, wiring_of(&shape));
        }
    }
}

TEST(a_hundred_nodes_need_three_switches_of_48_ports)
{
    struct shape tree = sizing_make(SHAPE_TREE, 100, 48);
    ck_assert(tree.switches == 3 && tree.levels == 2 && tree.branch_hosts == 27);
    ck_assert_double_eq_tol(tree.throughput, 99.0 / (27 * 73), 1e-9);
    ck_assert_int_eq(sizing_make(SHAPE_FAT_TREE, 100, 48).switches, 5 + 3);
    ck_assert_int_eq(sizing_make(SHAPE_FAT_TREE, 48, 48).switches, 1);
    ck_assert_int_eq(sizing_make(SHAPE_FAT_TREE, 100, 16).levels, 2);
}
