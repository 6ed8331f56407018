#include "stencil.h"

const struct plan *stencil_plan(const int64_t shape[3], int64_t radius, bool wraps, struct pool *pool)
{
    static int64_t first_field;
    struct job_rule *rules = pool_alloc(pool, JOB_SIDES, sizeof *rules);
    for (int side = 0; side < JOB_SIDES; side++)
        rules[side].kind = wraps ? RULE_PERIODIC : RULE_CLAMP;
    struct job_field field = {"u", TYPE_F32, 1, .rules = rules, JOB_SIDES};
    struct job_stage stage = {"update", &first_field, 1, &first_field, 1, {radius, radius, radius}};
    struct job job = {.shape = {shape[0], shape[1], shape[2]}, .fields = &field, 1, .stages = &stage, 1};
    return plan_make(codec_clone(&job_codec, &job, pool), pool);
}
