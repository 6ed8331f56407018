/* `gridctl replay FLOW --sites SITES`: plans a flow file or a WfFormat record, and prints the schedule. */
#include "gridctl/replay/replay.h"

#include "cli/console.h"
#include "cli/describe.h"
#include "cli/plain.h"
#include "gridctl/replay/flow_dag.h"
#include "gridctl/replay/wfformat.h"
#include "job/parse/file.h"

static double seconds(int64_t us)
{
    return (double)us / SECOND;
}

static void print_json(const struct dag *dag, const struct sites *sites, const struct dag_plan *plan)
{
    json_t *schedule = json_array();
    for (size_t task = 0; task < dag->tasks_count; task++) {
        const struct dag_slot *slot = &plan->slots[task];
        json_array_append_new(schedule, json_pack("{so so sf sf}", "task", plain_json(dag->tasks[task].name),
                                                  "site", plain_json(sites->at[slot->site].name), "start",
                                                  seconds(slot->start_us), "end", seconds(slot->end_us)));
    }
    describe_print(json_pack("{ss sf sf so}", "policy", planner_name(plan->planner), "makespan_s",
                             seconds(plan->makespan_us), "lower_bound_s", seconds(plan->lower_bound_us),
                             "schedule", schedule));
}

static void print_text(const struct dag *dag, const struct sites *sites, const struct dag_plan *plan)
{
    printf("%12s %12s  %-16s %s\n", "START (s)", "END (s)", "SITE", "TASK");
    for (size_t task = 0; task < dag->tasks_count; task++) {
        const struct dag_slot *slot = &plan->slots[task];
        char *name = plain_line(dag->tasks[task].name);
        printf("%12.3f %12.3f  %-16s %s\n", seconds(slot->start_us), seconds(slot->end_us),
               sites->at[slot->site].name, name);
        free(name);
    }
    printf("%s plans %zu tasks in %.3f s. No plan can take less than %.3f s.\n", planner_name(plan->planner),
           dag->tasks_count, seconds(plan->makespan_us), seconds(plan->lower_bound_us));
}

static bool plan_and_print(const struct replay_options *options, const struct dag *dag,
                           const struct sites *sites, const char *policy, struct pool *pool,
                           struct error *error)
{
    struct planner_options how = {0};
    struct dag_plan plan;
    if (!planner_parse(options->policy ? options->policy : policy, &how.planner, error))
        return false;
    if (!planner_plan(dag, how, pool, &plan, error))
        return error_prefix(error, "%s", options->path);
    (options->json ? print_json : print_text)(dag, sites, &plan);
    return true;
}

static bool replay_workflow(const struct replay_options *options, const struct sites *sites,
                            struct pool *pool, struct error *error)
{
    struct dag dag = {.sites = sites->costs, .sites_count = sites->count};
    return wfformat_read(options->path, pool, &dag, error) &&
           plan_and_print(options, &dag, sites, NULL, pool, error);
}

static bool replay_flow_file(const struct replay_options *options, const struct sites *sites,
                             struct pool *pool, struct error *error)
{
    struct job_file *file = job_file_read(options->path, NULL, 0, error);
    bool ok =
        file && (file->flow || error_set(error, EXIT_BAD_INPUT,
                                         "%s has no tasks, so there is nothing to plan", options->path));
    if (ok) {
        size_t guessed = 0;
        for (size_t i = 0; i < file->flow->tasks_count; i++)
            guessed += !file->flow->tasks[i].time_us;
        if (guessed)
            console_say("Tasks without a 'time' count as %s each; there are %zu.",
                        units_duration(FLOW_DAG_GUESS_US).text, guessed);
        struct dag dag = flow_dag(file->flow, sites, pool);
        ok = plan_and_print(options, &dag, sites, file->flow->policy, pool, error);
    }
    job_file_free(file);
    return ok;
}

bool replay_flow(const struct replay_options *options, struct error *error)
{
    if (!options->sites)
        return error_set(error, EXIT_BAD_INPUT, "%s: a flow is planned on sites; add --sites SITES.yaml",
                         options->path);
    struct pool pool = {0};
    struct sites sites;
    bool ok = sites_read(options->sites, &pool, &sites, error) &&
              (wfformat_recognises(options->path) ? replay_workflow : replay_flow_file)(options, &sites,
                                                                                        &pool, error);
    pool_free(&pool);
    return ok;
}
