#include "partition/cost.h"

#include "base/units.h"

#include <math.h>

enum { MOST_FRAME_STEPS = 256, MOST_ROUNDS = 8 };
/* What a frame costs whatever its length: commands, transfers and their wake-ups. */
#define FRAME_OVERHEAD_US 400.0
#define LONGEST_FRAME_US (1.0 * SECOND)
#define MOST_OVERLAP 0.08
#define NEGLIGIBLE_OVERHEAD 0.04
/* Of a frame's computing, the share that needs no halo and so runs while the halos travel. */
#define HIDING_SHARE 0.6

static int64_t halo_cells(const struct plan *plan, struct range own, struct border depth)
{
    box_list halo = {0};
    layout_halo(&plan->layout, (struct range){0, own.begin}, own, depth, &halo);
    layout_halo(&plan->layout, (struct range){own.end, plan->layout.blocks}, own, depth, &halo);
    int64_t cells = 0;
    vec_each (box, &halo)
        cells += box_cells(*box);
    vec_free(&halo);
    return cells;
}

double cost_overlap(const struct plan *plan, struct range own)
{
    return (double)halo_cells(plan, own, border_even(plan->job->radius)) / 2 /
           (double)layout_cells(&plan->layout, own);
}

int64_t cost_frame_steps(double step_us, double overlap, int64_t best_steps, int64_t delay_us)
{
    double best = fmax((double)best_steps, 1),
           overhead_us = FRAME_OVERHEAD_US + (overlap > 0 ? (double)delay_us : 0);
    overlap = fmax(overlap, 1e-9);
    double steps = fmin(best, 1 + MOST_OVERLAP / overlap);
    double amortising =
        fmin(sqrt(overhead_us / (step_us * overlap)), overhead_us / NEGLIGIBLE_OVERHEAD / step_us);
    if (amortising > steps)
        steps = amortising > best ? best * round(amortising / best) : amortising;
    return (int64_t)fmax(fmin(fmin(steps, LONGEST_FRAME_US / step_us), MOST_FRAME_STEPS), 1);
}

struct step_cost cost_of_subdomain(const struct plan *plan, const struct part *part, struct range own,
                                   int64_t frame_steps)
{
    struct border depth = border_add((struct border){0}, frame_steps, border_even(plan->job->radius));
    double steps = (double)frame_steps;
    int64_t bytes = halo_cells(plan, own, depth) * plan->state.cell_bytes;
    struct step_cost cost = {.compute_us = (double)layout_cells(&plan->layout, own) / part->weight * SECOND,
                             .halo_bytes = bytes / frame_steps};
    if (bytes)
        cost.link_us = ((double)part->link_delay_us +
                        (part->link_rate > 0 ? (double)bytes / part->link_rate * SECOND : 0)) /
                       steps;
    cost.total_us =
        cost.compute_us + fmax(cost.link_us - HIDING_SHARE * cost.compute_us, 0) + FRAME_OVERHEAD_US / steps;
    return cost;
}

/* `costs` may be NULL. */
static double weigh_cut(const struct plan *plan, const part_list *parts, int64_t frame_steps,
                        struct step_cost *costs)
{
    double slowest = 0;
    for (size_t i = 0; i < parts->count; i++) {
        struct range own = {i ? parts->at[i - 1].end : 0, parts->at[i].end};
        struct step_cost cost = range_length(own) ? cost_of_subdomain(plan, &parts->at[i], own, frame_steps)
                                                  : (struct step_cost){0};
        slowest = fmax(slowest, cost.total_us);
        if (costs)
            costs[i] = cost;
    }
    return slowest;
}

double cost_of_cut(const struct plan *plan, const part_list *parts, int64_t frame_steps)
{
    return weigh_cut(plan, parts, frame_steps, NULL);
}

/* Halos shrink more slowly than cells do, so a share must shrink by more than its link is late. The part
 * that does most in its time is spared: if all were discounted alike, nothing would change. */
static bool discount_late_links(part_list *parts, const struct step_cost *costs)
{
    size_t anchor = 0;
    double pace_us = 0, most = 0;
    for (size_t i = 0; i < parts->count; i++) {
        double speed = costs[i].total_us > 0 ? parts->at[i].fair_cells / costs[i].total_us : 0;
        anchor = speed > most ? i : anchor;
        most = fmax(most, speed);
        pace_us = fmax(pace_us, costs[i].compute_us);
    }
    bool any = false;
    for (size_t i = 0; i < parts->count; i++) {
        struct part *part = &parts->at[i];
        if (i == anchor || part->is_local || costs[i].link_us <= HIDING_SHARE * pace_us)
            continue;
        double kept = fmin(pow(HIDING_SHARE * pace_us / costs[i].link_us, 2), 0.8);
        part->discount = 1 - (1 - part->discount) * kept;
        any = true;
    }
    return any;
}

double cost_fit_links(const struct plan *plan, part_list *parts, int64_t frame_steps)
{
    struct step_cost *costs = mem_zeroed(parts->count + 1, sizeof *costs);
    part_list trial = {0};
    double best_us = INFINITY;
    vec_each (part, parts) {
        part->discount = 0;
        vec_push(&trial, *part);
        vec_last(&trial)->had_cells = 0;
    }
    for (int round = 0; round < MOST_ROUNDS && !split_shares(&plan->layout, &trial); round++) {
        split_cut(&plan->layout, &trial);
        double step_us = weigh_cut(plan, &trial, frame_steps, costs);
        for (size_t i = 0; step_us < best_us && i < parts->count; i++) {
            parts->at[i].discount = trial.at[i].discount;
            parts->at[i].fair_cells = trial.at[i].fair_cells;
            parts->at[i].end = trial.at[i].end;
        }
        best_us = fmin(best_us, step_us);
        if (!discount_late_links(&trial, costs))
            break;
    }
    vec_free(&trial);
    free(costs);
    return best_us;
}
