/* A node's handle on its worker processes. A worker is this same executable, started again; only workers
 * load OpenCL. Nothing here blocks, but for the functions that say so. */
#pragma once

#include "base/error.h"
#include "proto/packet.h"

/* With no cache_dir, the user's cache folder serves. $GRID_KERNEL_CACHE overrides both with one folder that
 * all workers share. */
struct compute_options {
    const char *cache_dir; /* for compiled kernels and tuning; each device gets a folder in it */
    int threads;           /* for a CPU device */
    double cpu_share;      /* of the time that each thread may work, in (0, 1] */
    const char *key_path;  /* kept from workers even if it lies among the system's files; may be NULL */
};

/* Call first in main. If this process was started as a worker, it does that job and never returns. */
void compute_enter_worker(int argc, char **argv);

/* Blocks while a short-lived worker lists and calibrates the devices. Having none is no error. */
bool compute_list_devices(const struct compute_options *options, struct pool *pool, struct device **devices,
                          size_t *count, struct error *error);
/* Blocks while a worker compiles the spec on the first device. `warnings` names, among other things, each
 * stage that runs unvectorised. */
bool compute_check(const struct compute_options *options, struct buf *spec, struct pool *pool,
                   const char **warnings, struct error *error);
/* Blocks likewise, but fails only if the compiler refuses the kernel. That this machine has no device, or
 * an unfit one, says nothing about the grid's. */
bool compute_screen(const struct compute_options *options, struct buf *spec, struct error *error);

/* Makes the device's kernel cache, so that an obstacle is told before there is a job. */
bool compute_prepare(const struct compute_options *options, const struct device *device, struct error *error);

struct worker;

/* The worker dies with the calling thread. It may use device->memory bytes for field data. */
struct worker *worker_start(const struct compute_options *options, const struct device *device,
                            struct error *error);
/* Kills and reaps it. The bulk of its answers stays valid. Accepts NULL. */
void worker_stop(struct worker *worker);
/* Lowers it to idle priority for good, so that the machine's owner has the processor. */
void worker_yield(struct worker *worker);

/* Queues a MSG_WORK, taking references of its own. */
void worker_send(struct worker *worker, const struct packet *packet);
/* Poll this descriptor for these events, which any other call may change; then call worker_receive. */
int worker_fd(const struct worker *worker);
short worker_events(const struct worker *worker);

enum worker_news { WORKER_NOTHING, WORKER_PACKET, WORKER_DIED };

/* Writes what is queued and reads what has come. A packet is the caller's, to unref. When the worker has
 * died, the error says how, with the last of what it printed. A worker's SIGXCPU is passed on to this
 * process. */
enum worker_news worker_receive(struct worker *worker, struct packet *packet, struct error *error);
