/* Random jobs, split at random among several engines, against plain C. ENGINE_TEST_SEED picks other jobs. */
#include "base/units.h"
#include "random_job.h"
#include "rig.h"
#include "unit.h"

#include <sys/stat.h>

static void split_at_random(struct rig *rig, struct random *random)
{
    int64_t cuts[RIG_MOST_ENGINES + 1] = {0}, blocks = rig->plan->layout.blocks;
    for (int e = 1; e < rig->count; e++)
        cuts[e] = cuts[e - 1] + random_below(random, blocks - cuts[e - 1] + 1);
    cuts[rig->count] = blocks;
    ck_assert_msg(rig_split(rig, cuts), "%s", rig->done.text);
}

static void compare(struct rig *rig, const struct random_job *job)
{
    for (int f = 0; f < job->field_count; f++) {
        const double *got = rig_read(rig, &rig->plan->state, (size_t)f);
        for (int64_t n = 0; n < job->cells * job->fields[f].components; n++)
            if (got[n] != job->fields[f].cells[n])
                ck_abort_msg("f%d[%lld] is %g, not %d, at step %lld of\n%s", f, (long long)n, got[n],
                             job->fields[f].cells[n], (long long)job->step, job->yaml);
    }
}

static int value_at(const struct random_job *job, int64_t field, int64_t component, const int64_t cell[3])
{
    return job->fields[field]
        .cells[component * job->cells + (cell[0] * job->shape[1] + cell[1]) * job->shape[2] + cell[2]];
}

static bool view_is_right(struct rig *rig, const struct random_job *job)
{
    const struct job_view *view = rig->job->views;
    const struct slice *slice = &view->slice;
    const double *got = rig_read_at(rig, rig->plan->views, (size_t)view->field, job->step);
    int64_t cells = slice->count[0] * slice->count[1] * slice->count[2];
    for (int64_t n = 0; n < cells * job->fields[view->field].components; n++) {
        int64_t cell[3], rest = n;
        for (int axis = 2; axis >= 0; rest /= slice->count[axis--])
            cell[axis] = slice->start[axis] + rest % slice->count[axis] * slice->stride[axis];
        if (got[n] != value_at(job, view->field, rest, cell))
            return false;
    }
    return true;
}

/* Whatever is due at the reference's step, which the last frame has passed or ended at. */
static void compare_samples(struct rig *rig, const struct random_job *job)
{
    const struct job_probe *probe = rig->job->probes;
    int64_t components = job->fields[probe->field].components;
    double values[2], wanted[2], probes[RANDOM_POINTS * RANDOM_MOST_COMPONENTS];
    if (job->step < rig->step)
        rig_merge(rig, job->step, values, probes);
    else
        ck_assert_msg(rig_sample(rig, values, probes), "%s", rig->done.text);
    random_job_monitor(job, wanted);
    const char *wrong = NULL;
    if (plan_monitor_due(rig->plan, job->step) && (values[0] != wanted[0] || values[1] != wanted[1]))
        wrong = "monitor";
    for (int64_t n = 0; job->step % probe->every == 0 && n < RANDOM_POINTS * components; n++)
        wrong = probes[n] == value_at(job, probe->field, n % components, &probe->points[n / components * 3])
                    ? wrong
                    : "probe";
    if (job->step % rig->job->views->every == 0 && !view_is_right(rig, job))
        wrong = "view";
    ck_assert_msg(!wrong, "the %s is wrong at step %lld of\n%s", wrong, (long long)job->step, job->yaml);
}

static void take_steps(struct rig *rig, struct random_job *job, int64_t steps, bool is_thin)
{
    for (int64_t end = rig->step + steps; rig->step < end;) {
        int64_t stop = is_thin ? min64(plan_next_stop(rig->plan, rig->step), end)
                               : plan_next_break(rig->plan, rig->step, end);
        ck_assert_msg((is_thin ? rig_thin_frame : rig_frame)(rig, stop - rig->step), "%s\n%s", rig->done.text,
                      job->yaml);
        while (job->step < rig->step) {
            random_job_step(job);
            compare_samples(rig, job);
        }
    }
    compare(rig, job);
}

struct trial {
    uint64_t seed;
    int engines;
    int64_t frames[8]; /* their lengths, ending with 0 */
    const int64_t *shape;
    int64_t memory;
    bool fast_math, is_staggered, fuses;
};

static void check_job(struct trial trial)
{
    const char *offset = getenv("ENGINE_TEST_SEED");
    struct random random = {trial.seed + (offset ? 1000 * strtoull(offset, NULL, 10) : 0)};
    /* A small cache makes for many tiles and pieces. */
    struct rig rig = {.options = {.memory = trial.memory,
                                  .always_fuses = trial.fuses,
                                  .cache_bytes = trial.seed % 4 ? 4 * KIB << 2 * (trial.seed % 3) : 0}};
    struct random_job *job = random_job_make(&random, trial.shape, trial.is_staggered, &rig.pool);
    const char *yaml = pool_format(&rig.pool, "math: %s\n%s", trial.fast_math ? "fast" : "exact", job->yaml);
    ck_assert_msg(rig_start(&rig, yaml, trial.engines), "%s\n%s", rig.done.text, job->yaml);
    ck_assert(!trial.fuses || offset || rig.done.best_steps > 1);
    compare(&rig, job);
    compare_samples(&rig, job);
    for (const int64_t *frames = trial.frames; *frames; frames++) {
        take_steps(&rig, job, *frames, false);
        take_steps(&rig, job, min64(*frames, MOST_THIN_STAGES / job->stage_count), true);
        split_at_random(&rig, &random);
    }
    rig_free(&rig);
}

TEST_ROUNDS(cpu_driver_matches_plain_c, 4)
{
    rig_use_driver(0);
    check_job((struct trial){(uint64_t)_i, 2 + _i % 2, {1, 3, 2, 7, 1, 30, 4}});
}

TEST_LONG(stages_that_read_one_way_match_plain_c, 3)
{
    rig_use_driver(0);
    check_job((struct trial){200 + (uint64_t)_i,
                             1 + _i % 2,
                             {1, 3, 2, 7, 1, 30, 4},
                             _i ? NULL : (int64_t[]){23, 37, 70},
                             .is_staggered = true});
}

/* b follows a closely, and so must write far behind it. Few steps' planes then fit in the cache. */
TEST_LONG(a_frame_of_many_passes_whose_stages_read_less_than_they_may, 1)
{
    static const char yaml[] =
        "shape: [40, 2, 256]\nsteps: 999\nradius: [16, 0, 0]\nboundary: 0\n"
        "fields: {u: {type: f64, components: 2}, v: {}}\n"
        "stages: [{name: a, writes: [v]}, {name: b, radius: [8, 0, 0], writes: [u]},\n"
        "  {name: b, radius: 0, writes: [u]}, {name: b, radius: 0, writes: [u]}]\n"
        "source: 'STAGE(a) { NEXT(v) = u(-16,0,0,1) + u(16,0,0,1); } STAGE(b) { NEXT(u)[0] += 1; }'\n";
    enum { STEPS = 60, WRITES_A_STEP = 3 };
    struct rig rig = {.options.threads = 1};
    rig_use_driver(0);
    ck_assert_msg(rig_start(&rig, yaml, 1) && rig_frame(&rig, STEPS), "%s", rig.done.text);
    ck_assert_double_eq(rig_read(&rig, &rig.plan->state, 0)[0], STEPS * WRITES_A_STEP);
    rig_free(&rig);
}

TEST_LONG(each_of_many_fields_keeps_the_planes_that_it_needs, 1)
{
    enum { FIELDS = 70, STEPS = 5, PLANES = 12, PLANE_CELLS = 3 * 32 };
    struct rig rig = {0};
    const char *fields = "";
    for (int f = 0; f < FIELDS; f++)
        fields = pool_format(&rig.pool, "%sf%d: {}, ", fields, f);
    const char *yaml = pool_format(
        &rig.pool,
        "shape: [%d, 3, 32]\nsteps: 99\nradius: 1\nboundary: periodic\nfields: {%slast: {}}\n"
        "stages: [{name: a, writes: [f0, last]}]\nsource: 'STAGE(init) { NEXT(f0) = NEXT(last) = I; }\n"
        "  STAGE(a) { NEXT(f0) = f0(1,0,0); NEXT(last) = last(-1,0,0); }'\n",
        PLANES, fields);
    rig_use_driver(0);
    ck_assert_msg(rig_start(&rig, yaml, 1) && rig_frame(&rig, 1) && rig_frame(&rig, STEPS - 1), "%s",
                  rig.done.text);
    const double *first = rig_read(&rig, &rig.plan->state, 0);
    const double *last = rig_read(&rig, &rig.plan->state, FIELDS);
    for (int n = 0; n < PLANES * PLANE_CELLS; n++) {
        ck_assert_int_eq((int)first[n], (n / PLANE_CELLS + STEPS) % PLANES);
        ck_assert_int_eq((int)last[n], (n / PLANE_CELLS + PLANES - STEPS) % PLANES);
    }
    rig_free(&rig);
}

/* With little memory there are many patches, and halos lie outside them. */
TEST_ROUNDS(gpu_driver_matches_plain_c, 2)
{
    rig_use_driver(1);
    check_job((struct trial){100 + (uint64_t)_i, 2 + _i % 2, {1, 3, 2, 7, 12}, .memory = 8 * MIB});
}

/* Two stages on two axes, and one on three. */
TEST_ROUNDS(fused_launches_match_plain_c, 2)
{
    rig_use_driver(1);
    check_job((struct trial){_i ? 125 : 115, 1 + _i, {1, 4, 9}, .memory = _i ? 4 * MIB : 0, .fuses = true});
}

TEST_ROUNDS(a_field_smaller_than_its_halo, 2)
{
    rig_use_driver(_i);
    check_job((struct trial){7, 1, {1, 9, 300}, (int64_t[]){3, 2, 10}});
}

TEST_LONG(a_field_of_many_tiles, 2)
{
    rig_use_driver(_i);
    check_job((struct trial){11, 2, {1, 3}, (int64_t[]){130, 24, 150}});
}

/* Meson also runs this one under Oclgrind, which logs races and reads or writes out of bounds. Its device
 * does not promise exact division, hence the fast maths. It lacks some of LLVM's intrinsics, which other
 * seeds can bring in. */
TEST(gpu_driver_on_a_small_field)
{
    const char *log = getenv("OCLGRIND_LOG");
    struct stat status;
    rig_use_driver(1);
    check_job((struct trial){56, 2, {1, 4}, (int64_t[]){5, 4, 60}, .fast_math = true, .fuses = true});
    ck_assert_msg(!log || (!stat(log, &status) && !status.st_size), "Oclgrind has complaints in %s", log);
}

/* This one also runs on Mesa's rusticl, which has no f64 and no denormals, and compiles slowly. */
TEST_LONG(gpu_driver_in_few_launches, 1)
{
    enum { SIDE = 20, CELLS = SIDE * SIDE * SIDE, STEPS = 5 };
    struct rig rig = {.options.always_fuses = true};
    double total, wanted_total = 0;
    rig_use_driver(1);
    ck_assert_msg(
        rig_start(&rig,
                  "shape: [20, 20, 20]\nsteps: 5\nradius: 1\nboundary: periodic\nmath: fast\n"
                  "fields: {u: {}}\nmonitor: {values: {total: sum}, every: 5}\nsource: |\n"
                  "  STAGE(init) { NEXT(u) = CELL; }\n  STAGE(update) { NEXT(u) = 2 * u(1,-1,1); }\n"
                  "  STAGE(monitor) { REDUCE(total, u(0,0,0)); }\n",
                  1) &&
            rig_frame(&rig, STEPS) && rig_sample(&rig, &total, NULL),
        "%s", rig.done.text);
    ck_assert_int_gt(rig.done.best_steps, 1);
    const double *cells = rig_read(&rig, &rig.plan->state, 0);
    for (int n = 0; n < CELLS; n++) {
        int i = (n / SIDE / SIDE + STEPS) % SIDE, j = (n / SIDE + SIDE - STEPS) % SIDE,
            k = (n + STEPS) % SIDE;
        ck_assert_int_eq((int)cells[n], ((i * SIDE + j) * SIDE + k) << STEPS);
        wanted_total += cells[n];
    }
    ck_assert(total == wanted_total);
    rig_free(&rig);
}
