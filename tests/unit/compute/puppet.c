#include "puppet.h"

#include "compute/engine/engine.h"
#include "compute/worker/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

struct engine {
    struct device_options options;
};

bool engine_list_devices(const struct device_options *options, struct pool *pool, struct device **devices,
                         size_t *count, struct error *error)
{
    if (options->threads < 0)
        return error_set(error, EXIT_BAD_INPUT, "no threads");
    *devices = pool_copy(pool, &(struct device){.name = PUPPET_DEVICE_NAME, .threads = options->threads}, 1,
                         sizeof **devices);
    *count = 1;
    return true;
}

struct engine *engine_create(const struct device_options *options, struct error *error)
{
    static struct engine engine;
    engine.options = *options;
    error_format(error, EXIT_BAD_INPUT, "no such device");
    return options->device_index ? NULL : &engine;
}

void engine_free(struct engine *engine)
{
    (void)engine;
}

const char *engine_vectorisation_report(struct engine *engine, struct pool *pool)
{
    (void)engine;
    return pool_text(pool, PUPPET_REPORT);
}

static void *wait_for_ever(void *nothing)
{
    for (;;)
        pause();
    return nothing;
}

static int reach(int family, int type, const void *address, socklen_t size)
{
    int fd = socket(family, type, 0);
    if (fd < 0)
        return -1;
    return type == SOCK_STREAM ? connect(fd, address, size) : (int)sendto(fd, "", 1, 0, address, size);
}

/* Negative on failure. */
static int attempt(enum act act, const char *text, int number)
{
    struct sockaddr_in port = {AF_INET, htons((uint16_t)number), {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_un file = {AF_UNIX};
    snprintf(file.sun_path, sizeof file.sun_path, "%s", text);
    switch (act) {
    case ACT_USE_DESCRIPTOR:
        return fcntl(number, F_GETFD);
    case ACT_READ:
        return open(text, O_RDONLY);
    case ACT_WRITE:
        return open(text, O_WRONLY | O_CREAT, 0600);
    case ACT_CHMOD:
        return chmod(text, 0666);
    case ACT_RUN:
        errno = ECHILD;
        return system(text) ? -1 : 0;
    case ACT_REACH_PORT:
        return reach(AF_INET, strcmp(text, "udp") != 0 ? SOCK_STREAM : SOCK_DGRAM, &port, sizeof port);
    case ACT_REACH_SOCKET_FILE:
        return reach(AF_UNIX, number, &file, sizeof file);
    case ACT_SIGNAL_PARENT:
        return kill(getppid(), 0);
    case ACT_MAKE_PARENT_OWNER:
        return fcntl(open("/dev/null", O_RDONLY), F_SETOWN, getppid());
    case ACT_READ_PARENTS_LIMIT:
        return prlimit(getppid(), RLIMIT_NOFILE, NULL, &(struct rlimit){0});
    default:
        return 0;
    }
}

void engine_run(struct engine *engine, const struct work *work, struct bytes bulk, uint8_t *answer,
                struct pool *pool, struct work_done *done)
{
    const char *text = bulk.size && work->step != ACT_INVERT ? (const char *)bulk.data : "";
    pthread_t thread;
    *done =
        (struct work_done){.updates = attempt((enum act)work->step, text, (int)work->steps) < 0 ? errno : 0,
                           .best_steps = (int64_t)work->values_count};
    if (work->step == ACT_INVERT) {
        for (size_t i = 0; i < bulk.size; i++)
            answer[i] = (uint8_t)~bulk.data[i];
    } else if (work->step == ACT_FAULT || !strcmp(text, "bad kernel")) {
        *done = (struct work_done){.fault = work->steps ? work->steps : FAULT_COMPILE,
                                   .text = pool_text(pool, text)};
    } else if (work->step == ACT_PID) {
        done->updates = getpid();
    } else if (work->step == ACT_PRINT_AND_RAISE) {
        fputs(text, stderr);
        signal((int)work->steps, SIG_DFL);
        raise((int)work->steps);
    } else if (work->step == ACT_GARBLE) {
        done->updates = write(WORKER_SOCKET_FD, &(struct envelope){.type = MSG_WORK_DONE, .body_bytes = -1},
                              sizeof(struct envelope));
    } else if (work->step == ACT_START_THREAD) {
        done->updates = pthread_create(&thread, NULL, wait_for_ever, NULL);
    }
    for (; work->step == ACT_GET_ON; usleep(1000))
        engine->options.alive(engine->options.context);
}

struct worker *puppet_start(const char *cache_dir, const char *key_path)
{
    struct error error;
    struct worker *worker = worker_start(
        &(struct worker_options){.cache_dir = cache_dir, .key_path = key_path}, &(struct device){0}, &error);
    ck_assert_msg(worker, "%s", error.text);
    handle_send(worker, (struct work){.op = WORK_LOAD}, NULL);
    return worker;
}

int64_t puppet_act(struct worker *worker, enum act act, const char *text, int64_t number)
{
    handle_send(worker, (struct work){.op = WORK_OWN, .step = act, .steps = number},
                buf_copy(text, strlen(text) + 1));
    return handle_answer(worker, NULL)->updates;
}

int64_t engine_unstalled_us(const struct engine *engine)
{
    (void)engine;
    return 0;
}

const struct plan *engine_plan(const struct engine *engine)
{
    (void)engine;
    return NULL;
}

struct engine *engine_copy(const struct engine *first, struct error *error)
{
    (void)first;
    error_format(error, EXIT_JOB_FAILED, "a puppet has no job to copy");
    return NULL;
}
