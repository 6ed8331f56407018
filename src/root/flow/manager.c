#include "root/flow/manager.h"

#include "jobtable/transitions.h"

#include <inttypes.h>

enum { MOST_STRANDINGS = 5, LOST_TIMEOUTS = 2, MOST_LOOSE_PAGES = 16, REVIEW_US_PER_TASK = 20 };
/* Only a review finds that a stored file has gone bad. */
#define IDLE_REVIEW_GAP_US (5 * SECOND)

struct flow_manager *flow_manager_create(struct grid *grid, struct job_entry *entry, attempt_list *attempts,
                                         struct clusters *clusters)
{
    struct flow_manager *flow_manager = mem_zeroed(1, sizeof *flow_manager);
    *flow_manager = (struct flow_manager){.grid = grid,
                                          .entry = entry,
                                          .attempts = attempts,
                                          .clusters = clusters,
                                          .outcome_log = {.grid = grid, .job_key = entry->record->job_key}};
    return flow_manager;
}

static void drop_board(struct flow_manager *flow_manager)
{
    if (flow_manager->board)
        dispatcher_free(&flow_manager->dispatcher);
    task_table_free(flow_manager->board);
    flow_manager->board = NULL;
}

void flow_manager_free(struct flow_manager *flow_manager)
{
    drop_board(flow_manager);
    outcome_log_free(&flow_manager->outcome_log);
    free(flow_manager);
}

bool flow_manager_is_current(const struct flow_manager *flow_manager)
{
    const struct job_record *record = flow_manager->entry->record;
    return flow_manager->board && flow_manager->board->spec->hash == record->spec_hash &&
           flow_manager->intent == record->intent;
}

bool flow_manager_wants(const struct flow_manager *flow_manager, uint64_t key)
{
    if (!job_state_is_active(flow_manager->entry->record->state))
        return false;
    if (!flow_manager_is_current(flow_manager) || flow_manager->must_review)
        return true;
    int64_t task = task_table_find(flow_manager->board, key);
    return task >= 0 && flow_manager->board->rows[task].state < TASK_DONE;
}

static bool ends_task(struct flow_manager *flow_manager, int64_t index, const struct task_outcome *outcome)
{
    const struct flow_task *task = &flow_manager->board->flow->tasks[index];
    struct task_row *row = &flow_manager->board->rows[index];
    bool is_last = outcome->verdict == VERDICT_FAILED     ? ++row->failures > task->retries
                   : outcome->verdict == VERDICT_STRANDED ? ++row->strandings > MOST_STRANDINGS
                                                          : outcome->verdict != VERDICT_STOPPED;
    if (!is_last && outcome->verdict != VERDICT_STOPPED)
        outbox_log(flow_manager->grid->out, "task '%s' of job %" PRId64 " %s on %s, and runs again",
                   task->name, flow_manager->entry->record->id, outcome->cause, outcome->node);
    return is_last;
}

void flow_manager_on_outcome(struct flow_manager *flow_manager, const struct task_attempt *attempt,
                             const struct node *node, struct task_outcome *outcome)
{
    struct task_table *board = flow_manager->board;
    struct outbox *out = flow_manager->grid->out;
    const struct task_outcome *known = outcome_log_find(&flow_manager->outcome_log, outcome->mark.key);
    int64_t task = attempt && board ? task_table_find(board, outcome->mark.key) : -1;
    outcome->node = node->name;
    outcome->intent = flow_manager->intent;
    flow_manager->must_review |= task < 0 || outcome->verdict == VERDICT_STRANDED;
    if (attempt && outcome->verdict == VERDICT_DONE)
        outcome_log_note_end(&flow_manager->outcome_log, outcome->mark.key);
    /* An outcome that no attempt of ours explains was meant for an earlier root. It gets no stamp, so that
     * whatever that root wrote down counts instead. */
    if (task < 0 && !known && outcome->verdict == VERDICT_DONE)
        outcome_log_add(&flow_manager->outcome_log, outcome);
    if (task < 0 || board->rows[task].state == TASK_DONE)
        return;
    if (outcome->verdict == VERDICT_DONE) {
        /* Starting a command and storing its files keep its cores from other tasks too. */
        if (attempt->mark.cores)
            outcome->run_us = max64(outcome->run_us, out->now - attempt->began_at - outcome->staged_us);
        estimates_observe(&flow_manager->dispatcher.estimates, task, node->zone, outcome->run_us);
        zone_costs_observe_transfer(&flow_manager->clusters->costs, hash_text(node->zone),
                                    attempt->imported_bytes, outcome->staged_us);
    }
    if (ends_task(flow_manager, task, outcome)) {
        outcome->name_hash = hash_text(board->flow->tasks[task].name);
        outcome->stamp_ms = max64(out->wall_ms, known ? known->stamp_ms + 1 : 1);
        outcome_log_add(&flow_manager->outcome_log, outcome);
    }
    task_table_settle(board, task);
}

static void review(struct flow_manager *flow_manager)
{
    struct grid *grid = flow_manager->grid;
    if (!flow_manager_is_current(flow_manager)) {
        drop_board(flow_manager);
        flow_manager->board =
            task_table_create(flow_manager->entry, &flow_manager->outcome_log, flow_manager->attempts);
        dispatcher_init(&flow_manager->dispatcher, flow_manager->board, flow_manager->attempts,
                        flow_manager->clusters);
        flow_manager->intent = flow_manager->entry->record->intent;
        flow_manager->reviewed_at = 0;
        flow_manager->has_tidied = false;
    }
    const struct task_table *board = flow_manager->board;
    bool awaits_files = board->counts[TASK_UNSUPPLIED] || flow_manager->dispatcher.too_wide >= 0 ||
                        !job_state_is_active(flow_manager->entry->record->state);
    flow_manager->must_review |= flow_manager->outcome_log.has_news ||
                                 (awaits_files && flow_manager->changes_seen != grid->catalog.changes);
    flow_manager->outcome_log.has_news = false;
    int64_t gap_us = REVIEW_US_PER_TASK * (int64_t)board->flow->tasks_count;
    if (!outbox_due(grid->out, flow_manager->reviewed_at + gap_us +
                                   (flow_manager->must_review ? 0 : IDLE_REVIEW_GAP_US)))
        return;
    task_table_review(flow_manager->board);
    flow_manager->dispatcher.must_refill = true;
    flow_manager->must_review = false;
    flow_manager->reviewed_at = grid->out->now;
    flow_manager->changes_seen = grid->catalog.changes;
}

static void keep_blob(struct map *kept, uint64_t job_key, const struct blob *blob)
{
    map_put(kept, blob_array(job_key, blob).series, (void *)blob);
}

/* Deletes what only earlier versions of the flow needed. */
static void tidy(struct flow_manager *flow_manager)
{
    const struct task_table *board = flow_manager->board;
    struct grid *grid = flow_manager->grid;
    uint64_t job_key = flow_manager->outcome_log.job_key;
    struct map kept = {0};
    outcome_list outcomes = {0};
    VEC(struct array_key) deletions = {0};
    for (size_t f = 0; f < board->flow->files_count; f++)
        keep_blob(&kept, job_key, board->blobs[f]);
    for (size_t t = 0; t < board->flow->tasks_count; t++) {
        keep_blob(&kept, job_key, &board->rows[t].outcome->log);
        vec_push(&outcomes, board->rows[t].outcome);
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
    if (flow_manager->outcome_log.by_key.count > outcomes.count ||
        flow_manager->outcome_log.pages.count > MOST_LOOSE_PAGES)
        outcome_log_keep_only(&flow_manager->outcome_log, &outcomes);
    vec_free(&deletions);
    vec_free(&outcomes);
    map_free(&kept);
}

static const char *describe_failure(const struct task_table *board, struct pool *pool)
{
    size_t first = 0;
    while (board->rows[first].state != TASK_FAILED)
        first++;
    const char *text =
        pool_format(pool, "task '%s' %s", board->flow->tasks[first].name, board->rows[first].outcome->cause);
    if (board->counts[TASK_FAILED] > 1)
        text = pool_format(pool, "%s; %" PRId64 " more failed", text, board->counts[TASK_FAILED] - 1);
    if (board->counts[TASK_WAITING])
        text =
            pool_format(pool, "%s; %" PRId64 " could not start for that", text, board->counts[TASK_WAITING]);
    return text;
}

static void finish(struct flow_manager *flow_manager, struct pool *pool)
{
    bool has_failed = flow_manager->board->counts[TASK_FAILED];
    if (!has_failed && !flow_manager->has_tidied)
        tidy(flow_manager);
    flow_manager->has_tidied = true;
    if (!outcome_log_flush(&flow_manager->outcome_log))
        return;
    if (has_failed)
        jobs_fail(flow_manager->grid->jobs, flow_manager->entry, EXIT_JOB_FAILED,
                  describe_failure(flow_manager->board, pool));
    else
        jobs_finish(flow_manager->grid->jobs, flow_manager->entry);
}

static const char *describe_too_wide(const struct flow_manager *flow_manager, struct pool *pool)
{
    const struct flow_task *task = &flow_manager->board->flow->tasks[flow_manager->dispatcher.too_wide];
    if (task->cores == 1)
        return pool_format(pool, "task '%s' needs a node that was started with --allow-commands", task->name);
    return pool_format(pool,
                       "task '%s' needs %" PRId64 " cores on one node that was started with --allow-commands",
                       task->name, task->cores);
}

static void report_state(struct flow_manager *flow_manager)
{
    const int64_t *counts = flow_manager->board->counts;
    struct jobs *jobs = flow_manager->grid->jobs;
    struct job_entry *entry = flow_manager->entry;
    struct pool pool = {0};
    jobs_count_tasks(entry, counts[TASK_DONE]);
    int64_t kept = dispatcher_kept_task(&flow_manager->dispatcher);
    if (counts[TASK_RUNNING]) {
        jobs_note_started(entry);
        jobs_report(jobs, entry, JOB_RUNNING, "");
    } else if (counts[TASK_READY] && kept >= 0) {
        jobs_report(jobs, entry, JOB_WAITING,
                    pool_format(&pool, "task '%s' waits for a pilot, which should end it soonest",
                                flow_manager->board->flow->tasks[kept].name));
    } else if (counts[TASK_READY] && flow_manager->dispatcher.too_wide >= 0) {
        jobs_report(jobs, entry, JOB_WAITING, describe_too_wide(flow_manager, &pool));
    } else if (counts[TASK_READY]) {
        jobs_report(jobs, entry, JOB_QUEUED, "no node is free for its next task");
    } else if (counts[TASK_UNSUPPLIED]) {
        jobs_report(jobs, entry, JOB_WAITING, "the grid needs its input files from a client that submits it");
    } else if (!flow_manager->must_review) {
        finish(flow_manager, &pool);
    }
    pool_free(&pool);
}

/* Results that are lost before they are fetched must be made again. */
static void watch_results(struct flow_manager *flow_manager)
{
    const struct job_record *record = flow_manager->entry->record;
    struct grid *grid = flow_manager->grid;
    if (record->state != JOB_DONE || record->fetched ||
        flow_manager->board->counts[TASK_DONE] == record->steps) {
        flow_manager->incomplete_since = 0;
    } else if (!flow_manager->incomplete_since) {
        flow_manager->incomplete_since = grid->out->now;
    } else if (grid->out->now - flow_manager->incomplete_since > LOST_TIMEOUTS * peers_timeout(grid->peers)) {
        jobs_redo(grid->jobs, flow_manager->entry);
    }
}

static bool lacks_nodes(struct flow_manager *flow_manager)
{
    int64_t wanted = flow_manager->entry->record->min_nodes,
            present = (int64_t)flow_manager->grid->reports.count;
    if (present >= wanted)
        return false;
    char *reason = mem_format("%" PRId64 " of %" PRId64 " nodes are in", present, wanted);
    jobs_report(flow_manager->grid->jobs, flow_manager->entry, JOB_WAITING, reason);
    free(reason);
    return true;
}

/* Commands that no node has the cores for must not keep the nodes from the flow's own simulations. */
static void tell_queue(struct flow_manager *flow_manager)
{
    bool has_commands = flow_manager->dispatcher.commands.count > 0;
    vec_each (attempt, flow_manager->attempts)
        has_commands |= attempt->mark.job_key == flow_manager->outcome_log.job_key && attempt->mark.cores;
    if (has_commands != flow_manager->entry->has_commands)
        grid_poke(flow_manager->grid);
    flow_manager->entry->has_commands = has_commands;
}

void flow_manager_advance(struct flow_manager *flow_manager)
{
    struct grid *grid = flow_manager->grid;
    const struct job_record *record = flow_manager->entry->record;
    if (record->state == JOB_RUNNING && flow_manager->clocked_at)
        jobs_add_active_time(flow_manager->entry, grid->out->now - flow_manager->clocked_at);
    flow_manager->clocked_at = grid->out->now;
    outcome_log_advance(&flow_manager->outcome_log);
    if (!flow_manager->entry->spec || !outcome_log_is_read(&flow_manager->outcome_log))
        return;
    review(flow_manager);
    watch_results(flow_manager);
    if (!job_state_is_active(record->state) || record->pause_wanted || grid->root_hands_over ||
        !flow_manager_is_current(flow_manager) || lacks_nodes(flow_manager))
        return;
    if (!flow_manager->must_review) {
        dispatcher_advance(&flow_manager->dispatcher);
        tell_queue(flow_manager);
    }
    if (!flow_manager->must_review || flow_manager->board->counts[TASK_RUNNING])
        report_state(flow_manager);
}
