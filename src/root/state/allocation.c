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

static bool is_flow(const struct grid *grid, uint64_t job_key)
{
    const struct job_entry *entry = jobs_find(grid->jobs, job_key);
    return entry && entry->record->is_flow;
}

static bool is_leased(const struct grid *grid, uint64_t job_key)
{
    const struct job_entry *entry = jobs_find(grid->jobs, job_key);
    return entry && entry->queue_entry.is_leased;
}

static bool is_part_of(struct seat part, struct seat seat)
{
    return seat_equal(part, seat_intersect(part, seat));
}

/* Commands may run for hours, so an elastic simulation makes do with less until they have ended. */
static bool will_do(const struct grid *grid, const struct allocation *allocation, struct seat seat)
{
    struct seat wanted = seat_in(&allocation->wanted, seat.job_key);
    return !seat_is_empty(seat) &&
           (seat_equal(seat, wanted) ||
            (allocation->awaits_commands && is_part_of(seat, wanted) && !is_leased(grid, seat.job_key)));
}

bool allocation_serves(const struct grid *grid, uint64_t node, uint64_t job_key)
{
    const struct allocation *allocation = find(grid, node);
    const struct seat *seat = allocation ? seats_find(&allocation->serving, job_key) : NULL;
    return seat && will_do(grid, allocation, *seat) &&
           seat_equal(*seat, node_seat(graph_find(grid->peers->graph, node), job_key));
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

static int64_t count_awaited_cores(const struct grid *grid, uint64_t job_key)
{
    int64_t cores = 0;
    for (size_t i = 0; i < grid->allocations.count; i++) {
        const struct allocation *allocation = &grid->allocations.at[i];
        const struct node_report *report =
            allocation->awaits_commands ? grid_node_report(grid, allocation->node) : NULL;
        if (report)
            cores += max64(seat_cores(seat_in(&allocation->wanted, job_key), report) -
                               seat_cores(seat_in(&allocation->serving, job_key), report),
                           0);
    }
    return cores;
}

int64_t allocation_cores_used(const struct grid *grid, const struct job_entry *entry)
{
    const struct queue_entry *queue_entry = &entry->queue_entry;
    if (!queue_entry->cores || (entry->record->is_flow && !queue_entry->is_leased))
        return entry->command_cores;
    return max64(queue_entry->cores - count_awaited_cores(grid, entry->record->job_key),
                 entry->command_cores);
}

/* The whole node, as threads and devices. It is empty until the node has reported. */
static struct seat all_parts(const struct grid *grid, uint64_t node, uint64_t job_key)
{
    const struct node_report *report = grid_node_report(grid, node);
    struct seat seat = {.job_key = job_key};
    for (size_t d = 0; report && d < report->devices_count; d++) {
        if (d == seat_main_device(report->devices, report->devices_count))
            seat.threads = seat_threads_of(&report->devices[d]);
        else
            seat.devices |= UINT64_C(1) << d;
    }
    return seat;
}

struct switching {
    const struct grid *grid;
    struct allocation *allocation;
    allocation_use *uses_more;
    const void *context;
};

static bool can_do_with(const struct switching *switching, struct seat seat)
{
    return !switching->uses_more(switching->context, switching->allocation->node, seat);
}

/* A flow gives up at once whatever its commands leave idle of what it is to lose. */
static struct seat shrink_flow(const struct switching *switching, struct seat seat, struct seat goal)
{
    if (seat_equal(seat, goal) || can_do_with(switching, goal))
        return goal;
    switching->allocation->awaits_commands = true;
    struct seat all =
        seat_intersect(all_parts(switching->grid, switching->allocation->node, seat.job_key), seat);
    struct seat kept = all, less = all;
    for (size_t d = 0; d < GRID_MAX_DEVICES; d++, less = kept) {
        less.devices &= ~(UINT64_C(1) << d) | goal.devices;
        kept = less.devices != kept.devices && can_do_with(switching, less) ? less : kept;
    }
    while (--less.threads >= goal.threads && can_do_with(switching, less))
        kept = less;
    return seat_equal(kept, all) ? seat : kept;
}

/* For the flows, or for the simulations. Returns whether anything has changed, as does take_seats. */
static bool vacate(const struct switching *switching, bool are_flows)
{
    struct allocation *allocation = switching->allocation;
    bool has_changed = false;
    for (size_t i = allocation->serving.count; i-- > 0;) {
        struct seat seat = allocation->serving.at[i], none = {.job_key = seat.job_key}, kept = seat;
        if (is_flow(switching->grid, seat.job_key) != are_flows)
            continue;
        if (are_flows)
            kept = shrink_flow(switching, seat,
                               seat_intersect(seat, seat_in(&allocation->wanted, seat.job_key)));
        else if (!will_do(switching->grid, allocation, seat) && can_do_with(switching, none))
            kept = none;
        has_changed |= !seat_equal(seat, kept) || seat_is_empty(kept);
        allocation->serving.at[i] = kept;
        if (seat_is_empty(kept))
            vec_remove(&allocation->serving, i);
    }
    return has_changed;
}

/* What the other jobs leave of the node. */
static struct seat room_for(const struct grid *grid, const struct allocation *allocation, uint64_t job_key)
{
    if (allocation->serving.count == (seats_find(&allocation->serving, job_key) != NULL))
        return (struct seat){.job_key = job_key, .is_whole = true};
    struct seat room = all_parts(grid, allocation->node, job_key);
    vec_each (other, &allocation->serving) {
        if (other->job_key == job_key)
            continue;
        room.threads = other->is_whole ? 0 : max64(room.threads - other->threads, 0);
        room.devices &= other->is_whole ? 0 : ~other->devices;
    }
    return room;
}

/* A flow grows into its seat bit by bit. */
static bool accepts(const struct grid *grid, const struct allocation *allocation, const struct seat *seat,
                    struct seat offer)
{
    if (!is_flow(grid, offer.job_key))
        return !seat && will_do(grid, allocation, offer);
    return seat ? !seat_equal(*seat, offer) && is_part_of(*seat, offer) : !seat_is_empty(offer);
}

/* For the jobs that have leases, or for the others. */
static bool take_seats(const struct grid *grid, struct allocation *allocation, bool are_leased)
{
    bool has_changed = false;
    vec_each (wanted, &allocation->wanted) {
        struct seat *seat = seats_find(&allocation->serving, wanted->job_key);
        if ((seat && seat_equal(*seat, *wanted)) || is_leased(grid, wanted->job_key) != are_leased)
            continue;
        struct seat offer = seat_intersect(*wanted, room_for(grid, allocation, wanted->job_key));
        if (!accepts(grid, allocation, seat, offer))
            continue;
        has_changed = true;
        if (seat)
            *seat = offer;
        else
            vec_push(&allocation->serving, offer);
    }
    return has_changed;
}

static bool are_leases_seated(const struct grid *grid, const struct allocation *allocation)
{
    vec_each (wanted, &allocation->wanted)
        if (!seat_equal(*wanted, seat_in(&allocation->serving, wanted->job_key)) &&
            is_leased(grid, wanted->job_key))
            return false;
    return true;
}

void allocation_switch(struct grid *grid, struct allocation *allocation, allocation_use *uses_more,
                       const void *context)
{
    const struct switching switching = {
        .grid = grid, .allocation = allocation, .uses_more = uses_more, .context = context};
    allocation->awaits_commands = false;
    bool has_changed = vacate(&switching, true);
    has_changed |= vacate(&switching, false);
    has_changed |= take_seats(grid, allocation, true);
    if (are_leases_seated(grid, allocation))
        has_changed |= take_seats(grid, allocation, false);
    if (has_changed)
        membership_set_seats(grid->membership, allocation->node, allocation->serving.at,
                             allocation->serving.count);
}

int64_t allocation_command_cores(const struct grid *grid, uint64_t node)
{
    return find(grid, node)->command_cores;
}
