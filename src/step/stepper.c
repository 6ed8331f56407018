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
#define GAUGE_GAP_US (200 * MILLISECOND)
#define WEIGHT_STEP 0.03
#define BUSY_STEP 0.1

static void act(struct stepper *stepper, enum action_kind kind, struct packet packet)
{
    vec_push(&stepper->shop->tree->out->actions,
             (struct action){.kind = kind, .packet = packet, .device = stepper->device});
}

static void command(struct stepper *stepper, const struct task *task, struct buf *bulk)
{
    if (!stepper->begun.count)
        stepper->heard_at = stepper->shop->tree->out->now;
    vec_push(&stepper->begun, *task);
    act(stepper, ACTION_WORKER_SEND, packet_make(MSG_WORK, &task->work, bulk));
}

static void set_gauge_text(struct stepper *stepper, const char *text)
{
    free(stepper->gauge_text);
    stepper->gauge.text = stepper->gauge_text = mem_text(text);
    stepper->shop->gauges_changed = true;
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
    fetch_free(stepper->fetch);
    stepper->fetch = NULL;
    stepper->halo_bytes = 0;
    for (size_t i = stepper->begun.count; i-- > 0;) {
        if (stepper->begun.at[i].kind == TASK_END_LEG)
            vec_remove(&stepper->begun, i);
        else
            stepper->begun.at[i].kind = TASK_STALE;
    }
}

void stepper_free(struct stepper *stepper)
{
    drop_script(stepper);
    vec_free(&stepper->begun);
    free(stepper->gauge_text);
}

void stepper_change_attempt(struct stepper *stepper)
{
    const struct workshop *shop = stepper->shop;
    bool has_blocks = stepper->script.next_leg || stepper->is_halted;
    drop_script(stepper);
    stepper->is_halted = false;
    stepper->script = (struct script){.plan = shop->spec ? shop->spec->plan : NULL,
                                      .node = shop->tree->id,
                                      .device = (int64_t)stepper->device};
    if (has_blocks && stepper->worker != WORKER_OFF)
        command(stepper, &(struct task){.kind = TASK_STALE, .work = {.op = WORK_OWN}}, NULL);
}

static void set_fault(struct stepper *stepper, int64_t fault, uint64_t attempt, struct range steps,
                      const char *text)
{
    stepper->gauge.fault = fault;
    stepper->gauge.attempt = attempt;
    stepper->gauge.steps = steps;
    set_gauge_text(stepper, text);
}

/* No worker starts if its compiler, the tables and the probes alone would overrun the limit. */
static void check_memory(struct stepper *stepper)
{
    const struct plan *plan = stepper->shop->spec->plan;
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
    const struct spec *spec = stepper->shop->spec;
    stop_worker(stepper);
    stepper_change_attempt(stepper);
    stepper->failed_loads = 0;
    stepper->meter = (struct meter){0};
    stepper->gauge = (struct gauge){.spec_hash = spec ? spec->hash : 0};
    set_gauge_text(stepper, "");
    if (spec)
        check_memory(stepper);
}

static void halt(struct stepper *stepper, int64_t fault, struct range steps, const char *text)
{
    if (!stepper->is_halted)
        set_fault(stepper, fault, stepper->shop->attempt, steps, text);
    stepper->is_halted = true;
    drop_script(stepper);
}

static bool is_unfit(const struct stepper *stepper)
{
    return stepper->gauge.fault && !stepper->gauge.attempt;
}

static bool has_duties(const struct stepper *stepper)
{
    bool has_begun = false;
    vec_each (task, &stepper->begun)
        has_begun |= task->kind != TASK_STALE;
    return has_begun || range_length(stepper->script.blocks) ||
           stepper->script.next < stepper->script.tasks.count;
}

static struct range steps_of(const struct work *work)
{
    return (struct range){work->step, work->step + max64(work->steps, 1)};
}

void stepper_on_death(struct stepper *stepper, const char *cause)
{
    struct work at =
        stepper->begun.count ? stepper->begun.at[0].work : (struct work){.step = stepper->script.step};
    outbox_log(stepper->shop->tree->out, "a worker is lost: %s", cause);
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
        stepper->gauge.best_steps = done->best_steps;
        if (!stepper->gauge.fault)
            set_gauge_text(stepper, done->text);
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
    int64_t now = stepper->shop->tree->out->now;
    int64_t useful = layout_cells(&stepper->shop->spec->plan->layout, work->blocks) * work->steps;
    meter_add_frame(&stepper->meter, now, useful, stepper->frame_updates, stepper->frame_busy_us);
    struct gauge *gauge = &stepper->gauge;
    double weight = meter_weight(&stepper->meter), busy = meter_busy(&stepper->meter);
    int64_t best_steps = done->best_steps ? done->best_steps : gauge->best_steps;
    bool differs = fabs(weight - gauge->weight) > WEIGHT_STEP * weight ||
                   fabs(busy - gauge->busy) > BUSY_STEP || best_steps != gauge->best_steps;
    if (differs && weight > 0 && now - stepper->gauged_at >= GAUGE_GAP_US) {
        gauge->weight = weight;
        gauge->busy = busy;
        gauge->best_steps = best_steps;
        stepper->gauged_at = now;
        stepper->shop->gauges_changed = true;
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
    if (work->op == WORK_OUTER)
        on_frame_done(stepper, work, done);
}

static void use_answer(struct stepper *stepper, const struct task *task, const struct work_done *done,
                       struct buf *bulk)
{
    struct workshop *shop = stepper->shop;
    const struct work *work = &task->work;
    measure(stepper, work, done);
    if (task->kind == TASK_SEND) {
        stepper->halo_bytes += work->op == WORK_PACK ? work->answer_bytes : 0;
        tree_send(shop->tree, task->peer, MSG_PARCEL,
                  &(struct parcel){.attempt = shop->attempt, .key = task->key}, bulk);
    } else if (task->kind == TASK_SAVE) {
        struct object object = {
            .run = shop->orders->assignment.dataset, .series = work->series, .step = work->step};
        saver_add(shop->saver, shop->run, object, work->blocks, bulk, shop->spec->job->checkpoint_copies);
    } else if (task->kind == TASK_SAMPLE) {
        struct tally tally = {.attempt = shop->attempt,
                              .is_sample = true,
                              .number = work->step,
                              .blocks = range_length(work->blocks),
                              .sample = done->sample};
        reporter_add_own_tally(shop->reporter, &tally);
    }
}

static void end_legs(struct stepper *stepper)
{
    while (stepper->begun.count && stepper->begun.at[0].kind == TASK_END_LEG) {
        const struct task *end = &stepper->begun.at[0];
        struct tally tally = {.attempt = stepper->shop->attempt,
                              .is_sample = false,
                              .number = end->leg,
                              .blocks = range_length(end->work.blocks),
                              .halo_bytes = stepper->halo_bytes};
        reporter_add_own_tally(stepper->shop->reporter, &tally);
        stepper->halo_bytes = 0;
        vec_shift(&stepper->begun, 1);
    }
}

void stepper_on_answer(struct stepper *stepper, const struct work_done *done, struct buf *bulk)
{
    stepper->heard_at = stepper->shop->tree->out->now;
    if (!done || !stepper->begun.count)
        return;
    if (!stepper->is_loaded) {
        vec_shift(&stepper->begun, 1);
        on_loaded(stepper, done);
    } else if (done->fault == FAULT_CRASH) {
        stepper_on_death(stepper, done->text);
    } else {
        struct task task = stepper->begun.at[0];
        vec_shift(&stepper->begun, 1);
        if (task.kind != TASK_STALE && done->fault)
            halt(stepper, done->fault, (struct range){done->fault_step, done->fault_step + 1}, done->text);
        else if (task.kind != TASK_STALE)
            use_answer(stepper, &task, done, bulk);
    }
    end_legs(stepper);
}

/* Gives the blocks their first state, a chunk at a time. Returns whether it did something. */
static bool restore(struct stepper *stepper, struct range blocks)
{
    const struct assignment *assignment = &stepper->shop->orders->assignment;
    const struct plan *plan = stepper->script.plan;
    bool is_input = assignment->start.series == SERIES_INPUT;
    struct task task = {
        .kind = TASK_PLAIN,
        .work = {.op = is_input ? WORK_INIT : WORK_IMPORT, .blocks = blocks, .step = assignment->start.step}};
    if (is_input && !plan->input.cell_bytes) {
        command(stepper, &task, NULL);
        stepper->script.next++;
        return true;
    }
    if (!stepper->fetch)
        stepper->fetch = fetch_start(stepper->shop->tree, assignment->start, blocks,
                                     (is_input ? &plan->input : &plan->state)->chunk_blocks,
                                     assignment->sources, assignment->sources_count);
    struct fetched piece;
    enum fetch_news news = fetch_next(stepper->fetch, &piece);
    if (news == FETCH_PIECE) {
        task.work.blocks = piece.blocks;
        task.work.chunk = piece.chunk;
        task.bytes = (int64_t)buf_size(piece.data);
        command(stepper, &task, piece.data);
        buf_unref(piece.data);
    } else if (news == FETCH_DONE) {
        fetch_free(stepper->fetch);
        stepper->fetch = NULL;
        stepper->script.next++;
    } else if (news == FETCH_FAILED) {
        halt(stepper, FAULT_NO_DATA, steps_of(&task.work), "a stored chunk is damaged or gone");
    }
    return news == FETCH_PIECE || news == FETCH_DONE;
}

static bool is_far_enough_ahead(const struct stepper *stepper, const struct task *next)
{
    int64_t frames = 0, bytes = 0;
    vec_each (task, &stepper->begun) {
        frames += task->work.op == WORK_OUTER;
        bytes += task->bytes + task->work.answer_bytes;
    }
    return stepper->begun.count >= MOST_COMMANDS || bytes >= MOST_BYTES ||
           (frames >= MOST_FRAMES && next->work.op == WORK_INNER);
}

/* Chunks that have left the worker, or are about to, and that no disk has yet. */
static int64_t unsaved_bytes(const struct stepper *stepper)
{
    int64_t bytes = stepper->shop->saver->bytes;
    vec_each (task, &stepper->begun)
        bytes += task->kind == TASK_SAVE ? task->work.answer_bytes : 0;
    return bytes;
}

/* A third of the memory is for what leaves the workers: a checkpoint, views, or blocks that move. Any one of
 * them fits, so each waits only for the others. A move does not wait for disks that are full. */
static bool must_wait_for_disks(const struct stepper *stepper, const struct task *task)
{
    const struct saver *saver = stepper->shop->saver;
    if (task->work.op != WORK_EXPORT)
        return false;
    const struct plan *plan = stepper->script.plan;
    int64_t own_bytes = stepper->script.cells * plan->state.cell_bytes;
    int64_t room = max64(stepper->shop->memory - plan_memory_per_device(plan), 0) / 3 + SPARE_UNSAVED_BYTES;
    if (task->kind == TASK_SEND)
        return saver->bytes && !saver->stuck && saver->bytes + own_bytes > room;
    if (task->work.series == SERIES_STATE)
        return unsaved_bytes(stepper) >= room && saver->bytes > saver_bytes_of(saver, SERIES_STATE);
    return unsaved_bytes(stepper) >= min64(max64(own_bytes, MOST_UNSAVED_BYTES), room) ||
           (int64_t)saver->chunks.count >= MOST_UNSAVED_CHUNKS + 2 * own_bytes / CHUNK_BYTES;
}

/* Cutting the interior off costs work, and gains nothing on a device that its neighbours are ahead of. */
static void command_next(struct stepper *stepper, struct task task, struct buf *bulk)
{
    task.work.halos_are_early = task.work.op == WORK_INNER && stepper->halos_were_early;
    if (task.work.op == WORK_OUTER) {
        size_t after_inner = stepper->begun.count;
        while (after_inner && stepper->begun.at[after_inner - 1].work.op != WORK_INNER)
            after_inner--;
        stepper->halos_were_early = after_inner > 1; /* the oldest command is the one that runs */
    }
    command(stepper, &task, bulk);
}

static bool begin(struct stepper *stepper, const struct task *task)
{
    struct workshop *shop = stepper->shop;
    struct buf *bulk = NULL;
    if (is_far_enough_ahead(stepper, task) || must_wait_for_disks(stepper, task))
        return false;
    if (task->kind == TASK_RESTORE)
        return restore(stepper, task->work.blocks);
    if (task->kind == TASK_RECEIVE &&
        !mailbox_take(&shop->mailbox, &(struct parcel){.attempt = shop->attempt, .key = task->key}, &bulk))
        return false;
    if (task->kind == TASK_END_LEG) {
        vec_push(&stepper->begun, *task);
        end_legs(stepper);
    } else {
        command_next(stepper, *task, bulk);
    }
    buf_unref(bulk);
    stepper->script.next++;
    return true;
}

/* A worker that has yielded stays at idle priority, so it is replaced once it has given its blocks up. */
static void tend_worker(struct stepper *stepper)
{
    struct workshop *shop = stepper->shop;
    bool is_needed = has_duties(stepper);
    bool is_welcome = !shop->is_away && !shop->tree->leaving && !is_unfit(stepper);
    if (stepper->worker == WORKER_ON && shop->is_away) {
        act(stepper, ACTION_WORKER_YIELD, (struct packet){0});
        stepper->worker = WORKER_YIELDED;
    }
    if (!is_needed && (!is_welcome || stepper->worker == WORKER_YIELDED))
        stop_worker(stepper);
    if (stepper->worker == WORKER_OFF && (is_needed || is_welcome)) {
        stepper->worker = WORKER_ON;
        act(stepper, ACTION_WORKER_START, (struct packet){0});
        command(stepper, &(struct task){.kind = TASK_STALE, .work = {.op = WORK_LOAD}}, shop->spec->encoded);
    }
    bool ready = stepper->is_loaded && stepper->worker == WORKER_ON;
    shop->gauges_changed |= ready != stepper->gauge.ready;
    stepper->gauge.ready = ready;
}

static const struct task *next_task(struct stepper *stepper)
{
    const struct workshop *shop = stepper->shop;
    return shop->attempt && !stepper->is_halted ? script_peek(&stepper->script, shop->orders) : NULL;
}

void stepper_advance(struct stepper *stepper)
{
    struct tree *tree = stepper->shop->tree;
    if (!stepper->shop->spec)
        return;
    int64_t patience = HANG_TIMEOUTS * tree_timeout(tree);
    if (stepper->begun.count && tree->out->now - stepper->heard_at >= patience) {
        char *cause =
            mem_format("the kernel hangs: it made no progress for %s. Look for a loop that never ends",
                       units_duration(patience).text);
        stepper_on_death(stepper, cause);
        free(cause);
    }
    const struct task *task = next_task(stepper);
    tend_worker(stepper);
    if (stepper->shop->attempt && !has_duties(stepper) && meter_expire(&stepper->meter, tree->out->now)) {
        stepper->gauge.weight = 0; /* the calibration stands in again */
        stepper->shop->gauges_changed = true;
    }
    while (task && begin(stepper, task))
        task = next_task(stepper);
    if (stepper->begun.count)
        outbox_wake(tree->out, stepper->heard_at + patience);
}
