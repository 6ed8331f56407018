#include "sched/dag/plan.h"

#include "sched/dag/planners.h"

#include <strings.h>

enum {
    DEFAULT_EFFORT = 48000000,
    /* On large flows a search gains least, as it gets through few rollouts, and each trial is slowest. */
    LARGE_FLOW_EFFORT = 16000000,
    LARGE_FLOW_TASKS = 1000,
    /* The default choice searches only where the effort pays for so many passes like HEFT's. */
    LEAST_SEARCH_PASSES = 16,
};

static const char *const NAMES[] = {"shortest", "heft", "backfill", "graphene", "spear"};

const char *planner_name(enum planner planner)
{
    return NAMES[planner];
}

bool planner_parse(const char *name, enum planner *planner, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (!name || !*name || strcasecmp(name, NAMES[i]) == 0) {
            *planner = (enum planner)i;
            return true;
        }
    }
    return error_set(error, EXIT_BAD_INPUT,
                     "'%s' is no policy for a flow; use heft, backfill, graphene or spear", name);
}

static void run_planners(struct partial_plan *partial, struct planner_options options)
{
    int64_t usual = partial->graph->count < LARGE_FLOW_TASKS ? DEFAULT_EFFORT : LARGE_FLOW_EFFORT;
    int64_t effort = options.effort > 0 ? options.effort : usual;
    bool all = options.planner == PLANNER_SHORTEST || !partial->graph->count;
    bool falls_back = options.planner != PLANNER_BACKFILL && !options.is_unaided;
    if (all || falls_back || options.planner == PLANNER_HEFT) {
        partial_list_schedule(partial, partial->graph->by_rank);
        partial_keep(partial, all ? PLANNER_HEFT : options.planner);
    }
    bool is_open = all && partial->best.makespan_us > partial->graph->lower_bound_us;
    bool searches = is_open && partial->effort * LEAST_SEARCH_PASSES <= effort;
    if ((is_open && partial->effort <= effort) || options.planner == PLANNER_BACKFILL)
        plan_by_backfill(partial, effort);
    if (searches || options.planner == PLANNER_GRAPHENE)
        plan_by_graphene(partial, effort, options.is_unaided);
    if (searches || options.planner == PLANNER_SPEAR)
        plan_by_spear(partial, effort, options.is_unguided);
}

bool planner_plan(const struct dag *dag, struct planner_options options, struct pool *pool,
                  struct dag_plan *plan, struct error *error)
{
    struct pool scratch = {0};
    struct task_graph graph;
    bool ok = task_graph_derive(&graph, dag, &scratch, error);
    if (ok) {
        struct partial_plan partial;
        partial_init(&partial, &graph);
        run_planners(&partial, options);
        *plan = partial.best;
        ok = plan->makespan_us != NEVER;
        if (ok) {
            plan->slots = pool_copy(pool, plan->slots, dag->tasks_count, sizeof *plan->slots);
            plan->transfers =
                pool_copy(pool, plan->transfers, plan->transfers_count, sizeof *plan->transfers);
        } else {
            error_format(error, EXIT_BAD_INPUT,
                         "no site stays free for as long as task '%s' needs; add one that does",
                         dag->tasks[partial.stuck].name);
        }
        partial_free(&partial);
    }
    pool_free(&scratch);
    return ok;
}
