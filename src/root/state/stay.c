#include "root/state/stay.h"

#include <math.h>

/* A change that is overdue is still expected at any moment. */
static int64_t expected_at(const struct grid *grid, int64_t ms)
{
    return ms ? max64(grid_time_of(grid, ms), grid->out->now + MINUTE) : NEVER;
}

struct stay stay_of(const struct grid *grid, uint64_t node)
{
    const struct node_report *node_report = grid_node_report(grid, node);
    int64_t changes = expected_at(grid, node_report->availability.changes_ms);
    int64_t changes_back = max64(expected_at(grid, node_report->availability.changes_back_ms), changes);
    struct stay stay = *node_report->away
                           ? (struct stay){.from = changes, .until = changes_back, .back_at = NEVER}
                           : (struct stay){.from = grid->out->now, .until = changes, .back_at = changes_back};
    int64_t leaves = max64(grid_leave_time(grid, node), grid->out->now + 1);
    return leaves <= stay.until ? (struct stay){.from = stay.from, .until = leaves, .back_at = NEVER} : stay;
}

double stay_power(const struct node_report *node_report)
{
    double power = 0;
    for (size_t d = 0; d < node_report->devices_count; d++)
        power += fmax(node_report->devices[d].nominal, 0);
    return power * fmin(fmax(1 - node_report->availability.slowdown, 0), 1);
}

double stay_free_power(const struct grid *grid, uint64_t node)
{
    const struct node_report *node_report = grid_node_report(grid, node);
    if (!node_report || node_report->leaving)
        return 0;
    struct stay stay = stay_of(grid, node);
    return stay_power(node_report) * (double)max64(min64(stay.until, grid->out->now + HOUR) - stay.from, 0) /
           HOUR;
}
