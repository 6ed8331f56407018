#include "root/flow/manager.h"

#include "jobtable/job_history.h"
#include "jobtable/transitions.h"
#include "root/flow/failures.h"
#include "root/flow/suspended.h"

#include <inttypes.h>

enum { MOST_STRANDINGS = 5, LOST_TIMEOUTS = 2, MOST_LOOSE_PAGES = 16, REVIEW_US_PER_TASK = 20 };
/* Only a review finds that a stored file has gone bad. */
#define IDLE_REVIEW_GAP_US (5 * SECOND)

struct flow_manager *flow_manager_create(struct grid *grid, struct job_entry *entry, attempt_list *attempts,
                                         struct clusters *clusters)
{
    struct flow_manager *manager = mem_zeroed(1, sizeof *manager);
    *manager = (struct flow_manager){.grid = grid,
                                     .entry = entry,
                                     .attempts = attempts,
                                     .clusters = clusters,
                                     .outcome_log = {.grid = grid, .job_key = entry->record->job_key}};
    return manager;
}

static void drop_table(struct flow_manager *manager)
{
    if (manager->table)
        dispatcher_free(&manager->dispatcher);
    task_table_free(manager->table);
    manager->table = NULL;
}

void flow_manager_free(struct flow_manager *manager)
{
    drop_table(manager);
    outcome_log_free(&manager->outcome_log);
    free(manager);
}

bool flow_manager_is_current(const struct flow_manager *manager)
{
    const struct job_record *record = manager->entry->record;
    return manager->table && manager->table->spec->hash == record->spec_hash &&
           manager->intent == record->intent;
}

bool flow_manager_wants(const struct flow_manager *manager, uint64_t key)
{
    if (!job_state_is_active(manager->entry->record->state))
        return false;
    if (!flow_manager_is_current(manager) || manager->must_review)
        return true;
    int64_t task = task_table_find(manager->table, key);
    return task >= 0 && manager->table->rows[task].state < TASK_DONE;
}

static bool ends_task(struct flow_manager *manager, int64_t index, const struct task_outcome *outcome)
{
    const struct flow_task *task = &manager->table->flow->tasks[index];
    struct task_row *row = &manager->table->rows[index];
    bool is_last = outcome->verdict == VERDICT_FAILED     ? ++row->failures > task->retries
                   : outcome->verdict == VERDICT_STRANDED ? ++row->strandings > MOST_STRANDINGS
                                                          : outcome->verdict != VERDICT_STOPPED;
    if (!is_last && outcome->verdict != VERDICT_STOPPED) {
        outbox_log(manager->grid->out, "task '%s' of job %" PRId64 " runs again, after its attempt on %s",
                   task->name, manager->entry->record->id, outcome->node);
        outbox_add_cause(manager->grid->out, outcome->cause);
    }
    if (outcome->verdict != VERDICT_DONE)
        job_history_note(manager->grid->jobs, manager->entry, "task", "'%s' %s on %s%s", task->name,
                         outcome->verdict == VERDICT_STOPPED ? "was stopped" : outcome->cause, outcome->node,
                         is_last ? "" : ", and runs again");
    return is_last;
}

void flow_manager_on_outcome(struct flow_manager *manager, const struct task_attempt *attempt,
                             const struct node *node, struct task_outcome *outcome)
{
    struct task_table *table = manager->table;
    struct outbox *out = manager->grid->out;
    const struct task_outcome *known = outcome_log_find(&manager->outcome_log, outcome->mark.key);
    int64_t task = attempt && table ? task_table_find(table, outcome->mark.key) : -1;
    outcome->node = node->name;
    outcome->intent = manager->intent;
    manager->must_review |= task < 0 || outcome->verdict == VERDICT_STRANDED;
    if (attempt && outcome->verdict == VERDICT_DONE)
        outcome_log_note_end(&manager->outcome_log, outcome->mark.key);
    /* An outcome that no attempt of ours explains was meant for an earlier root. It gets no stamp, so that
     * whatever that root wrote down counts instead. */
    if (task < 0 && !known && outcome->verdict == VERDICT_DONE)
        outcome_log_add(&manager->outcome_log, outcome);
    if (task < 0 || table->rows[task].state == TASK_DONE)
        return;
    job_history_add_host(manager->entry, node->name);
    if (outcome->verdict == VERDICT_DONE) {
        /* Starting a command and storing its files keep its cores from other tasks too. */
        if (attempt->mark.cores)
            outcome->run_us = max64(outcome->run_us, out->now - attempt->began_at - outcome->staged_us -
                                                         outcome->suspended_us);
        estimates_observe(&manager->dispatcher.estimates, task, node->zone, outcome->run_us);
        zone_costs_observe_transfer(&manager->clusters->costs, hash_text(node->zone), attempt->imported_bytes,
                                    outcome->staged_us);
    }
    outcome->stamp_ms = max64(out->wall_ms, known ? known->stamp_ms + 1 : 1);
    if (outcome->verdict == VERDICT_FAILED || outcome->verdict == VERDICT_HOPELESS)
        failures_add(&manager->outcome_log, outcome);
    if (ends_task(manager, task, outcome)) {
        outcome->name_hash = hash_text(table->flow->tasks[task].name);
        outcome_log_add(&manager->outcome_log, outcome);
    }
    task_table_settle(table, task);
}

static void review(struct flow_manager *manager)
{
    struct grid *grid = manager->grid;
    if (!flow_manager_is_current(manager)) {
        drop_table(manager);
        manager->table = task_table_create(manager->entry, &manager->outcome_log, manager->attempts);
        dispatcher_init(&manager->dispatcher, manager->table, manager->attempts, manager->clusters);
        manager->intent = manager->entry->record->intent;
        manager->reviewed_at = 0;
        manager->has_tidied = false;
    }
    const struct task_table *table = manager->table;
    bool awaits_files = table->counts[TASK_UNSUPPLIED] || manager->dispatcher.too_wide >= 0 ||
                        !job_state_is_active(manager->entry->record->state);
    manager->must_review |=
        manager->outcome_log.has_news || (awaits_files && manager->changes_seen != grid->catalog.changes);
    manager->outcome_log.has_news = false;
    int64_t gap_us = REVIEW_US_PER_TASK * (int64_t)table->flow->tasks_count;
    if (!outbox_due(grid->out,
                    manager->reviewed_at + gap_us + (manager->must_review ? 0 : IDLE_REVIEW_GAP_US)))
        return;
    task_table_review(manager->table);
    manager->dispatcher.must_refill = true;
    manager->must_review = false;
    manager->reviewed_at = grid->out->now;
    manager->changes_seen = grid->catalog.changes;
}

static void keep_blob(struct map *kept, uint64_t job_key, const struct blob *blob)
{
    map_put(kept, blob_array(job_key, blob).series, (void *)blob);
}

/* Deletes what only earlier versions of the flow needed. */
static void tidy(struct flow_manager *manager)
{
    const struct task_table *table = manager->table;
    struct grid *grid = manager->grid;
    uint64_t job_key = manager->outcome_log.job_key;
    struct map kept = {0};
    outcome_list outcomes = {0};
    VEC(struct array_key) deletions = {0};
    for (size_t f = 0; f < table->flow->files_count; f++)
        keep_blob(&kept, job_key, table->blobs[f]);
    for (size_t t = 0; t < table->flow->tasks_count; t++) {
        keep_blob(&kept, job_key, &table->rows[t].outcome->log);
        vec_push(&outcomes, table->rows[t].outcome);
        struct failures failures = failures_of(&manager->outcome_log, table->rows[t].key);
        for (size_t i = 0; i < failures.count; i++) {
            keep_blob(&kept, job_key, &failures.at[i]->log);
            vec_push(&outcomes, failures.at[i]);
        }
    }
    vec_each (replicas, &grid->catalog.all) {
        struct array_key array = (*replicas)->array;
        if (array.dataset == job_key && array.series != SERIES_OUTCOME_LOG && !map_get(&kept, array.series))
            vec_push(&deletions, array);
    }
    if (deletions.count)
        peers_send(grid->peers, grid->peers->id, MSG_DISCARD,
                   &(struct erase){.arrays = deletions.at,
                                   .arrays_count = deletions.count,
                                   .job_keys = &job_key,
                                   .job_keys_count = 1},
                   NULL);
    if (manager->outcome_log.by_key.count > outcomes.count ||
        manager->outcome_log.pages.count > MOST_LOOSE_PAGES)
        outcome_log_keep_only(&manager->outcome_log, &outcomes);
    vec_free(&deletions);
    vec_free(&outcomes);
    map_free(&kept);
}

static const char *describe_failure(const struct task_table *table, struct pool *pool)
{
    size_t first = 0;
    while (table->rows[first].state != TASK_FAILED)
        first++;
    const char *text =
        pool_format(pool, "task '%s' %s", table->flow->tasks[first].name, table->rows[first].outcome->cause);
    if (table->counts[TASK_FAILED] > 1)
        text = pool_format(pool, "%s; %" PRId64 " more failed", text, table->counts[TASK_FAILED] - 1);
    if (table->counts[TASK_WAITING])
        text =
            pool_format(pool, "%s; %" PRId64 " could not start for that", text, table->counts[TASK_WAITING]);
    return text;
}

static void finish(struct flow_manager *manager, struct pool *pool)
{
    bool has_failed = manager->table->counts[TASK_FAILED];
    if (!has_failed && !manager->has_tidied)
        tidy(manager);
    manager->has_tidied = true;
    if (!outcome_log_flush(&manager->outcome_log))
        return;
    if (has_failed)
        jobs_fail(manager->grid->jobs, manager->entry, EXIT_JOB_FAILED,
                  describe_failure(manager->table, pool));
    else
        jobs_finish(manager->grid->jobs, manager->entry);
}

static const char *describe_missing_sandbox(const struct flow_manager *manager, const struct flow_task *task,
                                            struct pool *pool)
{
    const struct graph *graph = manager->grid->peers->graph;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        const struct node_report *node_report = grid_node_report(manager->grid, node->id);
        if (node_report && (!flow_task_is_command(task) || node_report->command_cores >= task->cores) &&
            slots_lacks_sandbox(node_report, manager->entry->record))
            return pool_format(pool, "task '%s' may run only in the sandbox, which %s lacks (%s)", task->name,
                               node->name, node_report->sandbox_gap);
    }
    return NULL;
}

static const char *describe_too_wide(const struct flow_manager *manager, int64_t index, struct pool *pool)
{
    const struct flow_task *task = &manager->table->flow->tasks[index];
    const char *missing_sandbox = describe_missing_sandbox(manager, task, pool);
    if (missing_sandbox)
        return missing_sandbox;
    const char *zone = *task->zone ? task->zone : manager->table->flow->needs.zone;
    const char *place = *zone ? pool_format(pool, " in zone %s", zone) : "";
    if (task->cores == 1 && !task->gpus && !task->memory)
        return pool_format(pool, "task '%s' needs a node%s that was started with --allow-commands",
                           task->name, place);
    const char *gpus =
        task->gpus ? pool_format(pool, " and %" PRId64 " GPU%s", task->gpus, task->gpus > 1 ? "s" : "") : "";
    const char *memory =
        task->memory ? pool_format(pool, " and %s of memory", units_size(task->memory).text) : "";
    return pool_format(
        pool, "task '%s' needs %" PRId64 " core%s%s%s on one node%s that was started with --allow-commands",
        task->name, task->cores, task->cores > 1 ? "s" : "", gpus, memory, place);
}

const char *flow_manager_describe_misfit(const struct flow_manager *manager, struct pool *pool)
{
    int64_t task = manager->dispatcher.misfit;
    return task >= 0 && manager->table->rows[task].state < TASK_RUNNING
               ? describe_too_wide(manager, task, pool)
               : NULL;
}

static void report_state(struct flow_manager *manager)
{
    const int64_t *counts = manager->table->counts;
    struct jobs *jobs = manager->grid->jobs;
    struct job_entry *entry = manager->entry;
    struct pool pool = {0};
    jobs_count_tasks(entry, counts[TASK_DONE]);
    int64_t kept = dispatcher_kept_task(&manager->dispatcher);
    if (counts[TASK_RUNNING]) {
        jobs_note_started(entry);
        const char *suspended = suspended_describe(manager->table, &pool);
        jobs_report(jobs, entry, suspended ? JOB_WAITING : JOB_RUNNING, suspended ? suspended : "");
    } else if (counts[TASK_READY] && kept >= 0) {
        jobs_report(jobs, entry, JOB_WAITING,
                    pool_format(&pool, "task '%s' waits for a pilot, which should end it soonest",
                                manager->table->flow->tasks[kept].name));
    } else if (counts[TASK_READY] && manager->dispatcher.too_wide >= 0) {
        jobs_report(jobs, entry, JOB_WAITING,
                    describe_too_wide(manager, manager->dispatcher.too_wide, &pool));
    } else if (counts[TASK_READY]) {
        jobs_report(jobs, entry, JOB_QUEUED, "no node is free for its next task");
    } else if (counts[TASK_UNSUPPLIED]) {
        jobs_report(jobs, entry, JOB_WAITING, "the grid needs its input files from a client that submits it");
    } else if (!manager->must_review) {
        finish(manager, &pool);
    }
    pool_free(&pool);
}

/* Results that are lost before they are fetched must be made again. */
static void watch_results(struct flow_manager *manager)
{
    const struct job_record *record = manager->entry->record;
    struct grid *grid = manager->grid;
    if (record->state != JOB_DONE || record->fetched || manager->table->counts[TASK_DONE] == record->steps) {
        manager->incomplete_since = 0;
    } else if (!manager->incomplete_since) {
        manager->incomplete_since = grid->out->now;
    } else if (grid->out->now - manager->incomplete_since > LOST_TIMEOUTS * peers_timeout(grid->peers)) {
        jobs_redo(grid->jobs, manager->entry);
    }
}

static bool lacks_nodes(struct flow_manager *manager)
{
    int64_t wanted = manager->entry->record->min_nodes, present = (int64_t)manager->grid->reports.count;
    if (present >= wanted)
        return false;
    char *reason = mem_format("%" PRId64 " of %" PRId64 " nodes are in", present, wanted);
    jobs_report(manager->grid->jobs, manager->entry, JOB_WAITING, reason);
    free(reason);
    return true;
}

/* Commands that no node has the cores for must not keep the nodes from the flow's own simulations. */
static void tell_queue(struct flow_manager *manager)
{
    const task_heap *waiting = &manager->dispatcher.commands;
    int64_t held = 0;
    vec_each (attempt, manager->attempts)
        held += attempt->mark.job_key == manager->outcome_log.job_key ? attempt->mark.cores : 0;
    bool has_commands = waiting->count || held;
    manager->entry->next_command = waiting->count ? (size_t)waiting->at[0] + 1 : 0;
    manager->entry->cores_wanted = held + manager->table->ready_cores;
    if (has_commands != manager->entry->has_commands)
        grid_poke(manager->grid);
    manager->entry->has_commands = has_commands;
}

void flow_manager_advance(struct flow_manager *manager)
{
    struct grid *grid = manager->grid;
    const struct job_record *record = manager->entry->record;
    if (record->state == JOB_RUNNING && manager->clocked_at)
        jobs_add_active_time(manager->entry, grid->out->now - manager->clocked_at);
    manager->clocked_at = grid->out->now;
    outcome_log_advance(&manager->outcome_log);
    if (!manager->entry->spec || !outcome_log_is_read(&manager->outcome_log))
        return;
    review(manager);
    watch_results(manager);
    if (!job_state_is_active(record->state) || record->pause_wanted || grid->root_hands_over ||
        !flow_manager_is_current(manager) || lacks_nodes(manager))
        return;
    if (!manager->must_review) {
        dispatcher_advance(&manager->dispatcher);
        tell_queue(manager);
    }
    if (!manager->must_review || manager->table->counts[TASK_RUNNING])
        report_state(manager);
}
