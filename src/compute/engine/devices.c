/* Lists the devices, each with its limits and a first guess at its speed. */
#include "compute/engine/engine.h"

#include "base/units.h"
#include "compute/opencl/opencl.h"
#include "os/clock.h"
#include "os/machine.h"

#include <inttypes.h>

enum { PROBE_CELLS = 4096, PROBE_ROUNDS = 64, PROBE_TRIALS = 5, COPY_TRIALS = 3 };
#define COPY_BYTES (64 * MIB)
/* A step reads and writes a float for each cell. */
#define BYTES_PER_UPDATE 8.0

/* One core's rate on a three-point stencil that stays in its cache. This is plain C, as compiling a kernel
 * would add a second to every node's start. The best trial counts, so that other processes do not. */
static double core_rate(void)
{
    float cells[2][PROBE_CELLS + 2] = {{0}};
    int64_t best_us = INT64_MAX;
    for (int trial = 0; trial < PROBE_TRIALS; trial++) {
        int64_t began_us = clock_awake();
        for (int round = 0; round < PROBE_ROUNDS; round++) {
            const float *from = cells[round % 2];
            float *to = cells[1 - round % 2];
            for (int n = 0; n < PROBE_CELLS; n++)
                to[n + 1] = 0.25F * (from[n] + from[n + 1] + from[n + 2]) + 1;
            __asm__ volatile("" : : "r"(to) : "memory"); /* or the unused result is never computed */
        }
        best_us = min64(best_us, clock_awake() - began_us);
    }
    return (double)PROBE_CELLS * PROBE_ROUNDS * SECOND / (double)max64(best_us, 1);
}

/* A GPU's stencils run at the speed of its memory, which a copy shows. Returns 0 if the device does not work.
 */
static double copy_rate(struct opencl *cl, struct fault *fault)
{
    struct opencl_buffer from = {0}, to = {0};
    int64_t bytes = min64(COPY_BYTES, min64(cl->buffer_bytes, cl->memory / 4)), best_us = INT64_MAX;
    bool ok = opencl_open(cl, fault) && opencl_reserve(cl, &from, bytes, fault) &&
              opencl_reserve(cl, &to, bytes, fault);
    for (int trial = 0; ok && trial < COPY_TRIALS; trial++) {
        int64_t began_us = clock_awake();
        cl_int status =
            clEnqueueCopyBuffer(cl->queue, from.memory, to.memory, 0, 0, (size_t)bytes, 0, NULL, NULL);
        ok = opencl_check(cl, status ? status : clFinish(cl->queue), "copy a buffer", fault);
        best_us = min64(best_us, clock_awake() - began_us);
    }
    opencl_release(&from);
    opencl_release(&to);
    opencl_close(cl);
    return ok ? 2 * (double)bytes / BYTES_PER_UPDATE * SECOND / (double)max64(best_us, 1) : 0;
}

static const char *describe_limits(const struct opencl *cl, struct pool *pool)
{
    const char *size = cl->is_cpu
                           ? pool_format(pool, "threads: %" PRId64 ", vectors of %" PRId64 " bytes",
                                         cl->threads, cl->vector_bytes)
                           : pool_format(pool, "compute units: %" PRId64 ", groups of %" PRId64 " with %s",
                                         cl->units, cl->group_items, units_size(cl->local_bytes).text);
    return pool_format(pool, "%s %s; %s, buffers of %s%s%s%s%s", cl->platform, cl->version, size,
                       units_size(cl->buffer_bytes).text,
                       cl->is_integrated ? "; its memory is the host's" : "", cl->has_f64 ? "" : "; no f64",
                       cl->has_denormals ? "" : "; no denormal floats, so only math: fast",
                       cl->rounds_correctly ? "" : "; no exact division or sqrt of floats");
}

static struct device examine(cl_device_id id, const struct device_options *options, struct pool *pool)
{
    struct opencl cl = opencl_describe(id, options);
    struct fault fault = {0};
    double share = options->cpu_share > 0 ? options->cpu_share : 1;
    double rate = cl.is_cpu && !cl.lack ? core_rate() * (double)cl.threads * share : copy_rate(&cl, &fault);
    return (struct device){.name = pool_text(pool, cl.name),
                           .limits = describe_limits(&cl, pool),
                           .lack = pool_text(pool, fault.error.text),
                           .is_gpu = !cl.is_cpu,
                           .is_integrated = cl.is_integrated,
                           .threads = cl.threads,
                           .leaves_a_core = (double)cl.threads * share <= (double)machine_cores("") - 1,
                           .memory = cl.memory,
                           .nominal = rate};
}

bool engine_list_devices(const struct device_options *options, struct pool *pool, struct device **devices,
                         size_t *count, struct error *error)
{
    opencl_list found = opencl_find(options);
    *count = found.count;
    *devices = pool_alloc(pool, *count, sizeof **devices);
    const char *lacks = "";
    bool any_works = false;
    for (size_t n = 0; n < *count; n++) {
        struct device *device = *devices + n;
        *device = examine(found.at[n], options, pool);
        device->index = (int64_t)n;
        device->identity = opencl_identify(&found, n);
        any_works |= !*device->lack;
        lacks = pool_format(pool, "%s%s%s", lacks, n ? "; " : "", device->lack);
    }
    vec_free(&found);
    return any_works || !*count ||
           error_set(
               error, EXIT_JOB_FAILED,
               "none of the %zu OpenCL devices can be used (%s); check their drivers, or use --devices none",
               *count, lacks);
}
