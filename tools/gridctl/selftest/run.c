#include "gridctl/selftest/run.h"

#include "base/units.h"
#include "compute/codegen/model.h"
#include "os/clock.h"

#include <inttypes.h>

enum { LEAST_WARM_FRAMES = 2, MOST_FRAME_STEPS = 1 << 14 };
#define FRAME_US (250 * MILLISECOND) /* long beside a command's way to the worker and back */

/* A job under way. */
struct exam {
    struct line *line;
    const struct plan *plan;
    struct digest *digest;
    struct pool pool;
    int64_t step, pass_steps;
};

static const struct work_done *ask(struct exam *exam, struct work work)
{
    return line_ask(exam->line, work, NULL, NULL, &exam->pool);
}

static bool load(struct exam *exam, struct run *run)
{
    struct buf *spec = codec_encode(&job_codec, exam->plan->job);
    const struct work_done *done =
        line_ask(exam->line, (struct work){.op = WORK_LOAD}, spec, NULL, &exam->pool);
    buf_unref(spec);
    if (done)
        run->held_bytes = exam->plan->cells *
                          model_make(footprint_make(exam->plan, done->survey, &exam->pool), true, &exam->pool)
                              ->block_cell_bytes;
    return done;
}

/* WORK_RUN rounds and feeds back all later samples by itself. */
static bool take_first_sample(struct exam *exam)
{
    const struct job_monitor *monitor = &exam->plan->job->monitor;
    if (!plan_sample_due(exam->plan, 0))
        return true;
    const struct work_done *done = ask(exam, (struct work){.op = WORK_SAMPLE});
    if (!done)
        return false;
    struct sample sample = done->samples_count ? done->samples[0] : (struct sample){0};
    sample.values_count =
        (size_t)min64((int64_t)sample.words_count / REDUCE_WORDS, (int64_t)monitor->values_count);
    sample.values = pool_alloc(&exam->pool, sample.values_count, sizeof *sample.values);
    for (size_t v = 0; v < sample.values_count; v++)
        sample.values[v] = reduce_result((const struct reduction *)sample.words + v, monitor->values[v].op);
    digest_add_sample(exam->digest, &sample);
    return !monitor->feeds_kernel ||
           ask(exam,
               (struct work){.op = WORK_FEED, .values = sample.values, .values_count = sample.values_count});
}

static bool take_steps(struct exam *exam, int64_t steps)
{
    const struct work_done *done =
        ask(exam, (struct work){.op = WORK_RUN, .step = exam->step, .steps = steps});
    if (!done)
        return false;
    for (size_t n = 0; n < done->samples_count; n++)
        digest_add_sample(exam->digest, &done->samples[n]);
    exam->step += steps;
    exam->pass_steps = clamp64(done->best_steps, 1, MOST_FRAME_STEPS);
    return true;
}

static bool read_state(struct exam *exam)
{
    const struct plan *plan = exam->plan;
    bool ok = true;
    for (struct range rest = layout_all(&plan->layout); ok && range_length(rest);) {
        struct range chunk = plan_first_chunk(&plan->state, rest);
        struct work work = {.op = WORK_EXPORT,
                            .blocks = chunk,
                            .series = plan->state.id,
                            .step = exam->step,
                            .answer_bytes = plan_chunk_bytes(plan, &plan->state, chunk)};
        struct buf *answer = NULL;
        ok = line_ask(exam->line, work, NULL, &answer, &exam->pool);
        if (ok)
            digest_add_chunk(exam->digest, chunk, answer->data);
        buf_unref(answer);
        rest.begin = chunk.end;
    }
    return ok;
}

static bool compare(struct exam *exam, struct finding *finding)
{
    const struct digest *digest = exam->digest;
    struct line *line = exam->line;
    const char *differences = "";
    finding->found = digest_finish(exam->digest);
    for (int part = 0; part < PART_COUNT; part++)
        if (strcmp(finding->found.of[part], finding->expected.of[part]) != 0)
            differences = pool_format(&exam->pool, "%s; the hash of its %s is %s, not %s", differences,
                                      PART_NAMES[part], finding->found.of[part], finding->expected.of[part]);
    if (digest->odd_stretches)
        differences = pool_format(&exam->pool,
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
static bool keep_running(struct exam *exam, int64_t wanted_us, int least_frames, double *rate)
{
    int64_t began_us = clock_awake(), first_step = exam->step, now_us = began_us;
    double cells = (double)exam->plan->cells, latest = *rate;
    for (int frame = 0; frame < least_frames || now_us - began_us < wanted_us; frame++) {
        int64_t steps = min64((int64_t)(latest / cells * FRAME_US / SECOND), MOST_FRAME_STEPS),
                before_us = now_us;
        steps = max64(steps / exam->pass_steps, 1) * exam->pass_steps;
        if (!take_steps(exam, steps))
            return false;
        now_us = clock_awake();
        latest = cells * (double)steps * SECOND / (double)max64(now_us - before_us, 1);
    }
    *rate = cells * (double)(exam->step - first_step) * SECOND / (double)max64(now_us - began_us, 1);
    return true;
}

static bool measure(struct exam *exam, const struct run *run, struct finding *finding)
{
    double rate = 0;
    if (!keep_running(exam, run->warm_up_us, LEAST_WARM_FRAMES, &rate) ||
        !keep_running(exam, run->timed_us, 1, &rate))
        return false;
    finding->rate = rate;
    return true;
}

void run_job(struct line *line, struct run *run, struct finding *finding, struct pool *pool)
{
    struct exam exam = {.line = line};
    struct job job = *run->job;
    if (run->side) {
        job.shape[0] = job.shape[1] = job.shape[2] = run->side;
        job.steps = JOB_MAX_STEPS; /* the engine spends more on compiling a long job */
    }
    exam.plan = plan_make(&job, &exam.pool);
    exam.digest = digest_start(exam.plan, run->job->shape, &exam.pool);
    struct range all = layout_all(&exam.plan->layout);
    int64_t began_us = clock_awake();
    bool ok = line_open(line, run->setup) && load(&exam, run);
    finding->load_us = clock_awake() - began_us;
    ok = ok && ask(&exam, (struct work){.op = WORK_OWN, .blocks = all}) &&
         ask(&exam, (struct work){.op = WORK_INIT, .blocks = all}) && take_first_sample(&exam) &&
         take_steps(&exam, run->job->steps) &&
         (job.fast_math || (read_state(&exam) && compare(&exam, finding))) &&
         (!run->side || measure(&exam, run, finding));
    line_close(line);
    finding->pass_steps = exam.pass_steps;
    finding->grade = ok ? GRADE_OK : line->grade;
    finding->reason = ok ? "" : pool_text(pool, line->error.text);
    pool_free(&exam.pool);
}
