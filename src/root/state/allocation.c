#include "root/state/allocation.h"

void allocation_follow_tree(struct grid *grid)
{
    const struct graph *graph = grid->peers->graph;
    struct allocation *old = grid->allocations.at;
    size_t old_count = grid->allocations.count;
    memset(&grid->allocations, 0, sizeof grid->allocations);
    for (size_t i = 0; i < graph->count; i++)
        vec_push(&grid->allocations, (struct allocation){0});
    for (size_t i = 0; i < old_count; i++) {
        const struct node *node = graph_find(graph, old[i].node);
        if (node) {
            grid->allocations.at[graph_index(graph, node)] = old[i];
        } else {
            vec_free(&old[i].wanted);
            vec_free(&old[i].serving);
        }
    }
    free(old);
    for (size_t i = 0; i < graph->count; i++) {
        struct allocation *allocation = &grid->allocations.at[i];
        if (allocation->node)
            continue;
        allocation->node = graph->nodes[i].id;
        node_list_seats(&graph->nodes[i], &allocation->wanted);
        node_list_seats(&graph->nodes[i], &allocation->serving);
    }
}

static struct allocation *find(const struct grid *grid, uint64_t id)
{
    const struct node *node = graph_find(grid->peers->graph, id);
    return node ? &grid->allocations.at[graph_index(grid->peers->graph, node)] : NULL;
}

static struct seat seat_in(const seat_list *seats, uint64_t job_key)
{
    const struct seat *seat = seats_find(seats, job_key);
    return seat ? *seat : (struct seat){.job_key = job_key};
}

void allocation_want(struct grid *grid, uint64_t node, const seat_list *seats)
{
    struct allocation *allocation = find(grid, node);
    if (!allocation)
        return;
    allocation->wanted.count = 0;
    vec_each (seat, seats)
        vec_push(&allocation->wanted, *seat);
}

const seat_list *allocation_wanted(const struct grid *grid, uint64_t node)
{
    const struct allocation *allocation = find(grid, node);
    return allocation ? &allocation->wanted : NULL;
}

bool allocation_wants(const struct grid *grid, uint64_t node, uint64_t job_key)
{
    const struct allocation *allocation = find(grid, node);
    return allocation && seats_find(&allocation->wanted, job_key);
}

bool allocation_wants_device(const struct grid *grid, uint64_t node, int64_t device, uint64_t job_key)
{
    const struct node_report *report = grid_node_report(grid, node);
    return seat_has_device(seat_in(&find(grid, node)->wanted, job_key), report->devices,
                           report->devices_count, (size_t)device);
}

bool allocation_serves(const struct grid *grid, uint64_t node, uint64_t job_key)
{
    const struct allocation *allocation = find(grid, node);
    const struct seat *wanted = allocation ? seats_find(&allocation->wanted, job_key) : NULL;
    return wanted && seat_equal(*wanted, seat_in(&allocation->serving, job_key)) &&
           seat_equal(*wanted, node_seat(graph_find(grid->peers->graph, node), job_key));
}

struct seat allocation_kept(const struct grid *grid, uint64_t node, uint64_t job_key)
{
    const struct allocation *allocation = find(grid, node);
    struct seat kept =
        seat_intersect(seat_in(&allocation->wanted, job_key), seat_in(&allocation->serving, job_key));
    return seat_intersect(kept, node_seat(graph_find(grid->peers->graph, node), job_key));
}

bool allocation_has_nodes_for(const struct grid *grid, uint64_t job_key)
{
    for (size_t i = 0; i < grid->allocations.count; i++)
        if (seats_find(&grid->allocations.at[i].wanted, job_key))
            return true;
    return false;
}

bool allocation_awaits_commands(const struct grid *grid, uint64_t job_key)
{
    for (size_t i = 0; i < grid->allocations.count; i++)
        if (grid->allocations.at[i].awaits_commands && seats_find(&grid->allocations.at[i].wanted, job_key))
            return true;
    return false;
}

static bool is_flow(const struct grid *grid, uint64_t job_key)
{
    const struct job_entry *entry = jobs_find(grid->jobs, job_key);
    return entry && entry->record->is_flow;
}

/* A flow keeps what it is to have again, as its commands run on. Returns whether anything has changed. */
static bool vacate(const struct grid *grid, struct allocation *allocation, allocation_use *uses_more,
                   const void *context)
{
    bool has_changed = false;
    allocation->awaits_commands = false;
    for (size_t i = allocation->serving.count; i-- > 0;) {
        struct seat *seat = &allocation->serving.at[i];
        struct seat wanted = seat_in(&allocation->wanted, seat->job_key), kept = {.job_key = seat->job_key};
        if (seat_equal(*seat, wanted) || is_flow(grid, seat->job_key))
            kept = seat_intersect(*seat, wanted);
        if (seat_equal(*seat, kept) && !seat_is_empty(kept))
            continue;
        if (uses_more(context, allocation->node, kept)) {
            allocation->awaits_commands |= is_flow(grid, seat->job_key);
            continue;
        }
        has_changed = true;
        *seat = kept;
        if (seat_is_empty(kept))
            vec_remove(&allocation->serving, i);
    }
    return has_changed;
}

static bool fits_beside_others(const struct grid *grid, const struct allocation *allocation, struct seat seat)
{
    const struct node_report *report = grid_node_report(grid, allocation->node);
    size_t main = report ? seat_main_device(report->devices, report->devices_count) : 0;
    int64_t spare =
        (report && main < report->devices_count ? seat_threads_of(&report->devices[main]) : 0) - seat.threads;
    vec_each (other, &allocation->serving) {
        if (other->job_key == seat.job_key)
            continue;
        spare -= other->threads;
        if (seat.is_whole || other->is_whole || spare < 0 || other->devices & seat.devices)
            return false;
    }
    return true;
}

static bool take_seats(const struct grid *grid, struct allocation *allocation)
{
    bool has_changed = false;
    vec_each (wanted, &allocation->wanted) {
        struct seat *seat = seats_find(&allocation->serving, wanted->job_key);
        bool grows = seat && !seat_equal(*seat, *wanted) && is_flow(grid, seat->job_key) &&
                     seat_equal(*seat, seat_intersect(*seat, *wanted));
        if ((seat && !grows) || !fits_beside_others(grid, allocation, *wanted))
            continue;
        has_changed = true;
        if (seat)
            *seat = *wanted;
        else
            vec_push(&allocation->serving, *wanted);
    }
    return has_changed;
}

void allocation_switch(struct grid *grid, struct allocation *allocation, allocation_use *uses_more,
                       const void *context)
{
    bool has_vacated = vacate(grid, allocation, uses_more, context);
    if (take_seats(grid, allocation) || has_vacated)
        membership_set_seats(grid->membership, allocation->node, allocation->serving.at,
                             allocation->serving.count);
}
