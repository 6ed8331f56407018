/* Flow files: sweeps, links, mistakes, and damaged encodings. */
#include "base/random.h"
#include "base/units.h"
#include "folder.h"

#define TASK(keys) "- {run: x, " keys "}\n"

static void put_text(const char *name, const char *text)
{
    folder_put(name, text, strlen(text));
}

static const char *paths_of(const struct flow *flow, const int64_t *files, size_t count)
{
    const char *text = "";
    for (size_t i = 0; i < count; i++)
        text = pool_format(folder_pool(), "%s%s ", text, flow->files[files[i]].path);
    return text;
}

static const struct flow *study(void)
{
    put_text("sim.yaml", "kernel: heat.cl\nfields: {u: {from: u0.npy}}");
    put_text("heat.cl", "");
    put_text("mesh.py", "pass");
    return accepted("policy: HEFT\ntasks:\n"
                    "- {name: sum, run: x, inputs: [r*/u.npy, ./r1-a/u.npy], time: {lab: 1m, far: 1h}}\n"
                    "- {name: solve$n, job: sim.yaml, sweep: {n: {from: 1, to: 4, by: 2}, k: [a, b]},\n"
                    "   set: {params.n: $n, shape: [$n, $other]}, outputs: ['r$n-${k}/u.npy'], cores: 2}\n"
                    "- {name: mesh, run: x, inputs: mesh.py, outputs: [a/../u0.npy]}\n",
                    NULL)
        ->flow;
}

TEST(sweeps_and_patterns_link_tasks)
{
    const struct flow *flow = study();
    const struct flow_task *sum = &flow->tasks[0], *solve = &flow->tasks[4];
    ck_assert(flow->tasks_count == 6 && !strcmp(flow->policy, "heft"));
    ck_assert_str_eq(paths_of(flow, sum->inputs, sum->inputs_count),
                     "r1-a/u.npy r1-b/u.npy r3-a/u.npy r3-b/u.npy ");
    ck_assert_str_eq(solve->name, "solve3-b");
    ck_assert_str_eq(paths_of(flow, solve->inputs, solve->inputs_count), "sim.yaml heat.cl u0.npy ");
    ck_assert_str_eq(solve->settings[0], "needs.cores=2");
    ck_assert_str_eq(solve->settings[2], "shape=[\"3\", \"$other\"]");
    ck_assert(solve->family == 1 && flow_time_limit(sum, "lab") == MINUTE &&
              flow_time_limit(sum, "x") == HOUR);
    struct flow_links links;
    struct error error;
    ck_assert(flow_link(flow, folder_pool(), &links, &error));
    ck_assert(links.order[0] == 5 && links.order[5] == 0);
}

TEST(a_start_and_a_series_make_a_task_wait_for_their_files)
{
    static const char *const cases[][2] = {
        {", a/monitor.csv", "sim.yaml a/summary.json a/u.npy a/p.00000005.npy a/monitor.csv "},
        {"", "sim.yaml a/summary.json a/u.npy a/p.00000005.npy "}};
    put_text("sim.yaml", "start: a\nfields: {u: {}, p: {series: a/p}}");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text =
            pool_format(folder_pool(),
                        "tasks:\n- {name: on, job: sim.yaml}\n" TASK(
                            "name: first, outputs: [a/summary.json, a/u.npy, a/p.00000005.npy%s]"),
                        cases[i][0]);
        const struct flow *flow = accepted(text, NULL)->flow;
        ck_assert_str_eq(paths_of(flow, flow->tasks->inputs, flow->tasks->inputs_count), cases[i][1]);
    }
}

TEST(mistakes_name_their_tasks)
{
    static const char *const cases[][2] = {
        {TASK("name: out, inputs: y") TASK("name: hen, inputs: x, outputs: y")
             TASK("name: egg, inputs: y, outputs: x"),
         "cycle: 'hen' needs x from 'egg', which needs y from 'hen';"},
        {TASK("name: a, inputs: x, outputs: x"), "cycle: 'a' needs x from 'a'"},
        {TASK("name: a, outputs: x") TASK("name: b, outputs: ./x"), "job.yaml:3|'a' and 'b' both make x"},
        {TASK("name: a, outputs: x, sweep: {i: [1, 2]}"), "'a-1' and 'a-2' both make x"},
        {TASK("name: a, outputs: x/y") TASK("name: b, outputs: x"), "'a' makes x/y|'b'"},
        {TASK("name: a, inputs: [lost.txt]"), "'a' needs lost.txt|no task makes"},
        {TASK("name: a, inputs: ['*.txt'], outputs: own.txt"), "'a' needs *.txt|matches no"},
        {TASK("name: a, outputs: [x/../../y]"), "'a'|x/../../y|inside its folder"},
        {TASK("name: a, inputs: [/etc/hosts]"), "'a'|/etc/hosts|inside its folder"},
        {TASK("name: a, outputs: [$d/x], sweep: {d: [..]}"), "'a-..'|../x"},
        {TASK("name: a, outputs: [\"x\\ny\"]"), "'a'|plain text"},
        {TASK("name: a, outputs: logs/a.log"), "'a'|where logs go"},
        {TASK("name: a") TASK("name: a"), "two tasks are named 'a'"},
        {TASK("name: ../a"), "slash"},
        {TASK("name: a, job: b"), "'a' needs either"},
        {TASK("name: a, set: {b: 1}"), "'a' has a command"},
        {TASK("name: a, output: x"), "'outputs'"},
        {TASK("name: a, cores: 0"), "cores"},
        {TASK("name: a, sweep: {i: []}"), "expected values"},
        {TASK("name: a, sweep: {i: {to: 1000}, j: {to: 101}}"), "limit of 100000"},
        {"- {name: a, job: job.yaml}", "'a'|not a simulation"},
        {"- {name: a, job: sim.yaml, set: {kernel: ../k.cl}}", "'a'|../k.cl|outside"},
        {"  []", "list of tasks"},
    };
    put_text("sim.yaml", SMALL_JOB);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        refused(pool_format(folder_pool(), "tasks:\n%s", cases[i][0]), NULL, cases[i][1]);
}

TEST(an_edited_flow_is_the_same_job)
{
    uint64_t identity = job_identity(&accepted("tasks:\n" TASK("name: a"), NULL)->job);
    ck_assert(identity == job_identity(&accepted("tasks:\n" TASK("name: b") TASK("name: c"), NULL)->job));
    ck_assert(identity != job_identity(&accepted("tasks:\n" TASK("name: a"), "name=other")->job));
}

TEST(a_damaged_spec_is_refused_or_safe)
{
    enum { TRIALS = 5000 };
    struct flow flow = *study();
    for (size_t f = 0; f < flow.files_count; f++)
        flow.files[f].blob.size = 0;
    struct buf *spec = codec_encode(&flow_codec, &flow);
    struct random random = {1};
    struct error error;
    ck_assert(flow_is_spec(spec->data, spec->size) &&
              flow_decode(spec->data, spec->size, folder_pool(), &error));
    for (int trial = 0; trial < TRIALS; trial++) {
        struct pool pool = {0};
        struct flow_links links;
        uint8_t *bytes = pool_copy(&pool, spec->data, spec->size, 1);
        bytes[random_below(&random, (int64_t)spec->size)] =
            (uint8_t)random_below(&random, trial % 2 ? 256 : '0');
        const struct flow *got = flow_decode(bytes, spec->size, &pool, &error);
        for (size_t f = 0; got && f < got->files_count; f++)
            ck_assert_pstr_eq(flow_tidy_path(got->files[f].path, &pool), got->files[f].path);
        for (size_t s = 0; got && s < got->sweeps_count; s++)
            ck_assert(!strchr(got->sweeps[s].table, '/') &&
                      (size_t)got->sweeps[s].first + flow_sweep_members(&got->sweeps[s]) <= got->tasks_count);
        ck_assert(!got || flow_link(got, &pool, &links, &error) || strstr(error.text, "cycle"));
        pool_free(&pool);
    }
    buf_unref(spec);
}
