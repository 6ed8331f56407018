/* The GPU's queue. The host waits only for launches that have others behind them, and takes results when
 * the frame ends. */
#include "compute/driver/gpu.h"

enum { BATCH_LAUNCHES = 64, STAGED_ALIGNMENT = 8 };
static const double BATCH_NS = 20e6;

static void forget(struct batch *batch)
{
    if (batch->marker)
        clReleaseEvent(batch->marker);
    pool_free(&batch->pool);
    *batch = (struct batch){0};
}

void gpu_forget_batches(struct gpu *gpu)
{
    for (size_t n = 0; n < GPU_BATCHES; n++)
        forget(&gpu->batches[n]);
}

static bool close_batch(struct gpu *gpu, struct fault *fault)
{
    const struct opencl *cl = gpu->base.cl;
    struct batch *oldest = &gpu->batches[GPU_BATCHES - 1];
    if (!opencl_mark(cl, &gpu->batches->marker, fault) ||
        (oldest->marker && !opencl_wait_for(cl, oldest->marker, fault)))
        return false;
    gpu->base.pace->progress |= oldest->marker != NULL;
    forget(oldest);
    memmove(gpu->batches + 1, gpu->batches, sizeof gpu->batches - sizeof *gpu->batches);
    *gpu->batches = (struct batch){0};
    return true;
}

bool gpu_launch(struct gpu *gpu, const struct opencl_kernel *kernel, int64_t groups, double ns,
                const struct opencl_argument *arguments, struct fault *fault)
{
    struct batch *open = gpu->batches;
    open->ns += ns;
    return opencl_launch(gpu->base.cl, kernel, groups * gpu->group, arguments, fault) &&
           ((++open->launches < BATCH_LAUNCHES && open->ns < BATCH_NS) || close_batch(gpu, fault));
}

bool gpu_drain(struct gpu *gpu, struct fault *fault)
{
    for (size_t n = GPU_BATCHES; n-- > 1;) {
        if (gpu->batches[n].marker && !opencl_wait_for(gpu->base.cl, gpu->batches[n].marker, fault))
            return false;
        gpu->base.pace->progress |= gpu->batches[n].marker != NULL;
    }
    if (!opencl_wait(gpu->base.cl, fault))
        return false;
    gpu->base.pace->progress = 1;
    gpu_forget_batches(gpu);
    return true;
}

static void hand_over(const struct job *job, const struct delivery *delivery, const void *staged)
{
    if (delivery->cells)
        memcpy(delivery->cells, staged, (size_t)delivery->bytes);
    if (delivery->totals)
        totals_merge(delivery->totals, job, delivery->stage, staged);
}

/* A read that does not wait would: runtimes finish all work before they copy to pageable memory. */
bool gpu_deliver(struct gpu *gpu, struct fault *fault)
{
    const struct delivery *first = gpu->deliveries.at;
    bool is_direct = gpu->deliveries.count == 1 && first->cells;
    uint8_t *staged = is_direct ? first->cells : mem_zeroed((size_t)gpu->staged_bytes, 1);
    bool ok = gpu_drain(gpu, fault) &&
              (!gpu->deliveries.count ||
               opencl_read_now(gpu->base.cl, gpu->staging.memory, staged, gpu->staged_bytes, fault));
    if (!is_direct) {
        vec_each (delivery, &gpu->deliveries)
            hand_over(gpu->base.model->job, delivery, staged + delivery->offset);
        free(staged);
    }
    gpu->deliveries.count = 0;
    gpu->staged_bytes = 0;
    return ok;
}

bool gpu_stage(struct gpu *gpu, struct delivery *delivery, struct fault *fault)
{
    int64_t offset = divide_up(gpu->staged_bytes, STAGED_ALIGNMENT) * STAGED_ALIGNMENT;
    if (offset + delivery->bytes > gpu->staging.bytes) {
        int64_t wanted = max64(min64(2 * (offset + delivery->bytes), GPU_STAGING_BYTES), delivery->bytes);
        if (!gpu_deliver(gpu, fault) || !opencl_reserve(gpu->base.cl, &gpu->staging, wanted, fault))
            return false;
        offset = 0;
    }
    delivery->offset = offset;
    gpu->staged_bytes = offset + delivery->bytes;
    vec_push(&gpu->deliveries, *delivery);
    return true;
}
