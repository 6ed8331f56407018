#include "root/flow/task_table.h"

struct task_table *task_table_create(const struct job_entry *entry, struct outcome_log *outcome_log,
                                     const attempt_list *attempts)
{
    struct task_table *board = mem_zeroed(1, sizeof *board);
    const struct flow *flow = entry->spec->flow;
    *board = (struct task_table){.grid = outcome_log->grid,
                                 .entry = entry,
                                 .spec = spec_ref(entry->spec),
                                 .flow = flow,
                                 .outcome_log = outcome_log,
                                 .attempts = attempts};
    board->rows = pool_alloc(&board->pool, flow->tasks_count, sizeof *board->rows);
    board->blobs = pool_alloc(&board->pool, flow->files_count, sizeof(struct blob *));
    board->counts[TASK_WAITING] = (int64_t)flow->tasks_count;
    board->round = outbox_new_id(board->grid->out);
    return board;
}

void task_table_free(struct task_table *board)
{
    if (!board)
        return;
    map_free(&board->by_key);
    vec_free(&board->fresh);
    vec_free(&board->ends);
    pool_free(&board->pool);
    spec_unref(board->spec);
    free(board);
}

int64_t task_table_find(const struct task_table *board, uint64_t key)
{
    const struct task_row *row = map_get(&board->by_key, key);
    return row ? row - board->rows : -1;
}

bool task_table_has_blob(const struct task_table *board, const struct blob *blob)
{
    return blob_is_inline(blob) ||
           replicas_copies(catalog_find(&board->grid->catalog, blob_array(board->outcome_log->job_key, blob)),
                           blob_pieces(blob)) > 0;
}

struct holders task_table_holders(const struct task_table *board, int64_t file)
{
    const struct graph *graph = board->grid->peers->graph;
    const struct blob *blob = board->blobs[file];
    int64_t maker = board->flow->files[file].maker;
    if (blob_is_inline(blob))
        return (struct holders){0};
    struct holders holders = {.bytes = blob->size};
    const struct replicas *replicas =
        catalog_find(&board->grid->catalog, blob_array(board->outcome_log->job_key, blob));
    for (size_t i = 0; replicas && i < replicas->holders.count && holders.count < TASK_TABLE_MOST_HOLDERS;
         i++) {
        holders.at[holders.count] = graph_find(graph, replicas->holders.at[i].node);
        holders.count += holders.at[holders.count] != NULL;
    }
    /* A file that was made a moment ago is not in the catalog yet. */
    if (!holders.count && maker != FLOW_NO_MAKER) {
        holders.at[0] = graph_find_name(graph, board->rows[maker].outcome->node);
        holders.count = holders.at[0] != NULL;
    }
    return holders;
}

/* Stored outcomes depend on this. Limits, retries and the order of the inputs do not change a result. */
static uint64_t key_of(const struct task_table *board, const struct flow_task *task)
{
    const struct flow_file *files = board->flow->files;
    uint64_t key = hash_pair(hash_text(task->name), hash_pair(hash_text(task->run), hash_text(task->job)));
    uint64_t inputs = 0;
    for (size_t i = 0; i < task->settings_count; i++)
        key = hash_pair(key, hash_text(task->settings[i]));
    for (size_t i = 0; i < task->inputs_count; i++) {
        const struct blob *blob = board->blobs[task->inputs[i]];
        inputs += hash_pair(hash_text(files[task->inputs[i]].path) + blob->executable,
                            hash_pair(blob->high, blob->low));
    }
    key = hash_pair(key, inputs);
    for (size_t i = 0; i < task->outputs_count; i++)
        key = hash_pair(key, hash_text(files[task->outputs[i]].path));
    return key;
}

static bool is_usable(const struct task_table *board, int64_t task, const struct task_outcome *outcome)
{
    if (outcome->outputs_count != board->flow->tasks[task].outputs_count)
        return false;
    bool is_fresh = outcome_log_is_fresh(board->outcome_log, outcome);
    bool ok = blob_is_sane(&outcome->log) && (is_fresh || task_table_has_blob(board, &outcome->log));
    for (const struct blob *blob = outcome->outputs;
         ok && blob && blob < outcome->outputs + outcome->outputs_count; blob++)
        ok = blob_is_sane(blob) && (is_fresh || task_table_has_blob(board, blob));
    return ok;
}

static bool is_running(const struct task_table *board, uint64_t key)
{
    vec_each (attempt, board->attempts)
        if (attempt->mark.key == key && attempt->mark.job_key == board->outcome_log->job_key)
            return true;
    return false;
}

static enum task_state judge(const struct task_table *board, int64_t index,
                             const struct task_outcome *outcome)
{
    const struct flow_task *task = &board->flow->tasks[index];
    const struct job_record *record = board->entry->record;
    if (outcome && outcome->verdict == VERDICT_DONE && is_usable(board, index, outcome))
        return TASK_DONE;
    if (outcome && outcome->verdict != VERDICT_DONE &&
        (outcome->intent == record->intent || !job_state_is_active(record->state)))
        return TASK_FAILED;
    if (is_running(board, board->rows[index].key))
        return TASK_RUNNING;
    for (const int64_t *file = task->inputs; file && file < task->inputs + task->inputs_count; file++)
        if (board->flow->files[*file].maker == FLOW_NO_MAKER &&
            !task_table_has_blob(board, board->blobs[*file]))
            return TASK_UNSUPPLIED;
    return TASK_READY;
}

static void set_state(struct task_table *board, int64_t index, enum task_state state)
{
    const struct flow_task *task = &board->flow->tasks[index];
    struct task_row *row = &board->rows[index];
    if (state == TASK_READY && !board->counts[TASK_READY])
        board->ready_since = board->grid->out->now;
    board->counts[row->state]--;
    board->counts[state]++;
    if (flow_task_is_command(task))
        board->ready_cores += task->cores * ((state == TASK_READY) - (row->state == TASK_READY));
    row->state = state;
    if (state == TASK_READY)
        vec_push(&board->fresh, index);
}

static void decide(struct task_table *board, int64_t index)
{
    const struct flow_task *task = &board->flow->tasks[index];
    struct task_row *row = &board->rows[index];
    row->key = key_of(board, task);
    map_put(&board->by_key, row->key, row);
    const struct task_outcome *outcome = outcome_log_find(board->outcome_log, row->key);
    set_state(board, index, judge(board, index, outcome));
    outcome = row->state >= TASK_DONE ? outcome : NULL;
    if (outcome && outcome != row->outcome)
        vec_push(&board->ends, index);
    row->outcome = outcome;
    for (size_t i = 0; outcome && row->state == TASK_DONE && i < task->outputs_count; i++)
        board->blobs[task->outputs[i]] = &outcome->outputs[i];
}

void task_table_review(struct task_table *board)
{
    const struct flow *flow = board->flow;
    map_free(&board->by_key);
    board->fresh.count = 0;
    for (size_t f = 0; f < flow->files_count; f++)
        board->blobs[f] = flow->files[f].maker == FLOW_NO_MAKER ? &flow->files[f].blob : NULL;
    for (size_t t = 0; t < flow->tasks_count; t++) {
        int64_t index = board->spec->links.order[t];
        struct task_row *row = &board->rows[index];
        row->missing = 0;
        for (size_t i = 0; i < flow->tasks[index].inputs_count; i++)
            row->missing += !board->blobs[flow->tasks[index].inputs[i]];
        if (row->missing) {
            set_state(board, index, TASK_WAITING);
            row->outcome = NULL;
        } else {
            decide(board, index);
        }
    }
}

void task_table_settle(struct task_table *board, int64_t task)
{
    const struct flow_links *links = &board->spec->links;
    VEC(int64_t) due = {0};
    if (board->rows[task].state != TASK_DONE)
        vec_push(&due, task);
    for (size_t next = 0; next < due.count; next++) {
        const struct flow_task *maker = &board->flow->tasks[due.at[next]];
        decide(board, due.at[next]);
        for (size_t i = 0; board->rows[due.at[next]].state == TASK_DONE && i < maker->outputs_count; i++)
            for (size_t u = links->first_user[maker->outputs[i]];
                 u < links->first_user[maker->outputs[i] + 1]; u++)
                if (!--board->rows[links->users[u]].missing)
                    vec_push(&due, links->users[u]);
    }
    vec_free(&due);
}

void task_table_start(struct task_table *board, int64_t task)
{
    set_state(board, task, TASK_RUNNING);
}
