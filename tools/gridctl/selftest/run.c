#include "gridctl/selftest/run.h"

#include "base/units.h"
#include "compute/codegen/model.h"
#include "os/clock.h"

#include <inttypes.h>

enum { LEAST_WARM_FRAMES = 2, MOST_FRAME_STEPS = 1 << 14 };
#define FRAME_US (250 * MILLISECOND) /* long beside a command's way to the worker and back */

/* A job under way. */
struct course {
    struct line *line;
    const struct plan *plan;
    struct digest *digest;
    struct pool pool;
    int64_t step, pass_steps;
};

static const struct work_done *ask(struct course *course, struct work work)
{
    return line_ask(course->line, work, NULL, NULL, &course->pool);
}

static bool load(struct course *course, struct run *run)
{
    struct buf *spec = codec_encode(&job_codec, course->plan->job);
    const struct work_done *done =
        line_ask(course->line, (struct work){.op = WORK_LOAD}, spec, NULL, &course->pool);
    buf_unref(spec);
    if (done)
        run->held_bytes =
            course->plan->cells *
            model_make(footprint_make(course->plan, done->survey, &course->pool), true, &course->pool)
                ->block_cell_bytes;
    return done;
}

/* WORK_RUN rounds and feeds back all later samples by itself. */
static bool take_first_sample(struct course *course)
{
    const struct job_monitor *monitor = &course->plan->job->monitor;
    if (!plan_sample_due(course->plan, 0))
        return true;
    const struct work_done *done = ask(course, (struct work){.op = WORK_SAMPLE});
    if (!done)
        return false;
    struct sample sample = done->samples_count ? done->samples[0] : (struct sample){0};
    sample.values_count =
        (size_t)min64((int64_t)sample.words_count / REDUCE_WORDS, (int64_t)monitor->values_count);
    sample.values = pool_alloc(&course->pool, sample.values_count, sizeof *sample.values);
    for (size_t v = 0; v < sample.values_count; v++)
        sample.values[v] = reduce_result((const struct reduction *)sample.words + v, monitor->values[v].op);
    digest_add_sample(course->digest, &sample);
    return !monitor->feeds_kernel ||
           ask(course,
               (struct work){.op = WORK_FEED, .values = sample.values, .values_count = sample.values_count});
}

static bool take_steps(struct course *course, int64_t steps)
{
    const struct work_done *done =
        ask(course, (struct work){.op = WORK_RUN, .step = course->step, .steps = steps});
    if (!done)
        return false;
    for (size_t n = 0; n < done->samples_count; n++)
        digest_add_sample(course->digest, &done->samples[n]);
    course->step += steps;
    course->pass_steps = clamp64(done->best_steps, 1, MOST_FRAME_STEPS);
    return true;
}

static bool read_state(struct course *course)
{
    const struct plan *plan = course->plan;
    bool ok = true;
    for (struct range rest = layout_all(&plan->layout); ok && range_length(rest);) {
        struct range chunk = plan_first_chunk(&plan->state, rest);
        struct work work = {.op = WORK_EXPORT,
                            .blocks = chunk,
                            .series = plan->state.id,
                            .step = course->step,
                            .answer_bytes = plan_chunk_bytes(plan, &plan->state, chunk)};
        struct buf *answer = NULL;
        ok = line_ask(course->line, work, NULL, &answer, &course->pool);
        if (ok)
            digest_add_chunk(course->digest, chunk, answer->data);
        buf_unref(answer);
        rest.begin = chunk.end;
    }
    return ok;
}

static bool compare(struct course *course, struct finding *finding)
{
    const struct digest *digest = course->digest;
    struct line *line = course->line;
    const char *differences = "";
    finding->found = digest_finish(course->digest);
    for (int part = 0; part < PART_COUNT; part++)
        if (strcmp(finding->found.of[part], finding->expected.of[part]) != 0)
            differences = pool_format(&course->pool, "%s; the hash of its %s is %s, not %s", differences,
                                      PART_NAMES[part], finding->found.of[part], finding->expected.of[part]);
    if (digest->odd_stretches)
        differences = pool_format(&course->pool,
                                  "%s; cells that must be equal differ in %" PRId64
                                  " places, first near (%" PRId64 ", %" PRId64 ", %" PRId64 ")",
                                  differences, digest->odd_stretches, digest->first_odd[0],
                                  digest->first_odd[1], digest->first_odd[2]);
    if (!*differences)
        return true;
    line->grade = GRADE_WRONG;
    return error_set(&line->error, EXIT_JOB_FAILED, "%s", differences + strlen("; "));
}

/* Takes frames of whole passes for so long. `rate` comes as a guess, and ends as that of them all. */
static bool keep_running(struct course *course, int64_t wanted_us, int least_frames, double *rate)
{
    int64_t began_us = clock_awake(), first_step = course->step, now_us = began_us;
    double cells = (double)course->plan->cells, latest = *rate;
    for (int frame = 0; frame < least_frames || now_us - began_us < wanted_us; frame++) {
        int64_t steps = min64((int64_t)(latest / cells * FRAME_US / SECOND), MOST_FRAME_STEPS),
                before_us = now_us;
        steps = max64(steps / course->pass_steps, 1) * course->pass_steps;
        if (!take_steps(course, steps))
            return false;
        now_us = clock_awake();
        latest = cells * (double)steps * SECOND / (double)max64(now_us - before_us, 1);
    }
    *rate = cells * (double)(course->step - first_step) * SECOND / (double)max64(now_us - began_us, 1);
    return true;
}

static bool measure(struct course *course, const struct run *run, struct finding *finding)
{
    double rate = 0;
    if (!keep_running(course, run->warm_up_us, LEAST_WARM_FRAMES, &rate) ||
        !keep_running(course, run->timed_us, 1, &rate))
        return false;
    finding->rate = rate;
    return true;
}

void run_job(struct line *line, struct run *run, struct finding *finding, struct pool *pool)
{
    struct course course = {.line = line};
    struct job job = *run->job;
    if (run->side) {
        job.shape[0] = job.shape[1] = job.shape[2] = run->side;
        job.steps = JOB_MAX_STEPS; /* the engine spends more on compiling a long job */
    }
    course.plan = plan_make(&job, &course.pool);
    course.digest = digest_start(course.plan, run->job->shape, &course.pool);
    struct range all = layout_all(&course.plan->layout);
    int64_t began_us = clock_awake();
    bool ok = line_open(line, run->setup) && load(&course, run);
    finding->load_us = clock_awake() - began_us;
    ok = ok && ask(&course, (struct work){.op = WORK_OWN, .blocks = all}) &&
         ask(&course, (struct work){.op = WORK_INIT, .blocks = all}) && take_first_sample(&course) &&
         take_steps(&course, run->job->steps) &&
         (job.fast_math || (read_state(&course) && compare(&course, finding))) &&
         (!run->side || measure(&course, run, finding));
    line_close(line);
    finding->pass_steps = course.pass_steps;
    finding->grade = ok ? GRADE_OK : line->grade;
    finding->reason = ok ? "" : pool_text(pool, line->error.text);
    pool_free(&course.pool);
}
