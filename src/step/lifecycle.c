#include "step/lifecycle.h"

#include <math.h>

enum { LOADS_TO_GIVE_UP = 2, HANG_TIMEOUTS = 6 };
#define LONGEST_TRIAL_US (3 * SECOND)
#define LONGEST_STALE_WORK_US (3 * SECOND) /* a new worker is ready sooner, as the kernel is in the cache */
#define DEVICE_REPORT_GAP_US (200 * MILLISECOND)
#define WEIGHT_STEP 0.03
#define BUSY_STEP 0.1

static void act(struct stepper *stepper, enum action_kind kind, struct packet packet)
{
    vec_push(&stepper->context->peers->out->actions,
             (struct action){
                 .kind = kind, .packet = packet, .device = stepper->context->first_worker + stepper->device});
}

void lifecycle_command(struct stepper *stepper, const struct operation *operation, struct buf *bulk)
{
    if (!stepper->begun.count)
        stepper->heard_at = stepper->running_since = stepper->context->peers->out->now;
    vec_push(&stepper->begun, *operation);
    act(stepper, ACTION_WORKER_SEND, packet_make(MSG_WORK, &operation->work, bulk));
}

static void set_device_report_text(struct stepper *stepper, const char *text)
{
    free(stepper->device_report_text);
    stepper->device_report.text = stepper->device_report_text = mem_text(text);
    stepper->context->device_reports_changed = true;
}

static void stop_worker(struct stepper *stepper)
{
    if (stepper->worker != WORKER_OFF)
        act(stepper, ACTION_WORKER_STOP, (struct packet){0});
    stepper->worker = WORKER_OFF;
    stepper->is_loaded = false;
    stepper->begun.count = 0;
    stepper->meter.frame = (struct frame_times){0};
}

static void drop_script(struct stepper *stepper)
{
    allreduce_free(&stepper->allreduce);
    inquiry_free(&stepper->inquiry);
    vec_each (held, &stepper->evidence)
        packet_unref(&held->packet);
    vec_free(&stepper->evidence);
    script_free(&stepper->script);
    chunk_reader_free(stepper->reader);
    stepper->reader = NULL;
    vec_each (piece, &stepper->shared_chunks)
        buf_unref(piece->data);
    vec_free(&stepper->shared_chunks);
    stepper->halo_bytes = 0;
    for (size_t i = stepper->begun.count; i-- > 0;) {
        if (stepper->begun.at[i].kind == OPERATION_END_WINDOW)
            vec_remove(&stepper->begun, i);
        else
            stepper->begun.at[i].kind = OPERATION_STALE;
    }
}

void lifecycle_free(struct stepper *stepper)
{
    drop_script(stepper);
    vec_free(&stepper->begun);
    free(stepper->device_report_text);
    buf_unref(stepper->survey);
}

/* How long the worker will go on with the frames that it has been given. A thin frame lasts seconds at most.
 */
static double unfinished_us(const struct stepper *stepper)
{
    const struct step_context *context = stepper->context;
    double updates = 0, weight = stepper->device_report.weight;
    vec_each (operation, &stepper->begun)
        if (operation->work.op == WORK_INNER || operation->work.op == WORK_LEG)
            updates += (double)layout_cells(&context->spec->plan->layout, operation->work.blocks) *
                       (double)max64(operation->work.steps, 1);
    return weight > 0
               ? updates / weight * SECOND - (double)(context->peers->out->now - stepper->running_since)
               : 0;
}

void lifecycle_change_attempt(struct stepper *stepper)
{
    const struct step_context *context = stepper->context;
    bool has_blocks = stepper->script.next_window || stepper->is_halted;
    if (unfinished_us(stepper) > LONGEST_STALE_WORK_US)
        stop_worker(stepper);
    drop_script(stepper);
    stepper->is_halted = false;
    stepper->script = (struct script){.plan = context->spec ? context->spec->plan : NULL,
                                      .node = context->peers->id,
                                      .device = (int64_t)stepper->device};
    if (has_blocks && stepper->worker != WORKER_OFF)
        lifecycle_command(stepper, &(struct operation){.kind = OPERATION_STALE, .work = {.op = WORK_OWN}},
                          NULL);
}

static void set_fault(struct stepper *stepper, int64_t fault, uint64_t attempt, struct range steps,
                      const char *text)
{
    stepper->device_report.fault = fault;
    stepper->device_report.attempt = attempt;
    stepper->device_report.steps = steps;
    set_device_report_text(stepper, text);
}

/* No worker starts if its compiler, the tables and the probes alone would overrun the limit. */
static void check_memory(struct stepper *stepper)
{
    const struct plan *plan = stepper->context->spec->plan;
    int64_t missing = plan_memory_per_device(plan) - stepper->about->memory;
    if (missing < 0)
        return;
    char *text =
        mem_format("its fields need %s of memory, and a node lacks at least %s before it can hold any of "
                   "them. Raise its --memory, or its cgroup's limit",
                   units_size(plan->cells * plan_memory_per_cell(plan)).text, units_size(missing).text);
    set_fault(stepper, FAULT_UNFIT, 0, (struct range){0}, text);
    free(text);
}

static void check_sandbox(struct stepper *stepper)
{
    if (!stepper->context->sandbox_gap)
        return;
    char *text = mem_format("its kernel may run only in the sandbox, which a node lacks (%s)",
                            stepper->context->sandbox_gap);
    set_fault(stepper, FAULT_UNFIT, 0, (struct range){0}, text);
    free(text);
}

void lifecycle_change_job(struct stepper *stepper)
{
    const struct spec *spec = stepper->context->spec;
    stop_worker(stepper);
    lifecycle_change_attempt(stepper);
    stepper->failed_loads = 0;
    stepper->has_failed_trial = false;
    stepper->meter = (struct meter){0};
    stepper->device_report = (struct device_report){.spec_hash = spec ? spec->hash : 0};
    set_device_report_text(stepper, "");
    if (spec) {
        check_memory(stepper);
        check_sandbox(stepper);
    }
}

void lifecycle_halt(struct stepper *stepper, int64_t fault, struct range steps, const char *text)
{
    if (!stepper->is_halted)
        set_fault(stepper, fault, stepper->context->attempt, steps, text);
    stepper->is_halted = true;
    drop_script(stepper);
}

static bool is_unfit(const struct stepper *stepper)
{
    return stepper->device_report.fault && !stepper->device_report.attempt;
}

static bool has_duties(const struct stepper *stepper)
{
    bool has_begun = false;
    vec_each (operation, &stepper->begun)
        has_begun |= operation->kind != OPERATION_STALE && operation->kind != OPERATION_OPINION;
    return has_begun || range_length(stepper->script.blocks) ||
           stepper->script.next < stepper->script.operations.count;
}

bool lifecycle_stop_if_idle(struct stepper *stepper)
{
    if (!has_duties(stepper))
        stop_worker(stepper);
    return stepper->worker == WORKER_OFF;
}

bool lifecycle_is_on_trial(const struct stepper *stepper)
{
    return stepper->begun.count && stepper->begun.at[0].work.op == WORK_TRIAL;
}

void lifecycle_report(struct stepper *stepper, struct reading reading, const struct work_done *done)
{
    struct device_report *report = &stepper->device_report;
    int64_t now = stepper->context->peers->out->now;
    int64_t best_steps = done && done->best_steps ? done->best_steps : report->best_steps;
    bool differs = fabs(reading.weight - report->weight) > WEIGHT_STEP * reading.weight ||
                   fabs(reading.busy - report->busy) > BUSY_STEP || best_steps != report->best_steps ||
                   !reading.stall_us != !report->stall_us || reading.is_silent != report->is_silent ||
                   (done && fabs(done->denormal_share - report->denormal_share) > BUSY_STEP) ||
                   report->is_trial;
    if (!differs || reading.weight <= 0 || now - stepper->reported_at < DEVICE_REPORT_GAP_US)
        return;
    report->weight = reading.weight;
    report->busy = reading.busy;
    report->stall_us = reading.stall_us;
    report->is_silent = reading.is_silent;
    report->is_trial = false;
    report->best_steps = best_steps;
    report->denormal_share = done ? done->denormal_share : report->denormal_share;
    report->pass_cost = done ? done->pass_cost : report->pass_cost;
    stepper->reported_at = now;
    stepper->context->device_reports_changed = true;
}

/* `done` is NULL if it crashed or took too long. The made-up input may be to blame, and nothing is lost. */
static void end_trial(struct stepper *stepper, const struct work_done *done, int64_t running_us)
{
    struct device_report *report = &stepper->device_report;
    struct reading reading =
        meter_add_trial(&stepper->meter, stepper->context->peers->out->now, running_us, done);
    stepper->has_failed_trial = reading.weight <= 0 && !report->stall_us;
    stepper->reported_at = 0;
    report->is_trial = true;
    lifecycle_report(stepper, reading, done);
    report->is_trial = true;
    stepper->reported_at = 0;
}

void lifecycle_on_death(struct stepper *stepper, const char *cause)
{
    if (lifecycle_is_on_trial(stepper)) {
        end_trial(stepper, NULL, 0);
        stop_worker(stepper);
        return;
    }
    struct work at = stepper->begun.count && !stepper->begun.at[0].work.is_aside
                         ? stepper->begun.at[0].work
                         : (struct work){.step = stepper->script.step};
    outbox_log(stepper->context->peers->out, "a worker is lost");
    outbox_add_cause(stepper->context->peers->out, cause);
    if (has_duties(stepper))
        lifecycle_halt(stepper, FAULT_CRASH, work_steps(&at), cause);
    else if (!stepper->is_loaded && ++stepper->failed_loads >= LOADS_TO_GIVE_UP && !stepper->is_halted)
        set_fault(stepper, FAULT_CRASH, 0, (struct range){0}, cause);
    stop_worker(stepper);
}

static void on_loaded(struct stepper *stepper, const struct work_done *done, int64_t running_us)
{
    if (!done->fault) {
        stepper->is_loaded = true;
        stepper->failed_loads = 0;
        stepper->device_report.best_steps = done->best_steps;
        stepper->device_report.pass_cost = done->pass_cost;
        stepper->device_report.load_us = running_us;
        buf_unref(stepper->survey);
        stepper->survey = buf_copy(done->survey.data, done->survey.size);
        stepper->device_report.survey =
            (struct bytes){.data = stepper->survey->data, .size = stepper->survey->size};
        if (!stepper->device_report.fault)
            set_device_report_text(stepper, done->text);
    } else if (done->fault == FAULT_CRASH) {
        lifecycle_on_death(stepper, done->text);
    } else {
        if (done->fault == FAULT_UNFIT)
            outbox_log(stepper->context->peers->out, "device %d is skipped for this job: %s",
                       (int)stepper->about->index, done->text);
        if (has_duties(stepper))
            lifecycle_halt(stepper, FAULT_UNFIT, (struct range){0}, done->text);
        else if (!stepper->is_halted)
            set_fault(stepper, done->fault, 0, (struct range){0}, done->text);
        stop_worker(stepper);
    }
}

void lifecycle_on_answer(struct stepper *stepper, const struct work_done *done, int64_t running_us)
{
    if (stepper->is_loaded && done->fault) {
        lifecycle_on_death(stepper, done->text);
        return;
    }
    vec_shift(&stepper->begun, 1);
    if (stepper->is_loaded)
        end_trial(stepper, done, running_us);
    else
        on_loaded(stepper, done, running_us);
}

/* A device with no blocks has no other way to show how fast it is. If trials fail, it forgets its weight as
 * often, and the calibration stands in. */
static void try_kernel(struct stepper *stepper)
{
    const struct step_context *context = stepper->context;
    struct outbox *out = context->peers->out;
    struct device_report *report = &stepper->device_report;
    bool is_first = !stepper->meter.last_at;
    if (!stepper->is_loaded || stepper->begun.count || has_duties(stepper) || stepper->is_halted ||
        !context->is_shared ||
        !(is_first || (context->attempt && outbox_due(out, meter_next_trial(&stepper->meter)))))
        return;
    if (!stepper->has_failed_trial) {
        lifecycle_command(stepper, &(struct operation){.kind = OPERATION_STALE, .work = {.op = WORK_TRIAL}},
                          NULL);
        return;
    }
    meter_add_trial(&stepper->meter, out->now, 0, NULL);
    stepper->context->device_reports_changed |= report->weight > 0;
    report->weight = 0;
}

int64_t lifecycle_deadline(const struct stepper *stepper)
{
    return !stepper->begun.count ? NEVER
           : lifecycle_is_on_trial(stepper)
               ? stepper->running_since + LONGEST_TRIAL_US
               : stepper->heard_at + HANG_TIMEOUTS * peers_timeout(stepper->context->peers);
}

static void watch_for_hang(struct stepper *stepper)
{
    struct peers *peers = stepper->context->peers;
    if (peers->out->now < lifecycle_deadline(stepper))
        return;
    char *cause = mem_format("the kernel hangs: it made no progress for %s. Look for a loop that never ends",
                             units_duration(HANG_TIMEOUTS * peers_timeout(peers)).text);
    lifecycle_on_death(stepper, cause);
    free(cause);
}

/* A worker that has yielded stays at idle priority, so it is replaced once it has given its blocks up. */
void lifecycle_advance(struct stepper *stepper)
{
    watch_for_hang(stepper);
    struct step_context *context = stepper->context;
    bool is_needed = has_duties(stepper);
    bool may_work = !context->is_away && !context->peers->leaving && !is_unfit(stepper);
    if (stepper->worker == WORKER_ON && context->is_away) {
        act(stepper, ACTION_WORKER_YIELD, (struct packet){0});
        stepper->worker = WORKER_YIELDED;
    }
    if (!is_needed && (!may_work || stepper->worker == WORKER_YIELDED))
        stop_worker(stepper);
    if (stepper->worker == WORKER_OFF && (is_needed || may_work)) {
        stepper->worker = WORKER_ON;
        act(stepper, ACTION_WORKER_START, (struct packet){0});
        lifecycle_command(stepper, &(struct operation){.kind = OPERATION_STALE, .work = {.op = WORK_LOAD}},
                          context->spec->encoded);
    }
    try_kernel(stepper);
    bool ready = stepper->is_loaded && stepper->worker == WORKER_ON &&
                 !(lifecycle_is_on_trial(stepper) && !stepper->meter.last_at);
    context->device_reports_changed |= ready != stepper->device_report.ready;
    stepper->device_report.ready = ready;
}
