#include "partition/cost.h"

#include "base/units.h"

#include <math.h>

enum { MOST_SHARED_STEPS = 256, MOST_LONE_STEPS = 4096 };

/* These were measured on Zen 3. Commands and their wake-ups, for each frame: */
#define LONE_FRAME_US 100.0
#define SHARED_FRAME_US 250.0
/* For each hop of a reduction, beside the link's delay: */
#define HOP_US 150.0
/* For each byte that comes or goes. Encryption takes its time from one of the device's threads. */
#define PACKING_US 0.00015
#define ENCRYPTION_US 0.00125
#define MOST_ENCRYPTED_BYTES_A_SECOND 600e6
enum { THREADS_BESIDE_A_GPU = 8 };

/* A link that is full all the time never catches up after a hiccup. */
#define LINK_MARGIN 1.1
/* Long frames delay pauses and moves, so a longer one must bring the time of a step down to this share. */
#define WORTHWHILE_RATIO 0.996
#define LONGEST_FRAME_US (1.0 * SECOND)
#define LONGEST_PASS_US (4.0 * SECOND) /* a frame of one pass */
#define FRAME_GROWTH 1.3

int64_t cost_longest_exchange(const struct job *job)
{
    int64_t steps = job->monitor.every ? job->monitor.every : JOB_MAX_STEPS;
    for (size_t v = 0; v < job->views_count; v++)
        steps = min64(steps, job->views[v].every);
    for (size_t p = 0; p < job->probes_count; p++)
        steps = min64(steps, job->probes[p].every);
    return steps;
}

struct exchange cost_exchange(const struct footprint *footprint, struct company company, int64_t frame_steps)
{
    const struct job *job = footprint->plan->job;
    struct exchange exchange = {.footprint = footprint,
                                .company = company,
                                .frame_steps = frame_steps,
                                .depth = min64(frame_steps, cost_longest_exchange(job))};
    double per_step = 1 / (double)exchange.depth, per_sample = 1 / (double)max64(job->monitor.every, 1);
    for (size_t c = 0; c < footprint->components_count; c++) {
        const struct component *component = &footprint->components[c];
        struct border frame = footprint_needs(footprint, c, exchange.depth).border;
        struct border sample = footprint_needs(footprint, c, 0).border;
        double frames = component->is_written ? per_step : 0, bytes = (double)component->bytes;
        for (int axis = 0; axis < 3; axis++) {
            exchange.below[axis] +=
                bytes * (frames * (double)frame.below[axis] + per_sample * (double)sample.below[axis]);
            exchange.above[axis] +=
                bytes * (frames * (double)frame.above[axis] + per_sample * (double)sample.above[axis]);
        }
    }
    return exchange;
}

struct flow_of_bytes {
    double in, out;
};

static struct flow_of_bytes halo_bytes(const struct exchange *exchange, const struct outline *outline)
{
    struct flow_of_bytes bytes = {0};
    for (int axis = 0; axis < 3; axis++) {
        bytes.in +=
            outline->below[axis] * exchange->below[axis] + outline->above[axis] * exchange->above[axis];
        bytes.out +=
            outline->below[axis] * exchange->above[axis] + outline->above[axis] * exchange->below[axis];
    }
    return bytes;
}

static double transfer_us(const struct exchange *exchange, struct flow_of_bytes bytes, double rate,
                          int64_t delay_us)
{
    double most = fmax(bytes.in, bytes.out);
    if (!exchange->company.is_networked || most <= 0)
        return 0;
    return (double)delay_us / (double)exchange->depth + (rate > 0 ? LINK_MARGIN * most / rate * SECOND : 0);
}

/* The cells that one step reads beyond the faces, and beyond the seams. */
static double layer_of(const struct exchange *exchange, const double below[3], const double above[3])
{
    const struct border *growth = &exchange->footprint->growth;
    double cells = 0;
    for (int axis = 0; axis < 3; axis++)
        cells += below[axis] * (double)growth->below[axis] + above[axis] * (double)growth->above[axis];
    return cells;
}

/* A border is loaded once for each pass, and computed to half of its depth on average. Cutting the interior
 * off makes a seam along about half of each face. */
static double work_of(const struct exchange *exchange, const struct part *part, const struct outline *outline)
{
    double depth = (double)exchange->depth, best = (double)max64(part->best_steps, 1);
    double pass = depth / fmax(round(depth / best), 1);
    double halo = layer_of(exchange, outline->below, outline->above);
    double seams = layer_of(exchange, outline->seams, outline->seams) + halo;
    return outline->cells * (1 + part->pass_cost * fabs(1 / pass - 1 / best)) +
           halo * (depth - 1 + part->pass_cost) / 2 + seams * (pass - 1 + part->pass_cost) / 2;
}

static double reduction_us(const struct exchange *exchange, const struct part *part)
{
    const struct plan *plan = exchange->footprint->plan;
    if (exchange->company.devices < 2 || !plan_waits_for_monitor(plan))
        return 0;
    double hop_us = HOP_US + (exchange->company.is_networked ? (double)part->link_delay_us : 0), hops = 1;
    for (int64_t left = exchange->company.devices; left > REDUCTION_EQUALS;
         left = divide_up(left, REDUCTION_FANOUT))
        hops += 2;
    return hops * hop_us / (double)plan->job->monitor.every;
}

struct step_cost cost_of_part(const struct exchange *exchange, const struct part *part,
                              const struct outline *outline)
{
    struct flow_of_bytes bytes = halo_bytes(exchange, outline);
    double threads = (double)(part->threads ? part->threads : THREADS_BESIDE_A_GPU);
    double byte_us = PACKING_US + (exchange->company.is_networked ? ENCRYPTION_US / threads : 0);
    bool is_shared = exchange->company.devices > 1;
    double steps = (double)(is_shared ? exchange->depth : exchange->frame_steps);
    double frame_us = (is_shared ? SHARED_FRAME_US : LONE_FRAME_US) / steps;
    struct step_cost cost = {.work = work_of(exchange, part, outline),
                             .handling_us = frame_us + (bytes.in + bytes.out) * byte_us,
                             .link_us = transfer_us(exchange, bytes,
                                                    fmin(part->link_rate, MOST_ENCRYPTED_BYTES_A_SECOND),
                                                    part->link_delay_us),
                             .halo_bytes = fmax(bytes.in, bytes.out)};
    double work_us = cost.work / part->weight * SECOND;
    double skin = fmin(1.5 * layer_of(exchange, outline->below, outline->above) * steps / outline->cells, 1);
    cost.total_us = fmax(work_us + cost.handling_us, cost.link_us + skin * work_us + frame_us) +
                    (double)part->stall_us / steps + reduction_us(exchange, part);
    return cost;
}

double cost_of_uplink(const struct exchange *exchange, const struct part *part, const struct outline *zone)
{
    return transfer_us(exchange, halo_bytes(exchange, zone), part->uplink_rate, part->uplink_delay_us);
}

struct company cost_company(const part_list *parts)
{
    struct company company = {0};
    uint64_t node = 0;
    vec_each (part, parts) {
        if (part->outline.cells <= 0)
            continue;
        company.is_networked |= company.devices++ && part->node != node;
        node = part->node;
    }
    return company;
}

double cost_of_cut(const struct footprint *footprint, const part_list *parts, int64_t frame_steps)
{
    struct exchange exchange = cost_exchange(footprint, cost_company(parts), frame_steps);
    double slowest = 0;
    vec_each (part, parts) {
        if (part->outline.cells <= 0)
            continue;
        slowest = fmax(slowest, cost_of_part(&exchange, part, &part->outline).total_us);
        slowest = fmax(slowest, cost_of_uplink(&exchange, part, &part->zone_outline));
    }
    return slowest;
}

int64_t cost_best_pass(const part_list *parts)
{
    const struct part *largest = parts->at;
    vec_each (part, parts)
        largest = part->outline.cells > largest->outline.cells ? part : largest;
    return largest ? max64(largest->best_steps, 1) : 1;
}

/* Tries frames up to the best pass, and then whole numbers of those. */
int64_t cost_best_frame(const struct footprint *footprint, const part_list *parts)
{
    int64_t pass = cost_best_pass(parts), best = 1, most = MOST_LONE_STEPS;
    if (cost_company(parts).devices > 1)
        most = min64(MOST_SHARED_STEPS, cost_longest_exchange(footprint->plan->job));
    double best_us = cost_of_cut(footprint, parts, 1);
    for (int64_t steps = 1; steps < most && (steps < pass || steps < 4 * best);) {
        int64_t longer = max64((int64_t)(FRAME_GROWTH * (double)steps), steps + 1);
        steps = min64(steps < pass ? min64(longer, pass) : divide_up(longer, pass) * pass, most);
        double step_us = cost_of_cut(footprint, parts, steps);
        if (step_us < WORTHWHILE_RATIO * best_us &&
            step_us * (double)steps <= (steps > pass ? LONGEST_FRAME_US : LONGEST_PASS_US)) {
            best_us = step_us;
            best = steps;
        }
    }
    return best;
}
