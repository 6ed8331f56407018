#include "compare.h"

#include "cluster/sites.h"
#include "generate.h"
#include "gridctl/replay/wfformat.h"
#include "train.h"

#include <math.h>
#include <stdio.h>

enum { ENTRANTS = 6 };
/* Makespans closer than this to HEFT's count as a tie. */
#define TIE 0.001

struct contest {
    struct planner_options entrants[ENTRANTS];
    struct policy_net imitating, random;
};

struct tally {
    double flows, log_bound, log_ratios[ENTRANTS];
    int wins[ENTRANTS], losses[ENTRANTS];
};

static void open_contest(struct contest *c, int64_t effort)
{
    *c = (struct contest){.entrants = {{PLANNER_BACKFILL, effort},
                                       {PLANNER_GRAPHENE, effort},
                                       {PLANNER_GRAPHENE, effort, .is_unaided = true},
                                       {PLANNER_SPEAR, effort, .is_unaided = true},
                                       {PLANNER_SPEAR, effort, &c->imitating, .is_unaided = true},
                                       {PLANNER_SPEAR, effort, &c->random, .is_unaided = true}},
                          .imitating = train_policy(1, 0)};
    puts(
        "| flows | lower bound | backfill | GRAPHENE | unaided | Spear, unaided | imitating HEFT | random |\n"
        "| --- | --- | --- | --- | --- | --- | --- | --- |");
}

/* Adds the flow to both tallies. */
static bool run_contest(const struct contest *c, const struct dag *dag, struct tally *row, struct tally *all,
                        struct error *error)
{
    struct pool pool = {0};
    struct dag_plan heft, plans[ENTRANTS];
    bool ok = planner_plan(dag, (struct planner_options){.planner = PLANNER_HEFT}, &pool, &heft, error);
    for (int i = 0; ok && i < ENTRANTS; i++)
        ok = planner_plan(dag, c->entrants[i], &pool, &plans[i], error);
    struct tally *tallies[] = {row, all};
    for (size_t t = 0; ok && t < COUNT_OF(tallies); t++) {
        tallies[t]->flows++;
        tallies[t]->log_bound += log((double)heft.lower_bound_us / (double)heft.makespan_us);
        for (int i = 0; i < ENTRANTS; i++) {
            double ratio = (double)plans[i].makespan_us / (double)heft.makespan_us;
            tallies[t]->log_ratios[i] += log(ratio);
            tallies[t]->wins[i] += ratio < 1 - TIE;
            tallies[t]->losses[i] += ratio > 1 + TIE;
        }
    }
    pool_free(&pool);
    return ok;
}

static void print_row(const char *name, const struct tally *tally)
{
    printf("| %s | %.3f |", name, exp(tally->log_bound / tally->flows));
    for (int i = 0; i < ENTRANTS; i++)
        printf(" %.3f |", exp(tally->log_ratios[i] / tally->flows));
    putchar('\n');
}

static void print_totals(const struct tally *all)
{
    print_row("all", all);
    printf("| shorter / longer than HEFT, of %.0f | |", all->flows);
    for (int i = 0; i < ENTRANTS; i++)
        printf(" %d / %d |", all->wins[i], all->losses[i]);
    putchar('\n');
}

bool compare_generated(int64_t flows, int64_t tasks, int64_t effort, struct error *error)
{
    struct contest contest;
    struct tally all = {0};
    open_contest(&contest, effort);
    for (enum shape shape = 0; shape < SHAPE_COUNT; shape++) {
        struct tally row = {0};
        for (int64_t seed = 0; seed < flows; seed++) {
            struct pool pool = {0};
            struct dag dag = generate_dag(shape, (size_t)tasks, (uint64_t)seed, &pool);
            bool ok = run_contest(&contest, &dag, &row, &all, error);
            pool_free(&pool);
            if (!ok)
                return false;
        }
        print_row(generate_shape_name(shape), &row);
    }
    print_totals(&all);
    return true;
}

bool compare_workflows(const struct workflow_contest *options, struct error *error)
{
    struct pool pool = {0};
    struct contest contest;
    struct sites sites = {0};
    struct tally all = {0};
    bool ok = !options->sites_path || sites_read(options->sites_path, &pool, &sites, error);
    if (ok)
        open_contest(&contest, options->effort);
    for (const char *const *path = options->paths; ok && *path; path++) {
        struct dag dag = {.sites = sites.costs, .sites_count = sites.count};
        struct tally row = {0};
        ok = wfformat_read(*path, &pool, &dag, error);
        for (int64_t seed = 0; ok && seed < (sites.count ? 1 : options->site_sets); seed++) {
            if (!sites.count)
                generate_sites(&dag, (uint64_t)seed, &pool);
            ok = run_contest(&contest, &dag, &row, &all, error);
        }
        if (ok)
            print_row(pool_format(&pool, "%s (%zu tasks)", basename(*path), dag.tasks_count), &row);
    }
    if (ok)
        print_totals(&all);
    pool_free(&pool);
    return ok;
}
