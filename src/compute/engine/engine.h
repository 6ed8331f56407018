/* The OpenCL engine inside a worker process: it compiles one job for one device, holds the owned blocks, and
 * carries out the commands of proto/worker.h. One thread calls it, and every call blocks. */
#pragma once

#include "base/error.h"
#include "compute/opencl/options.h"
#include "proto/worker.h"

struct engine;
struct plan;

/* Both of these set the OpenCL runtime's environment variables, so call them before starting any thread. The
 * runtime reads them once: the first call in a process decides the threads and the cache. */

/* Those that can run no job have a `lack`. Having no device is no error, but having only such ones is. */
bool engine_list_devices(const struct device_options *options, struct pool *pool, struct device **devices,
                         size_t *count, struct error *error);
struct engine *engine_create(const struct device_options *options, struct error *error);

/* `answer` has work->answer_bytes bytes. Fills all of `done`, whose text and lists live in the pool. Keeps no
 * pointer to the bulk or the answer. */
void engine_run(struct engine *engine, const struct work *work, struct bytes bulk, uint8_t *answer,
                struct pool *pool, struct work_done *done);

/* How long the present command would have taken so far with the device to itself. `alive` may call this. */
int64_t engine_unstalled_us(const struct engine *engine);

/* After WORK_LOAD: a line for each stage that runs unvectorised on this device, or "". */
const char *engine_vectorisation_report(struct engine *engine, struct pool *pool);

/* NULL until a job is loaded. */
const struct plan *engine_plan(const struct engine *engine);
/* Another engine on the same device, with the same job loaded and no blocks. Free it before the first. */
struct engine *engine_copy(const struct engine *first, struct error *error);
/* Accepts NULL. */
void engine_free(struct engine *engine);
