#include "gridctl/topology/predict.h"

#include "base/units.h"
#include "gridctl/topology/sizing.h"

#include <inttypes.h>

/* A device finds the frame that suits it only when it runs the kernel. This is usual on a CPU. */
enum { USUAL_FRAME_STEPS = 4 };
/* Halos are slow to count, so in a large cut only some devices are looked at. */
enum { MOST_SUBDOMAINS_SAMPLED = 64 };
/* Among more equal nodes than this, giving slow links less to do comes to much the same as using fewer. */
enum { MOST_NODES_FITTED = 8 };
/* Powers of two, the halves between them, and all the nodes. */
enum { MOST_COUNTS = 2 * SHAPE_MOST_AXES + 1 };
#define ABOUT_AS_FAST 1.05

/* The job split among so many nodes. No network changes that, so all candidates share it. */
struct cut {
    part_list parts;
    struct range largest, most_exposed; /* the devices with most cells, and with most halo */
};

struct range predict_blocks(const part_list *parts, size_t index)
{
    return (struct range){index ? parts->at[index - 1].end : 0, parts->at[index].end};
}

int64_t predict_frame_steps(const struct plan *plan, const struct part *part, struct range own)
{
    return cost_frame_steps((double)layout_cells(&plan->layout, own) / part->weight * SECOND,
                            cost_overlap(plan, own), USUAL_FRAME_STEPS, part->link_delay_us);
}

static double halo_bytes(const struct plan *plan, struct range own)
{
    return range_length(own) ? (double)cost_of_subdomain(plan, &(struct part){.weight = 1}, own, 1).halo_bytes
                             : 0;
}

static void find_slowest_subdomains(const struct plan *plan, struct cut *cut)
{
    size_t stride = (cut->parts.count / MOST_SUBDOMAINS_SAMPLED) | 1, subdomains = 0;
    int64_t most_cells = 0;
    double most_bytes = -1;
    for (size_t i = 0; i < cut->parts.count; i++) {
        struct range own = predict_blocks(&cut->parts, i);
        int64_t cells = layout_cells(&plan->layout, own);
        double bytes = cells && subdomains++ % stride == 0 ? halo_bytes(plan, own) : -1;
        cut->largest = cells > most_cells ? own : cut->largest;
        cut->most_exposed = bytes > most_bytes ? own : cut->most_exposed;
        most_cells = max64(most_cells, cells);
        most_bytes = fmax(most_bytes, bytes);
    }
}

/* False if the job does not fit. The caller frees the parts either way. */
static bool make_cut(const struct planned_job *job, int64_t nodes, struct cut *cut)
{
    int64_t most_cells = job->memory ? plan_cells_within(job->plan, job->memory) : INT64_MAX;
    for (int64_t node = 0; node < nodes; node++)
        vec_push(&cut->parts, (struct part){.weight = job->speed, .most_cells = most_cells});
    if (split_shares(&job->plan->layout, &cut->parts))
        return false;
    split_cut(&job->plan->layout, &cut->parts);
    find_slowest_subdomains(job->plan, cut);
    return true;
}

/* In links: how fast the most exposed device gets its halo. Its own ports bound that, and so does its share
 * of the narrowest place: the one link above a branch of a plain tree, and else the bisection. */
static double halo_links(const struct plan *plan, const struct cut *cut, const struct shape *shape)
{
    size_t nodes = cut->parts.count, first = 0, count = nodes / 2;
    double narrowest = (double)shape->bisection;
    if (shape->kind == SHAPE_TREE) {
        count = (size_t)shape->branch_hosts;
        first = nodes / count / 2 * count;
        narrowest = 1;
    }
    size_t last = (size_t)min64((int64_t)(first + count), (int64_t)nodes) - 1;
    double crossing =
        halo_bytes(plan, (struct range){predict_blocks(&cut->parts, first).begin, cut->parts.at[last].end});
    double ports = shape->switches ? 1 : 2 * (double)shape->links / (double)shape->hosts;
    return crossing > 0 ? fmin(ports, narrowest * halo_bytes(plan, cut->most_exposed) / crossing) : ports;
}

/* With the root's uneven cuts, whose smaller halos can suit slow links better. */
static double fitted_step_us(const struct plan *plan, const struct cut *cut, struct part link,
                             int64_t frame_steps)
{
    part_list parts = {0};
    link.most_cells = cut->parts.at[0].most_cells;
    for (size_t i = 0; i < cut->parts.count; i++)
        vec_push(&parts, link);
    double step_us = cost_fit_links(plan, &parts, frame_steps);
    vec_free(&parts);
    return step_us;
}

static double step_on(const struct planned_job *job, const struct cut *cut, const struct candidate *candidate,
                      double load)
{
    const struct plan *plan = job->plan;
    struct part part = {.weight = job->speed};
    if (cut->parts.count > 1) {
        struct shape shape =
            sizing_make(candidate->shape.kind, (int64_t)cut->parts.count, candidate->switch_ports);
        part.link_rate =
            halo_links(plan, cut, &shape) * candidate->interconnect->gigabits * BYTES_PER_GIGABIT;
        /* The last halo to come decides, and some neighbours in the field are far apart in the network. */
        part.link_delay_us =
            llround(ranking_delay_us(candidate->interconnect, &shape, (double)shape.diameter, load));
    }
    int64_t frame_steps = predict_frame_steps(plan, &part, cut->largest);
    if (cut->parts.count <= MOST_NODES_FITTED)
        return fitted_step_us(plan, cut, part, frame_steps);
    return fmax(cost_of_subdomain(plan, &part, cut->largest, frame_steps).total_us,
                cost_of_subdomain(plan, &part, cut->most_exposed, frame_steps).total_us);
}

/* Rising, and ending with `nodes`. */
static size_t list_counts(int64_t nodes, int64_t counts[MOST_COUNTS])
{
    size_t listed = 0;
    for (int64_t power = 1; power < nodes; power *= 2) {
        counts[listed++] = power;
        if (power > 1 && power + power / 2 < nodes)
            counts[listed++] = power + power / 2;
    }
    counts[listed++] = nodes;
    return listed;
}

static struct prediction conclude(const struct planned_job *job, const int64_t *counts,
                                  const double *steps_us, size_t listed)
{
    double least_us = INFINITY, step_us = steps_us[listed - 1];
    for (size_t i = 0; i < listed; i++)
        least_us = fmin(least_us, steps_us[i]);
    size_t best = 0;
    while (steps_us[best] > ABOUT_AS_FAST * least_us)
        best++;
    double ideal_us = (double)job->plan->cells / job->speed / (double)counts[listed - 1] * SECOND;
    return (struct prediction){.step_us = step_us,
                               .efficiency = ideal_us / step_us,
                               .best_nodes = counts[best],
                               .best_step_us = steps_us[best]};
}

const struct prediction *predict_candidates(const struct planned_job *job,
                                            const struct requirements *requirements, struct ranking ranking,
                                            struct pool *pool, struct error *error)
{
    int64_t counts[MOST_COUNTS];
    size_t listed = list_counts(requirements->nodes, counts);
    double(*steps_us)[MOST_COUNTS] = pool_alloc(pool, ranking.count, sizeof *steps_us);
    bool fits = false;
    for (size_t count = 0; count < listed; count++) {
        struct cut cut = {0};
        fits = make_cut(job, counts[count], &cut);
        for (size_t i = 0; i < ranking.count; i++)
            steps_us[i][count] = fits ? step_on(job, &cut, &ranking.at[i], requirements->load) : INFINITY;
        vec_free(&cut.parts);
    }
    if (!fits) {
        error_format(error, EXIT_BAD_INPUT,
                     "the job needs about %s, which does not fit on %" PRId64
                     " nodes of %s; raise --nodes or --memory",
                     units_size(job->plan->cells * plan_memory_per_cell(job->plan)).text, requirements->nodes,
                     units_size(job->memory).text);
        return NULL;
    }
    struct prediction *predictions = pool_alloc(pool, ranking.count, sizeof *predictions);
    for (size_t i = 0; i < ranking.count; i++)
        predictions[i] = conclude(job, counts, steps_us[i], listed);
    return predictions;
}

int64_t predict_cheapest_fast(struct ranking ranking, const struct prediction *predictions)
{
    double least_us = INFINITY;
    for (size_t i = 0; i < ranking.count; i++)
        if (ranking.at[i].verdict != VERDICT_DROPPED)
            least_us = fmin(least_us, predictions[i].step_us);
    int64_t cheapest = -1;
    for (size_t i = 0; i < ranking.count; i++)
        if (ranking.at[i].verdict != VERDICT_DROPPED && predictions[i].step_us <= ABOUT_AS_FAST * least_us &&
            (cheapest < 0 || ranking.at[i].cost < ranking.at[cheapest].cost))
            cheapest = (int64_t)i;
    return cheapest;
}
