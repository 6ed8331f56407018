#include "compute/engine/verifier.h"

#include "compute/engine/digest.h"

struct command {
    const struct work *work;
    struct bytes bulk;
    struct pool *pool;
};

/* What MONITOR gives is left out: one device may have been fed the next values already, and another not. */
static void take_digest(struct engine *engine, struct command command, struct work_done *done)
{
    const struct plan *plan = engine_plan(engine);
    struct work export = *command.work;
    export.op = WORK_EXPORT;
    export.series = SERIES_STATE;
    export.blocks = range_intersect(export.blocks, layout_all(&plan->layout));
    export.answer_bytes = plan_chunk_bytes(plan, &plan->state, export.blocks);
    uint8_t *chunk = mem_zeroed((size_t) export.answer_bytes + 1, 1);
    engine_run(engine, &export, command.bulk, chunk, command.pool, done);
    size_t scalar_bytes = plan->job->scalars_count * sizeof(double);
    memset(chunk + scalar_bytes, 0, (size_t)plan->state.head_bytes - scalar_bytes);
    done->digest = done->fault ? 0 : digest_answer(plan, &export, chunk);
    free(chunk);
}

static void run_on(struct engine *engine, struct command command, uint8_t *answer, struct work_done *done)
{
    if (command.work->op == WORK_DIGEST && engine_plan(engine))
        take_digest(engine, command, done);
    else
        engine_run(engine, command.work, command.bulk, answer, command.pool, done);
}

static void run_aside(struct verifier *verifier, struct command command, uint8_t *answer,
                      struct work_done *done)
{
    struct error ignored;
    if (!verifier->aside && !verifier->has_no_aside && engine_plan(verifier->first))
        verifier->has_no_aside = !(verifier->aside = engine_copy(verifier->first, &ignored));
    if (verifier->aside)
        run_on(verifier->aside, command, answer, done);
    else
        *done = (struct work_done){.fault = FAULT_UNFIT, .text = "the kernel cannot be loaded once more"};
}

static void start_twin(struct verifier *verifier, struct pool *pool, struct work_done *done)
{
    const struct plan *plan = engine_plan(verifier->first);
    struct error error;
    if (plan && plan->job->verify == VERIFY_FULL && !(verifier->twin = engine_copy(verifier->first, &error)))
        *done = (struct work_done){.fault = FAULT_UNFIT, .text = pool_text(pool, error.text)};
}

/* One that says nothing of the numbers. */
static bool is_mishap(int64_t fault)
{
    return fault == FAULT_CRASH || fault == FAULT_UNFIT;
}

static bool has_bulk(const struct work *work)
{
    return work->answer_bytes > 0 &&
           (work->op == WORK_EXPORT || work->op == WORK_PACK || work->op == WORK_PACK_HALO);
}

static bool answers_agree(const struct plan *plan, const struct work *work, const uint8_t *a,
                          const uint8_t *b)
{
    return !has_bulk(work) || !memcmp(a, b, (size_t)work->answer_bytes) ||
           digest_answer(plan, work, a) == digest_answer(plan, work, b);
}

/* The two cut a frame up differently, so one may meet a kernel's mistake some commands before the other. */
static bool is_within_frame(int64_t op)
{
    return op == WORK_INNER || op == WORK_BEGIN_THIN || op == WORK_INTERIOR || op == WORK_SKIN ||
           op == WORK_PACK || op == WORK_HALO || op == WORK_PACK_HALO;
}

static void run_twice(struct verifier *verifier, struct command command, uint8_t *answer,
                      struct work_done *done)
{
    const struct plan *plan = engine_plan(verifier->first);
    const struct work *work = command.work;
    uint8_t *other_answer = mem_zeroed((size_t)max64(work->answer_bytes, 0) + 1, 1);
    struct work_done other;
    run_on(verifier->first, command, answer, done);
    run_on(verifier->twin, command, other_answer, &other);
    if (!done->fault && !other.fault) {
        verifier->is_unsteady = done->digest != other.digest ||
                                digest_samples(plan->job, done) != digest_samples(plan->job, &other) ||
                                !answers_agree(plan, work, answer, other_answer);
        done->busy_us += other.busy_us;
        done->unstalled_us += other.unstalled_us;
    } else if (is_mishap(other.fault)) {
        *done = other;
    } else if (!is_mishap(done->fault) && !done->fault != !other.fault) {
        verifier->is_unsteady = !is_within_frame(work->op);
        if (done->fault && has_bulk(work))
            memcpy(answer, other_answer, (size_t)work->answer_bytes);
        *done = done->fault ? other : *done;
    }
    verifier->unsteady_step = work->step;
    free(other_answer);
}

void verifier_run(struct verifier *verifier, const struct work *work, struct bytes bulk, uint8_t *answer,
                  struct pool *pool, struct work_done *done)
{
    struct command command = {.work = work, .bulk = bulk, .pool = pool};
    if (work->is_aside) {
        run_aside(verifier, command, answer, done);
        return;
    }
    verifier->is_unsteady &= work->op != WORK_OWN;
    if (!verifier->twin) {
        run_on(verifier->first, command, answer, done);
        if (work->op == WORK_LOAD && !done->fault)
            start_twin(verifier, pool, done);
    } else if (work->op == WORK_TRIAL) {
        run_on(verifier->first, command, answer, done);
        done->updates -= done->updates / 2;
    } else if (!verifier->is_unsteady) {
        run_twice(verifier, command, answer, done);
    }
    if (verifier->is_unsteady)
        *done = (struct work_done){.fault = FAULT_UNSTEADY,
                                   .fault_step = verifier->unsteady_step,
                                   .text = "it computed the same steps twice, with different results"};
}

void verifier_free(struct verifier *verifier)
{
    engine_free(verifier->aside);
    engine_free(verifier->twin);
}
