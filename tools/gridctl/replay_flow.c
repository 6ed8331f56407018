/* `gridctl replay FLOW --sites SITES`: plans a flow file or a WfFormat record, and prints the schedule. */
#include "replay.h"

#include "client/describe.h"
#include "client/plain.h"
#include "sites/sites.h"
#include "sites/wfformat.h"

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

bool replay_flow(const struct replay_options *options, struct error *error)
{
    if (!options->sites)
        return error_set(error, EXIT_BAD_INPUT, "%s: a flow is planned on sites; add --sites SITES.yaml",
                         options->path);
    struct pool pool = {0};
    struct sites sites = {0};
    struct planner_options how = {0};
    struct dag_plan plan;
    bool ok = planner_parse(options->policy, &how.planner, error) &&
              sites_read(options->sites, &pool, &sites, error);
    struct dag dag = {.sites = sites.costs, .sites_count = sites.count};
    ok = ok && wfformat_read(options->path, &pool, &dag, error) &&
         (planner_plan(&dag, how, &pool, &plan, error) || error_prefix(error, "%s", options->path));
    if (ok)
        (options->json ? print_json : print_text)(&dag, &sites, &plan);
    pool_free(&pool);
    return ok;
}
