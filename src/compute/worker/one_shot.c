#include "compute/worker/one_shot.h"

#include "base/units.h"
#include "compute/worker/channel.h"
#include "os/clock.h"

#include <poll.h>

#define SILENCE_LIMIT (5 * MINUTE) /* a compiler gives no sign of life; a stuck driver never returns */

/* A compiler finds mistakes before it begins to optimise, and that alone can take long. */
#define LONGEST_CHECK (20 * SECOND)

/* When a wait is given up. */
struct patience {
    int64_t end;
    int interrupt_fd;
};

static const struct patience ENDLESS = {.end = INT64_MAX, .interrupt_fd = -1};

/* The body of the worker's first answer, which must be of this type. Stops the worker. */
static const void *finish(struct worker *worker, struct patience patience, int64_t type,
                          const struct codec *codec, struct pool *pool, struct error *error)
{
    const void *answer = NULL;
    error_format(error, EXIT_JOB_FAILED,
                 "the OpenCL driver has not answered for %s; `clinfo` shows if it works",
                 units_duration(SILENCE_LIMIT).text);
    for (int64_t deadline = clock_now() + SILENCE_LIMIT;
         !answer && clock_now() < min64(deadline, patience.end);) {
        struct packet packet = {0};
        struct pollfd fds[] = {{.fd = worker_fd(worker), .events = POLLIN},
                               {.fd = patience.interrupt_fd, .events = POLLIN}};
        poll(fds, COUNT_OF(fds), SECOND / MILLISECOND);
        if (fds[1].revents)
            error_format(error, EXIT_INTERRUPTED, "interrupted");
        if (fds[1].revents || worker_receive(worker, &packet, error) == WORKER_DIED)
            break;
        if (packet.header.type == MSG_WORK_ALIVE)
            deadline = clock_now() + SILENCE_LIMIT;
        else if (packet.header.type == type)
            answer = codec_decode(codec, packet.body->data, packet.body->size, pool);
        packet_unref(&packet);
    }
    worker_stop(worker);
    return answer;
}

bool one_shot_list_devices(const struct worker_options *options, struct pool *pool, struct device **devices,
                           size_t *count, struct error *error)
{
    struct worker *worker = worker_launch(options, (struct worker_setup){.task = TASK_LIST}, error);
    const struct worker_listing *listing =
        worker ? finish(worker, ENDLESS, ENVELOPE_LISTING, &worker_listing_codec, pool, error) : NULL;
    if (!listing)
        return error_prefix(error, "cannot list the devices");
    if (listing->exit_code)
        return error_set(error, (enum exit_code)listing->exit_code, "%s", listing->failure);
    *devices = listing->devices;
    *count = listing->devices_count;
    return true;
}

static const struct work_done *load_once(const struct worker_options *options, enum worker_task task,
                                         struct buf *spec, struct patience patience, struct pool *pool,
                                         struct error *error)
{
    struct worker *worker =
        worker_launch(options, (struct worker_setup){.task = task, .is_cpu = true}, error);
    if (!worker)
        return NULL;
    struct packet load = packet_make(MSG_WORK, &(struct work){.op = WORK_LOAD}, spec);
    worker_send(worker, &load);
    packet_unref(&load);
    return finish(worker, patience, MSG_WORK_DONE, &work_done_codec, pool, error);
}

bool one_shot_screen(const struct worker_options *options, struct buf *spec, struct error *error)
{
    struct pool pool = {0};
    const struct work_done *done = load_once(options, TASK_SERVE, spec, ENDLESS, &pool, error);
    bool ok = !done || done->fault != FAULT_COMPILE || error_set(error, EXIT_BAD_INPUT, "%s", done->text);
    pool_free(&pool);
    return ok;
}

bool one_shot_check(const struct worker_options *options, struct buf *spec, int interrupt_fd,
                    struct pool *pool, struct check_result *result, struct error *error)
{
    int64_t end = clock_now() + LONGEST_CHECK;
    const struct work_done *done =
        load_once(options, TASK_CHECK, spec, (struct patience){end, interrupt_fd}, pool, error);
    if (!done && clock_now() >= end) {
        result->warnings = pool_format(
            pool,
            "warning: the compiler has found no mistake in %s, but is not done; a run gives it ten minutes. "
            "Long loops compile sooner after #pragma unroll 1",
            units_duration(LONGEST_CHECK).text);
        return true;
    }
    if (!done)
        return error_prefix(error, "cannot compile the kernel");
    if (done->fault)
        return error_set(error, done->fault == FAULT_CRASH ? EXIT_JOB_FAILED : EXIT_BAD_INPUT, "%s",
                         done->text);
    *result = (struct check_result){.is_complete = true, .warnings = done->text};
    return true;
}
