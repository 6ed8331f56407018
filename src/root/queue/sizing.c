#include "root/queue/sizing.h"

#include "partition/cost.h"
#include "root/state/stay.h"

#include <math.h>

/* More nodes are of use if the job gains at least this share of their power. */
#define LEAST_YIELD 0.1

struct candidate {
    double power; /* cell updates a second, on this job's kernel */
    int64_t cores;
    uint64_t host;
    const struct node_report *node_report;
};
typedef VEC(struct candidate) candidate_list;

/* What the job's own nodes have found out about its kernel. */
struct timings {
    double pace; /* their speed on it, over their calibrated speed; 0 if none has measured it */
    int64_t best_steps;
};

/* The fastest nodes, up to some count. */
struct group {
    double power;
    int64_t cores;
    struct part leader; /* the fastest, which has the largest halo, with the group's worst link */
};

static struct timings gather_timings(const struct grid *grid, const struct queue_model *model,
                                     const struct spec *spec)
{
    double measured = 0, nominal = 0;
    int64_t best_steps = 1;
    vec_each (node, &model->nodes) {
        const struct node_report *node_report = grid_node_report(grid, *node);
        for (size_t d = 0; d < node_report->devices_count; d++) {
            const struct device_report *device_report = &node_report->device_reports[d];
            if (device_report->spec_hash != spec->hash || !(device_report->weight > 0))
                continue;
            measured += device_report->weight;
            nominal += node_report->devices[d].nominal;
            best_steps = max64(best_steps, device_report->best_steps);
        }
    }
    return (struct timings){.pace = nominal > 0 ? measured / nominal : 0, .best_steps = best_steps};
}

static int by_power(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return (a->power < b->power) - (a->power > b->power);
}

static candidate_list list_candidates(const struct grid *grid, const struct queue_model *model, size_t zone,
                                      double pace)
{
    candidate_list candidates = {0};
    for (size_t i = 0; i < model->nodes.count; i++) {
        uint64_t node = model->nodes.at[i];
        const struct share_host *host = &model->grid.hosts.at[i];
        double power = pace * stay_free_power(grid, node);
        if (power > 0 && (!zone || host->zone == zone))
            vec_push(&candidates, (struct candidate){.power = power,
                                                     .cores = host->cores,
                                                     .host = graph_find(grid->peers->graph, node)->host,
                                                     .node_report = grid_node_report(grid, node)});
    }
    if (candidates.count)
        qsort(candidates.at, candidates.count, sizeof *candidates.at, by_power);
    return candidates;
}

/* Within one machine, a link that seems slow is only waiting for the processor. */
static void add_candidate(struct group *group, const struct candidate *candidate,
                          const struct candidate *fastest)
{
    struct part *leader = &group->leader;
    double link_rate = candidate->node_report->link_rate;
    group->power += candidate->power;
    group->cores += candidate->cores;
    leader->weight = fastest->power;
    if (candidate->host == fastest->host)
        return;
    leader->link_delay_us = max64(leader->link_delay_us, candidate->node_report->link_delay_us);
    if (link_rate > 0 && (!leader->link_rate || link_rate < leader->link_rate))
        leader->link_rate = link_rate;
}

/* In cell updates a second. The leader is given the middle of the curve, where it has most neighbours. */
static double predict_speed(const struct plan *plan, const struct group *group, int64_t best_steps)
{
    const struct part *leader = &group->leader;
    int64_t all = plan->layout.blocks;
    int64_t blocks = clamp64(llround((double)all * leader->weight / group->power), 1, all);
    struct range own = {(all - blocks) / 2, (all - blocks) / 2 + blocks};
    int64_t frame_steps = cost_frame_steps((double)plan->cells / group->power * SECOND,
                                           cost_overlap(plan, own), best_steps, leader->link_delay_us);
    return (double)plan->cells * SECOND / cost_of_subdomain(plan, leader, own, frame_steps).total_us;
}

/* Halos are slow to count, so each group that is tried is half as large again as the last. Returns 0 if the
 * job can use all the nodes. */
static int64_t useful_cores(const struct plan *plan, const candidate_list *candidates, int64_t best_steps)
{
    struct group group = {0}, best = {0};
    double best_speed = 0;
    for (size_t count = 1, next_tried = 1; count <= candidates->count; count++) {
        add_candidate(&group, &candidates->at[count - 1], candidates->at);
        if (count < next_tried && count < candidates->count)
            continue;
        next_tried = count + (count + 1) / 2;
        double speed = predict_speed(plan, &group, best_steps);
        if (count == 1 || speed - best_speed >= LEAST_YIELD * (group.power - best.power)) {
            best = group;
            best_speed = speed;
        }
    }
    return best.cores < group.cores ? best.cores : 0;
}

/* The first weights of a run are rough, so this waits until the job has a steady rate. */
static bool is_due(const struct grid *grid, const struct job_entry *entry)
{
    return grid->out->now >= entry->queue_entry.size_at && entry->activity.has_rate;
}

bool queue_size_jobs(struct grid *grid, struct queue_model *model)
{
    bool any_has_changed = false;
    for (size_t i = 0; i < model->entries.count && model->entries.count > 1; i++) {
        struct job_entry *entry = model->entries.at[i];
        struct share_job *job = &model->grid.jobs.at[i];
        if (job->cores || !entry->queue_entry.cores || !is_due(grid, entry))
            continue;
        struct timings timings = gather_timings(grid, model, entry->spec);
        candidate_list candidates = list_candidates(grid, model, job->zone, timings.pace);
        job->useful_cores = useful_cores(entry->spec->plan, &candidates, timings.best_steps);
        vec_free(&candidates);
        any_has_changed |= job->useful_cores != entry->queue_entry.useful_cores;
        entry->queue_entry.useful_cores = job->useful_cores;
        entry->queue_entry.size_at = grid->out->now + accounting_rules(&grid->jobs->accounting).turn_us;
    }
    return any_has_changed;
}
