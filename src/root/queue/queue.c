#include "root/queue/queue.h"

#include "root/simulation/coordinator.h"

#include <inttypes.h>

#define PLAN_GAP_US (400 * MILLISECOND)
/* How long a job that cannot start keeps its nodes, and then leaves them to others. */
#define STALL_US (3 * SECOND)
#define RETRY_US MINUTE
/* The usage that a power cut may lose. */
#define BOOKS_GAP_US MINUTE
/* A node that is expected to go sooner is a poor parent, and a poor place for copies. */
#define FLEETING_US (2 * HOUR)

bool queue_holds(const struct job_entry *entry)
{
    return entry->spec && job_state_is_active(entry->record->state) && !entry->record->pause_wanted &&
           (!entry->record->is_flow || entry->has_commands);
}

static void notice_stall(struct root *root, struct job_entry *entry)
{
    struct ticket *ticket = &entry->ticket;
    const struct coordinator *coordinator = root_coordinator(root, entry->record->run);
    if (!coordinator || coordinator->attempt || entry->record->state != JOB_WAITING ||
        root_awaits_commands(root, entry->record->run))
        ticket->sound_at = root->out->now;
    if (coordinator && coordinator->attempt)
        ticket->stalled_until = 0;
    else if (root->out->now - ticket->sound_at >= STALL_US)
        ticket->stalled_until = root->out->now + RETRY_US;
}

static void enforce_time(struct root *root, struct job_entry *entry)
{
    const struct record *record = entry->record;
    int64_t limit = queue_holds(entry) ? entry->spec->job->needs.time_us : 0;
    if (limit <= 0 || record->time_used_us < limit)
        return;
    outbox_log(root->out, "job %" PRId64 " (%s) has had its %s, and pauses", record->id, record->name,
               units_duration(limit).text);
    jobs_time_out(root->jobs, entry);
}

/* Leases, turns and time limits stand still while a job compiles and loads, so each start gets somewhere. */
static void keep_time(struct root *root, struct job_entry *entry, int64_t elapsed)
{
    struct ticket *ticket = &entry->ticket;
    int64_t wall_ms = root->out->wall_ms;
    int64_t elapsed_ms = root->out->now / MILLISECOND - (root->out->now - elapsed) / MILLISECOND;
    books_charge(&root->jobs->books, entry->record->owner, wall_ms - elapsed_ms, wall_ms, ticket->cores);
    root->queue.has_charges = true;
    ticket->served_at = root->out->now;
    if (entry->record->state == JOB_RUNNING)
        jobs_use_time(entry, elapsed);
    else if (ticket->until > root->out->now - elapsed)
        ticket->until += elapsed;
    notice_stall(root, entry);
    enforce_time(root, entry);
}

static void keep_books(struct root *root)
{
    struct queue *queue = &root->queue;
    bool one_has_ended = false;
    vec_each (entry, &root->jobs->all) {
        struct ticket *ticket = &(*entry)->ticket;
        if (ticket->intent != (*entry)->record->intent)
            ticket->stalled_until = 0;
        ticket->intent = (*entry)->record->intent;
        if (ticket->cores && queue->kept_at)
            keep_time(root, *entry, root->out->now - queue->kept_at);
        else
            ticket->sound_at = root->out->now;
        if (!queue_holds(*entry) || !queue->kept_at) {
            one_has_ended |= ticket->cores > 0;
            *ticket = (struct ticket){0};
        }
    }
    queue->kept_at = root->out->now;
    if (queue->has_charges && (one_has_ended || root->out->now >= queue->publish_at)) {
        books_publish(&root->jobs->books, root->tree);
        queue->has_charges = false;
        queue->publish_at = root->out->now + BOOKS_GAP_US;
    }
}

/* A hash of the jobs and nodes that take part. A change in it calls for a new plan at once. */
static uint64_t hash_cast(const struct root *root)
{
    uint64_t hash = hash_pair((uint64_t)root->jobs->books.ledger.stamp, root_has_census(root));
    vec_each (entry, &root->jobs->all)
        if (queue_holds(*entry))
            hash = hash_pair(hash, (*entry)->record->run + (uint64_t)(*entry)->record->intent);
    for (size_t i = 0; i < root->tree->chart->count; i++) {
        const struct node *node = &root->tree->chart->nodes[i];
        const struct vitals *vitals = root_vitals(root, node->id);
        hash = hash_pair(hash, node->id + (vitals && !*vitals->away && !node->leaving));
    }
    return hash;
}

/* The grid's only job, if it is elastic; else NULL. */
static const struct share_job *lone_elastic_job(const struct share_grid *grid)
{
    return grid->jobs.count == 1 && !grid->jobs.at->cores ? grid->jobs.at : NULL;
}

/* A job that has the grid to itself gets even the nodes that have not reported or cannot work now, so that
 * they are ready the moment that they can, and so that it can say what it lacks. */
static void allot(struct root *root, const struct queue_model *model)
{
    const struct share_job *lone = lone_elastic_job(&model->grid);
    lone = lone && lone->zone ? NULL : lone;
    for (size_t i = 0, h = 0; i < root->tree->chart->count; i++) {
        uint64_t node = root->tree->chart->nodes[i].id;
        const struct share_host *host =
            h < model->nodes.count && model->nodes.at[h] == node ? &model->grid.hosts.at[h++] : NULL;
        const struct share_job *job = host ? host->job : NULL;
        if (lone && (!host || host->from > root->out->now || (!lone->held_cores && !host->is_reserved)))
            job = lone;
        root_allot(root, node, job ? queue_model_entry(model, job)->record->run : 0);
        if (host)
            tree_set_fleeting(root->tree, node,
                              !host->is_server && host->until - root->out->now < FLEETING_US);
    }
}

static void fill_ticket(const struct root *root, const struct queue_model *model, const struct share_job *job)
{
    struct job_entry *entry = queue_model_entry(model, job);
    struct ticket *ticket = &entry->ticket;
    ticket->until = job->until;
    ticket->start = job->start;
    ticket->cores = job->held_cores;
    ticket->is_leased = job->cores > 0;
    ticket->resumes_at = job->resumes_at;
    ticket->is_replenished = job->cores && job->cores <= model->lasting_cores;
    ticket->is_stalled = job->is_stalled;
    ticket->is_urgent = !job->held_cores && (ticket->is_urgent || queue_is_late(root, entry, job->start));
    /* The nodes of its zone may only be restarting, so they are given a timeout to come back. */
    if (!job->zone || job->start != NEVER || job->is_stalled)
        ticket->offer_at = 0;
    else if (!ticket->offer_at)
        ticket->offer_at = root->out->now + tree_timeout(root->tree);
}

static void note_plan(struct root *root, const struct queue_model *model)
{
    struct queue *queue = &root->queue;
    queue->lease_ends.count = 0;
    queue->rival_id = 0;
    queue->cores = model->cores;
    vec_each (job, &model->grid.jobs) {
        const struct job_entry *entry = queue_model_entry(model, job);
        fill_ticket(root, model, job);
        if (job->held_cores && (!job->cores || !queue->rival_id))
            queue->rival_id = entry->record->id;
        if (job->held_cores && job->cores)
            vec_push(&queue->lease_ends,
                     (struct lease_end){.id = entry->record->id, .at = share_lease_end(&model->grid, job)});
    }
}

/* Offers take a plan for each zone, so only the job that has been due for longest gets them. */
static void offer_stranded_job(struct root *root, struct queue_model *model)
{
    struct share_job *first = NULL;
    int64_t due_at = root->out->now;
    vec_each (job, &model->grid.jobs) {
        int64_t offer_at = queue_model_entry(model, job)->ticket.offer_at;
        if (offer_at && offer_at < due_at) {
            due_at = offer_at;
            first = job;
        }
    }
    if (!first)
        return;
    queue_model_entry(model, first)->ticket.offer_at = 0;
    queue_offer_again(root, model, first);
}

static void make_plan(struct root *root, bool has_new_cast)
{
    struct queue *queue = &root->queue;
    struct queue_model model;
    queue_model_make(&model, root, NULL);
    bool has_new_sizes = queue_size_jobs(root, &model);
    model.grid.rebalances = has_new_cast || has_new_sizes || root->out->now >= queue->rebalance_at;
    if (model.grid.rebalances)
        queue->rebalance_at = root->out->now + books_rules(&root->jobs->books).turn_us;
    /* Among jobs that compete, a node that has not reported yet would look lost. */
    if (root_has_census(root) || lone_elastic_job(&model.grid)) {
        offer_stranded_job(root, &model);
        share_plan(&model.grid);
        allot(root, &model);
        note_plan(root, &model);
        queue->has_planned = true;
    }
    queue_model_free(&model);
}

void queue_advance(struct root *root)
{
    struct queue *queue = &root->queue;
    if (hash_cast(root) == queue->cast && root->out->now < queue->kept_at + PLAN_GAP_US)
        return;
    keep_books(root);
    uint64_t cast = hash_cast(root);
    make_plan(root, cast != queue->cast);
    queue->cast = cast;
}
