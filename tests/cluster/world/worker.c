#include "model/fake_data.h"
#include "world/world.h"

#include <inttypes.h>
#include <math.h>

enum { YIELDED_SLOWDOWN = 3 };
#define COMMAND_US 20
#define TRIAL_US 20e3
#define RELOAD_US (100 * MILLISECOND)
#define COPY_BYTES_PER_US 4000

struct command_due {
    struct packet packet;
    uint64_t attempt; /* under which the member gave it */
};

/* One command, as it is carried out. */
struct turn {
    struct worker *worker; /* or its `aside` */
    struct defect *defect;
    struct world *world;
    const struct workload *job;
    const struct plan *plan;
    const struct work *work;
    const struct buf *given;
    struct work_done done;
    VEC(struct sample) samples;
    struct buf *bulk;
    int64_t takes_us;
    struct pool pool;
};

static bool require(struct turn *turn, bool holds, const char *otherwise)
{
    const struct worker *worker = turn->worker;
    if (!holds)
        world_fail(turn->world,
                   "device %zu of %s, with blocks %" PRId64 " to %" PRId64 " at step %" PRId64
                   ", is given command %" PRId64 " for step %" PRId64 ": %s",
                   worker->device, worker->machine->host.name, worker->owned.begin, worker->owned.end,
                   worker->step, turn->work->op, turn->work->step, otherwise);
    return holds;
}

static bool contains(struct range outer, struct range inner)
{
    return range_length(inner) && outer.begin <= inner.begin && inner.end <= outer.end;
}

static bool require_state(struct turn *turn, struct range blocks)
{
    const struct worker *worker = turn->worker;
    return require(turn, range_length(blocks) && range_set_reach(&worker->filled, blocks.begin) >= blocks.end,
                   "some blocks have no state") &&
           require(turn, worker->step == turn->work->step, "its blocks are at another step") &&
           require(turn, !worker->frame_steps, "a frame is half done");
}

static uint64_t hash_parts(const struct halo_part *parts, size_t count)
{
    return hash_bytes(parts, count * sizeof *parts);
}

/* Geometry repeats frame after frame, so each question is worked out once. */
static bool is_new_question(struct turn *turn, uint64_t question)
{
    struct range owned = turn->worker->owned;
    uint64_t key =
        hash_pair(hash_pair((uint64_t)owned.begin, (uint64_t)owned.end), question ^ turn->job->spec_hash);
    bool is_new = !map_get(&turn->world->checked_geometry, key);
    if (is_new)
        map_put(&turn->world->checked_geometry, key, turn->world);
    return is_new;
}

static box_list halo_of(const struct worker *worker, int64_t component)
{
    box_list given = {0};
    vec_each (part, &worker->halo)
        if (range_has((struct range){part->component, part->component + part->components}, component))
            vec_push(&given, part->box);
    return given;
}

/* Works the needed cells out afresh, and not as src/step/halo.c does. */
static void require_halo_of(struct turn *turn, const box_list *own, int64_t component, int64_t steps)
{
    struct border border = footprint_needs(turn->job->footprint, (size_t)component, steps).border;
    box_list missing = {0}, given = halo_of(turn->worker, component);
    vec_each (box, own)
        layout_wrap(&turn->plan->layout, box_grow(*box, border), &missing);
    box_list_subtract(&missing, own);
    box_list_subtract(&missing, &given);
    require(turn, !missing.count, "cells of its halo are missing");
    vec_free(&missing);
    vec_free(&given);
}

static void use_halo(struct turn *turn, int64_t steps)
{
    struct worker *worker = turn->worker;
    if (is_new_question(turn, hash_pair(hash_parts(worker->halo.at, worker->halo.count), (uint64_t)steps))) {
        box_list own = {0};
        layout_boxes(&turn->plan->layout, worker->owned, &own);
        for (int64_t q = 0; q < turn->plan->job->fields->components; q++)
            require_halo_of(turn, &own, q, steps);
        vec_free(&own);
    }
    worker->halo.count = 0;
}

/* The cells in a border of one step around the subdomain, and so in as deep a skin inside it. */
static void measure_surface(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct layout *layout = &turn->plan->layout;
    box_list halo = {0};
    layout_halo(layout, (struct range){0, worker->owned.begin}, worker->owned, turn->job->footprint->growth,
                &halo);
    layout_halo(layout, (struct range){worker->owned.end, layout->blocks}, worker->owned,
                turn->job->footprint->growth, &halo);
    worker->surface = (double)box_list_cells(&halo);
    vec_free(&halo);
}

static void load(struct turn *turn)
{
    turn->done.survey = turn->job->footprint->survey;
    turn->takes_us =
        world_between(turn->world, turn->job->recipe.compile_us / 2, turn->job->recipe.compile_us);
}

static void own(struct turn *turn)
{
    struct worker *worker = turn->worker;
    struct range blocks = turn->work->blocks;
    worker->owned = blocks;
    worker->cells = layout_cells(&turn->plan->layout, blocks);
    range_set_remove(&worker->filled, (struct range){0, blocks.begin});
    range_set_remove(&worker->filled, (struct range){max64(blocks.begin, blocks.end), INT64_MAX});
    worker->halo.count = 0;
    worker->passed = (struct range){0};
    worker->frame_steps = worker->skin_steps = worker->is_thin = 0;
    worker->is_tainted &= worker->filled.count > 0;
    worker->is_unsteady = false;
    measure_surface(turn);
    require(turn,
            worker->cells * plan_memory_per_cell(turn->plan) <=
                worker->machine->devices[worker->device].memory,
            "that is more than its memory holds");
}

static void fill(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct work *work = turn->work;
    bool is_init = work->op == WORK_INIT, has_chunk = !is_init || turn->plan->input.cell_bytes;
    require(turn, contains(worker->owned, work->blocks), "it does not own those blocks");
    require(turn, worker->filled.count ? worker->step == work->step : !is_init || !work->step,
            "its other blocks are at another step");
    if (has_chunk &&
        require(turn,
                contains(work->chunk, work->blocks) &&
                    fake_data_is_chunk(turn->given, turn->job,
                                       (struct array_key){.dataset = 0,
                                                          .series = is_init ? SERIES_INPUT : SERIES_STATE,
                                                          .step = work->step},
                                       work->chunk),
                "the chunk is another"))
        worker->feed = fake_data_read(turn->given)->feed;
    else
        worker->feed = 0;
    worker->is_tainted |= fake_data_read(turn->given) && fake_data_read(turn->given)->is_tainted;
    worker->step = work->step;
    range_set_add(&worker->filled, work->blocks);
}

static void export(struct turn *turn)
{
    const struct work *work = turn->work;
    if (work->series == SERIES_STATE || turn->worker->frame_steps ||
        !range_has(turn->worker->passed, work->step))
        require_state(turn, work->blocks);
    turn->bulk = fake_data_new((struct data_label){.job = turn->job,
                                                   .series = work->series,
                                                   .step = work->step,
                                                   .blocks = work->blocks,
                                                   .feed = turn->worker->feed,
                                                   .is_tainted = turn->worker->is_tainted},
                               work->answer_bytes);
}

static void pack(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct work *work = turn->work;
    uint64_t halo = hash_parts(work->parts, work->parts_count);
    if (!worker->is_thin)
        require_state(turn, worker->owned);
    if (is_new_question(turn, ~halo)) {
        box_list own = {0}, foreign = {0};
        layout_boxes(&turn->plan->layout, worker->owned, &own);
        for (size_t i = 0; i < work->parts_count; i++)
            vec_push(&foreign, work->parts[i].box);
        box_list_subtract(&foreign, &own);
        require(turn, !foreign.count, "it does not own those cells");
        vec_free(&own);
        vec_free(&foreign);
    }
    turn->bulk = fake_data_new((struct data_label){.job = turn->job,
                                                   .series = SERIES_HALO,
                                                   .step = worker->step + worker->skin_steps,
                                                   .halo = halo,
                                                   .attempt = worker->attempt,
                                                   .is_tainted = worker->is_tainted},
                               work->answer_bytes);
}

static void pack_halo(struct turn *turn)
{
    const struct worker *worker = turn->worker;
    const struct work *work = turn->work;
    require(turn, worker->frame_steps && !worker->is_thin, "no deep frame has begun");
    for (const struct halo_part *wanted = work->parts; wanted < work->parts + work->parts_count; wanted++) {
        for (int64_t q = wanted->component; q < wanted->component + wanted->components; q++) {
            box_list missing = {0}, given = halo_of(worker, q);
            vec_push(&missing, wanted->box);
            box_list_subtract(&missing, &given);
            require(turn, !missing.count, "those cells are not in its halo");
            vec_free(&missing);
            vec_free(&given);
        }
    }
    turn->bulk = fake_data_new((struct data_label){.job = turn->job,
                                                   .series = SERIES_HALO,
                                                   .step = worker->step,
                                                   .halo = hash_parts(work->parts, work->parts_count)},
                               work->answer_bytes);
}

/* Whoever computes the same cells gets the same result, however wrong they were, unless that frame goes
 * wrong. */
static void digest(struct turn *turn)
{
    struct worker *worker = turn->worker;
    struct range blocks = turn->work->blocks;
    require_state(turn, blocks);
    worker->audited_cells += layout_cells(&turn->plan->layout, blocks);
    turn->done.digest = hash_pair(hash_pair((uint64_t)blocks.begin, (uint64_t)blocks.end),
                                  hash_pair((uint64_t)worker->step, worker->frame_error)) |
                        1;
}

static void take_halo(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct work *work = turn->work;
    const struct data_label *given = fake_data_read(turn->given);
    if (!require(turn,
                 given && given->job == turn->job &&
                     given->halo == hash_parts(work->parts, work->parts_count),
                 "the transfer holds other cells"))
        return;
    require(turn, given->step == worker->step + worker->skin_steps, "the transfer is of another step");
    require(turn, given->attempt == worker->attempt || !given->attempt || !worker->attempt,
            "the transfer is from a device in another attempt");
    worker->is_tainted |= given->is_tainted;
    for (size_t i = 0; i < work->parts_count; i++)
        vec_push(&worker->halo, work->parts[i]);
}

static bool computes_twice(const struct turn *turn)
{
    return turn->plan->job->verify == VERIFY_FULL && !turn->work->is_aside;
}

static void compute(struct turn *turn, double updates)
{
    const struct worker *worker = turn->worker;
    updates *= computes_twice(turn) ? 2 : 1;
    double unstalled_us = updates / worker->speed * worker->frame_pace * SECOND;
    turn->done.unstalled_us += (int64_t)unstalled_us;
    turn->done.busy_us = turn->takes_us += (int64_t)(unstalled_us * (1 + worker->stalling));
}

static void begin_frame(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct work *work = turn->work;
    const struct job_monitor *monitor = &turn->plan->job->monitor;
    int64_t end = work->step + work->steps;
    require_state(turn, worker->owned);
    require(turn,
            work->steps > 0 &&
                end <= (work->op == WORK_BEGIN_THIN ? plan_next_stop(turn->plan, work->step)
                                                    : plan_next_break(turn->plan, work->step, end)),
            "the frame runs past an output");
    require(turn, work->step + work->steps <= turn->job->last_step, "the job ends before that");
    if (monitor->feeds_kernel)
        require(turn,
                worker->feed == workload_sum(turn->job, (struct range){0, turn->plan->layout.blocks},
                                             work->step - work->step % monitor->every),
                "MONITOR is not the latest sample");
    worker->frame_steps = work->steps;
    worker->frame_pace = (worker->has_yielded ? YIELDED_SLOWDOWN : 1) *
                         (1 + worker->noise * (2 * random_unit(&turn->world->random) - 1));
    const struct recipe *recipe = &turn->job->recipe;
    worker->frame_pace *=
        1 + recipe->pass_cost * fmax(1 / (double)work->steps - 1 / (double)recipe->best_steps, 0);
    double interior = 1 - worker->surface * (double)work->steps / (double)worker->cells;
    worker->inner_share = fmax(fmin(work->inner_share, interior), 0);
    compute(turn, worker->inner_share * (double)(worker->cells * work->steps));
}

static void begin_thin_frame(struct turn *turn)
{
    struct worker *worker = turn->worker;
    double steps = (double)turn->work->steps;
    begin_frame(turn);
    worker->is_thin = true;
    worker->interior_left = fmax((double)worker->cells - worker->surface * (steps + 1) / 2, 0) * steps;
}

static void step_skin(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct recipe *recipe = &turn->job->recipe;
    require(turn, worker->is_thin && worker->skin_steps < worker->frame_steps, "its frame has no such step");
    use_halo(turn, 1);
    double cells = fmin(worker->surface * (double)(2 * worker->frame_steps - ++worker->skin_steps),
                        (double)worker->cells);
    compute(turn, cells * (1 + recipe->pass_cost * (1 - 1 / (double)recipe->best_steps)));
}

/* Takes as long as all that is left would, unless worker_send cuts it short. */
static void fill_time(struct turn *turn)
{
    struct worker *worker = turn->worker;
    require(turn, worker->is_thin, "no thin frame has begun");
    worker->is_filling_time = worker->commands.count == 1;
    compute(turn, worker->is_filling_time ? worker->interior_left : 0);
}

static struct sample *take_sample(struct turn *turn, int64_t step)
{
    vec_push(&turn->samples, workload_sample(turn->job, turn->worker->owned, step, &turn->pool));
    return vec_last(&turn->samples);
}

static void perhaps_err(struct turn *turn)
{
    struct worker *worker = turn->worker;
    struct defect *defect = turn->defect;
    struct random by_step = {(uint64_t)worker->step};
    struct random *dice = defect->errs_alike ? &by_step : &turn->world->random;
    worker->frame_error = defect->rate > 0 && random_unit(dice) < defect->rate ? random_next(dice) | 1 : 0;
    if (!worker->frame_error)
        return;
    defect->errors++;
    defect->rate = defect->is_one_flip ? 0 : defect->rate;
    worker->is_tainted = true;
    worker->is_unsteady |= computes_twice(turn) && !defect->errs_alike;
}

static void end_frame(struct turn *turn)
{
    struct worker *worker = turn->worker;
    int64_t steps = turn->work->steps;
    require(turn, worker->frame_steps == steps && worker->step == turn->work->step,
            "that frame was not begun");
    double overlap = worker->surface * (double)(steps * (steps - 1)) / 2;
    if (worker->is_thin) {
        require(turn, worker->skin_steps == steps, "its skin has steps left");
        compute(turn, worker->interior_left);
    } else {
        use_halo(turn, steps);
        compute(turn, (1 - worker->inner_share) * (double)(worker->cells * steps) + overlap);
    }
    worker->skin_steps = worker->is_thin = 0;
    perhaps_err(turn);
    if (!turn->work->is_aside)
        turn->world->observer->on_frame(worker, steps);
    worker->passed = (struct range){worker->step + 1, worker->step + steps};
    worker->step += steps;
    worker->frame_steps = 0;
    turn->done.reached = worker->step;
    for (int64_t step = worker->passed.begin - 1; (step = plan_next_stop(turn->plan, step)) < worker->step;)
        if (plan_sample_due(turn->plan, step))
            take_sample(turn, step);
}

static void sample(struct turn *turn)
{
    struct worker *worker = turn->worker;
    require_state(turn, worker->owned);
    if (plan_monitor_due(turn->plan, worker->step))
        use_halo(turn, 0);
    take_sample(turn, worker->step);
}

static void run(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct work *whole = turn->work;
    require(turn, worker->cells == turn->plan->cells, "it is not alone");
    for (int64_t step = whole->step, end = step + whole->steps; step < end && !*turn->world->violation;) {
        struct work frame = {
            .op = WORK_RUN, .step = step, .steps = plan_next_break(turn->plan, step, end) - step};
        turn->work = &frame;
        begin_frame(turn);
        end_frame(turn);
        turn->work = whole;
        step += frame.steps;
        require(turn, step == end || step < plan_next_view(turn->plan, whole->step), "it runs past a view");
        if (!plan_sample_due(turn->plan, step))
            continue;
        struct sample *taken = take_sample(turn, step);
        if (!plan_total_due(turn->plan, step))
            continue;
        double total = workload_sum(turn->job, worker->owned, step);
        taken->values = pool_copy(&turn->pool, &total, 1, sizeof total);
        taken->values_count = 1;
        worker->feed = total;
        end = job_until_is_met(turn->plan->job, step, &total) ? step : end;
    }
}

static void try_kernel(struct turn *turn)
{
    struct worker *worker = turn->worker;
    require(turn, !worker->cells, "it has blocks");
    worker->frame_pace = 1 + worker->noise * (2 * random_unit(&turn->world->random) - 1);
    turn->done.updates = max64(llround(worker->speed * TRIAL_US / SECOND), 1);
    compute(turn, (double)turn->done.updates);
}

static void feed(struct turn *turn)
{
    if (require(turn, turn->work->values_count == turn->plan->job->monitor.values_count,
                "values are missing"))
        turn->worker->feed = turn->work->values[0];
}

static void (*const OPERATIONS[])(struct turn *) = {
    [WORK_LOAD] = load,        [WORK_OWN] = own,
    [WORK_INIT] = fill,        [WORK_IMPORT] = fill,
    [WORK_EXPORT] = export,    [WORK_PACK] = pack,
    [WORK_HALO] = take_halo,   [WORK_INNER] = begin_frame,
    [WORK_OUTER] = end_frame,  [WORK_SAMPLE] = sample,
    [WORK_FEED] = feed,        [WORK_RUN] = run,
    [WORK_TRIAL] = try_kernel, [WORK_BEGIN_THIN] = begin_thin_frame,
    [WORK_SKIN] = step_skin,   [WORK_INTERIOR] = fill_time,
    [WORK_DIGEST] = digest,    [WORK_PACK_HALO] = pack_halo,
};

static void speak(void *subject, int64_t waking);

/* A long command gives signs of life: once a timeout, which is enough, and cheaper than each second. */
static void await_answer(struct worker *worker)
{
    struct world *world = worker->machine->world;
    agenda_after(&world->agenda, min64(worker->answer_at - world->agenda.now, world->timeout_us), speak,
                 worker, ++worker->wakings);
}

static void step_aside(struct turn *turn)
{
    struct worker *worker = turn->worker;
    if (!worker->aside) {
        worker->aside = mem_zeroed(1, sizeof *worker->aside);
        *worker->aside = (struct worker){.machine = worker->machine, .device = worker->device};
        turn->takes_us = min64(turn->job->recipe.compile_us / 2, RELOAD_US);
    }
    turn->worker = worker->aside;
    turn->worker->speed = worker->speed;
    turn->worker->stalling = worker->stalling;
    turn->worker->has_yielded = worker->has_yielded;
}

static void carry_out(struct turn *turn)
{
    if (turn->work->is_aside)
        step_aside(turn);
    if (!turn->worker->is_unsteady || turn->work->op == WORK_OWN)
        OPERATIONS[turn->work->op](turn);
    if (turn->worker->is_unsteady) {
        turn->done = (struct work_done){.fault = FAULT_UNSTEADY, .fault_step = turn->work->step};
        turn->samples.count = 0;
    }
}

static void begin_first(struct worker *worker)
{
    struct world *world = worker->machine->world;
    const struct command_due *command = worker->commands.at;
    struct turn turn = {
        .worker = worker, .defect = &worker->defect, .world = world, .given = command->packet.bulk};
    turn.work = packet_open(&command->packet, &turn.pool);
    if (turn.work->op == WORK_OWN && !turn.work->is_aside)
        worker->attempt = command->attempt;
    if (turn.work->op == WORK_LOAD && require(&turn, !worker->job, "it has a job already"))
        worker->job = map_get(&world->workloads.by_hash, hash_bytes(turn.given->data, turn.given->size));
    if (require(&turn, worker->job, "it has no job")) {
        turn.job = worker->job;
        turn.plan = turn.job->plan;
        turn.done.best_steps = turn.job->recipe.best_steps;
        turn.done.pass_cost = turn.job->recipe.pass_cost;
        carry_out(&turn);
    }
    turn.done.samples = turn.samples.at;
    turn.done.samples_count = turn.samples.count;
    worker->answer = packet_make(MSG_WORK_DONE, &turn.done, turn.bulk);
    vec_free(&turn.samples);
    worker->began_at = world->agenda.now;
    worker->answer_at = world->agenda.now + COMMAND_US + turn.takes_us +
                        (int64_t)(buf_size(turn.given) + buf_size(turn.bulk)) / COPY_BYTES_PER_US;
    await_answer(worker);
    buf_unref(turn.bulk);
    pool_free(&turn.pool);
}

/* Ends WORK_INTERIOR now, with as much done as the time has allowed. */
static void stop_filling_time(struct worker *worker)
{
    int64_t now = worker->machine->world->agenda.now;
    double share = fmin((double)(now - worker->began_at) / (double)(worker->answer_at - worker->began_at), 1);
    struct work_done done = {.busy_us = now - worker->began_at,
                             .unstalled_us =
                                 llround((double)(now - worker->began_at) / (1 + worker->stalling))};
    worker->is_filling_time = false;
    worker->interior_left *= 1 - share;
    worker->answer_at = now;
    packet_unref(&worker->answer);
    worker->answer = packet_make(MSG_WORK_DONE, &done, NULL);
}

static void speak(void *subject, int64_t waking)
{
    struct worker *worker = subject;
    if (waking != worker->wakings || worker->is_hung)
        return;
    if (worker->is_filling_time && worker->machine->world->agenda.now >= worker->answer_at)
        stop_filling_time(worker);
    struct packet packet = worker->answer;
    if (worker->machine->world->agenda.now < worker->answer_at) {
        double running_us = (double)(worker->machine->world->agenda.now - worker->began_at);
        packet = packet_make(
            MSG_WORK_ALIVE, &(struct work_done){.unstalled_us = llround(running_us / (1 + worker->stalling))},
            NULL);
        await_answer(worker);
    } else {
        worker->answer = (struct packet){0};
        packet_unref(&worker->commands.at[0].packet);
        vec_shift(&worker->commands, 1);
        if (worker->commands.count)
            begin_first(worker);
    }
    machine_tell(worker->machine,
                 &(struct event){.kind = EVENT_WORKER, .packet = &packet, .device = worker->device});
    packet_unref(&packet);
}

void worker_start(struct worker *worker)
{
    if (worker->is_on)
        world_fail(worker->machine->world, "%s starts a worker twice", worker->machine->host.name);
    worker->is_on = true;
}

void worker_send(struct worker *worker, const struct packet *command)
{
    if (!worker->is_on)
        return;
    vec_push(&worker->commands, (struct command_due){.packet = packet_ref(command),
                                                     .attempt = machine_attempt(worker->machine)});
    if (worker->commands.count == 1) {
        begin_first(worker);
    } else if (worker->is_filling_time) {
        stop_filling_time(worker);
        await_answer(worker);
    }
}

void worker_stop(struct worker *worker)
{
    vec_each (command, &worker->commands)
        packet_unref(&command->packet);
    packet_unref(&worker->answer);
    vec_free(&worker->commands);
    vec_free(&worker->filled);
    vec_free(&worker->halo);
    if (worker->aside) {
        vec_free(&worker->aside->filled);
        vec_free(&worker->aside->halo);
        free(worker->aside);
    }
    *worker = (struct worker){.machine = worker->machine,
                              .device = worker->device,
                              .speed = worker->speed,
                              .noise = worker->noise,
                              .stalling = worker->stalling,
                              .defect = worker->defect,
                              .audited_cells = worker->audited_cells,
                              .serial = worker->serial + 1,
                              .wakings = worker->wakings + 1};
}

void worker_crash(struct worker *worker)
{
    if (!worker->is_on)
        return;
    worker_stop(worker);
    machine_tell(worker->machine,
                 &(struct event){.kind = EVENT_WORKER_DIED, .text = "killed", .device = worker->device});
}
