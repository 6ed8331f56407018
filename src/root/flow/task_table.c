#include "root/flow/task_table.h"

struct task_table *task_table_create(const struct job_entry *entry, struct outcome_log *outcome_log,
                                     const attempt_list *attempts)
{
    struct task_table *table = mem_zeroed(1, sizeof *table);
    const struct flow *flow = entry->spec->flow;
    *table = (struct task_table){.grid = outcome_log->grid,
                                 .entry = entry,
                                 .spec = spec_ref(entry->spec),
                                 .flow = flow,
                                 .outcome_log = outcome_log,
                                 .attempts = attempts};
    table->rows = pool_alloc(&table->pool, flow->tasks_count, sizeof *table->rows);
    table->blobs = pool_alloc(&table->pool, flow->files_count, sizeof(struct blob *));
    table->counts[TASK_WAITING] = (int64_t)flow->tasks_count;
    table->round = outbox_new_id(table->grid->out);
    return table;
}

void task_table_free(struct task_table *table)
{
    if (!table)
        return;
    map_free(&table->by_key);
    vec_free(&table->fresh);
    vec_free(&table->ends);
    pool_free(&table->pool);
    spec_unref(table->spec);
    free(table);
}

int64_t task_table_find(const struct task_table *table, uint64_t key)
{
    const struct task_row *row = map_get(&table->by_key, key);
    return row ? row - table->rows : -1;
}

bool task_table_has_blob(const struct task_table *table, const struct blob *blob)
{
    return blob_is_inline(blob) ||
           replicas_copies(catalog_find(&table->grid->catalog, blob_array(table->outcome_log->job_key, blob)),
                           blob_pieces(blob)) > 0;
}

struct holders task_table_holders(const struct task_table *table, int64_t file)
{
    const struct graph *graph = table->grid->peers->graph;
    const struct blob *blob = table->blobs[file];
    int64_t maker = table->flow->files[file].maker;
    if (blob_is_inline(blob))
        return (struct holders){0};
    struct holders holders = {.bytes = blob->size};
    const struct replicas *replicas =
        catalog_find(&table->grid->catalog, blob_array(table->outcome_log->job_key, blob));
    for (size_t i = 0; replicas && i < replicas->holders.count && holders.count < TASK_TABLE_MOST_HOLDERS;
         i++) {
        holders.at[holders.count] = graph_find(graph, replicas->holders.at[i].node);
        holders.count += holders.at[holders.count] != NULL;
    }
    /* A file that was made a moment ago is not in the catalog yet. */
    if (!holders.count && maker != FLOW_NO_MAKER) {
        holders.at[0] = graph_find_name(graph, table->rows[maker].outcome->node);
        holders.count = holders.at[0] != NULL;
    }
    return holders;
}

/* Stored outcomes depend on this. Limits, retries and the order of the inputs do not change a result. */
static uint64_t key_of(const struct task_table *table, const struct flow_task *task)
{
    const struct flow_file *files = table->flow->files;
    uint64_t key = hash_pair(hash_text(task->name), hash_pair(hash_text(task->run), hash_text(task->job)));
    uint64_t inputs = 0;
    for (size_t i = 0; i < task->settings_count; i++)
        key = hash_pair(key, hash_text(task->settings[i]));
    for (size_t i = 0; i < task->inputs_count; i++) {
        const struct blob *blob = table->blobs[task->inputs[i]];
        inputs += hash_pair(hash_text(files[task->inputs[i]].path) + blob->executable,
                            hash_pair(blob->high, blob->low));
    }
    key = hash_pair(key, inputs);
    for (size_t i = 0; i < task->outputs_count; i++)
        key = hash_pair(key, hash_text(files[task->outputs[i]].path));
    return key;
}

static bool is_usable(const struct task_table *table, int64_t task, const struct task_outcome *outcome)
{
    if (outcome->outputs_count != table->flow->tasks[task].outputs_count)
        return false;
    bool is_fresh = outcome_log_is_fresh(table->outcome_log, outcome);
    bool ok = blob_is_sane(&outcome->log) && (is_fresh || task_table_has_blob(table, &outcome->log));
    for (const struct blob *blob = outcome->outputs;
         ok && blob && blob < outcome->outputs + outcome->outputs_count; blob++)
        ok = blob_is_sane(blob) && (is_fresh || task_table_has_blob(table, blob));
    return ok;
}

static bool is_running(const struct task_table *table, uint64_t key)
{
    vec_each (attempt, table->attempts)
        if (attempt->mark.key == key && attempt->mark.job_key == table->outcome_log->job_key)
            return true;
    return false;
}

static enum task_state judge(const struct task_table *table, int64_t index,
                             const struct task_outcome *outcome)
{
    const struct flow_task *task = &table->flow->tasks[index];
    const struct job_record *record = table->entry->record;
    if (outcome && outcome->verdict == VERDICT_DONE && is_usable(table, index, outcome))
        return TASK_DONE;
    if (outcome && outcome->verdict != VERDICT_DONE &&
        (outcome->intent == record->intent || !job_state_is_active(record->state)))
        return TASK_FAILED;
    if (is_running(table, table->rows[index].key))
        return TASK_RUNNING;
    for (const int64_t *file = task->inputs; file && file < task->inputs + task->inputs_count; file++)
        if (table->flow->files[*file].maker == FLOW_NO_MAKER &&
            !task_table_has_blob(table, table->blobs[*file]))
            return TASK_UNSUPPLIED;
    return TASK_READY;
}

static void set_state(struct task_table *table, int64_t index, enum task_state state)
{
    const struct flow_task *task = &table->flow->tasks[index];
    struct task_row *row = &table->rows[index];
    if (state == TASK_READY && !table->counts[TASK_READY])
        table->ready_since = table->grid->out->now;
    table->counts[row->state]--;
    table->counts[state]++;
    if (flow_task_is_command(task))
        table->ready_cores += task->cores * ((state == TASK_READY) - (row->state == TASK_READY));
    row->state = state;
    if (state == TASK_READY)
        vec_push(&table->fresh, index);
}

static void decide(struct task_table *table, int64_t index)
{
    const struct flow_task *task = &table->flow->tasks[index];
    struct task_row *row = &table->rows[index];
    row->key = key_of(table, task);
    map_put(&table->by_key, row->key, row);
    const struct task_outcome *outcome = outcome_log_find(table->outcome_log, row->key);
    set_state(table, index, judge(table, index, outcome));
    outcome = row->state >= TASK_DONE ? outcome : NULL;
    if (outcome && outcome != row->outcome)
        vec_push(&table->ends, index);
    row->outcome = outcome;
    for (size_t i = 0; outcome && row->state == TASK_DONE && i < task->outputs_count; i++)
        table->blobs[task->outputs[i]] = &outcome->outputs[i];
}

void task_table_review(struct task_table *table)
{
    const struct flow *flow = table->flow;
    map_free(&table->by_key);
    table->fresh.count = 0;
    for (size_t f = 0; f < flow->files_count; f++)
        table->blobs[f] = flow->files[f].maker == FLOW_NO_MAKER ? &flow->files[f].blob : NULL;
    for (size_t t = 0; t < flow->tasks_count; t++) {
        int64_t index = table->spec->links.order[t];
        struct task_row *row = &table->rows[index];
        row->missing = 0;
        for (size_t i = 0; i < flow->tasks[index].inputs_count; i++)
            row->missing += !table->blobs[flow->tasks[index].inputs[i]];
        if (row->missing) {
            set_state(table, index, TASK_WAITING);
            row->outcome = NULL;
        } else {
            decide(table, index);
        }
    }
}

void task_table_settle(struct task_table *table, int64_t task)
{
    const struct flow_links *links = &table->spec->links;
    VEC(int64_t) due = {0};
    if (table->rows[task].state != TASK_DONE)
        vec_push(&due, task);
    for (size_t next = 0; next < due.count; next++) {
        const struct flow_task *maker = &table->flow->tasks[due.at[next]];
        decide(table, due.at[next]);
        for (size_t i = 0; table->rows[due.at[next]].state == TASK_DONE && i < maker->outputs_count; i++)
            for (size_t u = links->first_user[maker->outputs[i]];
                 u < links->first_user[maker->outputs[i] + 1]; u++)
                if (!--table->rows[links->users[u]].missing)
                    vec_push(&due, links->users[u]);
    }
    vec_free(&due);
}

void task_table_start(struct task_table *table, int64_t task)
{
    set_state(table, task, TASK_RUNNING);
}
