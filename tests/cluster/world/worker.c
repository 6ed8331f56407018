#include "job/forcing.h"
#include "model/fake_data.h"
#include "world/legs.h"

#include <math.h>

#define COMMAND_US 20
#define TRIAL_US 20e3
#define RELOAD_US (100 * MILLISECOND)
#define COPY_BYTES_PER_US 4000

struct command_due {
    struct packet packet;
    uint64_t attempt; /* under which the member gave it */
};

static bool contains(struct range outer, struct range inner)
{
    return range_length(inner) && outer.begin <= inner.begin && inner.end <= outer.end;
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
    if (worker->fault && range_length(blocks))
        return; /* it was sent before the fault was known, and no answer counts from here on */
    turn_require(turn, !range_length(range_intersect(worker->owned, blocks)) || !worker->legs.taken,
                 "its blocks are halfway through a step");
    if (range_length(blocks))
        turn_require_frames(turn);
    for (size_t n = 0; n < RECIPE_SERIES; n++)
        vec_free(&worker->unforced[n]);
    worker->legs = (struct worker_legs){0};
    worker->owned = blocks;
    worker->cells = layout_cells(&turn->plan->layout, blocks);
    range_set_remove(&worker->filled, (struct range){0, blocks.begin});
    range_set_remove(&worker->filled, (struct range){max64(blocks.begin, blocks.end), INT64_MAX});
    worker->halo.count = 0;
    worker->passed = (struct range){0};
    worker->frame_steps = worker->skin_steps = worker->is_thin = 0;
    worker->is_tainted &= worker->filled.count > 0;
    worker->fault = FAULT_NONE;
    measure_surface(turn);
    turn_require(turn,
                 worker->cells * plan_memory_per_cell(turn->plan) <=
                     member_device(worker->machine->member, worker->device)->memory,
                 "that is more than its memory holds");
}

static void fill(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct work *work = turn->work;
    const struct job_monitor *monitor = &turn->plan->job->monitor;
    int64_t start = turn->job->recipe.start_step;
    bool is_init = work->op == WORK_INIT, has_chunk = !is_init || turn->plan->input.cell_bytes;
    turn_require(turn, contains(worker->owned, work->blocks), "it does not own those blocks");
    turn_require(turn, worker->filled.count ? worker->step == work->step : !is_init || work->step == start,
                 "its other blocks are at another step");
    if (has_chunk && turn_require(turn,
                                  contains(work->chunk, work->blocks) &&
                                      fake_data_is_chunk(
                                          turn->given, turn->job,
                                          (struct array_key){.dataset = 0,
                                                             .series = is_init ? SERIES_INPUT : SERIES_STATE,
                                                             .step = is_init ? 0 : work->step},
                                          work->chunk),
                                  "the chunk is another"))
        worker->feed = fake_data_read(turn->given)->feed;
    else
        worker->feed = 0;
    if (is_init && monitor->feeds_kernel && start % monitor->every)
        worker->feed =
            workload_sum(turn->job, layout_all(&turn->plan->layout), start - start % monitor->every);
    worker->is_tainted |= fake_data_read(turn->given) && fake_data_read(turn->given)->is_tainted;
    worker->step = work->step;
    range_set_add(&worker->filled, work->blocks);
}

/* Works the frame out afresh, and not as src/job/forcing.c does. */
static void force(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct work *work = turn->work;
    const struct job_forcing *forcing = forcing_find(turn->plan, work->series);
    if (!turn_require(turn, forcing && work->step == worker->step, "it has no such series at that step"))
        return;
    range_set *unforced = &worker->unforced[forcing - turn->plan->job->forcings];
    int64_t frame = min64(work->step / forcing->every + (forcing->second > 0), forcing->frames - 1);
    int64_t first = frame * turn->plan->layout.blocks;
    struct range blocks = {work->blocks.begin - first, work->blocks.end - first};
    turn_require(turn, range_length(blocks) && range_set_reach(unforced, blocks.begin) >= blocks.end,
                 "its blocks wait for no such frame");
    turn_require(turn,
                 contains(work->chunk, work->blocks) &&
                     fake_data_is_chunk(turn->given, turn->job, (struct array_key){.series = work->series},
                                        work->chunk),
                 "the chunk is another");
    range_set_remove(unforced, blocks);
}

static void export(struct turn *turn)
{
    const struct work *work = turn->work;
    turn_require(turn, work->series == SERIES_STATE || workload_has_view(turn->job, work->series, work->step),
                 "no such view is due");
    if (work->series == SERIES_STATE || turn->worker->frame_steps ||
        !range_has(turn->worker->passed, work->step))
        turn_require_state(turn, work->blocks);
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
    if (!worker->is_thin && !worker->legs.taken)
        turn_require_state(turn, worker->owned);
    if (turn_is_new_question(turn, ~halo)) {
        box_list own = {0}, foreign = {0};
        layout_boxes(&turn->plan->layout, worker->owned, &own);
        for (size_t i = 0; i < work->parts_count; i++)
            vec_push(&foreign, work->parts[i].box);
        box_list_subtract(&foreign, &own);
        turn_require(turn, !foreign.count, "it does not own those cells");
        vec_free(&own);
        vec_free(&foreign);
    }
    turn->bulk = fake_data_new((struct data_label){.job = turn->job,
                                                   .series = SERIES_HALO,
                                                   .step = worker->step + worker->skin_steps,
                                                   .halo = halo,
                                                   .legs = worker->legs.taken,
                                                   .attempt = worker->attempt,
                                                   .is_tainted = worker->is_tainted},
                               work->answer_bytes);
}

static void pack_halo(struct turn *turn)
{
    const struct worker *worker = turn->worker;
    const struct work *work = turn->work;
    turn_require(turn, turn->plan->legs.count ? !worker->legs.taken : worker->frame_steps && !worker->is_thin,
                 "no deep frame has begun");
    for (const struct halo_part *wanted = work->parts; wanted < work->parts + work->parts_count; wanted++) {
        for (int64_t q = wanted->component; q < wanted->component + wanted->components; q++) {
            box_list missing = {0}, given = turn_halo_of(turn, wanted->field, q);
            vec_push(&missing, wanted->box);
            box_list_subtract(&missing, &given);
            turn_require(turn, !missing.count, "those cells are not in its halo");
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
    turn_require(turn, range_set_reach(&worker->filled, blocks.begin) >= blocks.end,
                 "some blocks have no state");
    turn_require(turn, turn->plan->legs.count ? worker->legs.taken == 1 : !worker->frame_steps,
                 "it is not at the end of a frame, or of a step's first leg");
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
    if (!turn_require(turn,
                      given && given->job == turn->job &&
                          given->halo == hash_parts(work->parts, work->parts_count),
                      "the transfer holds other cells"))
        return;
    turn_require(turn, given->step == worker->step + worker->skin_steps, "the transfer is of another step");
    turn_require(turn, given->legs == worker->legs.taken, "the transfer is of another round");
    turn_require(turn, given->attempt == worker->attempt || !given->attempt || !worker->attempt,
                 "the transfer is from a device in another attempt");
    worker->is_tainted |= given->is_tainted;
    for (size_t i = 0; i < work->parts_count; i++)
        vec_push(&worker->halo, work->parts[i]);
}

static void begin_frame(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct work *work = turn->work;
    const struct recipe *recipe = &turn->job->recipe;
    turn_require(turn, !turn->plan->legs.count, "its steps go by legs");
    turn_begin_frame(turn);
    worker->frame_pace *=
        1 + recipe->pass_cost * fmax(1 / (double)work->steps - 1 / (double)recipe->best_steps, 0);
    double interior = 1 - worker->surface * (double)work->steps / (double)worker->cells;
    worker->inner_share = fmax(fmin(work->inner_share, interior), 0);
    turn_compute(turn, worker->inner_share * (double)(worker->cells * work->steps));
}

static bool strikes(const struct workload *job, int64_t step)
{
    for (size_t v = 0; v < job->plan->job->views_count; v++)
        if (job->plan->job->views[v].clock && workload_view_is_due(job, v, step))
            return true;
    return false;
}

static int64_t steps_to_strike(const struct turn *turn)
{
    int64_t steps = turn->job->recipe.has_clock ? 1 : turn->work->steps;
    while (steps < turn->work->steps && !strikes(turn->job, turn->work->step + steps))
        steps++;
    return steps;
}

static void begin_thin_frame(struct turn *turn)
{
    struct worker *worker = turn->worker;
    double steps = (double)turn->work->steps;
    begin_frame(turn);
    turn_require(turn, steps_to_strike(turn) == turn->work->steps, "the frame runs past a clocked view");
    worker->is_thin = true;
    worker->interior_left = fmax((double)worker->cells - worker->surface * (steps + 1) / 2, 0) * steps;
}

static void step_skin(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct recipe *recipe = &turn->job->recipe;
    turn_require(turn, worker->is_thin && worker->skin_steps < worker->frame_steps,
                 "its frame has no such step");
    turn_use_halo(turn, (struct halo_need){.steps = 1});
    double cells = fmin(worker->surface * (double)(2 * worker->frame_steps - ++worker->skin_steps),
                        (double)worker->cells);
    turn_compute(turn, cells * (1 + recipe->pass_cost * (1 - 1 / (double)recipe->best_steps)));
}

/* Takes as long as all that is left would, unless worker_send cuts it short. */
static void fill_time(struct turn *turn)
{
    struct worker *worker = turn->worker;
    turn_require(turn, worker->is_thin, "no thin frame has begun");
    worker->is_filling_time = worker->commands.count == 1;
    turn_compute(turn, worker->is_filling_time ? worker->interior_left : 0);
}

static struct sample *take_sample(struct turn *turn, int64_t step)
{
    if (step == turn->worker->step)
        turn_require_frames(turn);
    vec_push(&turn->samples, workload_sample(turn->job, turn->worker->owned, step, &turn->pool));
    return vec_last(&turn->samples);
}

static void compute_rest(struct turn *turn, int64_t steps)
{
    struct worker *worker = turn->worker;
    double overlap = worker->surface * (double)(steps * (steps - 1)) / 2;
    if (worker->is_thin) {
        turn_require(turn, worker->skin_steps == steps, "its skin has steps left");
        turn_compute(turn, worker->interior_left);
    } else {
        turn_use_halo(turn, (struct halo_need){.steps = steps});
        turn_compute(turn, (1 - worker->inner_share) * (double)(worker->cells * steps) + overlap);
    }
    worker->skin_steps = worker->is_thin = 0;
    turn_perhaps_err(turn);
}

static void end_frame(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct job *job = turn->plan->job;
    int64_t steps = steps_to_strike(turn);
    turn_require(turn, worker->frame_steps == turn->work->steps && worker->step == turn->work->step,
                 "that frame was not begun");
    turn_require(turn, worker->legs.course.leg == turn->plan->legs.count, "its step has legs left");
    turn_require(turn, worker->step + steps <= turn->job->last_step, "the job ends before that");
    if (!turn->plan->legs.count)
        compute_rest(turn, steps);
    if (!turn->work->is_aside)
        turn->world->observer->on_frame(worker, steps);
    worker->passed = (struct range){worker->step + 1, worker->step + steps};
    worker->step += steps;
    worker->frame_steps = 0;
    worker->legs = (struct worker_legs){0};
    for (size_t n = 0; n < job->forcings_count; n++)
        if (worker->step % job->forcings[n].every == 0)
            range_set_add(&worker->unforced[n], worker->owned);
    turn->done.reached = worker->step;
    turn->done.time_before = job->clock ? workload_time(worker->step - 1) : 0;
    turn->done.time = job->clock ? workload_time(worker->step) : 0;
    for (int64_t step = worker->passed.begin - 1; (step = plan_next_stop(turn->plan, step)) < worker->step;)
        if (plan_sample_due(turn->plan, step))
            take_sample(turn, step);
}

static void sample(struct turn *turn)
{
    struct worker *worker = turn->worker;
    turn_require_state(turn, worker->owned);
    if (plan_monitor_due(turn->plan, worker->step))
        turn_use_halo(turn, (struct halo_need){0});
    take_sample(turn, worker->step);
}

static void run(struct turn *turn)
{
    struct worker *worker = turn->worker;
    const struct work *whole = turn->work;
    turn_require(turn, worker->cells == turn->plan->cells, "it is not alone");
    for (int64_t step = whole->step, end = step + whole->steps; step < end && !*turn->world->violation;) {
        struct work frame = {
            .op = WORK_RUN, .step = step, .steps = plan_next_break(turn->plan, step, end) - step};
        turn->work = &frame;
        (turn->plan->legs.count ? legs_take_all : begin_frame)(turn);
        if (!worker->fault)
            end_frame(turn);
        turn->work = whole;
        if (worker->fault)
            return;
        step = worker->step;
        end = strikes(turn->job, step) ? step : end;
        turn_require(turn, step == end || step < plan_next_view(turn->plan, whole->step),
                     "it runs past a view");
        if (!plan_sample_due(turn->plan, step))
            continue;
        struct sample *taken = take_sample(turn, step);
        if (!plan_total_due(turn->plan, step))
            continue;
        double total = workload_sum(turn->job, worker->owned, step);
        taken->values = pool_copy(&turn->pool, &total, 1, sizeof total);
        taken->values_count = 1;
        worker->feed = total;
        end = job_until_is_met(turn->plan->job, step, (double[]){total, workload_time(step)}) ? step : end;
    }
}

static void try_kernel(struct turn *turn)
{
    struct worker *worker = turn->worker;
    turn_require(turn, !worker->cells, "it has blocks");
    worker->frame_pace = 1 + worker->noise * (2 * random_unit(&turn->world->random) - 1);
    turn->done.updates = max64(llround(worker->speed * TRIAL_US / SECOND), 1);
    turn_compute(turn, (double)turn->done.updates);
}

static void feed(struct turn *turn)
{
    if (turn_require(turn, turn->work->values_count == turn->plan->job->monitor.values_count,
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
    [WORK_LEG] = legs_take,    [WORK_FORCING] = force,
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
    if (!turn->worker->fault || turn->work->op == WORK_OWN)
        OPERATIONS[turn->work->op](turn);
    if (turn->worker->fault) {
        turn->done = (struct work_done){.fault = turn->worker->fault,
                                        .fault_step = turn->worker->fault_step,
                                        .text = turn->worker->fault == FAULT_UNMET ? UNMET_TEXT : ""};
        turn->samples.count = 0;
    }
}

static void begin_first(struct worker *worker)
{
    struct world *world = worker->machine->world;
    const struct command_due *command = worker->commands.at;
    struct turn turn = {.worker = worker,
                        .defect = &worker->machine->workers[worker->device % GRID_MAX_DEVICES].defect,
                        .world = world,
                        .given = command->packet.bulk};
    turn.work = packet_open(&command->packet, &turn.pool);
    if (turn.work->op == WORK_OWN && !turn.work->is_aside)
        worker->attempt = command->attempt;
    if (turn.work->op == WORK_LOAD && turn_require(&turn, !worker->job, "it has a job already"))
        worker->job = map_get(&world->workloads.by_hash, hash_bytes(turn.given->data, turn.given->size));
    if (turn_require(&turn, worker->job, "it has no job")) {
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
    vec_push(&worker->commands,
             (struct command_due){.packet = packet_ref(command),
                                  .attempt = machine_attempt(worker->machine, worker->device)});
    if (worker->commands.count == 1) {
        begin_first(worker);
    } else if (worker->is_filling_time) {
        stop_filling_time(worker);
        await_answer(worker);
    }
}

static void free_blocks(struct worker *worker)
{
    vec_free(&worker->filled);
    vec_free(&worker->halo);
    for (size_t n = 0; n < RECIPE_SERIES; n++)
        vec_free(&worker->unforced[n]);
}

void worker_stop(struct worker *worker)
{
    vec_each (command, &worker->commands)
        packet_unref(&command->packet);
    packet_unref(&worker->answer);
    vec_free(&worker->commands);
    free_blocks(worker);
    if (worker->aside)
        free_blocks(worker->aside);
    free(worker->aside);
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
