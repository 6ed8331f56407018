#include "root/flow/dispatch.h"

#include "base/heap.h"
#include "jobtable/job_history.h"
#include "root/flow/suspended.h"

#include <inttypes.h>
#include <math.h>

#define LONGEST_MOVE_US (365.0 * DAY)

enum {
    MOST_PASSED_OVER = 64,
    MOST_INPUTS_WEIGHED = 16,
    SIMULATIONS_PER_NODE = 4, /* each has a process that feeds it and collects its results */
};

void dispatcher_init(struct dispatcher *dispatcher, struct task_table *table, attempt_list *attempts,
                     struct clusters *clusters)
{
    *dispatcher = (struct dispatcher){
        .table = table, .attempts = attempts, .clusters = clusters, .too_wide = -1, .misfit = -1};
    estimates_init(&dispatcher->estimates, table, &clusters->costs);
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    estimates_free(&dispatcher->estimates);
    schedule_free(&dispatcher->schedule);
    vec_free(&dispatcher->commands);
    vec_free(&dispatcher->simulations);
}

static bool goes_before(const void *context, const void *left, const void *right)
{
    const struct schedule *schedule = context;
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    int64_t first = schedule->bookings[a].start_at, second = schedule->bookings[b].start_at;
    return first != second ? first < second : a < b;
}

static void push_task(const struct dispatcher *dispatcher, task_heap *heap, int64_t task)
{
    heap_push(heap, task, goes_before, &dispatcher->schedule);
}

static int64_t pop_task(const struct dispatcher *dispatcher, task_heap *heap)
{
    return heap_pop(heap, goes_before, &dispatcher->schedule);
}

static void take_ready_tasks(struct dispatcher *dispatcher)
{
    struct task_table *table = dispatcher->table;
    if (dispatcher->must_refill) {
        dispatcher->must_refill = false;
        dispatcher->too_wide = -1;
        dispatcher->commands.count = dispatcher->simulations.count = table->fresh.count = 0;
        for (size_t t = 0; t < table->flow->tasks_count; t++)
            if (table->rows[t].state == TASK_READY)
                vec_push(&table->fresh, (int64_t)t);
    }
    vec_each (task, &table->fresh)
        push_task(dispatcher,
                  flow_task_is_command(&table->flow->tasks[*task]) ? &dispatcher->commands
                                                                   : &dispatcher->simulations,
                  *task);
    table->fresh.count = 0;
}

/* The bytes of a task's first so many inputs that the node lacks, or with `in_zone` that its whole zone does.
 */
static int64_t bytes_lacking(const struct task_table *table, const struct flow_task *task, size_t most_inputs,
                             const struct node *node, bool in_zone)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < task->inputs_count && i < most_inputs; i++) {
        struct holders holders = task_table_holders(table, task->inputs[i]);
        bool is_held = false;
        for (size_t h = 0; h < holders.count; h++)
            is_held |= in_zone ? !strcmp(holders.at[h]->zone, node->zone) : holders.at[h] == node;
        bytes += is_held ? 0 : holders.bytes;
    }
    return bytes;
}

/* Tells the command which GPUs are its own. */
static void name_gpus(const struct node_report *node, struct task_order *order, struct pool *pool)
{
    const char *setting = "GRID_GPUS=", *comma = "";
    for (size_t d = 0; d < node->devices_count; d++) {
        if (order->mark.gpus >> d & 1) {
            setting = pool_format(pool, "%s%s%" PRId64, setting, comma, node->devices[d].index);
            comma = ",";
        }
    }
    const char **settings = pool_alloc(pool, order->task.settings_count + 1, sizeof *settings);
    for (size_t i = 0; i < order->task.settings_count; i++)
        settings[i] = order->task.settings[i];
    settings[order->task.settings_count++] = setting;
    order->task.settings = settings;
}

static void start(struct dispatcher *dispatcher, int64_t index, const struct node *node,
                  struct command_room room)
{
    struct task_table *table = dispatcher->table;
    const struct flow_task *task = &table->flow->tasks[index];
    const struct job_record *record = table->entry->record;
    struct pool pool = {0};
    struct task_order order = {
        .mark = {.job_key = record->job_key,
                 .key = table->rows[index].key,
                 .cores = room.cores,
                 .memory = room.memory,
                 .gpus = room.gpus},
        .task = {.name = task->name,
                 .run = task->run,
                 .job = task->job,
                 .settings = task->settings,
                 .settings_count = task->settings_count,
                 .cores = task->cores,
                 .time_us = flow_task_is_command(task) ? flow_time_limit(task, node->zone) : task->time_us,
                 .limits = task->limits,
                 .limits_count = task->limits_count},
        .inputs = pool_alloc(&pool, task->inputs_count, sizeof *order.inputs),
        .outputs = pool_alloc(&pool, task->outputs_count, sizeof *order.outputs),
        .owner = record->owner,
        .is_confined = record->is_from_user,
        .priority = record->priority,
    };
    for (const int64_t *file = task->inputs; order.inputs_count < task->inputs_count; file++)
        order.inputs[order.inputs_count++] =
            (struct flow_file){.path = table->flow->files[*file].path, .blob = *table->blobs[*file]};
    for (const int64_t *file = task->outputs; order.outputs_count < task->outputs_count; file++)
        order.outputs[order.outputs_count++] = table->flow->files[*file].path;
    if (room.gpus)
        name_gpus(grid_node_report(table->grid, node->id), &order, &pool);
    peers_send(table->grid->peers, node->id, MSG_TASK_ORDER, &order, NULL);
    vec_push(dispatcher->attempts,
             (struct task_attempt){.mark = order.mark,
                                   .node = node->id,
                                   .began_at = table->grid->out->now,
                                   .imported_bytes = bytes_lacking(table, task, SIZE_MAX, node, true)});
    task_table_start(table, index);
    if (flow_task_is_command(task))
        job_history_add_host(jobs_find(table->grid->jobs, record->job_key), node->name);
    pool_free(&pool);
}

/* When the task would end there; or NEVER if it had better not start there. */
static int64_t end_on(const struct dispatcher *dispatcher, int64_t index, const struct node *node)
{
    const struct task_table *table = dispatcher->table;
    const struct estimates *estimates = &dispatcher->estimates;
    const struct booking *booking = &dispatcher->schedule.bookings[index];
    const struct flow_task *task = &table->flow->tasks[index];
    int64_t now = table->grid->out->now;
    double moving_us = (double)bytes_lacking(table, task, MOST_INPUTS_WEIGHED, node, false) * SECOND /
                       estimates_site(estimates, node->zone).bytes_per_second;
    int64_t end_at =
        now + (int64_t)fmin(moving_us, LONGEST_MOVE_US) + estimates_run_us(estimates, index, node->zone);
    bool is_measured = estimates_are_measured(estimates, index);
    if (is_measured && end_at > grid_leave_time(table->grid, node->id))
        return NEVER;
    /* A guess is no reason to leave a node idle, unless it is the user's word on how the zones compare. */
    if (!booking->zone || booking->zone == hash_text(node->zone) || (!is_measured && !task->limits_count))
        return end_at;
    /* Another zone takes the task if it beats the plan. The planned end slips twice as fast as the start is
     * overdue, so that every task finds a node in the end. */
    int64_t planned_end_at = booking->end_at + 2 * max64(now - booking->start_at, 0);
    return !dispatcher->schedule.is_outdated && end_at <= planned_end_at ? end_at : NEVER;
}

static struct slot *choose_slot(const struct dispatcher *dispatcher, const struct slots *slots, int64_t index)
{
    uint64_t zone = dispatcher->schedule.bookings[index].zone;
    struct slot *best = NULL;
    int64_t best_end_at = NEVER;
    bool best_is_planned = false;
    for (struct slot *slot = slots->at; slot < slots->at + slots->count; slot++) {
        if (!slot_fits(slot, slot->free, &dispatcher->table->flow->tasks[index]))
            continue;
        int64_t end_at = end_on(dispatcher, index, slot->node);
        bool is_planned = zone == hash_text(slot->node->zone);
        if (end_at == NEVER || is_planned < best_is_planned)
            continue;
        if (!best || is_planned > best_is_planned || end_at < best_end_at ||
            (end_at == best_end_at && slot->free.cores > best->free.cores)) {
            best = slot;
            best_end_at = end_at;
            best_is_planned = is_planned;
        }
    }
    return best;
}

/* Keeps the node that is nearest to having the cores, or narrow tasks could keep a wide one out for ever. */
static bool reserve_slot(struct slots *slots, const struct flow_task *task)
{
    struct slot *best = NULL;
    for (struct slot *slot = slots->at; slot < slots->at + slots->count; slot++)
        if (slot_fits(slot, slot->own, task) && !slot_fits(slot, slot->free, task) &&
            (!best || slot->free.cores > best->free.cores))
            best = slot;
    if (best) {
        slots->free_cores -= max64(best->free.cores, 0);
        best->free.cores = 0;
    }
    return best;
}

static bool any_node_fits(const struct slots *slots, const struct flow_task *task)
{
    for (const struct slot *slot = slots->at; slot < slots->at + slots->count; slot++)
        if (slot_fits(slot, slot->whole, task))
            return true;
    return false;
}

static bool needs_same_room(const struct flow_task *a, const struct flow_task *b)
{
    return a->cores == b->cores && a->memory == b->memory && a->gpus == b->gpus && !strcmp(a->zone, b->zone);
}

/* Its turn may be hours away, and the user can do something about it now. */
static int64_t find_misfit(const struct dispatcher *dispatcher, const struct slots *slots)
{
    const struct task_table *table = dispatcher->table;
    const struct flow_task *fitting = NULL;
    for (size_t t = 0; t < table->flow->tasks_count; t++) {
        const struct flow_task *task = &table->flow->tasks[t];
        if (table->rows[t].state >= TASK_RUNNING || !flow_task_is_command(task) ||
            dispatcher->schedule.bookings[t].awaits_pilot || (fitting && needs_same_room(task, fitting)))
            continue;
        if (!any_node_fits(slots, task))
            return (int64_t)t;
        fitting = task;
    }
    return -1;
}

static void start_commands(struct dispatcher *dispatcher, struct slots *slots)
{
    const struct task_table *table = dispatcher->table;
    int64_t passed[MOST_PASSED_OVER];
    size_t passed_count = 0;
    bool has_reserved = false;
    /* Even with no core free, the first that some node could run is found, for the queue to see. */
    while (dispatcher->commands.count && passed_count < (slots->free_cores ? MOST_PASSED_OVER : 1)) {
        int64_t index = pop_task(dispatcher, &dispatcher->commands);
        const struct flow_task *task = &table->flow->tasks[index];
        if (table->rows[index].state != TASK_READY)
            continue;
        struct slot *slot = choose_slot(dispatcher, slots, index);
        if (slot) {
            start(dispatcher, index, slot->node, slots_take_room(slots, slot, task));
        } else if (!any_node_fits(slots, task)) {
            dispatcher->too_wide = index; /* it comes back with the next plan or review */
        } else {
            if (!has_reserved && !dispatcher->schedule.bookings[index].awaits_pilot)
                has_reserved = reserve_slot(slots, task);
            passed[passed_count++] = index;
        }
    }
    while (passed_count)
        push_task(dispatcher, &dispatcher->commands, passed[--passed_count]);
}

/* A simulation's client goes to the node with the fewest, and to one that may leave only as a last resort. */
static int64_t tending_cost(const struct slot *slot)
{
    return slot->simulations + (slot->node->transient ? SIMULATIONS_PER_NODE : 0);
}

/* A simulation's files are read in the sandbox too. */
static bool all_lack_sandbox(const struct slots *slots)
{
    bool any_lacks = false;
    for (const struct slot *slot = slots->at; slot < slots->at + slots->count; slot++) {
        if (slot->is_present && !slot->lacks_sandbox)
            return false;
        any_lacks |= slot->lacks_sandbox;
    }
    return any_lacks;
}

static void start_simulations(struct dispatcher *dispatcher, struct slots *slots)
{
    if (dispatcher->simulations.count && all_lack_sandbox(slots))
        dispatcher->too_wide = dispatcher->simulations.at[0];
    while (dispatcher->simulations.count) {
        struct slot *best = NULL;
        for (struct slot *slot = slots->at; slot < slots->at + slots->count; slot++)
            if (slot->is_present && !slot->lacks_sandbox && slot->simulations < SIMULATIONS_PER_NODE &&
                (!best || tending_cost(slot) < tending_cost(best)))
                best = slot;
        if (!best)
            return;
        int64_t index = pop_task(dispatcher, &dispatcher->simulations);
        if (dispatcher->table->rows[index].state == TASK_READY) {
            start(dispatcher, index, best->node, (struct command_room){0});
            best->simulations++;
        }
    }
}

void dispatcher_advance(struct dispatcher *dispatcher)
{
    struct slots slots;
    slots_survey(dispatcher->table, dispatcher->clusters, &slots);
    dispatcher->must_refill |= schedule_refresh(&dispatcher->schedule, &dispatcher->estimates, &slots);
    if (dispatcher->must_refill)
        dispatcher->misfit = find_misfit(dispatcher, &slots);
    take_ready_tasks(dispatcher);
    start_commands(dispatcher, &slots);
    start_simulations(dispatcher, &slots);
    suspended_move(dispatcher->table, dispatcher->attempts, &slots);
    slots_free(&slots);
}

int64_t dispatcher_kept_task(const struct dispatcher *dispatcher)
{
    int64_t task = dispatcher->commands.count ? dispatcher->commands.at[0] : dispatcher->too_wide;
    return task >= 0 && dispatcher->schedule.bookings[task].awaits_pilot ? task : -1;
}
