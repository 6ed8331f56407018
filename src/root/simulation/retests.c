#include "root/simulation/retests.h"

#include <math.h>

/* Steps that take this much longer than the model says may be waiting for a link that has changed. */
#define SURPRISE 1.3
#define FULL_LINK 0.9
#define FRAMES_BETWEEN_TESTS 40
#define FIRST_TEST_GAP_US (2 * SECOND)
#define LONGEST_TEST_GAP_US HOUR

void retests_start(struct retests *retests)
{
    retests->busy_links = BUSY_LINKS_WORK;
    retests->slow_links.done_at = retests->surprises.done_at = retests->attempt->grid->out->now;
}

static bool is_due(struct backoff *backoff, int64_t now, struct placement placement)
{
    int64_t rest_us = now - backoff->done_at;
    double frame_us = placement.step_us * (double)placement.framing.steps;
    int64_t gap_us =
        max64(max64(backoff->gap_us, FIRST_TEST_GAP_US), (int64_t)fmin(FRAMES_BETWEEN_TESTS * frame_us, DAY));
    if (rest_us < gap_us)
        return false;
    *backoff = (struct backoff){.done_at = now,
                                .gap_us = rest_us > 4 * gap_us ? 0 : min64(2 * gap_us, LONGEST_TEST_GAP_US)};
    return true;
}

static bool is_held_by_link(const struct footprint *footprint, struct placement placement,
                            const struct exchange *exchange, const struct part *part)
{
    if (part->had_cells) {
        struct step_cost cost = cost_of_part(exchange, part, &part->outline);
        double step_us = placement.step_us, work_us = cost.work / part->weight * SECOND;
        /* A share that was cut down to suit the link leaves that short of full, and the device mostly idle.
         */
        return cost.link_us > FULL_LINK * step_us || (cost.link_us > 2 * work_us && 2 * work_us < step_us);
    }
    enum hindrance hindrance = placement_hindrance(footprint, part, placement);
    return hindrance == HINDRANCE_LINK || hindrance == HINDRANCE_UPLINK;
}

void retests_review(struct retests *retests, const struct footprint *footprint, const part_list *parts,
                    struct placement placement)
{
    const struct attempt *attempt = retests->attempt;
    int64_t now = attempt->grid->out->now;
    struct exchange exchange = cost_exchange(footprint, cost_company(parts), placement.framing);
    bool tests_slow = is_due(&retests->slow_links, now, placement);
    if (exchange.company.is_networked && !attempt->spec->job->loops_count &&
        attempt->step_us > SURPRISE * placement.step_us && is_due(&retests->surprises, now, placement))
        retests->busy_links = BUSY_LINKS_DRAIN;
    for (const struct part *part = parts->at; tests_slow && part < parts->at + parts->count; part++) {
        if (part->weight <= 0 || !is_held_by_link(footprint, placement, &exchange, part))
            continue;
        if (part->had_cells)
            retests->busy_links = BUSY_LINKS_DRAIN;
        else
            link_tests_want(&attempt->grid->link_tests, part->node);
    }
}

bool retests_advance(struct retests *retests, const struct assignment *assignment)
{
    struct link_tests *tests = &retests->attempt->grid->link_tests;
    if (retests->busy_links == BUSY_LINKS_DRAIN && !retests->attempt->windows.count) {
        for (size_t i = 0; i < assignment->subdomains_count; i++)
            link_tests_want(tests, assignment->subdomains[i].node);
        retests->busy_links = BUSY_LINKS_TESTED;
    }
    if (retests->busy_links == BUSY_LINKS_TESTED && !tests->round && !tests->has_wishes)
        retests->busy_links = BUSY_LINKS_WORK;
    return retests->busy_links != BUSY_LINKS_WORK;
}
