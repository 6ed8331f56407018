#include "compute/worker/serve.h"

#include "base/units.h"
#include "compute/engine/inspect.h"
#include "compute/engine/verifier.h"
#include "compute/sandbox/sandbox.h"
#include "compute/worker/cache.h"
#include "compute/worker/precompile.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/signals.h"
#include "os/start.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdnoreturn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define ALIVE_GAP (500 * MILLISECOND)
#define SIGNAL_CHECK_GAP (50 * MILLISECOND)
/* With more, the share that a node keeps back for halos has room for the compiler too. */
#define AMPLE_MEMORY_BYTES (4 * GIB)
#define OOM_PREFERENCE \
    "500" /* of 1,000: losing a worker costs less than losing a node or the user's desktop */

enum { NICENESS = 5 }; /* heartbeats and halos go first */

struct service {
    const struct worker_setup *setup;
    struct device_options options;
    struct engine *engine;
    struct verifier verifier;
    struct error no_engine;
    const char *sandbox_gaps;
    int64_t last_sign; /* of life: a command's start, or WORK_ALIVE */
    int64_t signals_checked_at;
    uint8_t *shared;
    size_t shared_bytes;
};

/* The node reads what a worker prints. Exit handlers are skipped, as drivers hang and crash in theirs. */
static noreturn void die(const char *doing)
{
    fprintf(stderr, "cannot %s: %s\n", doing, strerror(errno));
    _exit(EXIT_FAILURE);
}

static void send_envelope(struct envelope envelope, const struct codec *codec, const void *record)
{
    struct buf *body = codec_encode(codec, record);
    /* In one piece, so that the node wakes once. */
    struct buf *whole = envelope_join(envelope, body);
    if (!files_write(WORKER_SOCKET_FD, whole->data, whole->size))
        die("answer the node");
    buf_unref(whole);
    buf_unref(body);
}

/* Exits when the node has closed the channel. */
static const void *receive_envelope(struct envelope *envelope, const struct codec *codec, struct pool *pool)
{
    if (files_read(WORKER_SOCKET_FD, envelope, sizeof *envelope) != sizeof *envelope)
        _exit(EXIT_SUCCESS);
    size_t size = (size_t)clamp64(envelope->body_bytes, 0, ENVELOPE_MAX_BODY_BYTES);
    void *body = pool_alloc(pool, size, 1);
    const void *record = files_read(WORKER_SOCKET_FD, body, size) == (ssize_t)size
                             ? codec_decode(codec, body, size, pool)
                             : NULL;
    errno = EBADMSG;
    if (!record)
        die("read a command");
    return record;
}

static void show_life(void *context)
{
    struct service *service = context;
    int64_t now = clock_now();
    if (now - service->last_sign < ALIVE_GAP)
        return;
    service->last_sign = now;
    struct work_done so_far = {.unstalled_us = service->engine ? engine_unstalled_us(service->engine) : 0};
    send_envelope((struct envelope){.type = MSG_WORK_ALIVE}, &work_done_codec, &so_far);
}

static bool has_command(void *context)
{
    (void)context;
    return poll(&(struct pollfd){.fd = WORKER_SOCKET_FD, .events = POLLIN}, 1, 0) > 0;
}

/* One mapping covers the file as it grows. It may move, so this comes before any pointer into it is taken. */
static void map_shared(struct service *service, struct span span)
{
    size_t needed = (size_t)(span.offset + span.bytes);
    if (needed <= service->shared_bytes)
        return;
    void *memory = service->shared
                       ? mremap(service->shared, service->shared_bytes, needed, MREMAP_MAYMOVE)
                       : mmap(NULL, needed, PROT_READ | PROT_WRITE, MAP_SHARED, WORKER_SHARED_FD, 0);
    if (memory == MAP_FAILED)
        die("map the memory that the node shares");
    service->shared = memory;
    service->shared_bytes = needed;
}

static uint8_t *shared_at(const struct service *service, struct span span)
{
    return span.bytes ? service->shared + span.offset : NULL;
}

static void run(struct service *service, const struct envelope *envelope, const struct work *work,
                struct pool *pool, struct work_done *done)
{
    if (!service->engine) {
        *done = (struct work_done){.fault = FAULT_UNFIT, .text = service->no_engine.text};
        return;
    }
    map_shared(service, envelope->bulk);
    map_shared(service, envelope->answer);
    verifier_run(
        &service->verifier, work,
        (struct bytes){.data = shared_at(service, envelope->bulk), .size = (size_t)envelope->bulk.bytes},
        shared_at(service, envelope->answer), pool, done);
}

static const char *add_lines(const char *text, const char *lines, struct pool *pool)
{
    if (!text || !*text)
        return lines;
    return *lines ? pool_format(pool, "%s%s%s", text, text[strlen(text) - 1] == '\n' ? "" : "\n", lines)
                  : text;
}

static void load(struct service *service, const struct envelope *envelope, const struct work *work,
                 struct pool *pool, struct work_done *done)
{
    if (work->needs_sandbox && *service->sandbox_gaps) {
        done->fault = FAULT_UNFIT;
        done->text = pool_format(pool, "a user's kernel runs only in a whole sandbox, and here %s",
                                 service->sandbox_gaps);
        return;
    }
    int lock = cache_enter(service->setup, show_life, service);
    const struct worker_setup *setup = service->setup;
    map_shared(service, envelope->bulk);
    if (!service->engine && setup->is_cpu && setup->memory > 0 && setup->memory < AMPLE_MEMORY_BYTES)
        precompile(
            &service->options, work,
            (struct bytes){.data = shared_at(service, envelope->bulk), .size = (size_t)envelope->bulk.bytes});
    if (!service->engine)
        service->verifier.first = service->engine = engine_create(&service->options, &service->no_engine);
    run(service, envelope, work, pool, done);
    if (!done->fault && service->setup->task == TASK_CHECK)
        done->text = add_lines(done->text, engine_vectorisation_report(service->engine, pool), pool);
    if (!done->fault)
        done->text = add_lines(done->text, service->sandbox_gaps, pool);
    cache_leave(service->setup, lock);
}

/* On the first device that is fit for the job. CPUs come first, as only they tell what vectorises. */
static void check(struct service *service, const struct envelope *envelope, const struct work *work,
                  struct pool *pool, struct work_done *done)
{
    struct device *devices;
    size_t count;
    struct error error;
    if (!engine_list_devices(&service->options, pool, &devices, &count, &error) || !count) {
        load(service, envelope, work, pool, done);
        return;
    }
    const char *reasons = "";
    for (int is_gpu = 0; is_gpu < 2; is_gpu++) {
        for (const struct device *device = devices; device < devices + count; device++) {
            if (device->is_gpu != is_gpu)
                continue;
            engine_free(service->engine);
            service->engine = NULL;
            service->options.device_index = device->index;
            load(service, envelope, work, pool, done);
            if (done->fault != FAULT_UNFIT)
                return;
            reasons = add_lines(reasons, pool_text(pool, done->text), pool);
        }
    }
    done->text = reasons;
}

/* `ulimit -t` counts for each process, so it is the worker that is warned, and never its node. */
static bool is_out_of_time(struct service *service)
{
    if (service->last_sign - service->signals_checked_at < SIGNAL_CHECK_GAP)
        return false;
    service->signals_checked_at = service->last_sign;
    sigset_t limit;
    sigemptyset(&limit);
    sigaddset(&limit, SIGXCPU);
    return signals_take(&limit, 0);
}

static void serve_command(struct service *service)
{
    struct pool pool = {0};
    struct envelope envelope;
    struct work_done done = {0};
    const struct work *work = receive_envelope(&envelope, &work_codec, &pool);
    service->last_sign = clock_now();
    if (work->op == WORK_LOAD)
        (service->setup->task == TASK_CHECK ? check : load)(service, &envelope, work, &pool, &done);
    else
        run(service, &envelope, work, &pool, &done);
    send_envelope((struct envelope){.type = MSG_WORK_DONE,
                                    .answer = done.fault ? (struct span){0} : envelope.answer,
                                    .is_out_of_time = work->op != WORK_LOAD && is_out_of_time(service)},
                  &work_done_codec, &done);
    pool_free(&pool);
}

static void list_devices(struct service *service, struct pool *pool)
{
    struct worker_listing listing = {0};
    struct error error;
    if (!engine_list_devices(&service->options, pool, &listing.devices, &listing.devices_count, &error))
        listing = (struct worker_listing){.exit_code = error.code, .failure = error.text};
    send_envelope((struct envelope){.type = ENVELOPE_LISTING}, &worker_listing_codec, &listing);
}

static void inspect(struct service *service, struct pool *pool)
{
    struct inspection inspection = {.sandbox_gaps = service->sandbox_gaps};
    if (service->setup->task == TASK_DESCRIBE) {
        inspect_devices(&service->options, pool, &inspection);
    } else {
        int lock = cache_enter(service->setup, show_life, service);
        inspect_bandwidth(&service->options, pool, &inspection);
        cache_leave(service->setup, lock);
    }
    send_envelope((struct envelope){.type = ENVELOPE_LISTING}, &inspection_codec, &inspection);
}

static void set_up_process(const struct worker_setup *setup)
{
    prctl(PR_SET_NAME, WORKER_NAME);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != setup->parent)
        _exit(EXIT_SUCCESS);
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    setrlimit(RLIMIT_CORE, &(struct rlimit){.rlim_cur = 0, .rlim_max = 0});
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    files_write(score, OOM_PREFERENCE, strlen(OOM_PREFERENCE));
    files_close(score);
    fcntl(WORKER_SOCKET_FD, F_SETFD, FD_CLOEXEC);
    fcntl(WORKER_SHARED_FD, F_SETFD, FD_CLOEXEC);
}

/* NVIDIA's driver would do this itself, but the sandbox disarms the setuid program, and then no card shows.
 * It comes before the move into the cache, where a kernel could leave a program of that name. */
static void load_nvidia_module(void)
{
    const char *command[] = {"nvidia-modprobe", "-u", "-c", "0", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    pid_t pid;
    if (!start_program(&pid, *command, command, environ, &actions, 0))
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

/* Drivers put their caches and temporary files wherever these point. */
static void move_into_cache(const char *cache)
{
    const char *variables[] = {"HOME", "TMPDIR", "XDG_CACHE_HOME"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        setenv(variables[i], cache, 1);
    if (chdir(cache))
        die("enter the kernel cache");
}

void serve_if_worker(int argc, char **argv)
{
    if (argc != 1 || strcmp(argv[0], WORKER_NAME) != 0)
        return;
    struct pool pool = {0};
    struct envelope envelope;
    const struct worker_setup *setup = receive_envelope(&envelope, &worker_setup_codec, &pool);
    set_up_process(setup);
    load_nvidia_module();
    move_into_cache(setup->cache);
    /* PoCL's basic device computes in the calling thread, which then never sleeps and keeps its core. It
     * takes the threaded one's identity, unless this PoCL lacks it. Later versions know these names too. */
    if (setup->is_lone_thread)
        setenv("POCL_DEVICES", "basic pthread", 0);
    struct service service = {
        .setup = setup,
        .options = {.cache_dir = setup->cache,
                    .device_index = setup->device_index,
                    .device_identity = setup->device_identity,
                    .threads = (int)setup->threads,
                    .cpu_share = setup->cpu_share,
                    .memory = setup->memory,
                    .always_fuses = setup->always_fuses,
                    .alive = show_life,
                    .is_wanted = has_command,
                    .context = &service},
        .no_engine.text = "the worker has been given no job",
        .sandbox_gaps = sandbox_enter(setup->cache, setup->key_path, &pool),
    };
    if (setup->task == TASK_LIST)
        list_devices(&service, &pool);
    if (setup->task == TASK_DESCRIBE || setup->task == TASK_TIME_COPY)
        inspect(&service, &pool);
    for (;;)
        serve_command(&service);
}
