#include "root/queue/queue.h"

#include "jobtable/transitions.h"
#include "root/queue/hosts.h"
#include "root/queue/offers.h"
#include "root/queue/sizing.h"
#include "root/state/allocation.h"

#include <inttypes.h>

#define PLAN_GAP_US (400 * MILLISECOND)
/* How long a job that cannot start keeps its nodes, and then leaves them to others. */
#define STALL_US (3 * SECOND)
#define RETRY_US MINUTE
/* Such jobs try one at a time: two might each lack what the other holds, and many would leave others no time.
 */
#define RETRY_GAP_US (4 * STALL_US)
/* The usage that a power cut may lose. */
#define ACCOUNTING_GAP_US MINUTE
/* A node that is expected to go sooner is a poor parent, and a poor place for copies. */
#define LEAVES_SOON_US (2 * HOUR)

static int64_t next_try(const struct grid *grid, const struct job_entry *entry)
{
    int64_t at = grid->out->now + RETRY_US;
    vec_each (other, &grid->jobs->all)
        at = *other == entry ? at : max64(at, (*other)->queue_entry.stalled_until + RETRY_GAP_US);
    return at;
}

static void notice_stall(struct grid *grid, struct job_entry *entry)
{
    struct queue_entry *queue_entry = &entry->queue_entry;
    if (!entry->activity.has_coordinator || entry->activity.has_attempt ||
        entry->record->state != JOB_WAITING || allocation_awaits_commands(grid, entry->record->job_key))
        queue_entry->unstuck_at = grid->out->now;
    if (entry->activity.has_attempt)
        queue_entry->stalled_until = 0;
    else if (grid->out->now - queue_entry->unstuck_at >= STALL_US)
        queue_entry->stalled_until = next_try(grid, entry);
}

static void enforce_time(struct grid *grid, struct job_entry *entry)
{
    const struct job_record *record = entry->record;
    int64_t limit = queue_holds(entry) ? entry->spec->job->needs.time_us : 0;
    if (limit <= 0 || record->time_used_us < limit)
        return;
    outbox_log(grid->out, "job %" PRId64 " (%s) has had its %s, and pauses", record->id, record->name,
               units_duration(limit).text);
    jobs_time_out(grid->jobs, entry);
}

static void charge(struct queue *queue, const struct job_entry *entry, int64_t elapsed)
{
    struct grid *grid = queue->grid;
    int64_t cores = allocation_cores_used(grid, entry), wall_ms = grid->out->wall_ms;
    int64_t elapsed_ms = grid->out->now / MILLISECOND - (grid->out->now - elapsed) / MILLISECOND;
    if (!cores)
        return;
    accounting_charge(&grid->jobs->accounting, entry->record->owner, wall_ms - elapsed_ms, wall_ms, cores);
    queue->has_charges = true;
}

/* Leases, turns and time limits stand still while a job compiles and loads, so each start gets somewhere.
 * A flow does neither: if it runs nothing, its nodes are too narrow, and its turn on them must end. */
static void keep_time(struct queue *queue, struct job_entry *entry, int64_t elapsed)
{
    struct grid *grid = queue->grid;
    struct queue_entry *queue_entry = &entry->queue_entry;
    queue_entry->served_at = grid->out->now;
    if (entry->record->state == JOB_RUNNING)
        jobs_use_time(entry, elapsed);
    else if (!entry->record->is_flow && queue_entry->until > grid->out->now - elapsed)
        queue_entry->until += elapsed;
    notice_stall(grid, entry);
    enforce_time(grid, entry);
}

static void keep_accounts(struct queue *queue)
{
    struct grid *grid = queue->grid;
    bool one_has_ended = false;
    vec_each (entry, &grid->jobs->all) {
        struct queue_entry *queue_entry = &(*entry)->queue_entry;
        if (queue_entry->intent != (*entry)->record->intent)
            queue_entry->stalled_until = 0;
        queue_entry->intent = (*entry)->record->intent;
        if (queue->kept_at)
            charge(queue, *entry, grid->out->now - queue->kept_at);
        if (queue_entry->cores && queue->kept_at)
            keep_time(queue, *entry, grid->out->now - queue->kept_at);
        else
            queue_entry->unstuck_at = grid->out->now;
        if (!queue_holds(*entry) || !queue->kept_at) {
            one_has_ended |= queue_entry->cores > 0;
            *queue_entry = (struct queue_entry){0};
        }
    }
    queue->kept_at = grid->out->now;
    if (queue->has_charges && (one_has_ended || grid->out->now >= queue->publish_at)) {
        accounting_publish(&grid->jobs->accounting, grid->peers);
        queue->has_charges = false;
        queue->publish_at = grid->out->now + ACCOUNTING_GAP_US;
    }
}

/* A hash of the jobs and nodes that take part. A change in it calls for a new plan at once. */
static uint64_t hash_participants(const struct grid *grid)
{
    uint64_t hash = hash_pair((uint64_t)grid->jobs->accounting.ledger.stamp, grid_has_all_reports(grid));
    vec_each (entry, &grid->jobs->all)
        if (queue_holds(*entry))
            hash = hash_pair(hash, (*entry)->record->job_key + (uint64_t)(*entry)->record->intent);
    for (size_t i = 0; i < grid->peers->graph->count; i++) {
        const struct node *node = &grid->peers->graph->nodes[i];
        const struct node_report *node_report = grid_node_report(grid, node->id);
        hash = hash_pair(hash, node->id + (node_report && !*node_report->away && !node->leaving));
    }
    return hash;
}

/* The grid's only job, if it is elastic; else NULL. */
static const struct share_job *lone_elastic_job(const struct share_grid *grid)
{
    return grid->jobs.count == 1 && !grid->jobs.at->cores ? grid->jobs.at : NULL;
}

static uint64_t key_of(const struct queue_model *model, const struct share_job *job)
{
    return queue_model_entry(model, job)->record->job_key;
}

static void list_seats(const struct queue_model *model, size_t node, const struct share_job *lone,
                       seat_list *seats)
{
    bool is_full = true;
    for (size_t i = model->first_hosts.at[node]; i < model->first_hosts.at[node + 1]; i++) {
        const struct share_host *host = &model->grid.hosts.at[i];
        const struct share_job *job = host->job;
        if (lone && (host->from > model->grid.now || (!lone->held_cores && !host->is_reserved)))
            job = lone;
        is_full &= job != NULL;
        if (job)
            hosts_add_to_seat(seats, key_of(model, job), model->parts.at[i]);
    }
    if (is_full && seats->count == 1)
        *seats->at = (struct seat){.job_key = seats->at->job_key, .is_whole = true};
}

/* A job that has the grid to itself gets even the nodes that have not reported or cannot work now, so that
 * they are ready the moment that they can, and so that it can say what it lacks. */
static void allocate(struct grid *grid, const struct queue_model *model)
{
    const struct share_job *lone = lone_elastic_job(&model->grid);
    lone = lone && (lone->zone || lone->allowance || lone->memory > model->memory) ? NULL : lone;
    seat_list seats = {0};
    for (size_t i = 0, n = 0; i < grid->peers->graph->count; i++) {
        uint64_t node = grid->peers->graph->nodes[i].id;
        seats.count = 0;
        if (n < model->nodes.count && model->nodes.at[n] == node) {
            const struct share_host *host = &model->grid.hosts.at[model->first_hosts.at[n]];
            membership_set_leaves_soon(grid->membership, node,
                                       !host->is_server && host->until - grid->out->now < LEAVES_SOON_US);
            list_seats(model, n++, lone, &seats);
        } else if (lone) {
            vec_push(&seats, (struct seat){.job_key = key_of(model, lone), .is_whole = true});
        }
        allocation_want(grid, node, &seats);
    }
    vec_free(&seats);
}

static void fill_queue_entry(const struct grid *grid, const struct queue_model *model,
                             const struct share_job *job)
{
    struct job_entry *entry = queue_model_entry(model, job);
    struct queue_entry *queue_entry = &entry->queue_entry;
    queue_entry->until = job->until;
    queue_entry->start = job->start;
    queue_entry->cores = job->held_cores;
    queue_entry->memory = job->held_memory;
    queue_entry->is_leased = job->cores > 0;
    queue_entry->resumes_at = job->resumes_at;
    queue_entry->is_replenished = job->cores && job->cores <= model->lasting_cores;
    queue_entry->is_stalled = job->is_stalled;
    queue_entry->is_over_limit = job->is_over_limit;
    queue_entry->is_urgent =
        !job->held_cores && (queue_entry->is_urgent || queue_is_late(grid, entry, job->start));
    /* The nodes of its zone may only be restarting, so they are given a timeout to come back. */
    if (!job->zone || job->insists_on_zone || job->start != NEVER || job->is_stalled || job->is_over_limit)
        queue_entry->offer_at = 0;
    else if (!queue_entry->offer_at)
        queue_entry->offer_at = grid->out->now + peers_timeout(grid->peers);
}

static void note_plan(struct queue *queue, const struct queue_model *model)
{
    const struct grid *grid = queue->grid;
    queue->lease_ends.count = 0;
    queue->rival_id = 0;
    queue->cores = model->cores;
    vec_each (job, &model->grid.jobs) {
        const struct job_entry *entry = queue_model_entry(model, job);
        fill_queue_entry(grid, model, job);
        if (job->held_cores && (!job->cores || !queue->rival_id))
            queue->rival_id = entry->record->id;
        if (job->held_cores && job->cores)
            vec_push(&queue->lease_ends,
                     (struct lease_end){.id = entry->record->id, .at = share_lease_end(&model->grid, job)});
    }
}

/* Offers take a plan for each zone, so only the job that has been due for longest gets them. */
static void offer_stranded_job(struct grid *grid, struct queue_model *model)
{
    struct share_job *first = NULL;
    int64_t due_at = grid->out->now;
    vec_each (job, &model->grid.jobs) {
        int64_t offer_at = queue_model_entry(model, job)->queue_entry.offer_at;
        if (offer_at && offer_at < due_at) {
            due_at = offer_at;
            first = job;
        }
    }
    if (!first)
        return;
    queue_model_entry(model, first)->queue_entry.offer_at = 0;
    queue_offer_again(grid, model, first);
}

static void make_plan(struct queue *queue, bool has_new_participants)
{
    struct grid *grid = queue->grid;
    struct queue_model model;
    queue_model_make(&model, grid, queue->has_planned, NULL);
    bool has_new_sizes = queue_size_jobs(grid, &model);
    model.grid.rebalances = has_new_participants || has_new_sizes || grid->out->now >= queue->rebalance_at;
    if (model.grid.rebalances)
        queue->rebalance_at = grid->out->now + accounting_rules(&grid->jobs->accounting).turn_us;
    /* Among jobs that compete, a node that has not reported yet would look lost. */
    if (grid_has_all_reports(grid) || lone_elastic_job(&model.grid)) {
        offer_stranded_job(grid, &model);
        share_plan(&model.grid);
        allocate(grid, &model);
        note_plan(queue, &model);
        queue->has_planned = true;
    }
    queue_model_free(&model);
}

void queue_advance(struct queue *queue)
{
    struct grid *grid = queue->grid;
    if (hash_participants(grid) == queue->participants && grid->out->now < queue->kept_at + PLAN_GAP_US)
        return;
    keep_accounts(queue);
    uint64_t participants = hash_participants(grid);
    make_plan(queue, participants != queue->participants);
    queue->participants = participants;
}

void queue_free(struct queue *queue)
{
    vec_free(&queue->lease_ends);
}
