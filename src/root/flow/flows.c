#include "root/flow/flows.h"

#include "jobtable/transitions.h"
#include "replica/buddy.h"
#include "root/flow/failures.h"
#include "root/flow/manager.h"
#include "root/flow/suspended.h"
#include "root/flow/task_logs.h"

#include <inttypes.h>

enum { MOST_ENDS_TOLD = 512, MOST_FILES_WANTED = 256 };
/* An ended flow's manager is dismissed once no client has asked for this long. */
#define LINGER_US MINUTE

struct flows {
    struct grid *grid;
    VEC(struct flow_manager *) managers;
    attempt_list attempts;
    struct clusters clusters;
    uint64_t members; /* the sum of their ids */
};

struct flows *flows_create(struct grid *grid)
{
    struct flows *flows = mem_zeroed(1, sizeof *flows);
    flows->grid = grid;
    return flows;
}

void flows_free(struct flows *flows)
{
    vec_each (manager, &flows->managers)
        flow_manager_free(*manager);
    vec_free(&flows->managers);
    vec_free(&flows->attempts);
    clusters_free(&flows->clusters);
    free(flows);
}

static struct flow_manager *find_flow_manager(const struct flows *flows, uint64_t job_key)
{
    vec_each (manager, &flows->managers)
        if ((*manager)->outcome_log.job_key == job_key)
            return *manager;
    return NULL;
}

/* NULL unless the job is a flow's. */
static struct flow_manager *appoint(struct flows *flows, uint64_t job_key)
{
    struct flow_manager *manager = find_flow_manager(flows, job_key);
    struct job_entry *entry = manager ? NULL : jobs_find(flows->grid->jobs, job_key);
    if (entry && entry->spec && entry->spec->flow) {
        manager = flow_manager_create(flows->grid, entry, &flows->attempts, &flows->clusters);
        vec_push(&flows->managers, manager);
        grid_poke(flows->grid);
    }
    if (manager)
        manager->needed_at = flows->grid->out->now;
    return manager;
}

void flows_follow_tree(struct flows *flows)
{
    const struct graph *graph = flows->grid->peers->graph;
    uint64_t members = 0;
    for (size_t i = 0; i < graph->count; i++)
        members += graph->nodes[i].id;
    if (members == flows->members)
        return;
    flows->members = members;
    for (size_t i = flows->attempts.count; i-- > 0;)
        if (!graph_find(graph, flows->attempts.at[i].node))
            vec_remove(&flows->attempts, i);
    vec_each (manager, &flows->managers)
        (*manager)->must_review = true;
}

static struct task_attempt *find_attempt(const struct flows *flows, uint64_t node,
                                         const struct task_mark *mark)
{
    vec_each (attempt, &flows->attempts)
        if (attempt->node == node && attempt->mark.key == mark->key && attempt->mark.job_key == mark->job_key)
            return attempt;
    return NULL;
}

void flows_on_running(struct flows *flows, uint64_t from, const struct task_mark *mark)
{
    if (find_attempt(flows, from, mark) || !graph_find(flows->grid->peers->graph, from) || mark->cores < 0 ||
        mark->cores > FLOW_MAX_CORES || mark->memory < 0 || mark->memory > JOB_MAX_NEEDED_BYTES)
        return;
    struct flow_manager *manager = appoint(flows, mark->job_key);
    vec_push(&flows->attempts,
             (struct task_attempt){.mark = *mark, .node = from, .began_at = flows->grid->out->now});
    if (manager)
        manager->must_review = true;
    grid_poke(flows->grid);
}

void flows_on_outcome(struct flows *flows, uint64_t from, struct task_outcome *outcome)
{
    const struct node *node = graph_find(flows->grid->peers->graph, from);
    const struct task_attempt *listed = find_attempt(flows, from, &outcome->mark);
    const struct job_entry *entry = jobs_find(flows->grid->jobs, outcome->mark.job_key);
    struct task_attempt attempt = listed ? *listed : (struct task_attempt){0};
    if (listed)
        vec_remove(&flows->attempts, (size_t)(listed - flows->attempts.at));
    struct flow_manager *manager =
        listed || (entry && entry->record->state != JOB_DONE) ? appoint(flows, outcome->mark.job_key) : NULL;
    if (manager && node)
        flow_manager_on_outcome(manager, listed ? &attempt : NULL, node, outcome);
    grid_poke(flows->grid);
}

void flows_on_chunk(struct flows *flows, const struct chunk *chunk, struct buf *data)
{
    vec_each (manager, &flows->managers)
        outcome_log_on_chunk(&(*manager)->outcome_log, chunk, data);
}

static void stop_unwanted(struct flows *flows)
{
    vec_each (attempt, &flows->attempts) {
        const struct flow_manager *manager = find_flow_manager(flows, attempt->mark.job_key);
        if (attempt->is_stopping || (manager && flow_manager_wants(manager, attempt->mark.key)))
            continue;
        attempt->is_stopping = true;
        peers_send(flows->grid->peers, attempt->node, MSG_TASK_STOP, &attempt->mark, NULL);
    }
}

/* An attempt that is told to stop pauses its simulation, but its node may be lost. */
static void pause_with_flow(struct grid *grid, struct job_entry *entry)
{
    const struct job_record *record = entry->record;
    if (!record->flow || !job_state_is_active(record->state))
        return;
    const struct job_entry *flow = jobs_find(grid->jobs, record->flow);
    if (flow && !job_state_is_active(flow->record->state) && !record->pause_wanted) {
        jobs_ask_pause(grid->jobs, entry);
        grid_poke(grid);
    }
}

static void count_command_cores(struct flows *flows)
{
    struct grid *grid = flows->grid;
    vec_each (allocation, &grid->allocations)
        allocation->command_cores = 0;
    vec_each (entry, &grid->jobs->all)
        (*entry)->command_cores = 0;
    vec_each (attempt, &flows->attempts) {
        const struct node *node = graph_find(grid->peers->graph, attempt->node);
        if (node)
            grid->allocations.at[graph_index(grid->peers->graph, node)].command_cores += attempt->mark.cores;
        struct job_entry *entry = jobs_find(grid->jobs, attempt->mark.job_key);
        if (entry && !suspended_holds(grid, attempt))
            entry->command_cores += attempt->mark.cores;
    }
}

void flows_advance(struct flows *flows)
{
    if (!grid_has_all_reports(flows->grid))
        return;
    vec_each (entry, &flows->grid->jobs->all) {
        const struct job_record *record = (*entry)->record;
        if (record->is_flow &&
            (job_state_is_active(record->state) || (record->state == JOB_DONE && !record->fetched)))
            appoint(flows, record->job_key);
        pause_with_flow(flows->grid, *entry);
    }
    for (size_t i = 0; i < flows->managers.count;) {
        if (flows->managers.at[i]->entry->record->state == JOB_FORGOTTEN ||
            flows->grid->out->now > flows->managers.at[i]->needed_at + LINGER_US) {
            flow_manager_free(flows->managers.at[i]);
            vec_remove(&flows->managers, i);
        } else {
            flow_manager_advance(flows->managers.at[i++]);
        }
    }
    stop_unwanted(flows);
    count_command_cores(flows);
}

bool flows_flush(struct flows *flows)
{
    bool is_flushed = true;
    vec_each (manager, &flows->managers)
        is_flushed &= outcome_log_flush(&(*manager)->outcome_log);
    return is_flushed;
}

static void list_earlier_logs(const struct task_table *table, struct pool *pool, struct task_end *end)
{
    struct failures earlier = failures_before(table->outcome_log, &end->outcome);
    end->earlier_logs = pool_alloc(pool, earlier.count, sizeof *end->earlier_logs);
    for (; end->earlier_logs_count < earlier.count; end->earlier_logs_count++)
        end->earlier_logs[end->earlier_logs_count] = earlier.at[end->earlier_logs_count]->log;
}

static void list_ends(const struct task_table *table, int64_t cursor, struct pool *pool,
                      struct flow_news *news)
{
    news->ends = pool_alloc(pool, MOST_ENDS_TOLD, sizeof *news->ends);
    while ((uint64_t)cursor < table->ends.count && news->ends_count < MOST_ENDS_TOLD) {
        int64_t task = table->ends.at[cursor++];
        const struct task_outcome *outcome = table->rows[task].outcome;
        if (outcome)
            news->ends[news->ends_count++] =
                (struct task_end){.cursor = cursor,
                                  .task = task,
                                  .reused = outcome->intent < table->entry->record->intent,
                                  .outcome = *outcome};
    }
    for (size_t i = 0; i < news->ends_count; i++)
        list_earlier_logs(table, pool, &news->ends[i]);
    news->has_more = (uint64_t)cursor < table->ends.count;
}

/* Inputs go to the root while it has room to spare, and else to the roomiest node. */
static void list_wanted(const struct task_table *table, struct pool *pool, struct flow_news *news)
{
    const struct graph *graph = table->grid->peers->graph;
    int64_t bytes = 0, most_room = -1;
    news->wanted = pool_alloc(pool, MOST_FILES_WANTED, sizeof *news->wanted);
    for (size_t f = 0; f < table->flow->files_count && news->wanted_count < MOST_FILES_WANTED; f++) {
        const struct flow_file *file = &table->flow->files[f];
        if (file->maker == FLOW_NO_MAKER && !task_table_has_blob(table, &file->blob)) {
            news->wanted[news->wanted_count++] = (int64_t)f;
            bytes += file->blob.size;
        }
    }
    const struct node *holder = graph->nodes;
    for (size_t i = 0; i < graph->count && most_room / 2 < bytes; i++) {
        const struct node_report *node_report = grid_node_report(table->grid, graph->nodes[i].id);
        if (node_report && !graph->nodes[i].leaving && node_report->room > most_room) {
            most_room = node_report->room;
            holder = &graph->nodes[i];
        }
    }
    const struct node *buddy = news->wanted_count ? buddy_choose(graph, holder, &(id_list){0}) : NULL;
    news->address = graph_client_address(graph, holder, pool);
    news->spare_address = buddy ? graph_client_address(graph, buddy, pool) : "";
}

bool flows_answer(struct flows *flows, const struct flow_poll *poll, struct pool *pool,
                  struct flow_news *news)
{
    const struct flow_manager *manager = appoint(flows, poll->job_key);
    const struct job_entry *entry = jobs_find(flows->grid->jobs, poll->job_key);
    *news = (struct flow_news){.tag = poll->tag};
    if (!manager || !flow_manager_is_current(manager))
        return entry && entry->record->state == JOB_FORGOTTEN;
    news->spec_hash = manager->table->spec->hash;
    news->round = manager->table->round;
    list_ends(manager->table, poll->round == news->round ? poll->cursor : 0, pool, news);
    if (job_state_is_active(manager->entry->record->state))
        list_wanted(manager->table, pool, news);
    return true;
}

bool flows_answer_log(struct flows *flows, const struct job_entry *entry,
                      const struct task_log_request *request, uint64_t route, struct error *error)
{
    const struct job_record *record = entry->record;
    if (record->state == JOB_FORGOTTEN)
        return error_set(error, EXIT_BAD_INPUT, "job %" PRId64 " is forgotten, with its logs", record->id);
    if (!record->is_flow)
        return error_set(error, EXIT_BAD_INPUT, "job %" PRId64 " is a simulation, and only a flow has tasks",
                         record->id);
    const struct flow_manager *manager = appoint(flows, record->job_key);
    return manager && flow_manager_is_current(manager) && manager->reviewed_at &&
           task_logs_answer(manager->table, request, route, error);
}

struct pilot_report flows_on_clusters(struct flows *flows, const struct pilot_report *report,
                                      struct pool *pool)
{
    grid_poke(flows->grid);
    return clusters_on_report(&flows->clusters, report, flows->grid->out->now, pool);
}

int64_t flows_borrowable_cores(const struct flows *flows)
{
    return clusters_cores(&flows->clusters, flows->grid->peers->graph, flows->grid->out->now);
}

static int64_t cores_wanted(const struct flows *flows, const struct flow_manager *manager)
{
    int64_t cores = manager->table->ready_cores;
    vec_each (attempt, &flows->attempts)
        cores += attempt->mark.job_key == manager->outcome_log.job_key ? attempt->mark.cores : 0;
    return job_state_is_active(manager->entry->record->state) ? cores : 0;
}

void flows_describe(const struct flows *flows, struct job_status *status, struct pool *pool)
{
    const struct flow_manager *manager = find_flow_manager(flows, status->record.job_key);
    if (!manager || !flow_manager_is_current(manager))
        return;
    const struct estimates *estimates = &manager->dispatcher.estimates;
    status->tasks_running = manager->table->counts[TASK_RUNNING];
    status->tasks_failed = manager->table->counts[TASK_FAILED];
    status->cores_wanted = cores_wanted(flows, manager);
    const char *misfit = flow_manager_describe_misfit(manager, pool);
    if (misfit && (status->record.state == JOB_RUNNING || status->record.state == JOB_QUEUED))
        status->record.reason =
            *status->record.reason ? pool_format(pool, "%s; %s", status->record.reason, misfit) : misfit;
    bool is_under_way = status->record.state == JOB_RUNNING && manager->dispatcher.too_wide < 0;
    bool awaits_pilot =
        job_state_is_active(status->record.state) && dispatcher_kept_task(&manager->dispatcher) >= 0;
    status->has_eta = manager->dispatcher.schedule.done && (is_under_way || awaits_pilot);
    if (status->has_eta) {
        status->eta_s =
            (double)max64(manager->dispatcher.schedule.end_at - flows->grid->out->now, 0) / SECOND;
        status->eta_low_s = status->eta_s / estimates_doubt(estimates);
        status->eta_high_s = status->eta_s * estimates_doubt(estimates);
    }
}

bool flows_use_more(const struct flows *flows, uint64_t node, struct seat seat)
{
    const struct node_report *report = grid_node_report(flows->grid, node);
    struct command_room room = report ? seat_command_room(seat, report) : (struct command_room){0};
    vec_each (attempt, &flows->attempts) {
        if (attempt->node != node || attempt->mark.job_key != seat.job_key)
            continue;
        room.cores -= attempt->mark.cores;
        room.memory -= attempt->mark.memory;
        if (room.cores < 0 || room.memory < 0 || attempt->mark.gpus & ~room.gpus)
            return true;
    }
    return false;
}

int64_t flows_cores_held(const struct flows *flows, uint64_t node)
{
    int64_t cores = 0;
    vec_each (attempt, &flows->attempts)
        cores += attempt->node == node ? attempt->mark.cores : 0;
    return cores;
}
