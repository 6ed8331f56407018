#include "node/member/status.h"

#include "root/queue/requests.h"
#include "root/root.h"
#include "root/state/bars.h"
#include "root/state/stay.h"
#include "root/state/weights.h"

#include <inttypes.h>

struct job_status status_of_job(const struct member *member, const struct job_entry *entry, struct pool *pool)
{
    struct job_status status = {.record = *entry->record};
    const struct root *root = member->runtime.root;
    const struct coordinator *coordinator = root ? root_coordinator(root, entry->record->job_key) : NULL;
    status.may_end_sooner =
        entry->spec && entry->spec->job->monitor.has_until && entry->record->state <= JOB_PAUSED;
    if (root)
        queue_explain(&root->queue, entry, &status, pool);
    if (root && entry->record->is_flow)
        flows_describe(root->flows, &status, pool);
    if (coordinator && entry->record->state == JOB_RUNNING)
        coordinator_describe(coordinator, &status);
    return status;
}

static struct node_status *status_of(const struct member *member, struct node_status *nodes, uint64_t id)
{
    const struct node *node = graph_find(member->tree.peers.graph, id);
    return node ? &nodes[graph_index(member->tree.peers.graph, node)] : NULL;
}

static void count_cells(const struct member *member, const struct orders *orders, struct node_status *nodes,
                        struct pool *pool)
{
    const struct runtime *runtime = &member->runtime;
    const struct assignment *assignment = &orders->assignment;
    const struct job_entry *entry = jobs_find(&runtime->jobs, orders->job_key);
    const struct coordinator *coordinator =
        runtime->root ? root_coordinator(runtime->root, orders->job_key) : NULL;
    /* Blocks count for their new devices once they have arrived. */
    bool is_moving = coordinator && coordinator_is_moving(coordinator);
    const struct subdomain *subdomains = is_moving ? assignment->before : assignment->subdomains;
    size_t count = is_moving ? assignment->before_count : assignment->subdomains_count;
    if (!entry || !entry->spec || !orders->grant.attempt || assignment->attempt != orders->grant.attempt)
        return;
    for (size_t i = 0; i < count; i++) {
        struct node_status *status = status_of(member, nodes, subdomains[i].node);
        if (!status)
            continue;
        int64_t cells = layout_cells(&entry->spec->plan->layout, subdomains_range(subdomains, i));
        status->cells += cells;
        status->field_bytes += cells * entry->spec->plan->state.cell_bytes;
        for (size_t t = 0; t < status->tenancies_count; t++)
            status->tenancies[t].cells += status->tenancies[t].job_key == orders->job_key ? cells : 0;
    }
    if (coordinator)
        coordinator_describe_nodes(coordinator, nodes, pool);
}

/* Each job counts for its part of the node's cores. */
static double busy_of_seats(const struct node_report *report, int64_t device)
{
    double busy = 0, cores = (double)seat_cores((struct seat){.is_whole = true}, report);
    for (size_t i = 0; i < report->seat_reports_count; i++)
        busy += report->seat_reports[i].device_reports[device].busy *
                (double)seat_cores(report->seat_reports[i].seat, report) / cores;
    return busy;
}

/* Everyone sees this, and the text of the other faults may quote the kernel. */
static const char *describe_fault(const struct device_report *report)
{
    return report->fault == FAULT_UNFIT     ? report->text
           : report->fault == FAULT_COMPILE ? "it cannot compile the job's kernel"
                                            : "its worker fails to load the job";
}

static void add_node_report(const struct member *member, struct node_status *nodes)
{
    const struct root *root = member->runtime.root;
    part_list parts = weights_list(&root->grid, NULL, 0);
    for (size_t i = 0; i < member->tree.peers.graph->count; i++)
        nodes[i].node.weight = 0;
    vec_each (part, &parts) {
        struct node_status *status = status_of(member, nodes, part->node);
        const struct node_report *node_report = grid_node_report(&root->grid, part->node);
        const struct device_report *device_report = &node_report->device_reports[part->device];
        status->node.weight += *node_report->away ? 0 : part->weight;
        status->busy += status->cells ? (device_report->busy + busy_of_seats(node_report, part->device)) /
                                            (double)node_report->devices_count
                                      : 0;
        status->devices = node_report->devices;
        status->devices_count = node_report->devices_count;
        if (device_report->fault && !device_report->attempt)
            status->reason = describe_fault(device_report);
    }
    vec_free(&parts);
}

const char *status_why_node_stays(const struct member *member, uint64_t node, struct pool *pool)
{
    const struct job_entry *entry =
        member->runtime.root ? collector_keeps_node_for(member->runtime.root->collector, node) : NULL;
    if (!entry)
        return "";
    int64_t state = entry->record->state;
    return pool_format(pool,
                       "it has the only copy of data of job %" PRId64
                       " (%s), and %s. Add a node with room, or %s the job",
                       entry->record->id, entry->record->name,
                       member->tree.peers.graph->count > 1 ? "no other disk takes it" : "it is the last node",
                       state == JOB_DONE            ? "fetch or forget"
                       : job_state_is_active(state) ? "cancel"
                                                    : "forget");
}

static void name_bars(const struct member *member, struct node_status *status, struct pool *pool)
{
    const struct queue_ledger *ledger = &member->runtime.jobs.accounting.ledger;
    for (size_t i = 0; i < ledger->bars_count; i++) {
        if (ledger->bars[i].is_lifted || strcmp(ledger->bars[i].node, status->node.name) != 0)
            continue;
        status->state = status->cells || status->command_cores ? status->state : "barred";
        status->reason = bars_explain(&ledger->bars[i], pool);
    }
}

static void name_state(const struct member *member, struct node_status *status, struct pool *pool)
{
    const struct node_report *node_report =
        member->runtime.root ? grid_node_report(&member->runtime.root->grid, status->node.id) : NULL;
    status->link_rate =
        node_report ? link_tests_rates(&member->runtime.root->grid.link_tests, status->node.id).link : 0;
    status->link_delay_us = node_report ? node_report->link_delay_us : 0;
    status->disk_room = node_report ? node_report->room : 0;
    status->disk_bytes = node_report ? node_report->stored_bytes : 0;
    status->command_cores = node_report ? flows_cores_held(member->runtime.root->flows, status->node.id) : 0;
    status->state = status->cells || status->command_cores ? "working" : "idle";
    name_bars(member, status, pool);
    if (member->runtime.root && membership_suspects(member->tree.membership, status->node.id)) {
        status->state = "suspect";
        status->reason = "a neighbour cannot hear it";
    } else if (status->node.leaving) {
        status->state = "draining";
        status->reason = status_why_node_stays(member, status->node.id, pool);
    } else if (node_report && *node_report->away) {
        status->state = "away";
        status->reason = node_report->away;
    }
}

static void add_forecast(const struct root *root, struct node_status *status)
{
    const struct node_report *node_report = root ? grid_node_report(&root->grid, status->node.id) : NULL;
    if (!node_report)
        return;
    status->free_power = stay_free_power(&root->grid, status->node.id);
    status->subtree_free_power += status->free_power;
    if (node_report->availability.changes_ms)
        status->changes_in_us =
            max64(grid_time_of(&root->grid, node_report->availability.changes_ms) - root->grid.out->now, 1);
}

/* Only the root knows what a seat comes to in cores and GPUs. */
static void list_tenancies(const struct member *member, struct node_status *status, struct pool *pool)
{
    const struct root *root = member->runtime.root;
    const struct node_report *report = root ? grid_node_report(&root->grid, status->node.id) : NULL;
    seat_list seats = {0};
    node_list_seats(&status->node, &seats);
    status->tenancies = pool_alloc(pool, seats.count, sizeof *status->tenancies);
    vec_each (seat, &seats) {
        const struct job_entry *entry = jobs_find(&member->runtime.jobs, seat->job_key);
        if (entry)
            status->tenancies[status->tenancies_count++] =
                (struct tenancy){.job_key = seat->job_key,
                                 .id = entry->record->id,
                                 .cores = report ? seat_cores(*seat, report) : 0,
                                 .gpus = report ? __builtin_popcountll(seat_gpus(*seat, report)) : 0};
    }
    vec_free(&seats);
}

static void list_nodes(const struct member *member, struct status *status, struct pool *pool)
{
    const struct graph *graph = member->tree.peers.graph;
    struct node_status *nodes = status->nodes = pool_alloc(pool, graph->count, sizeof *nodes);
    status->nodes_count = graph->count;
    for (size_t i = 0; i < graph->count; i++) {
        nodes[i].node = graph->nodes[i];
        list_tenancies(member, &nodes[i], pool);
    }
    vec_each (orders, &member->runtime.order_table.all)
        count_cells(member, *orders, nodes, pool);
    if (member->runtime.root)
        add_node_report(member, nodes);
    for (size_t i = graph->count; i-- > 0;) {
        name_state(member, &nodes[i], pool);
        nodes[i].subtree_weight += nodes[i].node.weight;
        add_forecast(member->runtime.root, &nodes[i]);
        struct node_status *parent = status_of(member, nodes, nodes[i].node.parent);
        if (parent) {
            parent->subtree_weight += nodes[i].subtree_weight;
            parent->subtree_free_power += nodes[i].subtree_free_power;
        }
    }
}

static int by_age(const void *a, const void *b)
{
    const struct job_record *first = &((const struct job_status *)a)->record,
                            *second = &((const struct job_status *)b)->record;
    if (first->created != second->created)
        return first->created < second->created ? -1 : 1;
    return (first->job_key > second->job_key) - (first->job_key < second->job_key);
}

const struct status *status_of_grid(const struct member *member, struct pool *pool)
{
    if (member->tree.phase != TREE_MEMBER)
        return NULL;
    struct status *status = pool_alloc(pool, 1, sizeof *status);
    status->from_root = member->runtime.root != NULL;
    status->term = member->tree.peers.graph->record->term;
    status->now_ms = member->out.wall_ms;
    status->down = member->tree.peers.graph->record->down;
    status->down_count = member->tree.peers.graph->record->down_count;
    list_nodes(member, status, pool);
    status->jobs = pool_alloc(pool, member->runtime.jobs.all.count, sizeof *status->jobs);
    vec_each (entry, &member->runtime.jobs.all)
        if ((*entry)->record->state != JOB_FORGOTTEN)
            status->jobs[status->jobs_count++] = status_of_job(member, *entry, pool);
    qsort(status->jobs, status->jobs_count, sizeof *status->jobs, by_age);
    status->events = pool_alloc(pool, member->events.count, sizeof *status->events);
    vec_each (event, &member->events)
        status->events[status->events_count++] =
            (struct logged_event){.age_us = member->out.now - event->at,
                                  .text = event->text,
                                  .public_bytes = (int64_t)event->public_bytes};
    return status;
}
