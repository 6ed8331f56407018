#include "world/executor.h"

#include "world/world.h"

#include <inttypes.h>
#include <stdio.h>

/* As in src/executor/attempt.c. */
#define INPUT_PATIENCE_US (3 * SECOND)
#define LEAST_INPUT_GAP_US (2 * MILLISECOND)
#define MOST_SPAWN_US (5 * MILLISECOND)
#define MOST_KILL_US (20 * MILLISECOND)

static void become_idle(struct executor *executor)
{
    caller_stop(&executor->caller);
    pool_free(&executor->pool);
    executor->order = NULL;
    executor->is_suspended = executor->has_command = false;
}

static void answer(struct caller *caller)
{
    struct executor *executor = (struct executor *)caller;
    struct packet packet = packet_make(MSG_TASK_OUTCOME, &executor->outcome, NULL);
    world_trace(caller->world, caller->host.name, "task %s %s", executor->order->task.name,
                executor->outcome.verdict == VERDICT_DONE ? "is done" : executor->outcome.cause);
    caller->world->observer->on_task_end(executor);
    become_idle(executor);
    machine_tell(executor->machine, &(struct event){.kind = EVENT_TASK, .packet = &packet});
    packet_unref(&packet);
}

static void fail(struct executor *executor, enum task_verdict verdict, const char *cause)
{
    executor->outcome.verdict = verdict;
    executor->outcome.cause = cause;
    executor->outcome.outputs_count = 0;
}

static void store_files(struct executor *executor);

/* A failure keeps its own cause even if its log cannot be stored. */
static void on_stored(struct caller *caller, bool ok)
{
    struct executor *executor = (struct executor *)caller;
    if (ok) {
        executor->next_file++;
        store_files(executor);
        return;
    }
    if (executor->outcome.verdict == VERDICT_DONE)
        fail(executor, VERDICT_FAILED, "could not store its outputs");
    executor->outcome.log = (struct blob){0};
    answer(caller);
}

static void store_files(struct executor *executor)
{
    const struct task_outcome *outcome = &executor->outcome;
    for (; executor->next_file <= outcome->outputs_count; executor->next_file++) {
        const struct blob *blob = executor->next_file < outcome->outputs_count
                                      ? &outcome->outputs[executor->next_file]
                                      : &outcome->log;
        if (!blob_is_inline(blob)) {
            caller_put_blob(&executor->caller, executor->machine->host.address, outcome->mark.job_key, blob,
                            on_stored);
            return;
        }
    }
    answer(&executor->caller);
}

static void end_command(struct caller *caller)
{
    struct executor *executor = (struct executor *)caller;
    struct computation *computation = executor->computation;
    executor->has_command = false;
    /* A frozen node cannot suspend its commands, which go on. */
    if (executor->machine->has_desktop_user && !executor->machine->is_paused)
        world_fail(caller->world, "%s computes a task under its desktop's user", caller->host.name);
    executor->outcome.outputs = computation->outputs;
    executor->outcome.outputs_count = executor->order->outputs_count;
    executor->outcome.log = computation->log;
    if (executor->outcome.run_us < computation->run_us) {
        fail(executor, VERDICT_HOPELESS, "was killed at its time limit");
    } else if (computation->failures_left) {
        computation->failures_left -= computation->failures_left != FAILS_ALWAYS;
        fail(executor, VERDICT_FAILED, "failed with exit status 1");
    }
    executor->next_file = 0;
    store_files(executor);
}

static void run_command(struct executor *executor)
{
    executor->changed_at = executor->caller.world->agenda.now;
    if (executor->is_suspended)
        caller_stop(&executor->caller);
    else
        caller_sleep(&executor->caller, executor->left_us, end_command);
}

static void get_inputs(struct caller *caller);

static void on_input(struct caller *caller, bool ok)
{
    struct executor *executor = (struct executor *)caller;
    int64_t spent_us = caller->world->agenda.now - executor->wanted_since;
    if (ok) {
        executor->outcome.staged_us += spent_us;
        executor->wanted_since += spent_us;
        executor->next_file++;
        get_inputs(caller);
    } else if (spent_us > INPUT_PATIENCE_US) {
        fail(executor, VERDICT_STRANDED, "could not reach a holder of an input");
        answer(caller);
    } else {
        caller_sleep(caller, LEAST_INPUT_GAP_US + spent_us / 2, get_inputs);
    }
}

static void get_inputs(struct caller *caller)
{
    struct executor *executor = (struct executor *)caller;
    const struct task_order *order = executor->order;
    for (; executor->next_file < order->inputs_count; executor->next_file++) {
        if (!blob_is_inline(&order->inputs[executor->next_file].blob)) {
            caller_get_blob(caller, order->mark.job_key, &order->inputs[executor->next_file].blob, on_input);
            return;
        }
    }
    executor->outcome.run_us =
        min64(executor->computation->run_us, order->task.time_us ? order->task.time_us : NEVER);
    executor->has_command = true;
    executor->left_us = executor->outcome.run_us;
    run_command(executor);
}

static struct executor *idle_executor(struct machine *machine)
{
    vec_each (executor, &machine->executors)
        if (!(*executor)->order)
            return *executor;
    struct executor *executor = mem_zeroed(1, sizeof *executor);
    struct host *host = &executor->caller.host;
    executor->machine = machine;
    caller_init(&executor->caller, machine->world, machine->host.address);
    snprintf(host->name, sizeof host->name, "%s.%zu", machine->host.name, machine->executors.count);
    host->runs_on = &machine->host;
    host->key = machine->host.key;
    vec_push(&machine->executors, executor);
    return executor;
}

static void start(struct executor *executor, const struct packet *packet)
{
    struct world *world = executor->machine->world;
    struct pool pool = {0};
    const struct task_order *order = executor->order =
        codec_clone(&task_order_codec, packet_open(packet, &pool), &executor->pool);
    pool_free(&pool);
    executor->computation = flow_workloads_find(&world->flow_workloads, order);
    executor->outcome = (struct task_outcome){.mark = order->mark};
    executor->next_file = 0;
    executor->wanted_since = world->agenda.now;
    world_trace(world, executor->caller.host.name, "task %s starts on %" PRId64 " cores, with key %" PRIx64,
                order->task.name, order->task.cores, order->mark.key);
    world->observer->on_task_start(executor);
    if (executor->computation)
        caller_sleep(&executor->caller, world_between(world, 0, MOST_SPAWN_US), get_inputs);
}

static void stop(struct executor *executor)
{
    executor->has_command = false;
    executor->outcome.log = (struct blob){0};
    fail(executor, VERDICT_STOPPED, "was stopped");
    caller_sleep(&executor->caller, world_between(executor->machine->world, 0, MOST_KILL_US), answer);
}

static void set_suspended(struct executor *executor, bool suspends)
{
    executor->is_suspended = suspends;
    if (!executor->has_command)
        return;
    int64_t spell_us = executor->machine->world->agenda.now - executor->changed_at;
    if (suspends)
        executor->left_us = max64(executor->left_us - spell_us, 0);
    else
        executor->outcome.suspended_us += spell_us;
    run_command(executor);
}

static void steer(struct machine *machine, int64_t type, const struct task_mark *mark)
{
    vec_each (each, &machine->executors) {
        struct executor *executor = *each;
        if (!executor->order || executor->order->mark.job_key != mark->job_key ||
            executor->order->mark.key != mark->key)
            continue;
        if (type == MSG_TASK_STOP)
            stop(executor);
        else
            set_suspended(executor, type == MSG_TASK_SUSPEND);
    }
}

void executors_send(struct machine *machine, const struct packet *packet)
{
    struct pool pool = {0};
    if (packet->header.type == MSG_TASK_ORDER)
        start(idle_executor(machine), packet);
    else
        steer(machine, packet->header.type, packet_open(packet, &pool));
    pool_free(&pool);
}

void executors_kill(struct machine *machine)
{
    vec_each (executor, &machine->executors) {
        become_idle(*executor);
        network_close(&machine->world->network, &(*executor)->caller.host, false);
        (*executor)->caller.root = machine->host.address;
    }
}

void executors_free(struct machine *machine)
{
    vec_each (executor, &machine->executors) {
        become_idle(*executor);
        caller_free(&(*executor)->caller);
        free(*executor);
    }
    vec_free(&machine->executors);
}

int64_t executors_busy_cores(const struct machine *machine)
{
    int64_t cores = 0;
    vec_each (executor, &machine->executors)
        cores += (*executor)->order ? (*executor)->order->task.cores : 0;
    return cores;
}
