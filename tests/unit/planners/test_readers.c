#include "cluster/sites.h"
#include "gridctl/replay/wfformat.h"
#include "scratch.h"

static struct pool pool;
static struct error error;

static bool read_sites(const char *text, struct sites *sites)
{
    scratch_write("sites.yaml", text);
    return sites_read(scratch_file("sites.yaml").path, &pool, sites, &error);
}

TEST(sites_have_defaults)
{
    struct sites sites;
    ck_assert(read_sites("sites:\n- {name: a, cores: 2}\n- {name: b, cores: 32, speed: 2, queue_wait: 0.5, "
                         "bandwidth: 50e6, shared_link: true, slurm: {ssh: me@login, time: 4m}}",
                         &sites));
    ck_assert(!sites.at[0].slurm && sites.costs[0].speed == 1 && !sites.costs[0].queue_wait_us);
    ck_assert(sites.costs[1].shared_link && sites.costs[1].bytes_per_second == 50e6);
    ck_assert_int_eq(sites.costs[1].queue_wait_us, SECOND / 2);
    ck_assert_int_eq(sites.at[1].slurm->margin_us, MINUTE);
    ck_assert_int_eq(sites.at[1].slurm->pilot_cores, 8);
}

static const char *const BAD_SITES[][2] = {
    {"", "1 to 4096 sites"},
    {"{name: a}", "'cores' is missing"},
    {"{name: a, cores: 1, sped: 2}", "nearest valid one is 'speed'"},
    {"{name: a, cores: 1, speed: 0}", "sites.0.speed: give a number"},
    {"{name: a, cores: 1, queue_wait: -1}", "from 0 to 365 days"},
    {"{name: a, cores: 1}, {name: a, cores: 1}", "two sites are named 'a'"},
    {"{name: \"a\\nb\", cores: 1}", "one line of plain text"},
    {"{name: a, cores: 1, slurm: {ssh: -oProxyCommand=x}}", "give HOST or USER@HOST"},
    {"{name: a, cores: 1, slurm: {time: 90s}}", "whole minutes"},
    {"{name: a, cores: 1, slurm: {time: 1m, margin: 1m}}", "leaves a pilot no time"},
    {"{name: a, cores: 1, slurm: {sbatch_options: --mem=1G}}", "expected a list"},
};

TEST_ROUNDS(mistakes_in_sites_are_explained, COUNT_OF(BAD_SITES))
{
    ck_assert(!read_sites(pool_format(&pool, "sites: [%s]", BAD_SITES[_i][0]), &(struct sites){0}));
    ck_assert_msg(strstr(error.text, BAD_SITES[_i][1]), "%s", error.text);
}

/* Single quotes stand for double ones. */
static bool read_workflow(const char *tasks, struct dag *dag)
{
    char *text = pool_format(
        &pool,
        "{'workflow': {'specification': {'tasks': [%s], 'files': [{'id': 'f', 'sizeInBytes': 9}]}, "
        "'execution': {'tasks': [{'id': 'b', 'runtimeInSeconds': 0}, "
        "{'id': 'a', 'runtimeInSeconds': 1.5, 'coreCount': 2}]}}}",
        tasks);
    for (char *quote; (quote = strchr(text, '\'')) != NULL;)
        *quote = '"';
    scratch_write("w.json", text);
    ck_assert(wfformat_recognises(scratch_file("w.json").path));
    return wfformat_read(scratch_file("w.json").path, &pool, dag, &error);
}

static const char *const LINKED[] = {
    "{'id': 'a', 'outputFiles': ['f'], 'children': ['b']}, {'id': 'b', 'inputFiles': ['f']}",
    "{'id': 'a', 'children': ['b']}, {'id': 'b'}",
    "{'id': 'a'}, {'id': 'b', 'parents': ['a']}",
};

TEST_ROUNDS(files_parents_and_children_each_link_tasks_once, COUNT_OF(LINKED))
{
    struct dag dag;
    ck_assert(read_workflow(LINKED[_i], &dag));
    ck_assert(dag.tasks[0].run_us == 1500000 && dag.tasks[0].cores == 2 && dag.tasks[1].cores == 1);
    ck_assert_uint_eq(dag.tasks[1].inputs_count, 1);
    ck_assert_int_eq(dag.files[dag.tasks[1].inputs[0]].maker, 0);
    ck_assert_int_eq(dag.files[dag.tasks[1].inputs[0]].bytes, _i ? 0 : 9);
}

TEST(a_workflow_may_have_a_byte_order_mark)
{
    scratch_write("w.json", "\ufeff{\"workflow\": {\"specification\": {\"tasks\": [{\"id\": \"a\"}]},\r\n"
                            "\"execution\": {\"tasks\": [{\"id\": \"a\", \"runtimeInSeconds\": 1}]}}}");
    ck_assert(wfformat_recognises(scratch_file("w.json").path));
    ck_assert_msg(wfformat_read(scratch_file("w.json").path, &pool, &(struct dag){0}, &error), "%s",
                  error.text);
}

static const char *const BAD_WORKFLOWS[][2] = {
    {"", "WfFormat 1.5"},
    {"{", "w.json:1: this is not JSON"},
    {"{'id': 'a'}, {'id': 'a'}", "two tasks have the id 'a'"},
    {"{'id': 'a'}, {'id': 'b'}, {'id': 'c'}", "task 'c' has no run time"},
    {"{'id': 'a', 'inputFiles': ['g']}, {'id': 'b'}", "task 'a' lists 'g'"},
    {"{'id': 'a', 'outputFiles': ['f']}, {'id': 'b', 'outputFiles': ['f']}", "'a' and 'b' both make 'f'"},
};

TEST_ROUNDS(mistakes_in_workflows_are_explained, COUNT_OF(BAD_WORKFLOWS))
{
    ck_assert(!read_workflow(BAD_WORKFLOWS[_i][0], &(struct dag){0}));
    ck_assert_msg(strstr(error.text, BAD_WORKFLOWS[_i][1]), "%s", error.text);
}
