#include "validate.h"

#include "unit.h"

#include <math.h>

#define ROUNDING_US 1.0

/* Check's own assertions each write to a pipe, which is too slow for these loops. */
#define require(condition) ((condition) ? (void)0 : ck_abort_msg("%s", #condition))

static double crossing_us(const struct dag *dag, size_t file, size_t from, size_t to)
{
    double rate = fmin(dag->sites[from].bytes_per_second, dag->sites[to].bytes_per_second);
    return from == to ? 0 : (double)dag->files[file].bytes / rate * SECOND;
}

static double over_free_link_us(const struct dag *dag, size_t file, struct dag_copy copy, size_t to)
{
    double length_us = crossing_us(dag, file, copy.site, to);
    bool needs_booking =
        length_us >= ROUNDING_US && (dag->sites[copy.site].shared_link || dag->sites[to].shared_link);
    return needs_booking ? INFINITY : (double)copy.ready_us + length_us;
}

/* Counts only the first `transfers` of the plan, so that none can vouch for itself. */
static double arrival_us(const struct dag *dag, const struct dag_plan *plan, size_t transfers, size_t file,
                         size_t site)
{
    const struct dag_file *about = &dag->files[file];
    struct dag_copy origin = {0, 0};
    if (about->maker != DAG_NO_TASK)
        origin = (struct dag_copy){plan->slots[about->maker].site, plan->slots[about->maker].end_us};
    double soonest = about->copies_count ? INFINITY : over_free_link_us(dag, file, origin, site);
    for (size_t i = 0; i < about->copies_count; i++)
        soonest = fmin(soonest, over_free_link_us(dag, file, about->copies[i], site));
    for (const struct dag_transfer *t = plan->transfers; t < plan->transfers + transfers; t++)
        if (t->file == file)
            soonest = fmin(soonest, over_free_link_us(dag, file, (struct dag_copy){t->to, t->end_us}, site));
    return soonest;
}

static bool shares(const struct dag *dag, size_t site, const struct dag_transfer *other)
{
    return dag->sites[site].shared_link && (other->from == site || other->to == site);
}

static void validate_transfers(const struct dag *dag, const struct dag_plan *plan)
{
    for (size_t i = 0; i < plan->transfers_count; i++) {
        const struct dag_transfer *t = &plan->transfers[i];
        require(fabs((double)(t->end_us - t->start_us) - crossing_us(dag, t->file, t->from, t->to)) <=
                ROUNDING_US);
        require(arrival_us(dag, plan, i, t->file, t->from) <= (double)t->start_us + ROUNDING_US);
        for (const struct dag_transfer *other = plan->transfers; other < t; other++)
            if (shares(dag, t->from, other) || shares(dag, t->to, other))
                require(other->end_us <= t->start_us || t->end_us <= other->start_us);
    }
}

static void validate_cores(const struct dag *dag, const struct dag_plan *plan, size_t site, int64_t at_us)
{
    int64_t busy = 0;
    for (size_t task = 0; task < dag->tasks_count; task++)
        if (plan->slots[task].site == site && plan->slots[task].start_us <= at_us &&
            at_us < plan->slots[task].end_us)
            busy += dag->tasks[task].cores;
    for (size_t i = 0; i < dag->sites[site].holds_count; i++)
        if (dag->sites[site].holds[i].from_us <= at_us && at_us < dag->sites[site].holds[i].until_us)
            busy += dag->sites[site].holds[i].cores;
    require(busy <= dag->sites[site].cores);
}

void validate_plan(const struct dag *dag, const struct dag_plan *plan)
{
    int64_t last_us = 0;
    for (size_t task = 0; task < dag->tasks_count; task++) {
        const struct dag_task *t = &dag->tasks[task];
        struct dag_slot slot = plan->slots[task];
        const struct dag_site *site = &dag->sites[slot.site];
        double run_us = t->site_run_us ? (double)t->site_run_us[slot.site] : (double)t->run_us / site->speed;
        require(fabs((double)(slot.end_us - slot.start_us) - run_us) <= ROUNDING_US);
        require(slot.start_us >= site->queue_wait_us);
        for (size_t i = 0; i < t->inputs_count; i++)
            require(arrival_us(dag, plan, plan->transfers_count, t->inputs[i], slot.site) <=
                    (double)(slot.start_us - site->queue_wait_us) + ROUNDING_US);
        validate_cores(dag, plan, slot.site, slot.start_us);
        for (size_t i = 0; i < site->holds_count; i++)
            validate_cores(dag, plan, slot.site, site->holds[i].from_us);
        last_us = max64(last_us, slot.end_us);
    }
    validate_transfers(dag, plan);
    ck_assert_int_eq(plan->makespan_us, last_us);
    ck_assert_int_le(plan->lower_bound_us, last_us);
}
