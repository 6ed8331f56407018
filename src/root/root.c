#include "root/root.h"

#include "jobtable/transitions.h"
#include "root/state/allocation.h"
#include "root/state/bars.h"
#include "root/state/weights.h"

#define LOOK_GAP_US (500 * MILLISECOND)

struct root *root_create(struct tree *tree, struct jobs *jobs, struct chunk_writer *chunk_writer,
                         bool splits_among_all)
{
    struct root *root = mem_zeroed(1, sizeof *root);
    root->grid = (struct grid){.peers = &tree->peers,
                               .out = tree->peers.out,
                               .membership = tree->membership,
                               .jobs = jobs,
                               .chunk_writer = chunk_writer,
                               .began_at = tree->peers.out->now,
                               .founded = tree->merge.founded,
                               .splits_among_all = splits_among_all,
                               .link_tests = {.peers = &tree->peers}};
    root->queue.grid = &root->grid;
    root->chronicle.queue = &root->queue;
    root->collector = collector_create(&root->grid);
    root->flows = flows_create(&root->grid);
    root->submissions =
        (struct submissions){.queue = &root->queue, .flows = root->flows, .clients.jobs = jobs};
    vec_each (entry, &jobs->all)
        (*entry)->incomplete_since = (*entry)->command_cores = 0;
    clients_follow_table(&root->submissions.clients);
    jobs->has_news = true;
    return root;
}

void root_free(struct root *root)
{
    if (!root)
        return;
    vec_each (coordinator, &root->coordinators)
        coordinator_free(*coordinator);
    vec_free(&root->coordinators);
    submissions_free(&root->submissions);
    chronicle_free(&root->chronicle);
    queue_free(&root->queue);
    collector_free(root->collector);
    flows_free(root->flows);
    grid_free(&root->grid);
    free(root);
}

void root_follow_tree(struct root *root)
{
    struct grid *grid = &root->grid;
    bool new_generation = root->generation != grid->peers->graph->record->generation;
    root->generation = grid->peers->graph->record->generation;
    grid_follow_tree(grid);
    chronicle_follow_tree(&root->chronicle);
    allocation_follow_tree(grid);
    vec_each (coordinator, &root->coordinators)
        coordinator_follow_tree(*coordinator, new_generation);
    collector_follow_tree(root->collector);
    flows_follow_tree(root->flows);
    grid_poke(grid);
}

void root_on_report(struct root *root, const struct report *report)
{
    struct grid *grid = &root->grid;
    for (size_t i = 0; i < report->recounted_count; i++)
        catalog_drop_node(&grid->catalog, report->recounted[i], grid->out->now);
    for (size_t i = 0; i < report->nodes_count; i++) {
        const struct node_report *kept = grid_on_node_report(grid, &report->nodes[i]);
        for (size_t c = 0; kept && c < root->coordinators.count; c++)
            coordinator_on_node_report(root->coordinators.at[c], kept);
    }
    for (size_t i = 0; i < report->inventory_count; i++)
        if (grid_node_report(grid, report->inventory[i].node))
            catalog_set(&grid->catalog, report->inventory[i].node, &report->inventory[i].holding,
                        grid->out->now);
    vec_each (coordinator, &root->coordinators)
        for (size_t i = 0; i < report->progress_count; i++)
            coordinator_on_progress(*coordinator, &report->progress[i]);
    grid_poke(grid);
}

void root_on_link_result(struct root *root, uint64_t receiver, const struct link_test *result)
{
    link_tests_on_result(&root->grid.link_tests, receiver, result);
    if (root->grid.link_tests.awaited <= 0)
        grid_poke(&root->grid);
}

struct coordinator *root_coordinator(const struct root *root, uint64_t job_key)
{
    vec_each (coordinator, &root->coordinators)
        if (coordinator_attempt(*coordinator)->entry->record->job_key == job_key)
            return *coordinator;
    return NULL;
}

/* A job that has lost its root needs a coordinator even without nodes, to count the rollback. */
static void appoint_coordinators(struct root *root)
{
    struct grid *grid = &root->grid;
    vec_each (entry, &grid->jobs->all) {
        const struct job_record *record = (*entry)->record;
        if (!job_state_is_active(record->state) || (*entry)->activity.has_coordinator)
            continue;
        bool was_stepping = record->state == JOB_RUNNING || record->state == JOB_RECOVERING;
        if (record->pause_wanted)
            jobs_pause(grid->jobs, *entry);
        else if ((*entry)->spec && !record->is_flow && !grid->root_hands_over &&
                 (*entry)->held_until <= grid->out->now &&
                 (was_stepping || allocation_has_nodes_for(grid, record->job_key)))
            vec_push(&root->coordinators, coordinator_create(grid, *entry, grid->founded && !root->has_led));
    }
    root->has_led = true;
}

static void advance_coordinators(struct root *root)
{
    for (size_t i = root->coordinators.count; i-- > 0;) {
        if (coordinator_advance(root->coordinators.at[i]))
            continue;
        coordinator_dismiss(root->coordinators.at[i]);
        vec_remove(&root->coordinators, i);
        grid_poke(&root->grid);
    }
}

/* A job lets its seat go once its blocks have moved away and its commands have ended. */
static bool uses_more(const void *context, uint64_t node, struct seat kept)
{
    const struct root *root = context;
    const struct coordinator *coordinator = root_coordinator(root, kept.job_key);
    return coordinator ? coordinator_uses(coordinator, node) : flows_use_more(root->flows, node, kept);
}

static void switch_nodes(struct root *root)
{
    vec_each (allocation, &root->grid.allocations)
        allocation_switch(&root->grid, allocation, uses_more, root);
}

static bool is_needed(const struct root *root, uint64_t node)
{
    vec_each (coordinator, &root->coordinators)
        if (coordinator_needs(*coordinator, node))
            return true;
    return collector_needs(root->collector, node);
}

/* Returns whether the root may go too. It is the last. */
static bool release_leavers(struct root *root)
{
    struct grid *grid = &root->grid;
    const struct graph *graph = grid->peers->graph;
    bool others_leave = false;
    for (size_t i = graph->count; i-- > 1;) {
        uint64_t id = graph->nodes[i].id;
        if (!graph->nodes[i].leaving || collector_keeps_node_for(root->collector, id))
            continue;
        others_leave = true;
        if (!is_needed(root, id))
            membership_release(grid->membership, id);
    }
    uint64_t self = grid->peers->id;
    return graph->nodes[0].leaving && !others_leave && !root->coordinators.count &&
           !grid->chunk_writer->chunks.count && flows_flush(root->flows) &&
           !collector_keeps_node_for(root->collector, self) && outbox_due(grid->out, grid->lingers_until) &&
           !is_needed(root, self);
}

static void note_hand_over(struct root *root)
{
    const struct peers *peers = root->grid.peers;
    root->grid.root_hands_over = peers->leaving && !collector_keeps_node_for(root->collector, peers->id);
}

static bool lead(struct root *root)
{
    clients_advance(&root->submissions.clients);
    queue_advance(&root->queue);
    chronicle_advance(&root->chronicle);
    switch_nodes(root); /* so that coordinators know which changes have to wait for commands */
    appoint_coordinators(root);
    advance_coordinators(root);
    if (link_tests_advance(&root->grid.link_tests))
        grid_poke(&root->grid);
    submissions_discard_replaced(&root->submissions);
    switch_nodes(root);
    flows_advance(root->flows);
    chronicle_meter(&root->chronicle);
    collector_advance(root->collector);
    note_hand_over(root);
    return release_leavers(root);
}

bool root_advance(struct root *root)
{
    struct grid *grid = &root->grid;
    struct outbox *out = grid->out;
    note_hand_over(root);
    if (grid->jobs->has_news) {
        grid->jobs->has_news = false;
        grid->has_news = true;
        bars_follow_table(grid);
        clients_follow_table(&root->submissions.clients);
    }
    bool looks = outbox_every(out, &root->look_at, LOOK_GAP_US);
    if (looks)
        weights_publish(grid);
    if (!looks && !grid->has_news && !outbox_due(out, root->wake_at))
        return false;
    /* The timers that the parts set must outlast the calls in which they are not asked. */
    int64_t deadline = out->deadline;
    out->deadline = NEVER;
    grid->has_news = false;
    bool may_go = lead(root);
    root->wake_at = out->deadline;
    outbox_wake(out, deadline);
    return may_go;
}
