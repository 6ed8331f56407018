#include "base/random.h"
#include "folder.h"
#include "job/plan.h"

static struct error error;

static struct job *full_job(void)
{
    folder_put_full_inputs();
    return &accepted(FULL_JOB, NULL)->job;
}

static bool decodes(const struct job *job)
{
    struct buf *spec = codec_encode(&job_codec, job);
    bool ok = job_decode(spec->data, spec->size, folder_pool(), &error);
    buf_unref(spec);
    return ok;
}

TEST(every_index_and_count_is_checked)
{
    struct job *job = full_job();
    const struct {
        int64_t *place, value;
        const char *part;
    } cases[] = {
        {&job->format, 2, "format 2"},
        {&job->axes, 4, "shape"},
        {&job->shape[0], 2, "shape"},
        {&job->shape[2], INT64_MAX, "shape"},
        {&job->radius[2], 17, "radius"},
        {&job->steps, -1, "settings"},
        {&job->fields[0].type, TYPE_COUNT, "fields"},
        {&job->fields[0].components, 255, "fields"},
        {&job->fields[1].rules[3].kind, RULE_CLAMP, "fields"},
        {&job->params[0].type, TYPE_I8, "params"},
        {&job->tables[0].type, TYPE_F32, "tables"},
        {&job->stages[1].writes[0], 1, "stages"},
        {&job->stages[1].reads[1], 3, "stages"},
        {&job->monitor.every, 0, "monitor"},
        {&job->monitor.until_column, 4, "monitor"},
        {&job->views[1].slice.count[2], 3, "views"},
        {&job->views[1].slice.stride[2], 0, "views"},
        {&job->results[0], -1, "results"},
        {&job->probes[0].points[5], 8, "probes"},
        {&job->probes[0].every, 0, "probes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t was = *cases[i].place;
        *cases[i].place = cases[i].value;
        ck_assert_msg(!decodes(job) && strstr(error.text, cases[i].part), "case %zu", i);
        *cases[i].place = was;
    }
    ck_assert(decodes(job));
}

TEST(only_a_type_with_a_sign_may_be_antisymmetric)
{
    struct job *job = &accepted(SMALL_JOB, "type=i8;boundary=antisymmetric")->job;
    ck_assert_int_eq(job->fields[0].rules[5].kind, RULE_ANTISYMMETRIC);
    job->fields[0].type = TYPE_U8;
    ck_assert(!decodes(job));
}

TEST(a_table_must_fill_its_shape)
{
    static int64_t shapes[][5] = {{1, 3},      {2, 3, 2},       {2, 1, 1},   {2, 0, 3},
                                  {2, -1, -3}, {4, 3, 1, 1, 1}, {3, 1, 3, 1}};
    struct job *job = full_job();
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        job->tables[0].shape_count = (size_t)shapes[i][0];
        job->tables[0].shape = shapes[i] + 1;
        ck_assert_msg(decodes(job) == (i == COUNT_OF(shapes) - 1), "case %zu", i);
    }
}

TEST(every_name_is_checked)
{
    struct job *job = full_job();
    const char **names[] = {&job->name,           &job->source_name,    &job->fields[0].name,
                            &job->params[0].name, &job->tables[0].name, &job->stages[0].name,
                            &job->views[1].name,  &job->probes[0].name, &job->monitor.values[0].name};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *was = *names[i];
        *names[i] = "../\"x";
        ck_assert_msg(!decodes(job), "case %zu", i);
        *names[i] = was;
    }
    job->params[0].name = "u";
    ck_assert(!decodes(job));
}

TEST_ROUNDS(a_damaged_spec_is_refused_or_safe_to_plan, 4)
{
    struct random random = {(uint64_t)_i};
    struct buf *spec = codec_encode(&job_codec, full_job());
    for (int round = 0; round < 2000; round++) {
        struct pool pool = {0};
        uint8_t *bytes = pool_copy(&pool, spec->data, spec->size, 1);
        bytes[random_below(&random, (int64_t)spec->size)] = (uint8_t)random_next(&random);
        const struct job *job = job_decode(bytes, spec->size, &pool, &error);
        ck_assert(job ? plan_make(job, &pool)->cells > 0 : error.code == EXIT_BAD_INPUT);
        pool_free(&pool);
    }
    buf_unref(spec);
}
