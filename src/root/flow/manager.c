#include "root/flow/manager.h"

#include "jobtable/transitions.h"

#include <inttypes.h>

enum { MOST_STRANDINGS = 5, LOST_TIMEOUTS = 2, MOST_LOOSE_PAGES = 16, REVIEW_US_PER_TASK = 20 };
/* Only a review finds that a stored file has gone bad. */
#define IDLE_REVIEW_GAP_US (5 * SECOND)

struct director *director_create(struct root *root, struct job_entry *entry, attempt_list *attempts,
                                 struct clusters *clusters)
{
    struct director *director = mem_zeroed(1, sizeof *director);
    *director = (struct director){.root = root,
                                  .entry = entry,
                                  .attempts = attempts,
                                  .clusters = clusters,
                                  .logbook = {.root = root, .run = entry->record->run}};
    return director;
}

static void drop_board(struct director *director)
{
    if (director->board)
        dispatcher_free(&director->dispatcher);
    taskboard_free(director->board);
    director->board = NULL;
}

void director_free(struct director *director)
{
    drop_board(director);
    logbook_free(&director->logbook);
    free(director);
}

bool director_is_current(const struct director *director)
{
    const struct record *record = director->entry->record;
    return director->board && director->board->spec->hash == record->spec_hash &&
           director->intent == record->intent;
}

bool director_wants(const struct director *director, uint64_t key)
{
    if (!job_state_is_active(director->entry->record->state))
        return false;
    if (!director_is_current(director) || director->must_review)
        return true;
    int64_t task = taskboard_find(director->board, key);
    return task >= 0 && director->board->rows[task].state < TASK_DONE;
}

static bool ends_task(struct director *director, int64_t index, const struct task_outcome *outcome)
{
    const struct flow_task *task = &director->board->flow->tasks[index];
    struct task_row *row = &director->board->rows[index];
    bool is_last = outcome->verdict == VERDICT_FAILED     ? ++row->failures > task->retries
                   : outcome->verdict == VERDICT_STRANDED ? ++row->strandings > MOST_STRANDINGS
                                                          : outcome->verdict != VERDICT_STOPPED;
    if (!is_last && outcome->verdict != VERDICT_STOPPED)
        outbox_log(director->root->out, "task '%s' of job %" PRId64 " %s on %s, and runs again", task->name,
                   director->entry->record->id, outcome->cause, outcome->node);
    return is_last;
}

void director_on_outcome(struct director *director, const struct attempt *attempt, const struct node *node,
                         struct task_outcome *outcome)
{
    struct taskboard *board = director->board;
    struct outbox *out = director->root->out;
    const struct task_outcome *known = logbook_find(&director->logbook, outcome->mark.key);
    int64_t task = attempt && board ? taskboard_find(board, outcome->mark.key) : -1;
    outcome->node = node->name;
    outcome->intent = director->intent;
    director->must_review |= task < 0 || outcome->verdict == VERDICT_STRANDED;
    /* An outcome that no attempt of ours explains was meant for an earlier root. It gets no stamp, so that
     * whatever that root wrote down counts instead. */
    if (task < 0 && !known && outcome->verdict == VERDICT_DONE)
        logbook_add(&director->logbook, outcome);
    if (task < 0 || board->rows[task].state == TASK_DONE)
        return;
    if (outcome->verdict == VERDICT_DONE) {
        /* Starting a command and storing its files keep its cores from other tasks too. */
        if (attempt->mark.cores)
            outcome->run_us = max64(outcome->run_us, out->now - attempt->began_at - outcome->staged_us);
        estimates_observe(&director->dispatcher.estimates, task, node->zone, outcome->run_us);
        zone_costs_observe_transfer(&director->clusters->costs, hash_text(node->zone),
                                    attempt->imported_bytes, outcome->staged_us);
    }
    if (ends_task(director, task, outcome)) {
        outcome->name_hash = hash_text(board->flow->tasks[task].name);
        outcome->stamp_ms = max64(out->wall_ms, known ? known->stamp_ms + 1 : 1);
        board->rows[task].ended_at = out->now;
        logbook_add(&director->logbook, outcome);
    }
    taskboard_settle(board, task);
}

static void review(struct director *director)
{
    struct root *root = director->root;
    if (!director_is_current(director)) {
        drop_board(director);
        director->board = taskboard_create(director->entry, &director->logbook, director->attempts);
        dispatcher_init(&director->dispatcher, director->board, director->attempts, director->clusters);
        director->intent = director->entry->record->intent;
        director->reviewed_at = 0;
        director->has_tidied = false;
    }
    const struct taskboard *board = director->board;
    bool awaits_files = board->counts[TASK_UNSUPPLIED] || director->dispatcher.too_wide >= 0 ||
                        !job_state_is_active(director->entry->record->state);
    director->must_review |=
        director->logbook.has_news || (awaits_files && director->changes_seen != root->catalog.changes);
    director->logbook.has_news = false;
    int64_t gap_us = REVIEW_US_PER_TASK * (int64_t)board->flow->tasks_count;
    if (!outbox_due(root->out,
                    director->reviewed_at + gap_us + (director->must_review ? 0 : IDLE_REVIEW_GAP_US)))
        return;
    taskboard_review(director->board);
    director->dispatcher.must_refill = true;
    director->must_review = false;
    director->reviewed_at = root->out->now;
    director->changes_seen = root->catalog.changes;
}

static void keep_blob(struct map *kept, uint64_t run, const struct blob *blob)
{
    map_put(kept, blob_object(run, blob).series, (void *)blob);
}

/* Deletes what only earlier versions of the flow needed. */
static void tidy(struct director *director)
{
    const struct taskboard *board = director->board;
    struct root *root = director->root;
    uint64_t run = director->logbook.run;
    struct map kept = {0};
    outcome_list outcomes = {0};
    VEC(struct object) doomed = {0};
    for (size_t f = 0; f < board->flow->files_count; f++)
        keep_blob(&kept, run, board->blobs[f]);
    for (size_t t = 0; t < board->flow->tasks_count; t++) {
        keep_blob(&kept, run, &board->rows[t].outcome->log);
        vec_push(&outcomes, board->rows[t].outcome);
    }
    vec_each (stock, &root->catalog.all) {
        struct object object = (*stock)->object;
        if (object.run == run && object.series != SERIES_LOGBOOK && !map_get(&kept, object.series))
            vec_push(&doomed, object);
    }
    if (doomed.count)
        tree_send(root->tree, root->tree->id, MSG_DISCARD,
                  &(struct erase){
                      .objects = doomed.at, .objects_count = doomed.count, .runs = &run, .runs_count = 1},
                  NULL);
    if (director->logbook.by_key.count > outcomes.count || director->logbook.pages.count > MOST_LOOSE_PAGES)
        logbook_keep_only(&director->logbook, &outcomes);
    vec_free(&doomed);
    vec_free(&outcomes);
    map_free(&kept);
}

static const char *describe_failure(const struct taskboard *board, struct pool *pool)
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

static void finish(struct director *director, struct pool *pool)
{
    bool has_failed = director->board->counts[TASK_FAILED];
    if (!has_failed && !director->has_tidied)
        tidy(director);
    director->has_tidied = true;
    if (!logbook_flush(&director->logbook))
        return;
    if (has_failed)
        jobs_fail(director->root->jobs, director->entry, EXIT_JOB_FAILED,
                  describe_failure(director->board, pool));
    else
        jobs_finish(director->root->jobs, director->entry);
}

static const char *describe_too_wide(const struct director *director, struct pool *pool)
{
    const struct flow_task *task = &director->board->flow->tasks[director->dispatcher.too_wide];
    if (task->cores == 1)
        return pool_format(pool, "task '%s' needs a node that was started with --allow-commands", task->name);
    return pool_format(pool,
                       "task '%s' needs %" PRId64 " cores on one node that was started with --allow-commands",
                       task->name, task->cores);
}

static void report_state(struct director *director)
{
    const int64_t *counts = director->board->counts;
    struct jobs *jobs = director->root->jobs;
    struct job_entry *entry = director->entry;
    struct pool pool = {0};
    jobs_count_tasks(entry, counts[TASK_DONE]);
    int64_t kept = dispatcher_kept_task(&director->dispatcher);
    if (counts[TASK_RUNNING]) {
        jobs_note_started(entry);
        jobs_report(jobs, entry, JOB_RUNNING, "");
    } else if (counts[TASK_READY] && kept >= 0) {
        jobs_report(jobs, entry, JOB_WAITING,
                    pool_format(&pool, "task '%s' waits for a pilot, which should end it soonest",
                                director->board->flow->tasks[kept].name));
    } else if (counts[TASK_READY] && director->dispatcher.too_wide >= 0) {
        jobs_report(jobs, entry, JOB_WAITING, describe_too_wide(director, &pool));
    } else if (counts[TASK_READY]) {
        jobs_report(jobs, entry, JOB_QUEUED, "no node is free for its next task");
    } else if (counts[TASK_UNSUPPLIED]) {
        jobs_report(jobs, entry, JOB_WAITING, "the grid needs its input files from a client that submits it");
    } else if (!director->must_review) {
        finish(director, &pool);
    }
    pool_free(&pool);
}

/* Results that are lost before they are fetched must be made again. */
static void watch_results(struct director *director)
{
    const struct record *record = director->entry->record;
    struct root *root = director->root;
    if (record->state != JOB_DONE || record->fetched || director->board->counts[TASK_DONE] == record->steps) {
        director->incomplete_since = 0;
    } else if (!director->incomplete_since) {
        director->incomplete_since = root->out->now;
    } else if (root->out->now - director->incomplete_since > LOST_TIMEOUTS * tree_timeout(root->tree)) {
        jobs_redo(root->jobs, director->entry);
    }
}

static bool lacks_nodes(struct director *director)
{
    int64_t wanted = director->entry->record->min_nodes, present = (int64_t)director->root->roster.count;
    if (present >= wanted)
        return false;
    char *reason = mem_format("%" PRId64 " of %" PRId64 " nodes are in", present, wanted);
    jobs_report(director->root->jobs, director->entry, JOB_WAITING, reason);
    free(reason);
    return true;
}

/* Commands that no node has the cores for must not keep the nodes from the flow's own simulations. */
static void tell_queue(struct director *director)
{
    bool has_commands = director->dispatcher.commands.count > 0;
    vec_each (attempt, director->attempts)
        has_commands |= attempt->mark.run == director->logbook.run && attempt->mark.cores;
    if (has_commands != director->entry->has_commands)
        root_poke(director->root);
    director->entry->has_commands = has_commands;
}

void director_advance(struct director *director)
{
    struct root *root = director->root;
    const struct record *record = director->entry->record;
    if (record->state == JOB_RUNNING && director->clocked_at)
        jobs_add_active_time(director->entry, root->out->now - director->clocked_at);
    director->clocked_at = root->out->now;
    logbook_advance(&director->logbook);
    if (!director->entry->spec || !logbook_is_read(&director->logbook))
        return;
    review(director);
    watch_results(director);
    if (!job_state_is_active(record->state) || record->pause_wanted || root_hands_over(root) ||
        !director_is_current(director) || lacks_nodes(director))
        return;
    if (!director->must_review) {
        dispatcher_advance(&director->dispatcher);
        tell_queue(director);
    }
    if (!director->must_review || director->board->counts[TASK_RUNNING])
        report_state(director);
}
