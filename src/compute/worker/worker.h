/* A node's handle on its worker processes. A worker is this same executable, started again; only workers
 * load OpenCL. No call here waits for a worker's answer. */
#pragma once

#include "base/error.h"
#include "compute/sandbox/sandbox.h"
#include "proto/packet.h"

/* With no cache_dir, the user's cache folder serves. $GRID_KERNEL_CACHE overrides both with one folder that
 * all workers share. */
struct worker_options {
    const char *cache_dir; /* for compiled kernels and tuning; each device gets a folder in it */
    int threads;           /* for a CPU device */
    double cpu_share;      /* of the time that each thread may work, in (0, 1] */
    const char *key_path;  /* kept from workers even if it lies among the system's files; may be NULL */
    const struct sandbox_policy *sandbox; /* the node's; may be NULL unless there is a guest */
    const char *guest; /* the owner of a confined job, who gets a clean environment and a cache apart */
};

/* Makes the device's kernel cache, so that an obstacle is told before there is a job. */
bool worker_prepare_cache(const struct worker_options *options, const struct device *device,
                          struct error *error);

struct worker;
struct worker_setup;

/* The worker dies with the calling thread. It may use device->memory bytes for field data. */
struct worker *worker_start(const struct worker_options *options, const struct device *device,
                            struct error *error);
/* The same for any task. The caller sets the task, the device and the memory; the rest of the setup follows
 * from the options. */
struct worker *worker_launch(const struct worker_options *options, struct worker_setup setup,
                             struct error *error);
/* Kills and reaps it. The bulk of its answers stays valid. Accepts NULL. */
void worker_stop(struct worker *worker);
/* Lowers it to idle priority for good, so that a desktop's user has the processor. */
void worker_yield(struct worker *worker);

/* Queues a MSG_WORK, taking references of its own. */
void worker_send(struct worker *worker, const struct packet *packet);
/* Whenever this descriptor is readable, call worker_receive. */
int worker_fd(const struct worker *worker);

enum worker_news { WORKER_NOTHING, WORKER_PACKET, WORKER_DIED };

/* Writes what is queued and reads what has come. A packet is the caller's, to unref. When the worker has
 * died, the error says how, with the last of what it printed. A worker's SIGXCPU is passed on to this
 * process. */
enum worker_news worker_receive(struct worker *worker, struct packet *packet, struct error *error);
