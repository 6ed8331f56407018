#include "partition/cost.h"

#include "base/units.h"
#include "job/cadence.h"

#include <math.h>

enum { MOST_SHARED_STEPS = 256, MOST_LONE_STEPS = 4096 };

/* These were measured on Zen 3. Commands and their wake-ups, for each frame: */
#define LONE_FRAME_US 100.0
#define SHARED_FRAME_US 100.0
/* And for each exchange: */
#define EXCHANGE_US 150.0
/* For each hop of a halo or a reduction, beside the link's delay: */
#define HOP_US 150.0
/* For each byte that comes or goes. Encryption takes its time from one of the device's threads. */
#define PACKING_US 0.00015
#define ENCRYPTION_US 0.00125
#define MOST_ENCRYPTED_BYTES_A_SECOND 600e6
enum { THREADS_WITH_A_FREE_CORE = 8 }; /* with one, it costs as little as it would so many */

/* A link that is full all the time never catches up after a hiccup. */
#define LINK_MARGIN 1.1
/* Long frames delay pauses and moves, so a longer one must bring the time of a step down to this share. */
#define WORTHWHILE_RATIO 0.996
#define LONGEST_FRAME_US (1.0 * SECOND)
#define LONGEST_PASS_US (4.0 * SECOND) /* a frame of one pass */
#define FRAME_GROWTH 1.3

struct face_bytes {
    double below[3], above[3];
};

static void add_bytes(struct face_bytes *sum, const struct component *component, struct reads needs)
{
    for (int axis = 0; axis < 3; axis++) {
        sum->below[axis] += (double)(component->bytes * needs.border.below[axis]);
        sum->above[axis] += (double)(component->bytes * needs.border.above[axis]);
    }
}

/* One that happens so many times in a step. */
static void add_exchange(struct exchange *exchange, struct face_bytes bytes, double times)
{
    double any = 0;
    for (int axis = 0; axis < 3; axis++) {
        exchange->below[axis] += times * bytes.below[axis];
        exchange->above[axis] += times * bytes.above[axis];
        exchange->in_turn[axis] += times * fmax(bytes.below[axis], bytes.above[axis]);
        any += bytes.below[axis] + bytes.above[axis];
    }
    exchange->exchanges += any > 0 ? times : 0;
}

/* Constant fields cross only once, and so do not count. A step with loops counts as one in which each stage
 * runs once, as it does in the devices' weights. */
struct exchange cost_exchange(const struct footprint *footprint, struct company company,
                              struct framing framing)
{
    const struct job *job = footprint->plan->job;
    struct exchange exchange = {.footprint = footprint,
                                .company = company,
                                .framing = framing,
                                .depth =
                                    min64(framing.steps, framing.is_thin ? footprint->plan->first_stop
                                                                         : footprint->plan->first_break)};
    size_t legs = footprint->plan->legs.count;
    for (size_t stage = 0; stage < (legs ? legs : framing.is_thin ? job->stages_count : 1); stage++) {
        struct face_bytes bytes = {0};
        for (size_t c = 0; c < footprint->components_count; c++)
            if (footprint->components[c].changes)
                add_bytes(&bytes, &footprint->components[c],
                          legs              ? footprint_leg_needs(footprint, stage, c)
                          : framing.is_thin ? footprint_stage_needs(footprint, stage, c)
                                            : footprint_needs(footprint, c, exchange.depth));
        add_exchange(&exchange, bytes, framing.is_thin ? 1 : 1 / (double)exchange.depth);
    }
    struct face_bytes sample = {0};
    for (size_t c = 0; c < footprint->components_count; c++)
        add_bytes(&sample, &footprint->components[c], footprint_needs(footprint, c, 0));
    add_exchange(&exchange, sample, 1 / (double)max64(job->monitor.every, exchange.depth));
    return exchange;
}

struct flow_of_bytes {
    double in, out;
    double longer; /* the bytes that the link must carry one after the other */
};

static struct flow_of_bytes halo_bytes(const struct exchange *exchange, const struct outline *outline)
{
    struct flow_of_bytes bytes = {0};
    for (int axis = 0; axis < 3; axis++) {
        bytes.in +=
            outline->below[axis] * exchange->below[axis] + outline->above[axis] * exchange->above[axis];
        bytes.out +=
            outline->below[axis] * exchange->above[axis] + outline->above[axis] * exchange->below[axis];
        bytes.longer += fmax(outline->below[axis], outline->above[axis]) * exchange->in_turn[axis];
    }
    bytes.longer = fmax(bytes.longer, fmax(bytes.in, bytes.out));
    return bytes;
}

static double transfer_us(const struct exchange *exchange, struct flow_of_bytes bytes, double rate,
                          int64_t delay_us)
{
    double most = bytes.longer;
    if (!exchange->company.is_networked || most <= 0)
        return 0;
    return ((double)delay_us + HOP_US) * exchange->exchanges +
           (rate > 0 ? LINK_MARGIN * most / rate * SECOND : 0);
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

struct workload {
    double work;
    double waiting; /* the part of it that cannot begin before the halos have come */
};

/* A border is loaded once for each pass, and computed to half of its depth on average. Cutting the interior
 * off makes a seam along about half of each face. */
static struct workload deep_work(const struct exchange *exchange, const struct part *part,
                                 const struct outline *outline)
{
    if (exchange->footprint->plan->legs.count)
        return (struct workload){.work = outline->cells, .waiting = outline->cells};
    double depth = (double)exchange->depth, best = (double)max64(part->best_steps, 1);
    double pass = depth / fmax(round(depth / best), 1);
    double halo = layer_of(exchange, outline->below, outline->above);
    double seams = layer_of(exchange, outline->seams, outline->seams) + halo;
    double work = outline->cells * (1 + part->pass_cost * fabs(1 / pass - 1 / best)) +
                  halo * (depth - 1 + part->pass_cost) / 2 + seams * (pass - 1 + part->pass_cost) / 2;
    return (struct workload){.work = work, .waiting = work * fmin(1.5 * halo * depth / outline->cells, 1)};
}

/* The skin goes from twice the frame's depth to once that, with a pass for each stage. */
static struct workload thin_work(const struct exchange *exchange, const struct part *part,
                                 const struct outline *outline)
{
    double depth = (double)exchange->depth, best = (double)max64(part->best_steps, 1);
    double layer = layer_of(exchange, outline->below, outline->above);
    double passes = (1 + (double)exchange->footprint->plan->job->stages_count) / 2;
    double skin =
        fmin(layer * (1.5 * depth - 0.5), outline->cells) * (1 + part->pass_cost * (passes - 1 / best));
    double interior =
        fmax(outline->cells - layer * depth, 0) * (1 + part->pass_cost * fabs(1 / depth - 1 / best));
    double borders =
        (layer + layer_of(exchange, outline->seams, outline->seams)) * (depth - 1 + part->pass_cost) / 2;
    return (struct workload){.work = skin + interior + borders, .waiting = skin};
}

/* Two more generations of the skin and its ghosts, in whole blocks, must fit beside the subdomain. A node
 * keeps a sixteenth of its memory for that. */
static bool has_room_for_skin(const struct exchange *exchange, const struct part *part,
                              const struct outline *outline)
{
    const int64_t *side = exchange->footprint->plan->layout.block_shape;
    double cells = layer_of(exchange, outline->below, outline->above) * 2 * (double)exchange->depth;
    for (int axis = 0; axis < 3; axis++)
        cells += (outline->below[axis] + outline->above[axis]) * 1.5 * (double)side[axis];
    return 2 * cells / 3 <= (double)part->most_cells * 16 / 15 - outline->cells;
}

static double reduction_us(const struct exchange *exchange, const struct part *part)
{
    const struct plan *plan = exchange->footprint->plan;
    double reductions = plan_waits_for_monitor(plan) ? 1 / (double)plan->job->monitor.every : 0;
    vec_each (leg, &plan->legs)
        reductions += plan->job->stages[leg->end - 1].totals_count > 0;
    if (exchange->company.devices < 2)
        return 0;
    double hop_us = HOP_US + (exchange->company.is_networked ? (double)part->link_delay_us : 0), hops = 1;
    for (int64_t left = exchange->company.devices; left > REDUCTION_EQUALS;
         left = divide_up(left, REDUCTION_FANOUT))
        hops += 2;
    return hops * hop_us * reductions;
}

struct step_cost cost_of_part(const struct exchange *exchange, const struct part *part,
                              const struct outline *outline)
{
    struct flow_of_bytes bytes = halo_bytes(exchange, outline);
    double threads = (double)(part->threads ? part->threads : THREADS_WITH_A_FREE_CORE);
    double byte_us = PACKING_US + (exchange->company.is_networked ? ENCRYPTION_US / threads : 0);
    bool is_shared = exchange->company.devices > 1;
    double steps = (double)(is_shared ? exchange->depth : exchange->framing.steps);
    double frame_us = is_shared
                          ? SHARED_FRAME_US * fmax((double)exchange->footprint->plan->legs.count, 1) / steps +
                                EXCHANGE_US * exchange->exchanges
                          : LONE_FRAME_US / steps;
    struct workload load = (exchange->framing.is_thin ? thin_work : deep_work)(exchange, part, outline);
    struct step_cost cost = {.work = load.work,
                             .handling_us = frame_us + (bytes.in + bytes.out) * byte_us,
                             .link_us = transfer_us(exchange, bytes,
                                                    fmin(part->link_rate, MOST_ENCRYPTED_BYTES_A_SECOND),
                                                    part->link_delay_us),
                             .halo_bytes = fmax(bytes.in, bytes.out)};
    double update_us = SECOND / part->weight;
    cost.total_us =
        fmax(load.work * update_us + cost.handling_us, cost.link_us + load.waiting * update_us + frame_us) +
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

double cost_of_cut(const struct footprint *footprint, const part_list *parts, struct framing framing)
{
    struct exchange exchange = cost_exchange(footprint, cost_company(parts), framing);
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

static bool all_have_room_for_skin(const struct footprint *footprint, const part_list *parts,
                                   struct framing framing)
{
    struct exchange exchange = cost_exchange(footprint, cost_company(parts), framing);
    vec_each (part, parts)
        if (part->outline.cells > 0 && !has_room_for_skin(&exchange, part, &part->outline))
            return false;
    return true;
}

/* Tries deep halos for frames up to the best pass, and then for whole numbers of those. Thin ones take one
 * pass. */
struct framing cost_best_framing(const struct footprint *footprint, const part_list *parts)
{
    const struct job *job = footprint->plan->job;
    bool is_shared = cost_company(parts).devices > 1;
    int64_t pass = cost_best_pass(parts);
    int64_t most = is_shared ? min64(MOST_SHARED_STEPS, footprint->plan->first_break) : MOST_LONE_STEPS;
    /* A thin frame's length is fixed before the devices know the time. */
    int64_t most_thin =
        is_shared && !footprint->plan->legs.count && !cadence_has_clock(job)
            ? min64(min64(pass, footprint->plan->first_stop), MOST_THIN_STAGES / (int64_t)job->stages_count)
            : 0;
    struct framing best = {.steps = 1};
    double best_us = cost_of_cut(footprint, parts, best);
    for (int64_t steps = 1, tried = 0; tried < most && (steps <= pass || steps < 4 * best.steps);) {
        for (int is_thin = 0; is_thin <= (steps <= most_thin); is_thin++) {
            struct framing framing = {.steps = steps, .is_thin = is_thin};
            double step_us = cost_of_cut(footprint, parts, framing);
            if (step_us < WORTHWHILE_RATIO * best_us &&
                step_us * (double)steps <= (steps > pass ? LONGEST_FRAME_US : LONGEST_PASS_US) &&
                (!is_thin || all_have_room_for_skin(footprint, parts, framing))) {
                best_us = step_us;
                best = framing;
            }
        }
        tried = steps;
        steps = max64((int64_t)(FRAME_GROWTH * (double)steps), steps + 1);
        steps = min64(tried < pass ? min64(steps, pass) : divide_up(steps, pass) * pass, most);
    }
    return best;
}
