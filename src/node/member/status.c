/* The grid as gridtop shows it: exact on the root, and from the cached graph elsewhere. */
#include "node/member/internal.h"
#include "partition/cost.h"
#include "root/flow/flows.h"
#include "root/queue/queue.h"
#include "root/simulation/coordinator.h"

#include <inttypes.h>

struct job_status status_of_job(const struct member *member, const struct job_entry *entry, struct pool *pool)
{
    struct job_status status = {.record = *entry->record};
    const struct root *root = member->run.root;
    const struct coordinator *coordinator = root ? root_coordinator(root, entry->record->run) : NULL;
    if (root)
        queue_explain(root, entry, &status, pool);
    if (root && entry->record->is_flow)
        flows_describe(root->flows, &status);
    if (!coordinator || entry->record->state != JOB_RUNNING)
        return status;
    double rate = forecast_rate(&coordinator->forecast);
    if (!rate && coordinator->step_us > 0)
        rate = SECOND / coordinator->step_us;
    status.cells_per_second = rate * (double)coordinator->spec->plan->cells;
    struct eta eta = {0};
    status.has_eta = coordinator_predict(coordinator, &eta);
    status.eta_s = eta.seconds;
    status.eta_low_s = eta.low;
    status.eta_high_s = eta.high;
    return status;
}

static struct node_status *status_of(const struct member *member, struct node_status *nodes, uint64_t id)
{
    const struct node *node = chart_find(member->tree.chart, id);
    return node ? &nodes[chart_index(member->tree.chart, node)] : NULL;
}

static double link_load(const struct coordinator *coordinator, uint64_t node, struct range blocks)
{
    const struct vitals *vitals = root_vitals(coordinator->root, node);
    if (!vitals || !vitals->link_rate || coordinator->step_us <= 0)
        return 0;
    struct claim claim = {
        .weight = 1, .link_rate = vitals->link_rate, .link_delay_us = vitals->link_delay_us};
    return cost_of_owner(coordinator->spec->plan, &claim, blocks, coordinator->balance.frame_steps).link_us /
           coordinator->step_us;
}

static void count_cells(const struct member *member, const struct orders *orders, struct node_status *nodes)
{
    const struct run *run = &member->run;
    const struct assignment *assignment = &orders->assignment;
    const struct job_entry *entry = jobs_find(&run->jobs, orders->run);
    const struct coordinator *coordinator = run->root ? root_coordinator(run->root, orders->run) : NULL;
    /* Blocks count for their new owners once they have arrived. */
    bool is_moving = coordinator && coordinator->legs_done <= coordinator->balance.move_leg;
    const struct owner *owners = is_moving ? assignment->before : assignment->owners;
    size_t count = is_moving ? assignment->before_count : assignment->owners_count;
    if (!entry || !entry->spec || !orders->grant.attempt || assignment->attempt != orders->grant.attempt)
        return;
    for (size_t i = 0; i < count; i++) {
        struct node_status *status = status_of(member, nodes, owners[i].node);
        if (!status)
            continue;
        status->cells += layout_cells(&entry->spec->plan->layout, owners_range(owners, i));
        status->link_load +=
            coordinator ? link_load(coordinator, owners[i].node, owners_range(owners, i)) : 0;
    }
}

static void add_vitals(const struct member *member, struct node_status *nodes)
{
    const struct root *root = member->run.root;
    claim_list claims = root_weigh_devices(root, NULL);
    for (size_t i = 0; i < member->tree.chart->count; i++)
        nodes[i].node.weight = 0;
    vec_each (claim, &claims) {
        struct node_status *status = status_of(member, nodes, claim->node);
        const struct vitals *vitals = root_vitals(root, claim->node);
        const struct gauge *gauge = &vitals->gauges[claim->device];
        status->node.weight += *vitals->away ? 0 : claim->weight;
        status->busy += status->cells ? gauge->busy / (double)vitals->devices_count : 0;
        status->devices = vitals->devices;
        status->devices_count = vitals->devices_count;
        if (gauge->fault && !gauge->attempt)
            status->reason = gauge->text;
    }
    vec_free(&claims);
}

const char *status_why_node_stays(const struct member *member, uint64_t node, struct pool *pool)
{
    const struct job_entry *entry = member->run.root ? root_keeps_node_for(member->run.root, node) : NULL;
    if (!entry)
        return "";
    int64_t state = entry->record->state;
    return pool_format(pool,
                       "it has the only copy of data of job %" PRId64
                       " (%s), and %s. Add a node with room, or %s the job",
                       entry->record->id, entry->record->name,
                       member->tree.chart->count > 1 ? "no other disk takes it" : "it is the last node",
                       state == JOB_DONE            ? "fetch or forget"
                       : job_state_is_active(state) ? "cancel"
                                                    : "forget");
}

static void name_state(const struct member *member, struct node_status *status, struct pool *pool)
{
    const struct vitals *vitals = member->run.root ? root_vitals(member->run.root, status->node.id) : NULL;
    status->link_rate = vitals ? vitals->link_rate : 0;
    status->link_delay_us = vitals ? vitals->link_delay_us : 0;
    status->command_cores = vitals ? flows_cores_held(member->run.root->flows, status->node.id, 0) : 0;
    status->state = status->cells || status->command_cores ? "working" : "idle";
    if (member->run.root && tree_suspects(&member->tree, status->node.id)) {
        status->state = "suspect";
        status->reason = "a neighbour cannot hear it";
    } else if (status->node.leaving) {
        status->state = "draining";
        status->reason = status_why_node_stays(member, status->node.id, pool);
    } else if (vitals && *vitals->away) {
        status->state = "away";
        status->reason = vitals->away;
    }
}

static void add_forecast(const struct root *root, struct node_status *status)
{
    const struct vitals *vitals = root ? root_vitals(root, status->node.id) : NULL;
    if (!vitals)
        return;
    status->free_power = queue_free_power(root, status->node.id);
    status->subtree_free_power += status->free_power;
    if (vitals->prospect.changes_ms)
        status->changes_in_us = max64(queue_time_of(root, vitals->prospect.changes_ms) - root->out->now, 1);
}

static void list_nodes(const struct member *member, struct status *status, struct pool *pool)
{
    const struct chart *chart = member->tree.chart;
    struct node_status *nodes = status->nodes = pool_alloc(pool, chart->count, sizeof *nodes);
    status->nodes_count = chart->count;
    for (size_t i = 0; i < chart->count; i++)
        nodes[i].node = chart->nodes[i];
    vec_each (orders, &member->run.book.all)
        count_cells(member, *orders, nodes);
    if (member->run.root)
        add_vitals(member, nodes);
    for (size_t i = chart->count; i-- > 0;) {
        name_state(member, &nodes[i], pool);
        nodes[i].subtree_weight += nodes[i].node.weight;
        add_forecast(member->run.root, &nodes[i]);
        struct node_status *parent = status_of(member, nodes, nodes[i].node.parent);
        if (parent) {
            parent->subtree_weight += nodes[i].subtree_weight;
            parent->subtree_free_power += nodes[i].subtree_free_power;
        }
    }
}

static int by_age(const void *a, const void *b)
{
    const struct record *first = &((const struct job_status *)a)->record,
                        *second = &((const struct job_status *)b)->record;
    if (first->created != second->created)
        return first->created < second->created ? -1 : 1;
    return (first->run > second->run) - (first->run < second->run);
}

const struct status *member_status(const struct member *member, struct pool *pool)
{
    if (member->tree.phase != TREE_MEMBER)
        return NULL;
    struct status *status = pool_alloc(pool, 1, sizeof *status);
    status->from_root = member->run.root != NULL;
    status->term = member->tree.chart->graph->term;
    list_nodes(member, status, pool);
    status->jobs = pool_alloc(pool, member->run.jobs.all.count, sizeof *status->jobs);
    vec_each (entry, &member->run.jobs.all)
        if ((*entry)->record->state != JOB_FORGOTTEN)
            status->jobs[status->jobs_count++] = status_of_job(member, *entry, pool);
    qsort(status->jobs, status->jobs_count, sizeof *status->jobs, by_age);
    status->events = pool_alloc(pool, member->events.count, sizeof *status->events);
    vec_each (event, &member->events)
        status->events[status->events_count++] =
            (struct happening){.age_us = member->out.now - event->at, .text = event->text};
    return status;
}
