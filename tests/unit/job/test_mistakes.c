/* Each mistake is refused with its place and its cause. */
#include "folder.h"

#include <stdio.h>

static void refuse_settings(const char *text, const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        refused(text, cases[i][0], cases[i][1]);
}

TEST(mistakes_in_the_text)
{
    static const char *const cases[][2] = {
        {SMALL_JOB "boundry: 0", "job.yaml:5: boundry|'boundary'"},
        {SMALL_JOB "output:\n  evrey: 2", "job.yaml:6: output.evrey|'every'"},
        {SMALL_JOB "Steps: 4", "job.yaml:5|repeated|line 2"},
        {SMALL_JOB "params: {a: 1,\n  a: 2}", "job.yaml:6|repeated|line 5"},
        {SMALL_JOB "output:\n\tevery: 2", "job.yaml:6|tab"},
        {SMALL_JOB "output: {every:2}", "job.yaml:5|colon"},
        {SMALL_JOB "seed = 2\nname: a", "job.yaml:5|a colon and then a space"},
        {SMALL_JOB "seed:2\nname: a", "job.yaml:5|a colon and then a space"},
        {SMALL_JOB "params: {a:2}", "job.yaml:5|a colon and then a space"},
        {SMALL_JOB "params: {a: 0,5}", "job.yaml:5|decimal point"},
        {SMALL_JOB "params: {a: 1/3}", "job.yaml:5|no arithmetic"},
        {SMALL_JOB "v: {}", "job.yaml:5|under another key|fields"},
        {SMALL_JOB "output: [1", "from line 5"},
        {SMALL_JOB "name: \"a\\0\"", "job.yaml:5|zero byte"},
        {SMALL_JOB "name: a\7", "job.yaml:5|control"},
        {SMALL_JOB "---\nsteps: 4", "job.yaml:6|second document"},
        {SMALL_JOB "name: &a [*a]", "alias"},
        {SMALL_JOB "[a]: 1", "key"},
        {"# nothing\n", "empty"},
        {"%YAML 1.2\n%TAG ! a\n---\n" SMALL_JOB, "%TAG"},
        {"hello", "not a job file"},
        {"policy: heft\ntasks: [{name: a}]", "job.yaml:2|needs either run"},
        {"format: 2\nnew: 1", "format 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        refused(cases[i][0], NULL, cases[i][1]);
}

TEST(mistakes_in_loops_and_conditions)
{
    static const char job[] = "shape: [8]\n"
                              "steps: 3\n"
                              "fields: {u: {}}\n"
                              "scalars: {t: 0}\n"
                              "totals: {change: max}\n"
                              "source: 'STAGE(update) { REDUCE(change, u(0)); }'\n";
    static const char *const cases[][2] = {
        {"totals={chnage: max}", "job.yaml:6|did you mean 'chnage'?"},
        {"stages=[{name: update, times: 3}]", "repeat: [STAGE]"},
        {"stages=[{repeat: [update], until: ROUND > 3, max: 5}]", "ROUND|'max' or 'times'"},
        {"monitor.until=STEP > 3", "STEP|'steps'"},
        {"monitor.until=TOTAL(change) < 1", "the name alone"},
        {"monitor.every={time: 1}", "only snapshots and views"},
        {"output.probes.a={field: u, at: 6.5}", "[[6.5]]"},
        {"steps=;monitor.until=t > 3", "monitor.until|nothing changes 't'"},
    };
    refuse_settings(job, cases, COUNT_OF(cases));
}

TEST(wrong_values)
{
    static const char *const cases[][2] = {
        {"steps=", "'steps' is missing"},
        {"steps=-3", "--set steps|whole number"},
        {"steps=2.5", "whole number"},
        {"steps=1,000", "not a number"},
        {"steps=[1]", "single value"},
        {"shape=", "'shape' is missing"},
        {"shape=[4, 0]", "shape.1"},
        {"shape=[]", "1 to 3"},
        {"type=f16", "f16|f32"},
        {"fields={}", "at least one field"},
        {"fields.u=3", "fields.u|{value: 3}"},
        {"fields.u=u0.npy", "{from: u0.npy}"},
        {"shape=64x64", "[256, 256]"},
        {"source=k.cl", "kernel: k.cl"},
        {"params.nu=1;nu=2", "did you mean params.nu?"},
        {"type=u8;fields.u.value=256", "does not fit u8"},
        {"fields.u.value=1e39", "does not fit f32"},
        {"fields.u.value=.inf", "allow_nan"},
        {"params.a=.nan", "allow_nan"},
        {"radius=1", "boundary"},
        {"radius=[1]", "each axis"},
        {"boundary=mirror", "mirror|symmetric"},
        {"boundary=[[wrap, 0], 0]", "both sides"},
        {"boundary=wrap;fields.v.boundary=0", "axis 0|all fields"},
        {"boundary=antisymmetric;fields.v.type=u8", "u8|i8 or i32|of its own"},
        {"boundary=0.5;type=i32", "does not fit i32"},
        {"checkpoint.every=soon", "duration"},
        {"verify=twice", "twice|sample|full|off"},
        {"math=fast;verify=full", "verify|math: fast"},
        {"seed=18446744073709551616", "limit"},
        {"steps", "KEY=VALUE"},
        {"steps.x=1", "steps has no part 'x'"},
        {"shape.2=1", "no part '2'"},
    };
    refuse_settings(SMALL_JOB, cases, COUNT_OF(cases));
}

TEST(keys_that_disagree)
{
    static const char *const cases[][2] = {
        {"params.alhpa=1", "alhpa|'alpha'"},
        {"fields.u.value=1", "both 'from' and 'value'"},
        {"kernel=k.cl", "both 'kernel' and 'source'"},
        {"stages.1.writes=[k]", "'k' is constant"},
        {"stages.1.reads=[uu]", "no field 'uu'|'u'"},
        {"stages=[first, second, {name: first, reads: []}]", "stages.2|listed again"},
        {"stages=[first]", "job.yaml:29|STAGE(second) would never run"},
        {"stages=[first, second, third]", "lacks STAGE(third)"},
        {"monitor=", "STAGE(monitor) would never run"},
        {"monitor.values={peak: max}", "job.yaml:30|'heat'"},
        {"monitor.values.heat=mean", "mean|sum"},
        {"monitor.until=haet < 1", "haet|'heat'"},
        {"monitor.until=t == 1", "A < B"},
        {"scalars=;monitor.until=", "STAGE(control)"},
        {"source='#include \"a.h\"'", "#include"},
        {"source='kernel void k() { get_global_id(0) }'", "get_global_id has no meaning|I, J, K"},
        {"source='STAGE(first) {} STAGE(first) {}'", "twice"},
        {"source='STAGE(first) {} STAGE(second) {}'", "lacks STAGE(monitor)"},
        {"source=;kernel=absent.cl", "absent.cl|No such file"},
        {"output.views.mid.at=[6]", "limit of 5"},
        {"output.views.mid.at=['4:2']", "selects none"},
        {"output.views.mid.at=['::0']", "not a slice"},
        {"output.views.mid.at=[1, 1, 1]", "2 axes"},
        {"output.probes.line.points=[[0, 8]]", "points.0.1|7"},
        {"output.probes.line.points=[[0]]", "2 indices"},
        {"output.probes.line.points=w.npy", "w.npy|[N, 2]"},
        {"tables.w.from=four.npy", "four.npy|[1, 1, 1, 2]|1 to 3 axes"},
        {"tables.w.from=none.npy", "none.npy|[2, 0]|not empty"},
        {"tables.w.type=u8", "w.npy|-1|u8"},
    };
    folder_put_npy("four.npy", "|i1", false, "1, 1, 1, 2", "ab", 2);
    folder_put_npy("none.npy", "|i1", false, "2, 0", "", 0);
    folder_put_full_inputs();
    refuse_settings(FULL_JOB, cases, COUNT_OF(cases));
}

TEST(names_that_the_kernel_cannot_use)
{
    static const char *const names[] = {"float", "uchar16", "kernel", "real", "NEXT", "I", "NJ",      "gn_x",
                                        "sin",   "M_PI",    "__x",    "2x",   "a-b",  "é", "half_exp"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        refused(pool_format(folder_pool(), SMALL_JOB "params: {%s: 1}", names[i]), NULL,
                pool_format(folder_pool(), "job.yaml:5|the name '%s'", names[i]));
    const char *usable = SMALL_JOB "params: {K: 1, U: 1, half_dt: 1, float5: 1, _x: 1, gamma: 1, Steps: 1}";
    ck_assert_uint_eq(accepted(usable, NULL)->job.params_count, 7);
}

TEST(names_that_would_collide_or_escape)
{
    static const char *const cases[][2] = {
        {"params.u=1", "taken by fields.u"},
        {"monitor.values.t=sum", "taken by a scalar"},
        {"monitor.values.step=sum", "monitor.csv"},
        {"monitor.values.long=sum", "keyword"},
        {"stages=[init]", "'init'"},
        {"name=../up", "slash"},
        {"name=..", "dot"},
        {"name=\"a\\e[2J\"", "'a?[2J'|control"},
        {"output.views={/etc/x: {field: u}}", "slash"},
        {"output.views.u.field=k", "overwrite"},
        {"output.probes.u.field=k", "overwrite"},
        {"output.probes={u.00000020: {}}", "snapshot"},
    };
    folder_put_full_inputs();
    refuse_settings(FULL_JOB, cases, COUNT_OF(cases));
}

static char *repeated(const char *start, const char *part, size_t times)
{
    char *text = pool_alloc(folder_pool(), strlen(start) + times * strlen(part) + 1, 1);
    char *end = stpcpy(text, start);
    while (times--)
        end = stpcpy(end, part);
    return text;
}

TEST(limits_are_named)
{
    static const char *const cases[][2] = {
        {"radius=17", "limit of 16"},
        {"steps=2147483648", "limit of 2147483647"},
        {"shape=[2147483648]", "limit of 2147483647"},
        {"shape=[2147483647, 2147483647, 2147483647]", "cells|2^44"},
        {"shape=[1, 2, 3, 4]", "limit is 3"},
        {"fields.v.components=256", "limit of 256"},
        {"tables.w.from=long.npy", "limit of 64 MiB"},
    };
    folder_put_npy("long.npy", "|u1", false, "16777217,", "", 0);
    refuse_settings(SMALL_JOB, cases, COUNT_OF(cases));
    refused(repeated("shape: ", "[", 100000), NULL, "nesting|32");
    refused(repeated("shape: ", "{", 100000), NULL, "nesting|32");
    refused(SMALL_JOB, pool_format(folder_pool(), "%s=1", repeated("a", ".a", 1000)), "nesting|32");
    refused(repeated(SMALL_JOB, "#", JOB_MAX_TEXT_BYTES), NULL, "limit of 16 MiB");
    const char *at_limits =
        "shape=[4194304, 4194304];steps=2147483647;radius=16;boundary=0;fields.u.components=256";
    ck_assert_int_eq(accepted(SMALL_JOB, at_limits)->job.steps, JOB_MAX_STEPS);
}

/* The bracket is never closed, so reading to the end would give another error. */
TEST(a_section_far_past_its_limit_is_not_read_to_its_end)
{
    refused(repeated("shape: [", "1,", 200000), NULL, "job.yaml:1: shape|axes|limit of 3");
    refused(repeated("stages: [", "a,", 200000), NULL, "limit of 65534");
    refused(repeated("fields: {", "u: ,", 200000), NULL, "limit of 256");
    refused(repeated("tasks: [", "{},", 200000), NULL, "limit of 100000");
}

TEST(aliases_cannot_multiply_a_file)
{
    const char *text = "a0: &a0 [1]\n";
    for (int i = 1; i < 30; i++)
        text =
            pool_format(folder_pool(), "%sa%d: &a%d [*a%d, *a%d, *a%d]\n", text, i, i, i - 1, i - 1, i - 1);
    refused(text, NULL, "aliases|16 MiB");
}

/* Work that grew with the square of these counts would outlast the test's time limit. */
TEST(a_long_file_is_read)
{
    enum { COUNT = 200000 };
    char *text = pool_alloc(folder_pool(), COUNT, 32), *end = stpcpy(text, SMALL_JOB "params:\n");
    for (int i = 0; i < COUNT; i++)
        end += sprintf(end, "  p%d: 1\n", i);
    end = stpcpy(end, "output: {probes: {p: {field: u, points: [");
    for (int i = 0; i < COUNT; i++)
        end = stpcpy(end, "[1, 2], ");
    stpcpy(end, "]}}}");
    const struct job *job = &accepted(text, NULL)->job;
    ck_assert(job->params_count == COUNT && job->probes[0].points_count == 3 * (size_t)COUNT);
    ck_assert_ptr_null(job_difference(job, job, folder_pool()));
}
