/* Opens the device, chooses its driver, and hands each command to the part that carries it out. */
#include "compute/engine/engine.h"

#include "base/units.h"
#include "compute/codegen/explain.h"
#include "compute/engine/denormals.h"
#include "compute/engine/legs.h"
#include "compute/engine/sample.h"
#include "compute/engine/state.h"
#include "compute/engine/thin.h"
#include "compute/engine/trial.h"
#include "compute/engine/tuning.h"
#include "compute/opencl/survey.h"
#include "os/clock.h"

enum { LEAST_TUNED_FRAMES = 4 }; /* the first ones also pay for page faults */

struct engine {
    struct opencl cl;
    bool is_copy; /* it has borrowed `cl` */
    struct pace pace;
    const struct driver_class *class;
    struct pool pool;
    struct driver *driver; /* from WORK_LOAD on */
    bool loaded;
    const char *cache_dir; /* NULL if nothing is kept */
    struct tuning tuning;
    struct denormals denormals;
    int64_t frames_run;
    int64_t began_us; /* the present command, on the clock that engine_unstalled_us reads */
    struct frame frame;
    struct thin_frame thin;
    struct legs_frame legs;
    struct device_options options;
    struct fault fault;
};

static bool choose_driver(struct engine *engine, struct error *error)
{
    const char *wanted = getenv("GRID_DRIVER");
    if (wanted && *wanted && strcmp(wanted, "cpu") != 0 && strcmp(wanted, "gpu") != 0)
        return error_set(error, EXIT_BAD_INPUT, "GRID_DRIVER is '%.40s'; set it to cpu or gpu, or unset it",
                         wanted);
    bool is_cpu = wanted && *wanted ? !strcmp(wanted, "cpu") : engine->cl.is_cpu;
    engine->class = is_cpu ? &cpu_driver : &gpu_driver;
    return true;
}

static bool open_device(struct engine *engine, const struct device_options *options, struct error *error)
{
    opencl_list found = opencl_find(options);
    size_t n = options->device_identity ? 0 : (size_t)options->device_index;
    while (options->device_identity && n < found.count &&
           opencl_identify(&found, n) != options->device_identity)
        n++;
    bool exists = n < found.count;
    if (exists)
        engine->cl = opencl_describe(found.at[n], options);
    vec_free(&found);
    if (!exists && options->device_identity)
        return error_set(error, EXIT_BAD_INPUT,
                         "what was OpenCL device %lld at the node's start is gone; see --list-devices",
                         (long long)options->device_index);
    if (!exists)
        return error_set(
            error, EXIT_BAD_INPUT,
            "there is no OpenCL device %lld; see --list-devices, or install pocl-opencl-icd for the CPU",
            (long long)options->device_index);
    if (opencl_open(&engine->cl, &engine->fault))
        return true;
    *error = engine->fault.error;
    return false;
}

struct engine *engine_create(const struct device_options *options, struct error *error)
{
    struct engine *engine = mem_zeroed(1, sizeof *engine);
    if (open_device(engine, options, error) && choose_driver(engine, error) &&
        pace_start(&engine->pace, options, error)) {
        engine->options =
            (struct device_options){.is_wanted = options->is_wanted, .context = options->context};
        engine->denormals.slowdown = options->denormal_slowdown;
        engine->pace.share = engine->cl.is_cpu ? engine->pace.share : 1;
        engine->cache_dir = options->cache_dir ? pool_text(&engine->pool, options->cache_dir) : NULL;
        return engine;
    }
    opencl_close(&engine->cl);
    free(engine);
    return NULL;
}

void engine_free(struct engine *engine)
{
    if (!engine)
        return;
    if (engine->driver) {
        clFinish(engine->cl.queue);
        engine->class->unload(engine->driver);
        blocks_free(&engine->driver->blocks);
        program_free(&engine->driver->program);
    }
    frame_free(&engine->frame);
    thin_reset(&engine->thin);
    pace_stop(&engine->pace);
    if (!engine->is_copy)
        opencl_close(&engine->cl);
    pool_free(&engine->pool);
    free(engine);
}

static bool start_driver(struct engine *engine, const struct footprint *footprint)
{
    struct driver *driver = engine->driver = pool_alloc(&engine->pool, 1, engine->class->size);
    *driver = (struct driver){.class = engine->class,
                              .cl = &engine->cl,
                              .model = model_make(footprint, true, &engine->pool),
                              .pace = &engine->pace};
    engine->loaded = engine->class->load(driver, &engine->pool, &engine->fault);
    pace_end_compiling(&engine->pace);
    if (!engine->loaded)
        return false;
    if (engine->cache_dir)
        tuning_recall(&engine->tuning, driver, engine->cache_dir, &engine->pool);
    driver_set_knobs(driver, driver->knobs);
    frame_reset(&engine->frame, driver);
    return true;
}

static bool load(struct engine *engine, struct bytes spec, struct pool *pool, struct work_done *done)
{
    struct fault *fault = &engine->fault;
    if (engine->driver)
        return state_refuse("a job is loaded already", fault);
    const struct job *job = job_decode(spec.data, spec.size, &engine->pool, &fault->error);
    if (!job) {
        fault->kind = FAULT_COMPILE;
        return false;
    }
    pace_begin_compiling(&engine->pace);
    const struct footprint *footprint =
        survey_kernel(&engine->cl, plan_make(job, &engine->pool), &engine->pool);
    if (!start_driver(engine, footprint))
        return false;
    done->text = explain_log(engine->driver->model, engine->driver->program.log, true, pool);
    done->survey = footprint->survey;
    return true;
}

const struct plan *engine_plan(const struct engine *engine)
{
    return engine->loaded ? engine->driver->model->plan : NULL;
}

struct engine *engine_copy(const struct engine *first, struct error *error)
{
    struct engine *engine = mem_zeroed(1, sizeof *engine);
    *engine = (struct engine){.cl = first->cl,
                              .is_copy = true,
                              .class = first->class,
                              .cache_dir = first->cache_dir,
                              .denormals.slowdown = first->denormals.slowdown,
                              .options = first->options};
    struct device_options pacing = {
        .cpu_share = first->pace.share, .alive = first->pace.alive, .context = first->pace.context};
    if (!pace_start(&engine->pace, &pacing, error)) {
        free(engine);
        return NULL;
    }
    pace_begin_compiling(&engine->pace);
    pace_in_command(&engine->pace, true);
    bool ok = start_driver(engine, first->driver->model->footprint);
    pace_in_command(&engine->pace, false);
    engine->tuning.path = NULL; /* the first one's is kept */
    if (ok)
        return engine;
    *error = engine->fault.error;
    engine_free(engine);
    return NULL;
}

static bool own(struct engine *engine, struct range blocks)
{
    struct driver *driver = engine->driver;
    if (blocks.begin < 0 || blocks.begin > blocks.end || blocks.end > driver->model->plan->layout.blocks)
        return state_refuse("it names blocks that the job does not have", &engine->fault);
    bool ok = blocks_own(&driver->blocks, blocks, &engine->fault);
    frame_reset(&engine->frame, driver);
    thin_reset(&engine->thin);
    program_set_round(&driver->program, 0, 0);
    return ok;
}

/* A worker may be killed at any time, so the tuning is kept along the way, ever less often. */
static bool count_frame(struct engine *engine, struct work_done *done)
{
    int64_t clock = engine->driver->model->job->clock;
    done->reached = engine->frame.step + engine->frame.steps;
    done->time_before = engine->frame.time_before;
    done->time = clock ? engine->driver->program.numbers[clock - 1] : 0;
    int64_t run = ++engine->frames_run;
    denormals_note_speed(&engine->denormals, engine->driver);
    if (run >= LEAST_TUNED_FRAMES && !(run & (run - 1)))
        tuning_keep(&engine->tuning, engine->driver);
    return true;
}

static void look_at_itself(struct engine *engine, const struct work *work)
{
    bool begins_frame = work->op == WORK_INNER || work->op == WORK_BEGIN_THIN || work->op == WORK_RUN;
    if (!begins_frame || engine->frame.begun || work->step > JOB_MAX_STEPS || work->steps > JOB_MAX_STEPS ||
        !tuning_is_due(engine->driver, work->step, work->steps))
        return;
    if (engine->frames_run)
        denormals_look(&engine->denormals, engine->driver);
    if (tuning_try(&engine->tuning, engine->driver, work->step)) {
        frame_choose_depths(&engine->frame, engine->driver);
        thin_reset(&engine->thin);
    }
}

static bool finish_frame(struct engine *engine, struct work_done *done)
{
    struct driver *driver = engine->driver;
    if (driver->model->plan->legs.count)
        return legs_end(&engine->legs, &engine->frame, driver, &engine->fault);
    return engine->thin.begun ? thin_outer(&engine->thin, &engine->frame, driver, done, &engine->fault)
                              : frame_outer(&engine->frame, driver, done, &engine->fault);
}

static bool carry_out(struct engine *engine, const struct work *work, struct bytes bulk, uint8_t *answer,
                      struct pool *pool, struct work_done *done)
{
    struct driver *driver = engine->driver;
    struct fault *fault = &engine->fault;
    if (work->op != WORK_LOAD && !engine->loaded)
        return state_refuse("no job is loaded", fault);
    look_at_itself(engine, work);
    switch (work->op) {
    case WORK_LOAD:
        return load(engine, bulk, pool, done);
    case WORK_OWN:
        return own(engine, work->blocks);
    case WORK_INIT:
        return state_fill(driver, work, bulk, fault) &&
               (!driver->model->job->has_init || frame_run_init(driver, work->blocks, fault)) &&
               state_carry(driver, work, bulk, fault);
    case WORK_FORCING:
        return state_force(driver, work, bulk, fault);
    case WORK_LEG:
        return legs_run(&engine->legs, &engine->frame, driver, work, pool, done, fault);
    case WORK_IMPORT:
        return state_import(driver, work, bulk, fault);
    case WORK_EXPORT:
        return state_export(driver, &engine->frame.watch, work, answer, fault);
    case WORK_PACK:
    case WORK_PACK_HALO:
        return state_pack(driver, work, answer, fault);
    case WORK_HALO:
        return state_halo(driver, work, bulk, fault);
    case WORK_INNER:
        return frame_inner(&engine->frame, driver, work, done, fault);
    case WORK_OUTER:
        return finish_frame(engine, done) && sample_collect(&engine->frame, driver, pool, done, fault) &&
               count_frame(engine, done);
    case WORK_BEGIN_THIN:
        return thin_begin(&engine->thin, &engine->frame, driver, work, fault);
    case WORK_INTERIOR:
        return thin_interior(&engine->thin, &engine->frame, driver, &engine->options, done, fault);
    case WORK_SKIN:
        return thin_skin(&engine->thin, &engine->frame, driver, done, fault);
    case WORK_SAMPLE:
        return sample_take(&engine->frame, driver, work->step, pool, done, fault);
    case WORK_FEED:
        return sample_feed(driver, work->values, work->values_count, fault);
    case WORK_RUN:
        return sample_run(&engine->frame, driver, work, pool, done, fault) && count_frame(engine, done);
    case WORK_TRIAL:
        if (driver->blocks.owned_cells)
            return state_refuse("a trial would drop its blocks", fault);
        trial_run(&engine->frame, driver, done);
        return true;
    default:
        return state_refuse("its operation is unknown", fault);
    }
}

/* Nothing tells what else a GPU does. */
int64_t engine_unstalled_us(const struct engine *engine)
{
    if (!engine->cl.is_cpu)
        return clock_awake() - engine->began_us;
    return (int64_t)((double)(clock_cpu() - engine->began_us) / engine->pace.share) /
           max64(engine->cl.threads, 1);
}

void engine_run(struct engine *engine, const struct work *work, struct bytes bulk, uint8_t *answer,
                struct pool *pool, struct work_done *done)
{
    struct fault *fault = &engine->fault;
    *done = (struct work_done){.text = ""};
    if (work->op == WORK_OWN && engine->loaded)
        fault->kind = FAULT_NONE;
    if (!fault->kind) {
        fault->step = engine->frame.begun ? engine->frame.step : work->step;
        engine->began_us = engine->cl.is_cpu ? clock_cpu() : clock_awake();
        pace_in_command(&engine->pace, true);
        bool ok = carry_out(engine, work, bulk, answer, pool, done);
        pace_in_command(&engine->pace, false);
        done->unstalled_us = engine_unstalled_us(engine);
        done->best_steps = engine->frame.depths.pass_steps;
        done->denormal_share = engine->denormals.share;
        done->pass_cost = engine->frame.depths.pass_cost;
        if (ok)
            return;
    }
    *done = (struct work_done){
        .fault = fault->kind, .fault_step = fault->step, .text = pool_text(pool, fault->error.text)};
}

const char *engine_vectorisation_report(struct engine *engine, struct pool *pool)
{
    const char *report = "";
    if (!engine->loaded)
        return report;
    const struct model *model = engine->driver->model;
    for (int64_t s = 0; s < model->control; s++)
        if (s != model->init && !model->stages[s].is_once && model->stages[s].body == s &&
            explain_is_scalar(&model->stages[s], engine->driver->program.log))
            report = pool_format(
                pool,
                "%s%sSTAGE(%s) runs unvectorised, and so several times slower; look for a loop whose "
                "length is not fixed, a switch, or an array with a computed index",
                report, *report ? "\n" : "", model->stages[s].name);
    return report;
}
