#include "gridctl/topology/predict.h"

#include "base/units.h"
#include "gridctl/topology/sizing.h"

#include <inttypes.h>
#include <math.h>

/* A device finds these only when it runs the kernel. They are usual on a desktop's CPU. */
enum { USUAL_PASS_STEPS = 4, USUAL_THREADS = 8 };
#define USUAL_PASS_COST 0.5
/* Among more equal nodes than this, giving slow links less to do comes to much the same as using fewer. */
enum { MOST_NODES_FITTED = 8 };
/* Powers of two, the halves between them, and all the nodes. */
enum { MOST_COUNTS = 2 * SHAPE_MOST_AXES + 1 };
#define ABOUT_AS_FAST 1.05

/* The job split among so many nodes. No network changes that, so all candidates share it. */
struct cut {
    const struct footprint *footprint;
    part_list parts;
    part_list slowest; /* the devices with most cells, and with most halo */
};

struct part predict_node(uint64_t node, double speed)
{
    return (struct part){.node = node,
                         .most_cells = INT64_MAX,
                         .weight = speed,
                         .best_steps = USUAL_PASS_STEPS,
                         .pass_cost = USUAL_PASS_COST,
                         .threads = USUAL_THREADS};
}

static double halo_bytes(const struct cut *cut, const struct outline *outline)
{
    struct exchange exchange =
        cost_exchange(cut->footprint, (struct company){0}, (struct framing){.steps = 1});
    return cost_of_part(&exchange, cut->parts.at, outline).halo_bytes;
}

static void find_slowest_subdomains(struct cut *cut)
{
    const struct part *largest = cut->parts.at, *most_exposed = largest;
    vec_each (part, &cut->parts) {
        largest = part->outline.cells > largest->outline.cells ? part : largest;
        most_exposed =
            halo_bytes(cut, &part->outline) > halo_bytes(cut, &most_exposed->outline) ? part : most_exposed;
    }
    vec_push(&cut->slowest, *largest);
    vec_push(&cut->slowest, *most_exposed);
    cut->slowest.at[1].node = ~largest->node; /* they are two, even if they are one */
}

/* False if the job does not fit. The caller frees the lists either way. */
static bool make_cut(const struct planned_job *job, int64_t nodes, struct cut *cut)
{
    for (int64_t node = 0; node < nodes; node++) {
        vec_push(&cut->parts, predict_node((uint64_t)node, job->speed));
        vec_last(&cut->parts)->most_cells =
            job->memory ? plan_cells_within(job->plan, job->memory) : INT64_MAX;
    }
    if (isinf(placement_share_among_all(cut->footprint, &cut->parts).step_us))
        return false;
    placement_cut(cut->footprint, &cut->parts);
    find_slowest_subdomains(cut);
    return true;
}

/* In links: how fast the most exposed device gets its halo. Its own ports bound that, and so does its share
 * of the narrowest place: the one link above a branch of a plain tree, and else the bisection. */
static double halo_links(const struct cut *cut, const struct shape *shape)
{
    size_t nodes = cut->parts.count, first = 0, count = nodes / 2;
    double narrowest = (double)shape->bisection;
    if (shape->kind == SHAPE_TREE) {
        count = (size_t)shape->branch_hosts;
        first = nodes / count / 2 * count;
        narrowest = 1;
    }
    size_t last = (size_t)min64((int64_t)(first + count), (int64_t)nodes) - 1;
    struct outline branch =
        outline_of_range(&cut->footprint->plan->layout,
                         (struct range){first ? cut->parts.at[first - 1].end : 0, cut->parts.at[last].end});
    double crossing = halo_bytes(cut, &branch);
    double ports = shape->switches ? 1 : 2 * (double)shape->links / (double)shape->hosts;
    return crossing > 0 ? fmin(ports, narrowest * halo_bytes(cut, &cut->slowest.at[1].outline) / crossing)
                        : ports;
}

/* With few nodes, the root's uneven cuts count, whose smaller halos can suit slow links better. */
static double step_on(const struct cut *cut, const struct candidate *candidate, double load)
{
    double link_rate = 0, delay_us = 0, step_us;
    if (cut->parts.count > 1) {
        struct shape shape =
            sizing_make(candidate->shape.kind, (int64_t)cut->parts.count, candidate->switch_ports);
        link_rate = halo_links(cut, &shape) * candidate->interconnect->gigabits * BYTES_PER_GIGABIT;
        /* The last halo to come decides, and some neighbours in the field are far apart in the network. */
        delay_us = ranking_delay_us(candidate->interconnect, &shape, (double)shape.diameter, load);
    }
    bool is_fitted = cut->parts.count <= MOST_NODES_FITTED;
    const part_list *given = is_fitted ? &cut->parts : &cut->slowest;
    part_list parts = {0};
    vec_each (part, given) {
        vec_push(&parts, *part);
        vec_last(&parts)->link_rate = link_rate;
        vec_last(&parts)->link_delay_us = llround(delay_us);
    }
    if (is_fitted) {
        placement_share(cut->footprint, &parts);
        step_us = placement_cut(cut->footprint, &parts).step_us;
    } else {
        step_us = cost_of_cut(cut->footprint, &parts, cost_best_framing(cut->footprint, &parts));
    }
    vec_free(&parts);
    return step_us;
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
    const struct footprint *footprint = footprint_make(job->plan, (struct bytes){0}, pool);
    bool fits = false;
    for (size_t count = 0; count < listed; count++) {
        struct cut cut = {.footprint = footprint};
        fits = make_cut(job, counts[count], &cut);
        for (size_t i = 0; i < ranking.count; i++)
            steps_us[i][count] = fits ? step_on(&cut, &ranking.at[i], requirements->load) : INFINITY;
        vec_free(&cut.parts);
        vec_free(&cut.slowest);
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
