#include "compare.h"

#include "cluster/sites.h"
#include "generate.h"
#include "gridctl/replay/wfformat.h"

#include <math.h>
#include <stdio.h>

/* Makespans closer than this to HEFT's count as a tie. */
#define TIE 0.001

static const struct planner_options VARIANTS[] = {
    {.planner = PLANNER_BACKFILL},
    {.planner = PLANNER_GRAPHENE},
    {.planner = PLANNER_GRAPHENE, .is_unaided = true},
    {.planner = PLANNER_SPEAR, .is_unaided = true},
    {.planner = PLANNER_SPEAR, .is_unaided = true, .is_unguided = true},
};
enum { VARIANT_COUNT = COUNT_OF(VARIANTS) };

struct totals {
    double flows, log_bound, log_ratios[VARIANT_COUNT];
    int wins[VARIANT_COUNT], losses[VARIANT_COUNT];
};

static void print_heading(void)
{
    puts("| flows | lower bound | `backfill` | `graphene` | unaided | `spear` | unguided |\n"
         "| --- | --- | --- | --- | --- | --- | --- |");
}

/* Adds the flow to both sums. */
static bool compare_on(const struct dag *dag, int64_t effort, struct totals *row, struct totals *all,
                       struct error *error)
{
    struct pool pool = {0};
    struct dag_plan heft, plans[VARIANT_COUNT];
    bool ok = planner_plan(dag, (struct planner_options){.planner = PLANNER_HEFT}, &pool, &heft, error);
    for (int i = 0; ok && i < VARIANT_COUNT; i++) {
        struct planner_options options = VARIANTS[i];
        options.effort = effort;
        ok = planner_plan(dag, options, &pool, &plans[i], error);
    }
    struct totals *sums[] = {row, all};
    for (size_t t = 0; ok && t < COUNT_OF(sums); t++) {
        sums[t]->flows++;
        sums[t]->log_bound += log((double)heft.lower_bound_us / (double)heft.makespan_us);
        for (int i = 0; i < VARIANT_COUNT; i++) {
            double ratio = (double)plans[i].makespan_us / (double)heft.makespan_us;
            sums[t]->log_ratios[i] += log(ratio);
            sums[t]->wins[i] += ratio < 1 - TIE;
            sums[t]->losses[i] += ratio > 1 + TIE;
        }
    }
    pool_free(&pool);
    return ok;
}

static void print_row(const char *name, const struct totals *totals)
{
    printf("| %s | %.3f |", name, exp(totals->log_bound / totals->flows));
    for (int i = 0; i < VARIANT_COUNT; i++)
        printf(" %.3f |", exp(totals->log_ratios[i] / totals->flows));
    putchar('\n');
}

static void print_totals(const struct totals *all)
{
    print_row("all", all);
    printf("| shorter / longer than HEFT, of %.0f | |", all->flows);
    for (int i = 0; i < VARIANT_COUNT; i++)
        printf(" %d / %d |", all->wins[i], all->losses[i]);
    putchar('\n');
}

bool compare_generated(int64_t flows, int64_t tasks, int64_t effort, struct error *error)
{
    struct totals all = {0};
    print_heading();
    for (enum shape shape = 0; shape < SHAPE_COUNT; shape++) {
        struct totals row = {0};
        for (int64_t seed = 0; seed < flows; seed++) {
            struct pool pool = {0};
            struct dag dag = generate_dag(shape, (size_t)tasks, (uint64_t)seed, &pool);
            bool ok = compare_on(&dag, effort, &row, &all, error);
            pool_free(&pool);
            if (!ok)
                return false;
        }
        print_row(generate_shape_name(shape), &row);
    }
    print_totals(&all);
    return true;
}

bool compare_workflows(const struct workflow_comparison *options, struct error *error)
{
    struct pool pool = {0};
    struct sites sites = {0};
    struct totals all = {0};
    bool ok = !options->sites_path || sites_read(options->sites_path, &pool, &sites, error);
    if (ok)
        print_heading();
    for (const char *const *path = options->paths; ok && *path; path++) {
        struct dag dag = {.sites = sites.costs, .sites_count = sites.count};
        struct totals row = {0};
        ok = wfformat_read(*path, &pool, &dag, error);
        for (int64_t seed = 0; ok && seed < (sites.count ? 1 : options->site_sets); seed++) {
            if (!sites.count)
                generate_sites(&dag, (uint64_t)seed, &pool);
            ok = compare_on(&dag, options->effort, &row, &all, error);
        }
        if (ok)
            print_row(pool_format(&pool, "%s (%zu tasks)", basename(*path), dag.tasks_count), &row);
    }
    if (ok)
        print_totals(&all);
    pool_free(&pool);
    return ok;
}
