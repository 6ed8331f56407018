#include "executor/pool.h"

#include "base/units.h"
#include "executor/live_log.h"
#include "executor/protocol.h"
#include "executor/suspend.h"
#include "os/clock.h"
#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* An executor reads and writes each frame in one go, so one that stalls this long within a frame is stuck. */
#define FRAME_PATIENCE_S 2
#define EXIT_PATIENCE_US (3 * SECOND)
#define REAP_GAP_US (5 * MILLISECOND)

struct executor {
    pid_t pid; /* also of its session and process group */
    int socket;
    bool is_busy, is_suspended;
    struct task_mark mark;
    int64_t began_us;
};

struct executor_pool {
    struct packet setup;
    char *folder;
    int epoll;
    int answers_fd; /* readable while there are answers */
    VEC(struct executor *) executors;
    VEC(struct packet) answers; /* outcomes of orders that no executor took, and pieces of logs */
};

struct executor_pool *executor_pool_create(const char *folder, const struct key *key, const char *address,
                                           const struct sandbox_policy *sandbox, struct error *error)
{
    struct executor_pool *pool = mem_zeroed(1, sizeof *pool);
    *pool = (struct executor_pool){.epoll = epoll_create1(EPOLL_CLOEXEC),
                                   .answers_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    files_remove_tree(folder); /* what is left only takes room, as each executor makes a folder of its own */
    char *place = files_make_folder(folder) ? realpath(folder, NULL) : NULL;
    if (!place ||
        epoll_ctl(pool->epoll, EPOLL_CTL_ADD, pool->answers_fd, &(struct epoll_event){.events = EPOLLIN})) {
        error_format(error, EXIT_BAD_INPUT, "cannot prepare %s for tasks: %s", folder, strerror(errno));
        free(place);
        executor_pool_free(pool);
        return NULL;
    }
    struct executor_setup setup = {.key = {.data = (const uint8_t *)key, .size = sizeof *key},
                                   .address = address,
                                   .folder = place,
                                   .sandbox = *sandbox};
    pool->setup = (struct packet){.header = {.type = EXECUTOR_SETUP},
                                  .body = codec_encode(&executor_setup_codec, &setup)};
    pool->folder = place;
    return pool;
}

/* Whatever its task left behind in its process group goes with it. */
static void end_executor(struct executor_pool *pool, struct executor *executor)
{
    epoll_ctl(pool->epoll, EPOLL_CTL_DEL, executor->socket, NULL);
    close(executor->socket);
    kill(-executor->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(executor->pid, NULL, 0));
    for (size_t i = pool->executors.count; i-- > 0;)
        if (pool->executors.at[i] == executor)
            vec_remove(&pool->executors, i);
    free(executor);
}

static bool has_exited(const struct executor *executor)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)executor->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

void executor_pool_free(struct executor_pool *pool)
{
    if (!pool)
        return;
    vec_each (executor, &pool->executors)
        shutdown((*executor)->socket, SHUT_RDWR);
    for (int64_t deadline = clock_now() + EXIT_PATIENCE_US; pool->executors.count;) {
        struct executor *executor = *vec_last(&pool->executors);
        while (executor->is_busy && !has_exited(executor) && clock_now() < deadline)
            usleep(REAP_GAP_US);
        end_executor(pool, executor);
    }
    vec_each (answer, &pool->answers)
        packet_unref(answer);
    vec_free(&pool->answers);
    vec_free(&pool->executors);
    packet_unref(&pool->setup);
    files_close(pool->answers_fd);
    files_close(pool->epoll);
    free(pool->folder);
    free(pool);
}

/* It blocks every signal, so that only SIGKILL keeps it from ending its task's processes. */
static int spawn_executor(pid_t *pid, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, EXECUTOR_SOCKET);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, EXECUTOR_SOCKET + 1);
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    char name[] = EXECUTOR_NAME;
    int failure = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, (char *[]){name, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Sets errno on failure. */
static struct executor *start_executor(struct executor_pool *pool)
{
    int sockets[2];
    pid_t pid;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
        return NULL;
    errno = spawn_executor(&pid, sockets[1]);
    files_close(sockets[1]);
    if (errno) {
        files_close(sockets[0]);
        return NULL;
    }
    struct executor *executor = mem_zeroed(1, sizeof *executor);
    struct timeval patience = {.tv_sec = FRAME_PATIENCE_S};
    *executor = (struct executor){.pid = pid, .socket = sockets[0]};
    vec_push(&pool->executors, executor);
    if (!setsockopt(executor->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) &&
        !setsockopt(executor->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) &&
        !epoll_ctl(pool->epoll, EPOLL_CTL_ADD, executor->socket,
                   &(struct epoll_event){.events = EPOLLIN, .data = {.ptr = executor}}) &&
        executor_write(executor->socket, &pool->setup))
        return executor;
    int cause = errno;
    end_executor(pool, executor);
    errno = cause;
    return NULL;
}

static struct packet failure_of(struct task_mark mark, const char *cause)
{
    return packet_make(MSG_TASK_OUTCOME,
                       &(struct task_outcome){.mark = mark, .verdict = VERDICT_FAILED, .cause = cause}, NULL);
}

static void answer_at_once(struct executor_pool *pool, struct packet answer)
{
    vec_push(&pool->answers, answer);
    eventfd_write(pool->answers_fd, 1);
}

static void set_suspended(struct executor *executor, bool suspends)
{
    if (executor->is_suspended != suspends)
        suspension_order(executor->pid, suspends);
    executor->is_suspended = suspends;
}

static void give_order(struct executor_pool *pool, const struct packet *packet, struct task_mark mark)
{
    struct executor *executor = NULL;
    vec_each (idle, &pool->executors)
        executor = (*idle)->is_busy ? executor : *idle;
    executor = executor ? executor : start_executor(pool);
    if (executor)
        set_suspended(executor, false);
    if (executor && executor_write(executor->socket, packet)) {
        executor->began_us = clock_now();
        executor->is_busy = true;
        executor->mark = mark;
        return;
    }
    char *cause = mem_format("found no process to run it (%s)", strerror(errno));
    if (executor)
        end_executor(pool, executor);
    answer_at_once(pool, failure_of(mark, cause));
    free(cause);
}

static struct executor *find_busy(const struct executor_pool *pool, const struct task_mark *mark)
{
    vec_each (executor, &pool->executors)
        if ((*executor)->is_busy && (*executor)->mark.job_key == mark->job_key &&
            (*executor)->mark.key == mark->key)
            return *executor;
    return NULL;
}

/* If the attempt has just ended, the client asks again. */
static void read_log(struct executor_pool *pool, struct task_log *log, struct pool *scratch)
{
    const struct executor *executor = find_busy(pool, &log->mark);
    log->run = executor ? (uint64_t)executor->began_us : 0;
    live_log_read(pool->folder, log, scratch);
    answer_at_once(pool, packet_make(MSG_TASK_LOG, log, NULL));
}

static void steer(struct executor *executor, const struct packet *packet)
{
    if (executor && packet->header.type == MSG_TASK_STOP)
        executor_write(executor->socket, packet); /* if it has died, that shows when it is read */
    else if (executor)
        set_suspended(executor, packet->header.type == MSG_TASK_SUSPEND);
}

void executor_pool_send(struct executor_pool *pool, const struct packet *packet)
{
    struct pool scratch = {0};
    void *body = packet_open(packet, &scratch);
    if (body && packet->header.type == MSG_TASK_ORDER)
        give_order(pool, packet, ((const struct task_order *)body)->mark);
    else if (body && packet->header.type == MSG_TASK_LOG_READ)
        read_log(pool, body, &scratch);
    else if (body)
        steer(find_busy(pool, body), packet);
    pool_free(&scratch);
}

int executor_pool_fd(const struct executor_pool *pool)
{
    return pool->epoll;
}

bool executor_pool_receive(struct executor_pool *pool, struct packet *packet)
{
    if (pool->answers.count) {
        *packet = pool->answers.at[--pool->answers.count];
        if (!pool->answers.count)
            eventfd_read(pool->answers_fd, &(eventfd_t){0});
        return true;
    }
    for (struct epoll_event event; epoll_wait(pool->epoll, &event, 1, 0) == 1;) {
        struct executor *executor = event.data.ptr, was = *executor;
        executor->is_busy = false;
        if (was.is_busy)
            live_log_delete(pool->folder, &was.mark);
        if (was.is_busy && executor_read(executor->socket, packet))
            return true;
        end_executor(pool, executor);
        if (was.is_busy) {
            *packet = failure_of(was.mark, "lost the process that watched over it");
            return true;
        }
    }
    return false;
}
