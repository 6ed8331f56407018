#include "step/stepper.h"

#include "job/outputs.h"
#include "step/judge.h"
#include "step/loader.h"
#include "step/windows.h"

enum {
    MOST_COMMANDS = 64,
    MOST_FRAMES = 2, /* more would only delay a rollback */
    MOST_BYTES = 32 << 20,
    MOST_UNSAVED_BYTES = 64 << 20,         /* of views, unless the device's own state is larger */
    SPARE_UNSAVED_BYTES = 2 * CHUNK_BYTES, /* in the node's own reserve */
    MOST_UNSAVED_CHUNKS = 512,
};
#define STALL_REPORT_GAP_US (500 * MILLISECOND)

static bool ends_frame(int64_t op)
{
    return op == WORK_OUTER || op == WORK_RUN;
}

static bool begins_frame(int64_t op)
{
    return op == WORK_INNER || op == WORK_BEGIN_THIN || op == WORK_RUN;
}

static bool is_of_frame(int64_t op)
{
    return op != WORK_OWN && op != WORK_INIT && op != WORK_IMPORT && op != WORK_EXPORT;
}

static bool is_of_audit(const struct operation *operation)
{
    return operation->kind == OPERATION_EVIDENCE || operation->kind == OPERATION_OPINION;
}

static void measure(struct stepper *stepper, const struct operation *operation, const struct work_done *done,
                    int64_t running_us)
{
    struct meter *meter = &stepper->meter;
    if (is_of_audit(operation)) {
        stepper->audit_us += running_us;
        return;
    }
    if (operation->work.op == WORK_OWN) {
        meter->is_warm = false;
        meter->frame = (struct frame_times){0};
    }
    if (is_of_frame(operation->work.op))
        meter_add_command(meter, running_us, done);
    const struct work *work = &operation->work;
    if (!ends_frame(work->op) && work->op != WORK_LEG)
        return;
    double steps =
        stepper->script.plan->legs.count ? done->steps_worth : (double)(done->reached - work->step);
    double share = steps / (double)work->steps;
    struct frame_size size = {.work = share * operation->size.work,
                              .handling_us = share * operation->size.handling_us};
    if (share > 0)
        lifecycle_report(stepper, meter_end_frame(meter, stepper->heard_at, size), done);
}

/* Such a command may take any number of rounds, so its length says nothing of the device's speed. */
static bool runs_whole_loops(const struct stepper *stepper, const struct work *work)
{
    return stepper->script.plan->job->loops_count &&
           (work->op == WORK_RUN || (work->op == WORK_LEG && work->leg == WORK_ALL_LEGS));
}

/* A frame that stalls may take minutes, so the root hears of it on the way. */
static void watch_for_stall(struct stepper *stepper)
{
    struct outbox *out = stepper->context->peers->out;
    const struct operation *running = stepper->begun.count ? stepper->begun.at : NULL;
    if (!running || running->kind == OPERATION_STALE || is_of_audit(running) ||
        !is_of_frame(running->work.op) || stepper->frame_size.work <= 0)
        return;
    int64_t patience = meter_patience(&stepper->meter, stepper->frame_size);
    if (patience == NEVER || !outbox_due(out, stepper->running_since + patience))
        return;
    struct reading reading =
        (runs_whole_loops(stepper, &running->work) ? meter_read_loop_stall : meter_read_stall)(
            &stepper->meter, out->now - stepper->running_since, stepper->frame_size);
    if (reading.weight > 0)
        lifecycle_report(stepper, reading, NULL);
    outbox_wake(out, out->now + max64(STALL_REPORT_GAP_US, (out->now - stepper->running_since) / 4));
}

static void stop_if_until_is_met(struct stepper *stepper)
{
    const struct allreduce *total = &stepper->allreduce;
    if (job_until_is_met(total->job, total->step, total->columns))
        script_stop_at(&stepper->script, total->step);
}

static void use_samples(struct stepper *stepper, const struct work *work, const struct work_done *done)
{
    struct step_context *context = stepper->context;
    for (size_t n = 0; n < done->samples_count; n++) {
        struct progress progress = {.attempt = context->attempt,
                                    .is_sample = true,
                                    .number = done->samples[n].step,
                                    .blocks = range_length(work->blocks),
                                    .sample = done->samples[n]};
        reporter_add_own_progress(context->reporter, &progress);
    }
    const struct sample *last = done->samples_count ? &done->samples[done->samples_count - 1] : NULL;
    if (!last || !plan_total_due(stepper->script.plan, last->step))
        return;
    allreduce_begin(&stepper->allreduce, context->spec->job, &stepper->script.place, context->attempt, 0,
                    last);
    if (work->op != WORK_RUN)
        return;
    stop_if_until_is_met(stepper);
    allreduce_free(&stepper->allreduce);
}

static void use_answer(struct stepper *stepper, const struct operation *operation,
                       const struct work_done *done, struct buf *bulk)
{
    struct step_context *context = stepper->context;
    const struct work *work = &operation->work;
    script_hear(&stepper->script, operation, done);
    if (operation->kind == OPERATION_LEG && done->samples_count) {
        allreduce_begin(&stepper->allreduce, context->spec->job, &stepper->script.place, context->attempt,
                        operation->key, done->samples);
    } else if (operation->kind == OPERATION_SEND) {
        stepper->halo_bytes += work->op == WORK_PACK ? work->answer_bytes : 0;
        peers_send(context->peers, operation->peer, MSG_TRANSFER,
                   &(struct transfer){.attempt = context->attempt, .key = operation->key}, bulk);
    } else if (operation->kind == OPERATION_SAVE) {
        struct array_key array = {
            .dataset = context->orders->assignment.dataset, .series = work->series, .step = work->step};
        chunk_writer_add(context->chunk_writer, context->job_key, array, work->blocks, bulk,
                         context->spec->job->checkpoint_copies);
    } else if (operation->kind == OPERATION_SAMPLE) {
        use_samples(stepper, work, done);
    } else if (operation->kind == OPERATION_EVIDENCE) {
        inquiry_add(&stepper->inquiry, &stepper->script, work, done, bulk);
    } else if (operation->kind == OPERATION_OPINION) {
        judge_on_answer(stepper, operation, done);
    }
}

static void end_windows(struct stepper *stepper)
{
    while (stepper->begun.count && stepper->begun.at[0].kind == OPERATION_END_WINDOW) {
        const struct operation *end = &stepper->begun.at[0];
        struct progress progress = {.attempt = stepper->context->attempt,
                                    .is_sample = false,
                                    .number = end->window,
                                    .blocks = range_length(end->work.blocks),
                                    .halo_bytes = stepper->halo_bytes,
                                    .marks = stepper->script.marks.at};
        while (progress.marks_count < stepper->script.marks.count &&
               progress.marks[progress.marks_count].step <= end->work.step)
            progress.marks_count++;
        reporter_add_own_progress(stepper->context->reporter, &progress);
        stepper->halo_bytes = 0;
        if (progress.marks_count)
            vec_shift(&stepper->script.marks, progress.marks_count);
        vec_shift(&stepper->begun, 1);
    }
}

void stepper_on_life(struct stepper *stepper, const struct work_done *so_far)
{
    stepper->heard_at = stepper->context->peers->out->now;
    stepper->meter.command =
        (struct frame_times){.running_us = (double)(stepper->heard_at - stepper->running_since),
                             .unstalled_us = (double)so_far->unstalled_us};
}

void stepper_on_answer(struct stepper *stepper, const struct work_done *done, struct buf *bulk)
{
    int64_t now = stepper->heard_at = stepper->context->peers->out->now;
    if (!stepper->begun.count)
        return;
    int64_t running_us = now - stepper->running_since;
    stepper->running_since = now;
    stepper->meter.command = (struct frame_times){0};
    if (!stepper->is_loaded || lifecycle_is_on_trial(stepper)) {
        lifecycle_on_answer(stepper, done, running_us);
    } else if (done->fault == FAULT_CRASH) {
        lifecycle_on_death(stepper, done->text);
    } else {
        struct operation operation = stepper->begun.at[0];
        vec_shift(&stepper->begun, 1);
        if (operation.kind != OPERATION_STALE && done->fault && !operation.work.is_aside) {
            lifecycle_halt(stepper, done->fault, (struct range){done->fault_step, done->fault_step + 1},
                           done->text);
        } else if (operation.kind != OPERATION_STALE) {
            measure(stepper, &operation, done, running_us);
            use_answer(stepper, &operation, done, bulk);
        }
    }
    end_windows(stepper);
    if (stepper->begun.count && stepper->begun.at[0].work.op == WORK_INNER)
        stepper->inner_began_at = now;
}

static bool is_far_enough_ahead(const struct stepper *stepper, const struct operation *next)
{
    int64_t frames = 0, bytes = 0;
    vec_each (operation, &stepper->begun) {
        frames += ends_frame(operation->work.op);
        bytes += operation->bytes + operation->work.answer_bytes;
    }
    return stepper->begun.count >= MOST_COMMANDS || bytes >= MOST_BYTES ||
           (frames >= MOST_FRAMES && begins_frame(next->work.op));
}

/* Chunks that have left the worker, or are about to, and that no disk has yet. */
static int64_t unsaved_bytes(const struct stepper *stepper)
{
    int64_t bytes = stepper->context->chunk_writer->bytes;
    vec_each (operation, &stepper->begun)
        bytes += operation->kind == OPERATION_SAVE ? operation->work.answer_bytes : 0;
    return bytes;
}

/* One copy's worth of the memory is for what leaves the workers: a checkpoint, views, or blocks that move.
 * Any one of them fits, so each waits only for the others. A move does not wait for disks that are full. */
static bool must_wait_for_disks(const struct stepper *stepper, const struct operation *operation)
{
    const struct chunk_writer *chunk_writer = stepper->context->chunk_writer;
    if (operation->work.op != WORK_EXPORT)
        return false;
    const struct plan *plan = stepper->script.plan;
    int64_t own_bytes = stepper->script.cells * plan->state.cell_bytes;
    int64_t room =
        max64(stepper->context->memory - plan_memory_per_device(plan), 0) / plan_state_copies(plan) +
        SPARE_UNSAVED_BYTES;
    if (operation->kind == OPERATION_SEND)
        return chunk_writer->bytes && !chunk_writer->stuck && chunk_writer->bytes + own_bytes > room;
    if (operation->work.series == SERIES_STATE)
        return unsaved_bytes(stepper) >= room &&
               chunk_writer->bytes > chunk_writer_bytes_of(chunk_writer, SERIES_STATE);
    return unsaved_bytes(stepper) >= min64(max64(own_bytes, MOST_UNSAVED_BYTES), room) ||
           (int64_t)chunk_writer->chunks.count >= MOST_UNSAVED_CHUNKS + 2 * own_bytes / CHUNK_BYTES;
}

static struct frame_size size_frame(const struct stepper *stepper, int64_t steps)
{
    const struct script *script = &stepper->script;
    struct exchange exchange =
        cost_exchange(script->footprint, script->company,
                      (struct framing){.steps = steps, .is_thin = script->window.is_thin});
    struct part part = {.weight = 1,
                        .best_steps = stepper->device_report.best_steps,
                        .pass_cost = stepper->device_report.pass_cost,
                        .threads = stepper->about->leaves_a_core ? 0 : stepper->about->threads};
    struct step_cost cost = cost_of_part(&exchange, &part, &script->outline);
    return (struct frame_size){.work = cost.work * (double)steps,
                               .handling_us = cost.handling_us * (double)steps};
}

/* Cutting the interior off costs work, so only as much runs ahead as the halos have lately taken to come. */
static void command_next(struct stepper *stepper, struct operation operation, struct buf *bulk)
{
    int64_t now = stepper->context->peers->out->now, op = operation.work.op;
    if (begins_frame(op))
        stepper->frame_size = size_frame(stepper, operation.work.steps);
    if (op == WORK_INNER) {
        operation.work.inner_share = stepper->meter.inner_share;
        stepper->inner_began_at = stepper->begun.count ? NEVER : now;
    }
    if (op == WORK_OUTER && !stepper->script.window.is_thin)
        meter_add_wait(&stepper->meter, max64(now - stepper->inner_began_at, 0));
    operation.size = stepper->frame_size;
    lifecycle_command(stepper, &operation, bulk);
}

static bool take_total(struct stepper *stepper, struct operation operation)
{
    struct allreduce *total = &stepper->allreduce;
    if (total->phase != ALLREDUCE_WHOLE)
        return false;
    operation.work.values = total->columns;
    operation.work.values_count = total->job->monitor.values_count;
    if (total->job->monitor.feeds_kernel)
        lifecycle_command(stepper, &operation, NULL);
    stepper->script.next++;
    stop_if_until_is_met(stepper);
    allreduce_free(total);
    return true;
}

static bool take_leg(struct stepper *stepper, struct operation operation)
{
    struct allreduce *total = &stepper->allreduce;
    if (stepper->script.legs.owes_totals) {
        if (total->phase != ALLREDUCE_WHOLE)
            return false;
        operation.work.values = total->columns;
        operation.work.values_count = allreduce_count(total);
    }
    if (operation.key == 1)
        stepper->frame_size = size_frame(stepper, 1);
    command_next(stepper, operation, NULL);
    stepper->script.next++;
    allreduce_free(total);
    return true;
}

static bool begin(struct stepper *stepper, const struct operation *operation)
{
    struct step_context *context = stepper->context;
    struct buf *bulk = NULL;
    if (is_far_enough_ahead(stepper, operation) || must_wait_for_disks(stepper, operation))
        return false;
    if (operation->kind == OPERATION_RESTORE || operation->kind == OPERATION_FORCE)
        return loader_advance(stepper, operation);
    if (operation->kind == OPERATION_LEG)
        return take_leg(stepper, *operation);
    if (operation->kind == OPERATION_TOTAL)
        return take_total(stepper, *operation);
    if (operation->kind == OPERATION_BARRIER && stepper->begun.count)
        return false;
    if (operation->kind == OPERATION_RECEIVE &&
        !mailbox_take(context->mailbox,
                      &(struct transfer){.attempt = context->attempt, .key = operation->key}, &bulk))
        return false;
    if (operation->kind == OPERATION_END_WINDOW) {
        vec_push(&stepper->begun, *operation);
        end_windows(stepper);
    } else if (operation->kind != OPERATION_BARRIER) {
        command_next(stepper, *operation, bulk);
    }
    buf_unref(bulk);
    stepper->script.next++;
    return true;
}

static const struct operation *next_operation(struct stepper *stepper)
{
    const struct step_context *context = stepper->context;
    return context->attempt && !stepper->is_halted ? windows_peek(&stepper->script, context->orders) : NULL;
}

static void answer_brake(struct stepper *stepper)
{
    struct step_context *context = stepper->context;
    int64_t brake = context->attempt ? context->orders->grant.brake : 0;
    if (!brake || brake == stepper->device_report.brake)
        return;
    stepper->device_report.brake = brake;
    stepper->device_report.reached = stepper->script.reached;
    context->device_reports_changed = true;
}

static void advance_inquiry(struct stepper *stepper)
{
    struct step_context *context = stepper->context;
    struct finding finding = inquiry_advance(&stepper->inquiry, context->peers, context->attempt);
    if (finding.kind == FINDING_OPEN)
        return;
    struct range steps = stepper->inquiry.steps;
    stepper->device_report.audit = stepper->inquiry.tag;
    stepper->device_report.audit_us = stepper->audit_us;
    stepper->device_report.accused = finding.accused;
    stepper->device_report.is_unheard = finding.is_unheard;
    stepper->audit_us = 0;
    context->device_reports_changed = true;
    inquiry_free(&stepper->inquiry);
    if (finding.kind != FINDING_NO_FAULT)
        lifecycle_halt(stepper, finding.kind == FINDING_WRONG ? FAULT_WRONG : FAULT_DISPUTE, steps, "");
}

void stepper_advance(struct stepper *stepper)
{
    struct step_context *context = stepper->context;
    if (!context->spec)
        return;
    allreduce_advance(&stepper->allreduce, context->peers, context->mailbox);
    advance_inquiry(stepper);
    next_operation(stepper); /* which may give the device duties */
    lifecycle_advance(stepper);
    for (const struct operation *next;
         !lifecycle_is_on_trial(stepper) && (next = next_operation(stepper)) && begin(stepper, next);)
        continue;
    answer_brake(stepper);
    watch_for_stall(stepper);
    outbox_wake(context->peers->out, lifecycle_deadline(stepper));
}
