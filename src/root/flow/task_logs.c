#include "root/flow/task_logs.h"

#include "root/flow/failures.h"

#include <inttypes.h>

static const struct task_row *find_task(const struct task_table *table, const char *name, struct error *error)
{
    const struct flow *flow = table->flow;
    for (size_t t = 0; t < flow->tasks_count; t++)
        if (!strcmp(flow->tasks[t].name, name))
            return &table->rows[t];
    error_format(error, EXIT_BAD_INPUT, "job %" PRId64 " has no task named '%.100s'; its first is '%s'",
                 table->entry->record->id, name, flow->tasks_count ? flow->tasks[0].name : "");
    return NULL;
}

static const struct task_attempt *find_running(const struct task_table *table, const struct task_row *row)
{
    vec_each (attempt, table->attempts)
        if (row->state == TASK_RUNNING && attempt->mark.key == row->key &&
            attempt->mark.job_key == table->outcome_log->job_key)
            return attempt;
    return NULL;
}

bool task_logs_answer(const struct task_table *table, const struct task_log_request *request, uint64_t route,
                      struct error *error)
{
    const struct task_row *row = find_task(table, request->task, error);
    if (!row)
        return false;
    struct peers *peers = table->grid->peers;
    const struct task_attempt *running = find_running(table, row);
    const struct node *node = running ? graph_find(peers->graph, running->node) : NULL;
    struct failures earlier = row->outcome                 ? failures_before(table->outcome_log, row->outcome)
                              : row->state != TASK_WAITING ? failures_of(table->outcome_log, row->key)
                                                           : (struct failures){0};
    struct task_log log = {.tag = request->tag,
                           .route = route,
                           .mark = {.job_key = table->outcome_log->job_key, .key = row->key},
                           .attempts = (int64_t)earlier.count + (node || row->outcome),
                           .offset = request->offset,
                           .may_run = !row->outcome && job_state_is_active(table->entry->record->state)};
    int64_t wanted = request->attempt ? request->attempt : log.attempts;
    log.attempt = wanted > 0 && wanted <= log.attempts ? wanted : 0;
    bool is_earlier = log.attempt && log.attempt <= (int64_t)earlier.count;
    const struct task_outcome *ended = is_earlier    ? earlier.at[log.attempt - 1]
                                       : log.attempt ? row->outcome
                                                     : NULL;
    if (ended) {
        log.node = ended->node;
        log.log = ended->log;
        log.cause = ended->cause;
    } else if (log.attempt && node) {
        log.node = node->name;
        log.is_running = true;
        peers_send(peers, node->id, MSG_TASK_LOG_READ, &log, NULL);
        return true;
    }
    outbox_reply(peers->out, route, packet_make(MSG_TASK_LOG, &log, NULL));
    return true;
}
