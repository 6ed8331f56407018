#include "compute/engine/inspect.h"

#include "bandwidth_text.h"
#include "base/units.h"
#include "compute/opencl/opencl.h"
#include "os/clock.h"

#include <math.h>

CODEC_DEFINE(device_facts, DEVICE_FACTS_FIELDS);
CODEC_DEFINE(inspection, INSPECTION_FIELDS);

enum { MOST_GROUP_ITEMS = 256, ITEM_BYTES = 16, ROUNDS = 5, MOST_COPIES = 1024 };
#define MOST_BUFFER_BYTES (512 * MIB) /* far more than a cache holds */
#define ROUND_US (100 * MILLISECOND)  /* long beside a launch, and beside the gaps between polls */

void inspect_devices(const struct device_options *options, struct pool *pool, struct inspection *inspection)
{
    opencl_list found = opencl_find(options);
    inspection->devices = pool_alloc(pool, found.count, sizeof *inspection->devices);
    inspection->devices_count = found.count;
    for (size_t n = 0; n < found.count; n++) {
        struct opencl cl = opencl_describe(found.at[n], options);
        inspection->devices[n] = (struct device_facts){.index = (int64_t)n,
                                                       .name = pool_text(pool, cl.name),
                                                       .version = pool_text(pool, cl.version),
                                                       .lack = cl.lack,
                                                       .is_cpu = cl.is_cpu,
                                                       .is_integrated = cl.is_integrated,
                                                       .has_f64 = cl.has_f64,
                                                       .has_denormals = cl.has_denormals,
                                                       .rounds_correctly = cl.rounds_correctly,
                                                       .may_drive_display = cl.may_drive_display,
                                                       .memory = cl.memory,
                                                       .buffer_bytes = cl.buffer_bytes,
                                                       .units = cl.units,
                                                       .group_items = cl.group_items,
                                                       .local_bytes = cl.local_bytes};
    }
    vec_free(&found);
}

struct copier {
    struct opencl cl;
    cl_program program;
    struct opencl_kernel fill, move;
    struct opencl_buffer from, to;
};

static bool set_up(struct copier *copier, struct pool *pool, struct fault *fault)
{
    struct opencl *cl = &copier->cl;
    int64_t group = MOST_GROUP_ITEMS, unit = group * ITEM_BYTES;
    int64_t bytes = max64(min64(MOST_BUFFER_BYTES, min64(cl->buffer_bytes, cl->memory / 4)) / unit, 1) * unit;
    const char *log;
    while (group > max64(cl->group_items, 1))
        group /= 2;
    if (!opencl_open(cl, fault))
        return false;
    copier->program = opencl_build(cl, kernel_bandwidth, "-cl-std=CL1.2", pool, &log, fault);
    return copier->program && opencl_kernel(cl, copier->program, "gn_fill", group, &copier->fill, fault) &&
           opencl_kernel(cl, copier->program, "gn_move", group, &copier->move, fault) &&
           opencl_reserve(cl, &copier->from, bytes, fault) && opencl_reserve(cl, &copier->to, bytes, fault) &&
           opencl_launch(cl, &copier->fill, bytes / ITEM_BYTES,
                         (struct opencl_argument[]){OPENCL_ARGUMENT(copier->from.memory), {NULL}}, fault) &&
           opencl_wait(cl, fault);
}

static bool queue_copy(struct copier *copier, bool by_kernel, struct fault *fault)
{
    const struct opencl *cl = &copier->cl;
    const struct opencl_argument arguments[] = {
        OPENCL_ARGUMENT(copier->from.memory), OPENCL_ARGUMENT(copier->to.memory), {NULL}};
    if (by_kernel)
        return opencl_launch(cl, &copier->move, copier->from.bytes / ITEM_BYTES, arguments, fault);
    return opencl_check(cl,
                        clEnqueueCopyBuffer(cl->queue, copier->from.memory, copier->to.memory, 0, 0,
                                            (size_t)copier->from.bytes, 0, NULL, NULL),
                        "copy a buffer", fault);
}

/* Raises `best` to the rate of its best round. */
static bool time_copies(struct copier *copier, bool by_kernel, double *best, struct fault *fault)
{
    for (int64_t round = 0, copies = 1; round < ROUNDS; round++) {
        int64_t began_us = clock_awake();
        for (int64_t n = 0; n < copies; n++)
            if (!queue_copy(copier, by_kernel, fault))
                return false;
        if (!opencl_wait(&copier->cl, fault))
            return false;
        int64_t took_us = max64(clock_awake() - began_us, 1);
        *best = fmax(*best, 2 * (double)(copier->from.bytes * copies) * SECOND / (double)took_us);
        copies = clamp64(copies * ROUND_US / took_us, 1, MOST_COPIES);
    }
    return true;
}

/* The faster of two ways counts: a CPU runtime's own copy uses one thread, and a card's may beat a kernel. */
void inspect_bandwidth(const struct device_options *options, struct pool *pool, struct inspection *inspection)
{
    opencl_list found = opencl_find(options);
    bool exists = options->device_index >= 0 && options->device_index < (int64_t)found.count;
    struct copier copier = {0};
    struct fault fault = {0};
    if (exists)
        copier.cl = opencl_describe(found.at[options->device_index], options);
    vec_free(&found);
    if (!exists || !set_up(&copier, pool, &fault) ||
        !time_copies(&copier, true, &inspection->copy_rate, &fault) ||
        !time_copies(&copier, false, &inspection->copy_rate, &fault))
        inspection->failure = exists ? pool_text(pool, fault.error.text) : "the device has vanished";
    inspection->copy_bytes = copier.from.bytes;
    opencl_release(&copier.from);
    opencl_release(&copier.to);
    opencl_kernel_free(&copier.fill);
    opencl_kernel_free(&copier.move);
    if (copier.program)
        clReleaseProgram(copier.program);
    opencl_close(&copier.cl);
}
