#include "step/stepper.h"

#include <math.h>

enum {
    MOST_COMMANDS = 64,
    MOST_FRAMES = 2, /* more would only delay a rollback */
    MOST_BYTES = 32 << 20,
    MOST_UNSAVED_BYTES = 64 << 20,         /* of views, unless the device's own state is larger */
    SPARE_UNSAVED_BYTES = 2 * CHUNK_BYTES, /* in the node's own reserve */
    MOST_UNSAVED_CHUNKS = 512,
    LOADS_TO_GIVE_UP = 2,
    HANG_TIMEOUTS = 6,
};
#define DEVICE_REPORT_GAP_US (200 * MILLISECOND)
#define WEIGHT_STEP 0.03
#define BUSY_STEP 0.1
#define WAIT_MARGIN 1.25
#define INNER_SHARE_DECAY 0.05

static void act(struct stepper *stepper, enum action_kind kind, struct packet packet)
{
    vec_push(&stepper->context->peers->out->actions,
             (struct action){.kind = kind, .packet = packet, .device = stepper->device});
}

static void command(struct stepper *stepper, const struct operation *operation, struct buf *bulk)
{
    if (!stepper->begun.count)
        stepper->heard_at = stepper->context->peers->out->now;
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
}

static void drop_script(struct stepper *stepper)
{
    script_free(&stepper->script);
    chunk_reader_free(stepper->reader);
    stepper->reader = NULL;
    stepper->halo_bytes = 0;
    for (size_t i = stepper->begun.count; i-- > 0;) {
        if (stepper->begun.at[i].kind == OPERATION_END_WINDOW)
            vec_remove(&stepper->begun, i);
        else
            stepper->begun.at[i].kind = OPERATION_STALE;
    }
}

void stepper_free(struct stepper *stepper)
{
    drop_script(stepper);
    vec_free(&stepper->begun);
    free(stepper->device_report_text);
    buf_unref(stepper->survey);
}

void stepper_change_attempt(struct stepper *stepper)
{
    const struct step_context *context = stepper->context;
    bool has_blocks = stepper->script.next_window || stepper->is_halted;
    drop_script(stepper);
    stepper->is_halted = false;
    stepper->script = (struct script){.plan = context->spec ? context->spec->plan : NULL,
                                      .node = context->peers->id,
                                      .device = (int64_t)stepper->device};
    if (has_blocks && stepper->worker != WORKER_OFF)
        command(stepper, &(struct operation){.kind = OPERATION_STALE, .work = {.op = WORK_OWN}}, NULL);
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
    int64_t missing = plan_memory_per_device(plan) - stepper->memory;
    if (missing < 0)
        return;
    char *text =
        mem_format("its fields need %s of memory, and a node lacks at least %s before it can hold any of "
                   "them. Raise its --memory, or its cgroup's limit",
                   units_size(plan->cells * plan_memory_per_cell(plan)).text, units_size(missing).text);
    set_fault(stepper, FAULT_UNFIT, 0, (struct range){0}, text);
    free(text);
}

void stepper_change_job(struct stepper *stepper)
{
    const struct spec *spec = stepper->context->spec;
    stop_worker(stepper);
    stepper_change_attempt(stepper);
    stepper->failed_loads = 0;
    stepper->meter = (struct meter){0};
    stepper->device_report = (struct device_report){.spec_hash = spec ? spec->hash : 0};
    set_device_report_text(stepper, "");
    if (spec)
        check_memory(stepper);
}

static void halt(struct stepper *stepper, int64_t fault, struct range steps, const char *text)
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
        has_begun |= operation->kind != OPERATION_STALE;
    return has_begun || range_length(stepper->script.blocks) ||
           stepper->script.next < stepper->script.operations.count;
}

static struct range steps_of(const struct work *work)
{
    return (struct range){work->step, work->step + max64(work->steps, 1)};
}

void stepper_on_death(struct stepper *stepper, const char *cause)
{
    struct work at =
        stepper->begun.count ? stepper->begun.at[0].work : (struct work){.step = stepper->script.step};
    outbox_log(stepper->context->peers->out, "a worker is lost: %s", cause);
    if (has_duties(stepper))
        halt(stepper, FAULT_CRASH, steps_of(&at), cause);
    else if (!stepper->is_loaded && ++stepper->failed_loads >= LOADS_TO_GIVE_UP && !stepper->is_halted)
        set_fault(stepper, FAULT_CRASH, 0, (struct range){0}, cause);
    stop_worker(stepper);
}

static void on_loaded(struct stepper *stepper, const struct work_done *done)
{
    if (!done->fault) {
        stepper->is_loaded = true;
        stepper->failed_loads = 0;
        stepper->device_report.best_steps = done->best_steps;
        buf_unref(stepper->survey);
        stepper->survey = buf_copy(done->survey.data, done->survey.size);
        stepper->device_report.survey =
            (struct bytes){.data = stepper->survey->data, .size = stepper->survey->size};
        if (!stepper->device_report.fault)
            set_device_report_text(stepper, done->text);
    } else if (done->fault == FAULT_CRASH) {
        stepper_on_death(stepper, done->text);
    } else {
        if (has_duties(stepper))
            halt(stepper, FAULT_UNFIT, (struct range){0}, done->text);
        else if (!stepper->is_halted)
            set_fault(stepper, done->fault, 0, (struct range){0}, done->text);
        stop_worker(stepper);
    }
}

static void on_frame_done(struct stepper *stepper, const struct work *work, const struct work_done *done)
{
    int64_t now = stepper->context->peers->out->now;
    int64_t useful = layout_cells(&stepper->context->spec->plan->layout, work->blocks) * work->steps;
    meter_add_frame(&stepper->meter, now, useful, stepper->frame_updates, stepper->frame_busy_us);
    struct device_report *device_report = &stepper->device_report;
    double weight = meter_weight(&stepper->meter), busy = meter_busy(&stepper->meter);
    int64_t best_steps = done->best_steps ? done->best_steps : device_report->best_steps;
    bool differs = fabs(weight - device_report->weight) > WEIGHT_STEP * weight ||
                   fabs(busy - device_report->busy) > BUSY_STEP || best_steps != device_report->best_steps;
    if (differs && weight > 0 && now - stepper->reported_at >= DEVICE_REPORT_GAP_US) {
        device_report->weight = weight;
        device_report->busy = busy;
        device_report->best_steps = best_steps;
        stepper->reported_at = now;
        stepper->context->device_reports_changed = true;
    }
}

static void measure(struct stepper *stepper, const struct work *work, const struct work_done *done)
{
    if (work->op == WORK_OWN)
        stepper->meter.is_warm = false;
    if (work->op == WORK_INNER)
        stepper->frame_busy_us = stepper->frame_updates = 0;
    stepper->frame_busy_us += done->busy_us;
    stepper->frame_updates += done->updates;
    stepper->frame_us = work->op == WORK_OUTER ? stepper->frame_busy_us : stepper->frame_us;
    if (work->op == WORK_OUTER)
        on_frame_done(stepper, work, done);
}

static void use_answer(struct stepper *stepper, const struct operation *operation,
                       const struct work_done *done, struct buf *bulk)
{
    struct step_context *context = stepper->context;
    const struct work *work = &operation->work;
    measure(stepper, work, done);
    if (operation->kind == OPERATION_SEND) {
        stepper->halo_bytes += work->op == WORK_PACK ? work->answer_bytes : 0;
        peers_send(context->peers, operation->peer, MSG_TRANSFER,
                   &(struct transfer){.attempt = context->attempt, .key = operation->key}, bulk);
    } else if (operation->kind == OPERATION_SAVE) {
        struct array_key array = {
            .dataset = context->orders->assignment.dataset, .series = work->series, .step = work->step};
        chunk_writer_add(context->chunk_writer, context->job_key, array, work->blocks, bulk,
                         context->spec->job->checkpoint_copies);
    } else if (operation->kind == OPERATION_SAMPLE) {
        struct progress progress = {.attempt = context->attempt,
                                    .is_sample = true,
                                    .number = work->step,
                                    .blocks = range_length(work->blocks),
                                    .sample = done->sample};
        reporter_add_own_progress(context->reporter, &progress);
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
                                    .halo_bytes = stepper->halo_bytes};
        reporter_add_own_progress(stepper->context->reporter, &progress);
        stepper->halo_bytes = 0;
        vec_shift(&stepper->begun, 1);
    }
}

void stepper_on_answer(struct stepper *stepper, const struct work_done *done, struct buf *bulk)
{
    stepper->heard_at = stepper->context->peers->out->now;
    if (!done || !stepper->begun.count)
        return;
    if (!stepper->is_loaded) {
        vec_shift(&stepper->begun, 1);
        on_loaded(stepper, done);
    } else if (done->fault == FAULT_CRASH) {
        stepper_on_death(stepper, done->text);
    } else {
        struct operation operation = stepper->begun.at[0];
        vec_shift(&stepper->begun, 1);
        if (operation.kind != OPERATION_STALE && done->fault)
            halt(stepper, done->fault, (struct range){done->fault_step, done->fault_step + 1}, done->text);
        else if (operation.kind != OPERATION_STALE)
            use_answer(stepper, &operation, done, bulk);
    }
    end_windows(stepper);
    if (stepper->begun.count && stepper->begun.at[0].work.op == WORK_INNER)
        stepper->inner_began_at = stepper->heard_at;
}

/* Gives the blocks their first state, a chunk at a time. Returns whether it did something. */
static bool restore(struct stepper *stepper, struct range blocks)
{
    const struct assignment *assignment = &stepper->context->orders->assignment;
    const struct plan *plan = stepper->script.plan;
    bool is_input = assignment->start.series == SERIES_INPUT;
    struct operation operation = {
        .kind = OPERATION_PLAIN,
        .work = {.op = is_input ? WORK_INIT : WORK_IMPORT, .blocks = blocks, .step = assignment->start.step}};
    if (is_input && !plan->input.cell_bytes) {
        command(stepper, &operation, NULL);
        stepper->script.next++;
        return true;
    }
    if (!stepper->reader)
        stepper->reader = chunk_reader_start(stepper->context->peers, assignment->start, blocks,
                                             (is_input ? &plan->input : &plan->state)->chunk_blocks,
                                             assignment->sources, assignment->sources_count);
    struct chunk_piece piece;
    enum read_result news = chunk_reader_next(stepper->reader, &piece);
    if (news == READ_PIECE) {
        operation.work.blocks = piece.blocks;
        operation.work.chunk = piece.chunk;
        operation.bytes = (int64_t)buf_size(piece.data);
        command(stepper, &operation, piece.data);
        buf_unref(piece.data);
    } else if (news == READ_DONE) {
        chunk_reader_free(stepper->reader);
        stepper->reader = NULL;
        stepper->script.next++;
    } else if (news == READ_FAILED) {
        halt(stepper, FAULT_NO_DATA, steps_of(&operation.work), "a stored chunk is damaged or gone");
    }
    return news == READ_PIECE || news == READ_DONE;
}

static bool is_far_enough_ahead(const struct stepper *stepper, const struct operation *next)
{
    int64_t frames = 0, bytes = 0;
    vec_each (operation, &stepper->begun) {
        frames += operation->work.op == WORK_OUTER;
        bytes += operation->bytes + operation->work.answer_bytes;
    }
    return stepper->begun.count >= MOST_COMMANDS || bytes >= MOST_BYTES ||
           (frames >= MOST_FRAMES && next->work.op == WORK_INNER);
}

/* Chunks that have left the worker, or are about to, and that no disk has yet. */
static int64_t unsaved_bytes(const struct stepper *stepper)
{
    int64_t bytes = stepper->context->chunk_writer->bytes;
    vec_each (operation, &stepper->begun)
        bytes += operation->kind == OPERATION_SAVE ? operation->work.answer_bytes : 0;
    return bytes;
}

/* A third of the memory is for what leaves the workers: a checkpoint, views, or blocks that move. Any one of
 * them fits, so each waits only for the others. A move does not wait for disks that are full. */
static bool must_wait_for_disks(const struct stepper *stepper, const struct operation *operation)
{
    const struct chunk_writer *chunk_writer = stepper->context->chunk_writer;
    if (operation->work.op != WORK_EXPORT)
        return false;
    const struct plan *plan = stepper->script.plan;
    int64_t own_bytes = stepper->script.cells * plan->state.cell_bytes;
    int64_t room =
        max64(stepper->context->memory - plan_memory_per_device(plan), 0) / 3 + SPARE_UNSAVED_BYTES;
    if (operation->kind == OPERATION_SEND)
        return chunk_writer->bytes && !chunk_writer->stuck && chunk_writer->bytes + own_bytes > room;
    if (operation->work.series == SERIES_STATE)
        return unsaved_bytes(stepper) >= room &&
               chunk_writer->bytes > chunk_writer_bytes_of(chunk_writer, SERIES_STATE);
    return unsaved_bytes(stepper) >= min64(max64(own_bytes, MOST_UNSAVED_BYTES), room) ||
           (int64_t)chunk_writer->chunks.count >= MOST_UNSAVED_CHUNKS + 2 * own_bytes / CHUNK_BYTES;
}

/* Cutting the interior off costs work, so only as much runs ahead as the halos have lately taken to come. */
static void command_next(struct stepper *stepper, struct operation operation, struct buf *bulk)
{
    int64_t now = stepper->context->peers->out->now;
    if (operation.work.op == WORK_INNER) {
        operation.work.inner_share = stepper->frame_us ? stepper->inner_share : 1;
        stepper->inner_began_at = stepper->begun.count ? NEVER : now;
    } else if (operation.work.op == WORK_OUTER && stepper->frame_us) {
        double waited = (double)max64(now - stepper->inner_began_at, 0) / (double)stepper->frame_us;
        stepper->inner_share = fmin(fmax(WAIT_MARGIN * waited, stepper->inner_share - INNER_SHARE_DECAY), 1);
    }
    command(stepper, &operation, bulk);
}

static bool begin(struct stepper *stepper, const struct operation *operation)
{
    struct step_context *context = stepper->context;
    struct buf *bulk = NULL;
    if (is_far_enough_ahead(stepper, operation) || must_wait_for_disks(stepper, operation))
        return false;
    if (operation->kind == OPERATION_RESTORE)
        return restore(stepper, operation->work.blocks);
    if (operation->kind == OPERATION_RECEIVE &&
        !mailbox_take(&context->mailbox,
                      &(struct transfer){.attempt = context->attempt, .key = operation->key}, &bulk))
        return false;
    if (operation->kind == OPERATION_END_WINDOW) {
        vec_push(&stepper->begun, *operation);
        end_windows(stepper);
    } else {
        command_next(stepper, *operation, bulk);
    }
    buf_unref(bulk);
    stepper->script.next++;
    return true;
}

/* A worker that has yielded stays at idle priority, so it is replaced once it has given its blocks up. */
static void tend_worker(struct stepper *stepper)
{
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
        command(stepper, &(struct operation){.kind = OPERATION_STALE, .work = {.op = WORK_LOAD}},
                context->spec->encoded);
    }
    bool ready = stepper->is_loaded && stepper->worker == WORKER_ON;
    context->device_reports_changed |= ready != stepper->device_report.ready;
    stepper->device_report.ready = ready;
}

static const struct operation *next_operation(struct stepper *stepper)
{
    const struct step_context *context = stepper->context;
    return context->attempt && !stepper->is_halted ? script_peek(&stepper->script, context->orders) : NULL;
}

void stepper_advance(struct stepper *stepper)
{
    struct peers *peers = stepper->context->peers;
    if (!stepper->context->spec)
        return;
    int64_t patience = HANG_TIMEOUTS * peers_timeout(peers);
    if (stepper->begun.count && peers->out->now - stepper->heard_at >= patience) {
        char *cause =
            mem_format("the kernel hangs: it made no progress for %s. Look for a loop that never ends",
                       units_duration(patience).text);
        stepper_on_death(stepper, cause);
        free(cause);
    }
    const struct operation *operation = next_operation(stepper);
    tend_worker(stepper);
    if (stepper->context->attempt && !has_duties(stepper) && meter_expire(&stepper->meter, peers->out->now)) {
        stepper->device_report.weight = 0; /* the calibration stands in again */
        stepper->context->device_reports_changed = true;
    }
    while (operation && begin(stepper, operation))
        operation = next_operation(stepper);
    if (stepper->begun.count)
        outbox_wake(peers->out, stepper->heard_at + patience);
}
