/* What each key of a job file means, and its default. */
#include "folder.h"

#define ASSERT_INTS(actual, ...) \
    ck_assert(!memcmp(actual, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__})))

enum { F, K, U }; /* the fields of FULL_JOB, sorted */

static const struct job *full(const char *settings)
{
    folder_put_full_inputs();
    return &accepted(FULL_JOB, settings)->job;
}

TEST(defaults)
{
    struct job_file *file = accepted(SMALL_JOB, NULL);
    const struct job *job = &file->job;
    ck_assert_str_eq(job->name, "job");
    ck_assert_str_eq(file->output_dir, "job.out");
    ASSERT_INTS(job->shape, 1, 6, 8);
    ASSERT_INTS(job->radius, 0, 0, 0);
    ck_assert(job->axes == 2 && job->fields[0].type == TYPE_F32 && job->fields[0].components == 1);
    ck_assert(job->stages_count == 1 && job->results_count == 1 && job->checkpoint_copies == 2);
    ck_assert_str_eq(job->stages[0].name, "update");
    ck_assert(!job->views_count && !job->monitor.every && !job->has_init && !job->fast_math);
    ck_assert(!job->allow_nan && !job->seed && !job->checkpoint_every_us && !file->notes_count);
}

TEST(jobs_are_audited_unless_that_is_off_or_their_maths_is_fast)
{
    ck_assert(job_is_audited(&accepted(SMALL_JOB, NULL)->job));
    ck_assert_int_eq(accepted(SMALL_JOB, "verify=full")->job.verify, VERIFY_FULL);
    ck_assert(!job_is_audited(&accepted(SMALL_JOB, "verify=off")->job));
    ck_assert(!job_is_audited(&accepted(SMALL_JOB, "math=fast")->job));
}

TEST(data_keys)
{
    const struct job *job = full(NULL);
    ASSERT_INTS(job->shape, 1, 6, 8);
    ck_assert(job->fields[F].has_components && job->fields[F].components == 3);
    ck_assert(job->fields[K].constant && job->fields[K].value == 2 && job->fields[U].from_file);
    ck_assert(job->params[0].type == TYPE_F32 && job->params[0].value == 0.1F);
    ck_assert(job->params[1].type == TYPE_I32 && job->params[1].value == 4);
    ck_assert(job->scalars[0].value == 0.5 && job->scalars[1].type == TYPE_I32);
    ck_assert_uint_eq(job->tables[0].entries.size, 3);
    ck_assert_mem_eq(job->tables[0].entries.data, "\xff\0\7", 3);
    ck_assert(job->seed == UINT64_MAX && job->checkpoint_every_us == 30000000 && job->checkpoint_copies == 3);
    ck_assert(job->needs.cores == 8 && job->needs.time_us == 7200000000 && job->needs.budget == 12.5);
}

TEST(step_keys)
{
    const struct job *job = full(NULL);
    const struct job_rule *u = job->fields[U].rules, *f = job->fields[F].rules;
    ck_assert(u[2].kind == RULE_PERIODIC && u[3].kind == RULE_PERIODIC && u[4].kind == RULE_REFLECT);
    ck_assert(u[5].kind == RULE_VALUE && u[5].value == 1.5 && f[4].kind == RULE_CLAMP);
    ASSERT_INTS(job->stages[0].radius, 0, 1, 2);
    ASSERT_INTS(job->stages[0].writes, F, U);
    ASSERT_INTS(job->stages[0].reads, F, K, U);
    ASSERT_INTS(job->stages[1].radius, 0, 0, 0);
    ASSERT_INTS(job->stages[1].reads, K, U);
    ck_assert(job->stages[1].writes_count == 1 && job->has_init && job->has_control);
    ck_assert(job->monitor.every == 5 && job->monitor.values[1].op == REDUCE_MAX &&
              !job->monitor.feeds_kernel);
    ck_assert(job->monitor.until_column == 2 && job->monitor.until_above && job->monitor.until_limit == 4);
}

TEST(output_keys)
{
    const struct job *job = full(NULL);
    ck_assert(job->results_count == 1 && job->results[0] == U && job->views_count == 2);
    ck_assert(!strcmp(job->views[0].name, "u") && job->views[0].every == 20 && job->views[1].every == 7);
    ASSERT_INTS(job->views[1].slice.start, 0, 3, 0);
    ASSERT_INTS(job->views[1].slice.count, 1, 1, 2);
    ASSERT_INTS(job->views[1].dropped, 0, 1, 0);
    ASSERT_INTS(job->probes[0].points, 0, 0, 1, 0, 5, 7);
    ck_assert_str_eq(accepted(FULL_JOB, NULL)->output_dir, folder_path("results"));
    folder_put_npy("p.npy", "<i8", true, "2, 2", (int64_t[]){1, 2, 3, 4}, 32);
    ASSERT_INTS(full("output.probes.line.points=p.npy")->probes[0].points, 0, 1, 3, 0, 2, 4);
}

TEST(slices_are_numpys)
{
    static const struct {
        const char *text;
        int64_t start, stride, count, reversed;
    } cases[] = {
        {":", 0, 1, 8, 0},    {"2:", 2, 1, 6, 0},      {":-1", 0, 1, 7, 0},    {"-3:99", 5, 1, 3, 0},
        {"1::3", 1, 3, 3, 0}, {"::-1", 0, 1, 8, 1},    {"6:1:-2", 2, 2, 3, 1}, {"99:-99:-3", 1, 3, 3, 1},
        {"-1", 7, 1, 1, 0},   {" 1 : 3 ", 1, 1, 2, 0}, {"::1e30", 0, 8, 1, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *setting = pool_format(folder_pool(), "output.views.mid.at.1='%s'", cases[i].text);
        const struct job_view *view = &full(setting)->views[1];
        ck_assert_msg(view->slice.start[2] == cases[i].start && view->slice.stride[2] == cases[i].stride &&
                          view->slice.count[2] == cases[i].count && view->reversed[2] == cases[i].reversed,
                      "%s", cases[i].text);
    }
}

TEST(numbers_are_rounded_once_to_their_type)
{
    /* Just above a tie of floats, and exactly on it as a double. */
    const char *text = SMALL_JOB "params: {a: 1.00000005960464477539062500000001, b: -0.0, c: -.inf}";
    const struct job *job = &accepted(text, NULL)->job;
    ck_assert(job->params[0].value == 1 + 0x1p-23 && 1 / job->params[1].value == job->params[2].value);
    ck_assert(accepted(text, "type=f64")->job.params[0].value == 1 + 0x1p-24);
    ck_assert_int_eq(accepted(text, "type=u8")->job.params[0].type, TYPE_F32);
    ck_assert_ptr_nonnull(strstr(accepted(text, "params.a=1e-60")->notes[0], "becomes 0"));
}

TEST(set_overrides_adds_and_removes)
{
    const struct job *job = full("STEPS=1e3;params.rounds=7;params.alpha.type=f64;radius.1=3;output.views=");
    ck_assert(job->steps == 1000 && job->radius[2] == 3 && job->views_count == 1);
    ck_assert(job->params[1].type == TYPE_I32 && job->params[1].value == 7 && job->params[0].value == 0.1);
    job =
        &accepted(SMALL_JOB, "shape=[3, 4, 5];checkpoint.copies=1;params.a=2;source='STAGE(update) { f(a) }'")
             ->job;
    ck_assert(job->axes == 3 && job->checkpoint_copies == 1 && job->params[0].value == 2);
}

TEST(a_field_without_rules_shares_the_periodic_axes)
{
    const struct job *job = &accepted(SMALL_JOB, "fields.v.boundary=[wrap, 3]")->job;
    ck_assert(job->fields[0].rules[2].kind == RULE_PERIODIC && job->fields[0].rules[5].kind == RULE_VALUE);
}

TEST(a_stage_may_run_twice)
{
    ck_assert_uint_eq(accepted(SMALL_JOB, "stages=[update, update]")->job.stages_count, 2);
}

static struct job_file *with_kernel(const char *kernel, const char *settings)
{
    folder_put("k.cl", kernel, strlen(kernel));
    return accepted("shape: 9\nsteps: 1\nfields: {u: }\nkernel: k.cl", settings);
}

TEST(compile_errors_can_name_the_users_line)
{
    const struct job *job = full(NULL);
    ck_assert(!strcmp(job->source_name, "job.yaml") && job->source_line == 27);
    job = &with_kernel("STAGE(update) {}", NULL)->job;
    ck_assert(!strcmp(job->source_name, "k.cl") && job->source_line == 1);
    job = &accepted(SMALL_JOB, "source=\"\\nSTAGE(update) {}\"")->job;
    ck_assert(!strcmp(job->source_name, "job.yaml:source") && job->source_line == 1);
}

TEST(only_live_code_defines_stages)
{
    const char *hidden =
        "// STAGE(init) \\\n STAGE(a)\n/* STAGE(init) */ constant char s[] = \"STAGE(init)\";\n"
        "#if 0\n#if 1\n#endif\nSTAGE(init) {}\n#else\nSTAGE /**/ ( update ) {}\n#endif\n";
    ck_assert(!with_kernel(hidden, NULL)->job.has_init);
    ck_assert(with_kernel("#define ONE(s) STAGE(s) {}\nONE(init) ONE(update)", NULL)->job.has_init);
}

TEST(using_monitor_feeds_the_kernel)
{
    const char *kernel = "#define PEAK MONITOR(max)\nSTAGE(update) { PEAK; } STAGE(monitor) {}";
    ck_assert(with_kernel(kernel, "monitor.values.max=max")->job.monitor.feeds_kernel);
}

TEST(a_literal_offset_past_the_radius_draws_one_note)
{
    const char *kernel = "STAGE(update) { u(2 - 2) + max(3, 4);\n u(-2) + u(3); }";
    struct job_file *file = with_kernel(kernel, NULL);
    ck_assert_uint_eq(file->notes_count, 1);
    ck_assert_ptr_nonnull(strstr(file->notes[0], "k.cl:2: warning: this read of 'u' needs radius 2"));
    ck_assert_uint_eq(with_kernel(kernel, "radius=3;boundary=0")->notes_count, 0);
}
