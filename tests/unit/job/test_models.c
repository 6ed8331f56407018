/* Loops, series, sources, space and time in a job file. */
#include "base/random.h"
#include "folder.h"
#include "job/course.h"
#include "job/plan.h"

static const char MODEL[] =
    "shape: [6, 8]\n"
    "steps: 5\n"
    "grid: {spacing: [2, 0.5], origin: [10, -1]}\n"
    "time: t\n"
    "params: {tol: 0.1, end: 3}\n"
    "scalars: {t: 0}\n"
    "totals: {change: max}\n"
    "fields: {u: {}, rain: {series: rain.npy, every: 2, interpolate: linear}}\n"
    "stages: [wet, {repeat: [{repeat: [relax], times: 2}, {name: tick, once: true}], until: change < tol, "
    "max: 3}]\n"
    "sources: {shot: {field: u, at: [[13, 0.2]], signal: signal.npy}}\n"
    "monitor: {until: t >= end, values: {rows: {op: sum, bins: 6}}}\n"
    "output: {every: {time: 0.5}, probes: {ear: {field: u, at: [[11, 1]], interpolate: sinc}}}\n"
    "source: |\n"
    "  STAGE(wet) { NEXT(u) += rain(0,0); }\n"
    "  STAGE(relax) { NEXT(u) *= 0.5; REDUCE(change, NEXT(u)); }\n"
    "  STAGE(tick) { NEXT(t) = t + 1; }\n"
    "  STAGE(monitor) { REDUCE(rows, I, u(0,0)); }\n";

static const struct job *model(const char *settings)
{
    folder_put_npy("rain.npy", "<f4", false, "3, 6, 8", (float[144]){1}, sizeof(float[144]));
    folder_put_npy("storm.npy", "<f4", false, "3, 6, 8", (float[144]){[143] = 1}, sizeof(float[144]));
    folder_put_npy("turned.npy", "<f4", false, "3, 8, 6", (float[144]){1}, sizeof(float[144]));
    folder_put_npy("signal.npy", "<f4", false, "6,", (float[6]){1}, sizeof(float[6]));
    return &accepted(MODEL, settings)->job;
}

TEST(mistakes_in_models)
{
    static const char *const cases[][2] = {
        {"stages.1.max=", "no bound|max: "},
        {"totals.idle=sum", "totals.idle|REDUCE"},
        {"steps=6", "job.yaml:8|rain|frames"},
        {"steps=7;fields.rain.every=4", "job.yaml:10|signal"},
        {"fields.rain.series=turned.npy", "turned.npy|shape"},
        {"sources.shot.at=[[9, 0]]", "sources.shot.at|outside"},
        {"output.probes.ear.at=[[11, 2.6]]", "output.probes.ear.at|outside"},
        {"sources.shot.field=rain", "sources.shot.field|rain"},
        {"time=", "output.every|time"},
        {"grid.spacing=0", "grid.spacing"},
        {"start=nowhere", "nowhere|summary.json"},
    };
    model(NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        refused(MODEL, cases[i][0], cases[i][1]);
}

TEST(names_that_differ_only_in_case_are_told_apart)
{
    ck_assert(accepted(SMALL_JOB "params: {DT: 9, dt: 0.25}\ntime: dt\n", NULL)->job.step_time == 0.25);
    const struct job *job = model("totals={Change: sum, change: max};totals.change=min;totals.Change=");
    ck_assert(job->totals_count == 1 && job->totals[0].op == REDUCE_MIN);
    ck_assert_uint_eq(model("sources.Shot={field: u, at: [[11, 0]], signal: signal.npy}")->sources_count, 2);
    refused(MODEL, "output.probes={Rows: {field: u, points: [[0, 0]]}, rows: {field: u, points: [[0, 0]]}}",
            "rows.npy would overwrite");
}

TEST(a_no_break_space_in_a_kernel_parts_words)
{
    const struct job *job = &accepted(SMALL_JOB "totals: {s: sum}\n",
                                      "source=\"STAGE(update) {\\_NEXT\\_(u) = REDUCE(s\\_, 1\\_) }\"")
                                 ->job;
    ck_assert(job->stages[0].writes_count == 1 && job->stages[0].totals_count == 1);
}

TEST(an_empty_setting_removes_a_name)
{
    const struct job *job = model("sources.shot=;output.probes.ear=");
    ck_assert(!job->sources_count && !job->probes_count);
    const char *text = "shape: [4]\nsteps: 1\nfields: {u: {}, w: {value: 3}}\nscalars: {t: 5}\n" UPDATE;
    job = &accepted(text, "fields.w=;scalars.t=")->job;
    ck_assert(job->fields_count == 1 && !job->scalars_count);
    refused(text, "fields.u=;fields.w=", "at least one field");
    refused(text, "params.none=", "params.none");
}

TEST(only_what_decides_a_models_numbers_makes_a_new_job)
{
    static const char *const others[] = {"params.tol=0.2",
                                         "stages.1.max=4",
                                         "stages.1.every=2",
                                         "fields.rain.series=storm.npy",
                                         "fields.rain.reverse=true",
                                         "fields.rain.interpolate=hold",
                                         "sources.shot.at=[[13, 0.3]]",
                                         "sources.shot.after=wet",
                                         "sources.shot.reverse=true"};
    uint64_t identity = job_identity(model(NULL));
    ck_assert_uint_eq(job_identity(model("steps=3;params.end=9;output=")), identity);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert_msg(job_identity(model(others[i])) != identity, "%s", others[i]);
}

/* The legs are wet, relax, tick, and one that adds the source. */
TEST(a_step_goes_round_its_loops_until_the_condition_holds_or_the_rounds_run_out)
{
    const struct job *job = model(NULL);
    const struct legs legs = course_legs(job, folder_pool());
    for (size_t good_from = 5; good_from <= 11; good_from += 6) {
        struct course course = {0};
        char trace[16] = "";
        const struct job_loop *failed = NULL;
        for (size_t n = 0; !failed && course.leg < legs.count; n++) {
            trace[n] = (char)('0' + course.leg);
            failed = course_go_on(&course, job, legs, (double[]){0, n < good_from});
        }
        ck_assert_str_eq(trace, good_from == 5 ? "01121123" : "0112112112");
        ck_assert((failed != NULL) == (good_from == 11));
    }
}

TEST(a_start_gives_the_kernel_the_sample_that_the_first_job_would_have_seen)
{
    static const char job[] = "steps: 20\nstart: .\nfields: {u: {}}\nscalars: {t: 7}\n"
                              "monitor: {every: 4, values: {top: max}}\nsource: |\n"
                              "  STAGE(update) {} STAGE(monitor) { REDUCE(top, MONITOR(top)); }";
    static const struct {
        const char *summary, *rows;
        double t, top;
        size_t notes;
    } cases[] = {
        {"{\"steps\": 8, \"scalars\": {\"t\": 2}, \"monitor\": {\"top\": 80}}", "4,40,1\n8,80,2\n", 2, 40, 0},
        {"{\"steps\": 9, \"scalars\": {\"t\": 2}, \"monitor\": {\"top\": 80}}", "", 2, 80, 0},
        {"{\"steps\": 9, \"scalars\": {\"t\": 2}}", "8,80,1\n9,90,2\n", 2, 80, 0},
        {"{\"steps\": 9}", "8,80,1\n9,90,3\n", 3, 80, 0},
        {"{\"steps\": 9}", "", 7, 0, 2},
    };
    folder_put_npy("u.npy", "<f4", false, "6,", (float[6]){1}, sizeof(float[6]));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *rows = pool_format(folder_pool(), "step,top,t\n%s", cases[i].rows);
        folder_put("summary.json", cases[i].summary, strlen(cases[i].summary));
        folder_put("monitor.csv", rows, strlen(rows));
        const struct job_file *file = accepted(job, NULL);
        const double *numbers = file->job.start.numbers;
        ck_assert_msg(numbers[0] == cases[i].t && numbers[1] == cases[i].top, "case %zu", i);
        ck_assert_uint_eq(file->notes_count, cases[i].notes);
    }
}

TEST(a_start_reads_a_monitor_with_windows_line_ends)
{
    static const char summary[] = "{\"steps\": 8}", rows[] = "step,top\r\n4,40\r\n8,80\r\n";
    folder_put_npy("u.npy", "<f4", false, "6,", (float[6]){1}, sizeof(float[6]));
    folder_put("summary.json", summary, strlen(summary));
    folder_put("monitor.csv", rows, strlen(rows));
    const struct job_file *file =
        accepted("steps: 20\nstart: .\nfields: {u: {}}\nmonitor: {every: 4, values: {top: max}}\n"
                 "source: 'STAGE(update) {} STAGE(monitor) { REDUCE(top, MONITOR(top)); }'",
                 NULL);
    ck_assert(file->job.start.numbers[0] == 40);
}

TEST(snapshots_that_are_unevenly_spaced_draw_a_note)
{
    static const int steps[] = {0, 4, 7, 14};
    for (size_t n = 0; n < COUNT_OF(steps); n++) {
        folder_put_npy(pool_format(folder_pool(), "p.%08d.npy", steps[n]), "<f4", false, "6,", (float[6]){1},
                       sizeof(float[6]));
        const struct job_file *file = accepted("steps: 1\nfields: {u: {}, p: {series: ./p}}\n" UPDATE, NULL);
        ck_assert_uint_eq(file->notes_count, steps[n] == 14);
    }
}

TEST_ROUNDS(a_damaged_model_is_refused_or_safe_to_plan, 4)
{
    struct random random = {(uint64_t)_i};
    struct buf *spec = codec_encode(&job_codec, model(NULL));
    for (int round = 0; round < 2000; round++) {
        struct pool pool = {0};
        struct error error;
        uint8_t *bytes = pool_copy(&pool, spec->data, spec->size, 1);
        bytes[random_below(&random, (int64_t)spec->size)] = (uint8_t)random_next(&random);
        const struct job *job = job_decode(bytes, spec->size, &pool, &error);
        ck_assert(job ? plan_make(job, &pool)->cells > 0 : error.code == EXIT_BAD_INPUT);
        pool_free(&pool);
    }
    buf_unref(spec);
}
