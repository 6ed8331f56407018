#include "root/root.h"

#include "root/flow/flows.h"
#include "root/queue/queue.h"
#include "root/simulation/coordinator.h"
#include "root/storage/collector.h"

#define LOOK_GAP_US (500 * MILLISECOND)

struct roster_row {
    struct pool pool;
    const struct node_report *node_report;
    int64_t reported_at;
};

struct root *root_create(struct tree *tree, struct jobs *jobs, struct chunk_writer *chunk_writer)
{
    struct root *root = mem_zeroed(1, sizeof *root);
    *root = (struct root){.tree = tree,
                          .out = tree->out,
                          .jobs = jobs,
                          .chunk_writer = chunk_writer,
                          .began_at = tree->out->now};
    root->clients.jobs = jobs;
    root->collector = collector_create(root);
    root->flows = flows_create(root);
    vec_each (entry, &jobs->all)
        (*entry)->incomplete_since = 0;
    clients_follow_table(&root->clients);
    jobs->has_news = true;
    return root;
}

static void drop_row(struct root *root, size_t index)
{
    struct roster_row *row = root->roster.at[index];
    map_remove(&root->roster_by_node, row->node_report->node);
    vec_remove(&root->roster, index);
    pool_free(&row->pool);
    free(row);
}

void root_free(struct root *root)
{
    if (!root)
        return;
    vec_each (coordinator, &root->coordinators)
        coordinator_free(*coordinator);
    vec_free(&root->coordinators);
    free(root->allocations);
    vec_free(&root->queue.lease_ends);
    clients_free(&root->clients);
    vec_free(&root->pending);
    collector_free(root->collector);
    flows_free(root->flows);
    while (root->roster.count)
        drop_row(root, root->roster.count - 1);
    vec_free(&root->roster);
    map_free(&root->roster_by_node);
    catalog_free(&root->catalog);
    free(root);
}

void root_poke(struct root *root)
{
    root->has_news = true;
    outbox_wake(root->out, root->out->now);
}

void root_follow_tree(struct root *root)
{
    for (size_t i = root->roster.count; i-- > 0;) {
        uint64_t node = root->roster.at[i]->node_report->node;
        if (!graph_find(root->tree->graph, node)) {
            catalog_drop_node(&root->catalog, node, root->out->now);
            drop_row(root, i);
        }
    }
    bool new_generation = root->generation != root->tree->graph->record->generation;
    root->generation = root->tree->graph->record->generation;
    allocations_follow_tree(root);
    vec_each (coordinator, &root->coordinators)
        coordinator_follow_tree(*coordinator, new_generation);
    collector_follow_tree(root->collector);
    flows_follow_tree(root->flows);
    root_poke(root);
}

const struct node_report *root_node_report(const struct root *root, uint64_t node)
{
    const struct roster_row *row = map_get(&root->roster_by_node, node);
    return row ? row->node_report : NULL;
}

int64_t root_leave_time(const struct root *root, uint64_t node)
{
    const struct roster_row *row = map_get(&root->roster_by_node, node);
    int64_t left_us = row ? row->node_report->leaves_in_us : 0;
    return left_us > 0 && left_us < NEVER - row->reported_at ? row->reported_at + left_us : NEVER;
}

bool root_has_all_reports(const struct root *root)
{
    return root->roster.count >= root->tree->graph->count ||
           outbox_due(root->out, root->began_at + tree_timeout(root->tree));
}

static void on_node_report(struct root *root, const struct node_report *node_report)
{
    const struct node *node = graph_find(root->tree->graph, node_report->node);
    struct roster_row *row = map_get(&root->roster_by_node, node_report->node);
    if (!node || node_report->device_reports_count != node_report->devices_count)
        return;
    if (!row) {
        row = mem_zeroed(1, sizeof *row);
        map_put(&root->roster_by_node, node_report->node, row);
        vec_push(&root->roster, row);
    }
    if (!*node_report->away != (!row->node_report || !*row->node_report->away))
        outbox_log(root->out, "%s %s%s", node->name, *node_report->away ? "steps aside: " : "is back",
                   node_report->away);
    pool_free(&row->pool);
    row->reported_at = root->out->now;
    row->node_report = codec_clone(&node_report_codec, node_report, &row->pool);
    if (node_report->leaving)
        tree_mark_leaving(root->tree, node_report->node);
    vec_each (coordinator, &root->coordinators)
        coordinator_on_node_report(*coordinator, node, row->node_report);
}

void root_on_report(struct root *root, const struct report *report)
{
    for (size_t i = 0; i < report->recounted_count; i++)
        catalog_drop_node(&root->catalog, report->recounted[i], root->out->now);
    for (size_t i = 0; i < report->node_report_count; i++)
        on_node_report(root, &report->node_report[i]);
    for (size_t i = 0; i < report->inventory_count; i++)
        if (root_node_report(root, report->inventory[i].node))
            catalog_set(&root->catalog, report->inventory[i].node, &report->inventory[i].holding,
                        root->out->now);
    vec_each (coordinator, &root->coordinators)
        for (size_t i = 0; i < report->progress_count; i++)
            coordinator_on_progress(*coordinator, &report->progress[i]);
    root_poke(root);
}

void root_on_copied(struct root *root, const struct tagged *copied)
{
    collector_on_copied(root->collector, copied->tag);
}

const struct job_entry *root_keeps_node_for(const struct root *root, uint64_t node)
{
    const struct node_report *node_report = root_node_report(root, node);
    return node_report && !node_report->must_go ? collector_last_copy_on(root->collector, node) : NULL;
}

bool root_hands_over(const struct root *root)
{
    return root->tree->leaving && !root_keeps_node_for(root, root->tree->id);
}

struct coordinator *root_coordinator(const struct root *root, uint64_t job_key)
{
    vec_each (coordinator, &root->coordinators)
        if ((*coordinator)->entry->record->job_key == job_key)
            return *coordinator;
    return NULL;
}

/* A job that has lost its root needs a coordinator even without nodes, to count the rollback. */
static void appoint_coordinators(struct root *root)
{
    vec_each (entry, &root->jobs->all) {
        const struct job_record *record = (*entry)->record;
        if (!job_state_is_active(record->state) || root_coordinator(root, record->job_key))
            continue;
        bool was_stepping = record->state == JOB_RUNNING || record->state == JOB_RECOVERING;
        if (record->pause_wanted)
            jobs_pause(root->jobs, *entry);
        else if ((*entry)->spec && !record->is_flow && !root_hands_over(root) &&
                 (*entry)->held_until <= root->out->now &&
                 (was_stepping || root_has_nodes_for(root, record->job_key)))
            vec_push(&root->coordinators, coordinator_create(root, *entry));
    }
    root->has_led = true;
}

static void lead_jobs(struct root *root)
{
    clients_advance(&root->clients);
    queue_advance(root);
    appoint_coordinators(root);
    for (size_t i = root->coordinators.count; i-- > 0;) {
        if (coordinator_advance(root->coordinators.at[i]))
            continue;
        coordinator_dismiss(root->coordinators.at[i]);
        vec_remove(&root->coordinators, i);
        root_poke(root);
    }
    root_discard_replaced(root);
    allocations_advance(root);
    flows_advance(root->flows);
}

/* The root goes last, once it has nothing else to see to. */
static void release_leavers(struct root *root)
{
    const struct graph *graph = root->tree->graph;
    bool others_leave = false;
    for (size_t i = graph->count; i-- > 0;) {
        uint64_t id = graph->nodes[i].id;
        if (!graph->nodes[i].leaving ||
            (!i && (others_leave || root->coordinators.count || root->chunk_writer->chunks.count ||
                    !flows_flush(root->flows))))
            continue;
        if (root_keeps_node_for(root, id) || (!i && !outbox_due(root->out, root->lingers_until)))
            continue;
        others_leave = true;
        if (!collector_needs(root->collector, id) && !root_job_needs(root, id)) {
            tree_release(root->tree, id);
            if (!i)
                return;
        }
    }
}

void root_advance(struct root *root)
{
    if (root->jobs->has_news) {
        root->jobs->has_news = false;
        root->has_news = true;
        clients_follow_table(&root->clients);
    }
    bool looks = outbox_every(root->out, &root->look_at, LOOK_GAP_US);
    if (looks)
        root_publish_weights(root);
    if (looks || root->has_news || outbox_due(root->out, root->wake_at)) {
        /* The timers that the coordinator sets must outlast the calls in which it is not asked. */
        int64_t deadline = root->out->deadline;
        root->out->deadline = NEVER;
        root->has_news = false;
        lead_jobs(root);
        collector_advance(root->collector);
        release_leavers(root);
        root->wake_at = root->out->deadline;
        outbox_wake(root->out, deadline);
    }
}
