#include "root/queue/sizing.h"

#include "partition/placement.h"
#include "root/state/stay.h"

#include <math.h>

/* More nodes are of use if the job gains at least this share of their power. */
#define LEAST_YIELD 0.1
/* A flow keeps cores for so long after it has needed them, as a simulation must stop to take them over. */
#define FLOW_HOLD_US (5 * SECOND)

struct candidate {
    int64_t cores;
    struct part part; /* all of its devices as one */
};
typedef VEC(struct candidate) candidate_list;

/* What the job's own nodes have found out about its kernel. */
struct timings {
    double pace; /* their speed on it, over their calibrated speed; 0 if none has measured it */
    const struct device_report *example;
};

static struct timings gather_timings(const struct grid *grid, const struct queue_model *model,
                                     const struct job_entry *entry)
{
    const struct spec *spec = entry->spec;
    double measured = 0, nominal = 0;
    const struct device_report *example = NULL;
    vec_each (node, &model->nodes) {
        const struct node_report *node_report = grid_job_report(grid, *node, entry->record->job_key);
        for (size_t d = 0; d < node_report->devices_count; d++) {
            const struct device_report *device_report = &node_report->device_reports[d];
            if (device_report->spec_hash != spec->hash || !(device_report->weight > 0))
                continue;
            measured += device_report->weight;
            nominal += node_report->devices[d].nominal;
            example = device_report;
        }
    }
    return (struct timings){.pace = nominal > 0 ? measured / nominal : 0, .example = example};
}

static int by_power(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return (a->part.weight < b->part.weight) - (a->part.weight > b->part.weight);
}

static candidate_list list_candidates(const struct grid *grid, const struct queue_model *model, size_t zone,
                                      struct timings timings)
{
    candidate_list candidates = {0};
    for (size_t i = 0; timings.example && i < model->nodes.count; i++) {
        uint64_t node = model->nodes.at[i];
        const struct share_host *host = &model->grid.hosts.at[model->first_hosts.at[i]];
        double power = timings.pace * stay_free_power(grid, node);
        if (power > 0 && (!zone || host->zone == zone))
            vec_push(
                &candidates,
                (struct candidate){.cores = host->node_cores,
                                   .part = {.node = node,
                                            .most_cells = INT64_MAX,
                                            .weight = power,
                                            .best_steps = timings.example->best_steps,
                                            .pass_cost = timings.example->pass_cost,
                                            .threads = host->node_cores,
                                            .link_rate = link_tests_rates(&grid->link_tests, node).link,
                                            .link_delay_us = grid_node_report(grid, node)->link_delay_us}});
    }
    if (candidates.count)
        qsort(candidates.at, candidates.count, sizeof *candidates.at, by_power);
    return candidates;
}

/* Each group of the fastest nodes that is tried is half as large again as the last. Returns 0 if the job can
 * use all the nodes. */
static int64_t useful_cores(const struct footprint *footprint, const candidate_list *candidates)
{
    part_list group = {0};
    double power = 0, best_power = 0, best_speed = 0;
    int64_t cores = 0, best_cores = 0;
    for (size_t count = 1, next_tried = 1; count <= candidates->count; count++) {
        vec_push(&group, candidates->at[count - 1].part);
        power += vec_last(&group)->weight;
        cores += candidates->at[count - 1].cores;
        if (count < next_tried && count < candidates->count)
            continue;
        next_tried = count + (count + 1) / 2;
        double speed = (double)footprint->plan->cells * SECOND / placement_share(footprint, &group).step_us;
        if (count == 1 || speed - best_speed >= LEAST_YIELD * (power - best_power)) {
            best_power = power;
            best_cores = cores;
            best_speed = speed;
        }
    }
    vec_free(&group);
    return best_cores < cores ? best_cores : 0;
}

/* The first weights of a run are rough, so this waits until the job has a steady rate. */
static bool is_due(const struct grid *grid, const struct job_entry *entry)
{
    return grid->out->now >= entry->queue_entry.size_at && entry->activity.has_rate;
}

static bool size_flow(const struct grid *grid, struct job_entry *entry, struct share_job *job)
{
    struct queue_entry *queue_entry = &entry->queue_entry;
    int64_t wanted = max64(entry->cores_wanted, 1), before = queue_entry->useful_cores;
    if (wanted >= before || grid->out->now >= queue_entry->size_at) {
        job->useful_cores = queue_entry->useful_cores = wanted;
        queue_entry->size_at = grid->out->now + FLOW_HOLD_US;
    }
    return queue_entry->useful_cores != before;
}

bool queue_size_jobs(struct grid *grid, struct queue_model *model)
{
    bool any_has_changed = false;
    for (size_t i = 0; i < model->entries.count && model->entries.count > 1; i++) {
        struct job_entry *entry = model->entries.at[i];
        struct share_job *job = &model->grid.jobs.at[i];
        if (!job->cores && job->has_commands)
            any_has_changed |= size_flow(grid, entry, job);
        if (job->cores || !entry->queue_entry.cores || !is_due(grid, entry))
            continue;
        struct timings timings = gather_timings(grid, model, entry);
        candidate_list candidates = list_candidates(grid, model, job->zone, timings);
        struct pool pool = {0};
        struct bytes survey = timings.example ? timings.example->survey : (struct bytes){0};
        job->useful_cores = useful_cores(footprint_make(entry->spec->plan, survey, &pool), &candidates);
        pool_free(&pool);
        vec_free(&candidates);
        any_has_changed |= job->useful_cores != entry->queue_entry.useful_cores;
        entry->queue_entry.useful_cores = job->useful_cores;
        entry->queue_entry.size_at = grid->out->now + accounting_rules(&grid->jobs->accounting).turn_us;
    }
    return any_has_changed;
}
