#include "root/simulation/faults.h"

#include <inttypes.h>

enum {
    CRASHES_TO_RETIRE = 3, /* a device, for the rest of the job */
    CRASHES_TO_FAIL = 10,  /* at any steps, with no progress past them */
};

struct suspect_device {
    uint64_t node;
    int64_t device;
    int crashes;
    bool is_excluded;
};

static struct suspect_device *find(const struct faults *faults, uint64_t node, int64_t device)
{
    vec_each (suspect, &faults->suspects)
        if (suspect->node == node && suspect->device == device)
            return suspect;
    return NULL;
}

bool faults_excludes(const struct faults *faults, uint64_t node, int64_t device)
{
    const struct suspect_device *suspect = find(faults, node, device);
    return suspect && suspect->is_excluded;
}

bool faults_readmit(struct faults *faults)
{
    bool any = false;
    vec_each (suspect, &faults->suspects) {
        any |= suspect->is_excluded;
        suspect->is_excluded = false;
    }
    return any;
}

void faults_on_progress(struct faults *faults, int64_t step)
{
    if (!faults->crashes || step < faults->crash_steps.end)
        return;
    faults->crashes = 0;
    vec_each (suspect, &faults->suspects)
        suspect->is_excluded &= suspect->crashes >= CRASHES_TO_RETIRE;
}

static struct remedy on_crash(struct faults *faults, const struct node *node, int64_t device,
                              const struct device_report *report)
{
    bool is_repeat = faults->crashes && range_length(range_intersect(faults->crash_steps, report->steps));
    if (!find(faults, node->id, device))
        vec_push(&faults->suspects, (struct suspect_device){.node = node->id, .device = device});
    struct suspect_device *suspect = find(faults, node->id, device);
    suspect->is_excluded = true;
    suspect->crashes += report->fault == FAULT_UNFIT ? CRASHES_TO_RETIRE : 1;
    faults->crash_steps = report->steps;
    char *cause =
        mem_format("a worker on %s failed%s between steps %" PRId64 " and %" PRId64 ": %s", node->name,
                   is_repeat ? " too," : "", report->steps.begin, report->steps.end, report->text);
    bool is_fatal = ++faults->crashes >= CRASHES_TO_FAIL || is_repeat;
    enum remedy_kind kind = !is_fatal                 ? REMEDY_ROLL_BACK
                            : report->steps.begin > 0 ? REMEDY_FAIL_AT_STEP
                                                      : REMEDY_FAIL;
    return (struct remedy){.kind = kind, .cause = cause};
}

struct remedy faults_on_fault(struct faults *faults, const struct node *node, int64_t device,
                              const struct device_report *report, int64_t first_step)
{
    if (report->fault == FAULT_BAD_READ && report->steps.begin <= first_step)
        return (struct remedy){.kind = REMEDY_REFUSE, .cause = mem_text(report->text)};
    if (report->fault == FAULT_BAD_READ || report->fault == FAULT_NOT_FINITE || report->fault == FAULT_UNMET)
        return (struct remedy){.kind = REMEDY_FAIL_AT_STEP, .cause = mem_text(report->text)};
    if (report->fault == FAULT_NO_DATA)
        return (struct remedy){.kind = REMEDY_ROLL_BACK, .cause = mem_text(report->text)};
    return on_crash(faults, node, device, report);
}

void faults_free(struct faults *faults)
{
    vec_free(&faults->suspects);
}
