/* The OpenCL engine inside a worker process: it compiles one job for one device, holds the owned blocks, and
 * carries out the commands of proto/worker.h. One thread calls it, and every call blocks. */
#pragma once

#include "base/error.h"
#include "proto/worker.h"

struct engine_options {
    const char *cache_dir; /* for compiled kernels and calibrations; NULL for none */
    int64_t device_index;  /* as engine_list_devices numbers it */
    int threads;           /* for a CPU device; 0 for every core */
    double cpu_share;      /* of the time that each thread may work, in (0, 1]; 0 counts as 1 */
    int64_t memory;        /* the most bytes of field data; 0 for what the device has */
    /* May be NULL. Called as a long command gets on, and never while a kernel hangs. It may come from a
     * thread of the engine's, but only during a call into the engine, and never twice at once. */
    void (*alive)(void *context);
    void *context;
};

/* Both of these set the OpenCL runtime's environment variables, so call them before starting any thread. The
 * runtime reads them once: the first call in a process decides the threads and the cache. */

/* Having no device is no error. */
bool engine_list_devices(const struct engine_options *options, struct pool *pool, struct device **devices,
                         size_t *count, struct error *error);
struct engine *engine_create(const struct engine_options *options, struct error *error);

/* `answer` has work->answer_bytes bytes. Fills all of `done`, whose text and lists live in the pool. Keeps no
 * pointer to the bulk or the answer. */
void engine_run(struct engine *engine, const struct work *work, struct bytes bulk, uint8_t *answer,
                struct pool *pool, struct work_done *done);

/* After WORK_LOAD: a line for each stage that runs unvectorised on this device, or "". */
const char *engine_vectorisation_report(struct engine *engine, struct pool *pool);

/* Accepts NULL. */
void engine_free(struct engine *engine);
