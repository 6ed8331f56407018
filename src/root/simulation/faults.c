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
    vec_each (suspect, &coordinator->faults.suspects)
        if (suspect->node == node && suspect->device == device)
            return suspect;
    return NULL;
}

bool faults_quarantines(const struct coordinator *coordinator, uint64_t node, int64_t device)
{
    const struct suspect_device *suspect = find(coordinator, node, device);
    return suspect && suspect->is_quarantined;
}

bool faults_end_quarantines(struct coordinator *coordinator)
{
    bool any = false;
    vec_each (suspect, &coordinator->faults.suspects) {
        any |= suspect->is_quarantined;
        suspect->is_quarantined = false;
    }
    return any;
}

void faults_on_progress(struct coordinator *coordinator)
{
    struct faults *faults = &coordinator->faults;
    if (!faults->crashes || coordinator->step < faults->crash_steps.end)
        return;
    faults->crashes = 0;
    vec_each (suspect, &faults->suspects)
        suspect->is_quarantined &= suspect->crashes >= CRASHES_TO_RETIRE;
}

static void on_crash(struct coordinator *coordinator, const struct node *node, int64_t device,
                     const struct device_report *device_report)
{
    struct faults *faults = &coordinator->faults;
    bool is_repeat =
        faults->crashes && range_length(range_intersect(faults->crash_steps, device_report->steps));
    if (!find(coordinator, node->id, device))
        vec_push(&faults->suspects, (struct suspect_device){.node = node->id, .device = device});
    struct suspect_device *suspect = find(coordinator, node->id, device);
    suspect->is_quarantined = true;
    suspect->crashes += device_report->fault == FAULT_UNFIT ? CRASHES_TO_RETIRE : 1;
    faults->crash_steps = device_report->steps;
    char *cause = mem_format("a worker on %s failed%s between steps %" PRId64 " and %" PRId64 ": %s",
                             node->name, is_repeat ? " too," : "", device_report->steps.begin,
                             device_report->steps.end, device_report->text);
    bool is_fatal = ++faults->crashes >= CRASHES_TO_FAIL || is_repeat;
    if (is_fatal && device_report->steps.begin <= 0)
        coordinator_fail(coordinator, EXIT_JOB_FAILED, cause);
    else if (is_fatal)
        coordinator_fail_at(coordinator, device_report->steps.begin, cause);
    else
        coordinator_roll_back(coordinator, cause);
    free(cause);
}

void coordinator_on_node_report(struct coordinator *coordinator, const struct node *node,
                                const struct node_report *node_report)
{
    for (size_t d = 0; d < node_report->device_reports_count; d++) {
        const struct device_report *device_report = &node_report->device_reports[d];
        if (!device_report->fault || !coordinator->attempt || device_report->attempt != coordinator->attempt)
            continue;
        if (device_report->fault == FAULT_BAD_READ && !device_report->steps.begin)
            coordinator_fail(coordinator, EXIT_BAD_INPUT, device_report->text);
        else if (device_report->fault == FAULT_BAD_READ || device_report->fault == FAULT_NOT_FINITE)
            coordinator_fail_at(coordinator, device_report->steps.begin, device_report->text);
        else if (device_report->fault == FAULT_NO_DATA)
            coordinator_roll_back(coordinator, device_report->text);
        else
            on_crash(coordinator, node, (int64_t)d, device_report);
    }
}
