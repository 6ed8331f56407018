/* Whose fault a fault is. A crash may be the device's, so the job tries the same steps without it.
 * If they crash again, it is the kernel's. */
#include "root/simulation/coordinator.h"

#include <inttypes.h>

enum {
    CRASHES_TO_RETIRE = 3, /* a device, for the rest of the job */
    CRASHES_TO_FAIL = 10,  /* at any steps, with no progress past them */
};

static struct suspect_device *find(const struct coordinator *coordinator, uint64_t node, int64_t device)
{
    vec_each (suspect, &coordinator->blame.suspects)
        if (suspect->node == node && suspect->device == device)
            return suspect;
    return NULL;
}

bool blame_benches(const struct coordinator *coordinator, uint64_t node, int64_t device)
{
    const struct suspect_device *suspect = find(coordinator, node, device);
    return suspect && suspect->is_benched;
}

bool blame_pardon(struct coordinator *coordinator)
{
    bool any = false;
    vec_each (suspect, &coordinator->blame.suspects) {
        any |= suspect->is_benched;
        suspect->is_benched = false;
    }
    return any;
}

void blame_on_progress(struct coordinator *coordinator)
{
    struct blame *blame = &coordinator->blame;
    if (!blame->crashes || coordinator->step < blame->crash_steps.end)
        return;
    blame->crashes = 0;
    vec_each (suspect, &blame->suspects)
        suspect->is_benched &= suspect->crashes >= CRASHES_TO_RETIRE;
}

static void on_crash(struct coordinator *coordinator, const struct node *node, int64_t device,
                     const struct gauge *gauge)
{
    struct blame *blame = &coordinator->blame;
    bool is_repeat = blame->crashes && range_length(range_intersect(blame->crash_steps, gauge->steps));
    if (!find(coordinator, node->id, device))
        vec_push(&blame->suspects, (struct suspect_device){.node = node->id, .device = device});
    struct suspect_device *suspect = find(coordinator, node->id, device);
    suspect->is_benched = true;
    suspect->crashes += gauge->fault == FAULT_UNFIT ? CRASHES_TO_RETIRE : 1;
    blame->crash_steps = gauge->steps;
    char *cause =
        mem_format("a worker on %s failed%s between steps %" PRId64 " and %" PRId64 ": %s", node->name,
                   is_repeat ? " too," : "", gauge->steps.begin, gauge->steps.end, gauge->text);
    bool is_fatal = ++blame->crashes >= CRASHES_TO_FAIL || is_repeat;
    if (is_fatal && gauge->steps.begin <= 0)
        coordinator_fail(coordinator, EXIT_JOB_FAILED, cause);
    else if (is_fatal)
        coordinator_fail_at(coordinator, gauge->steps.begin, cause);
    else
        coordinator_roll_back(coordinator, cause);
    free(cause);
}

void coordinator_on_vitals(struct coordinator *coordinator, const struct node *node,
                           const struct vitals *vitals)
{
    for (size_t d = 0; d < vitals->gauges_count; d++) {
        const struct gauge *gauge = &vitals->gauges[d];
        if (!gauge->fault || !coordinator->attempt || gauge->attempt != coordinator->attempt)
            continue;
        if (gauge->fault == FAULT_BAD_READ && !gauge->steps.begin)
            coordinator_fail(coordinator, EXIT_BAD_INPUT, gauge->text);
        else if (gauge->fault == FAULT_BAD_READ || gauge->fault == FAULT_NOT_FINITE)
            coordinator_fail_at(coordinator, gauge->steps.begin, gauge->text);
        else if (gauge->fault == FAULT_NO_DATA)
            coordinator_roll_back(coordinator, gauge->text);
        else
            on_crash(coordinator, node, (int64_t)d, gauge);
    }
}
