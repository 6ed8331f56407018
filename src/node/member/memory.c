#include "node/member/memory.h"

#include "step/lifecycle.h"

#define DEFAULT_SHARE 0.75
/* For each thread beyond the first: its stack, and the tile that it computes. */
#define THREAD_BYTES (4 * MIB)

enum { HALO_SHARE_DIVISOR = 16 }; /* the ghost blocks grow with the share of a field */

int64_t memory_share(struct budget budget, const struct device *device, int64_t sharers)
{
    int64_t share =
        budget.bytes / sharers - WORKER_RESERVE_BYTES - max64(device->threads - 1, 0) * THREAD_BYTES;
    share -= max64(share, 0) / HALO_SHARE_DIVISOR;
    if (budget.is_default)
        share = min64(share, (int64_t)(DEFAULT_SHARE * (double)budget.bytes) / sharers);
    /* Of the three generations that a job counts on, a card keeps only the one being saved in the host. */
    if (device->is_gpu && !device->is_integrated && share > 0)
        share = min64(share, INT64_MAX / 3) * 3;
    return device->own_memory > 0 ? min64(device->own_memory, share) : share;
}

void memory_reset(struct budget budget, struct device *devices, struct stepper *steppers, size_t count)
{
    struct step_context *context = steppers->context;
    context->memory = 0;
    for (struct device *device = devices; device < devices + count; device++) {
        if (budget.bytes)
            device->memory = memory_share(budget, device, (int64_t)count);
        context->memory += max64(device->memory, 0);
    }
}

static bool cannot_run(const struct stepper *stepper)
{
    return stepper->device_report.fault == FAULT_UNFIT && !stepper->device_report.attempt;
}

/* The unfit keep what nobody takes, as the queue goes by a node's sum for other jobs too. */
static void take_from_unfit(struct device *devices, const struct stepper *steppers, size_t count,
                            int64_t bytes)
{
    for (size_t i = 0; i < count; i++) {
        int64_t taken = cannot_run(&steppers[i]) ? min64(max64(devices[i].memory, 0), bytes) : 0;
        devices[i].memory -= taken;
        bytes -= taken;
    }
    steppers->context->memory += bytes;
}

/* A worker is told its memory at its start, so one that holds blocks gets more at the next attempt. */
void memory_pass_on(struct budget budget, struct device *devices, struct stepper *steppers, size_t count)
{
    struct step_context *context = steppers->context;
    int64_t sharers = 0;
    for (size_t i = 0; i < count; i++)
        sharers += !cannot_run(&steppers[i]);
    if (!budget.bytes || !context->spec || sharers == (int64_t)count)
        return;
    const struct plan *plan = context->spec->plan;
    for (size_t i = 0; i < count; i++) {
        if (cannot_run(&steppers[i]) || plan_cells_within(plan, devices[i].memory) >= plan->cells)
            continue;
        int64_t gain = memory_share(budget, &devices[i], sharers) - devices[i].memory;
        if (gain <= 0 || !lifecycle_stop_if_idle(&steppers[i]))
            continue;
        devices[i].memory += gain;
        take_from_unfit(devices, steppers, count, gain);
        context->device_reports_changed = true;
        outbox_log(context->peers->out, "device %d has %s for this job, as not all devices can run it",
                   (int)devices[i].index, units_size(devices[i].memory).text);
    }
}
