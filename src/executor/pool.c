#include "executor/pool.h"

#include "base/units.h"
#include "executor/executor.h"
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

/* A hand reads and writes each frame in one go, so one that stalls this long within a frame is stuck. */
#define FRAME_PATIENCE_S 2
#define PARTING_US (3 * SECOND)
#define REAP_GAP_US (5 * MILLISECOND)

struct hand {
    pid_t pid; /* also of its session and process group */
    int socket;
    bool is_busy;
    struct task_mark mark;
};

struct crew {
    struct packet setup;
    int epoll;
    int refusals_fd; /* readable while there are refusals */
    VEC(struct hand *) hands;
    VEC(struct packet) refusals; /* outcomes of orders that no hand took */
};

struct crew *crew_create(const char *folder, const struct key *key, const char *address, struct error *error)
{
    struct crew *crew = mem_zeroed(1, sizeof *crew);
    *crew = (struct crew){.epoll = epoll_create1(EPOLL_CLOEXEC),
                          .refusals_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    files_remove_tree(folder); /* what is left only takes room, as each hand makes a folder of its own */
    char *place = files_make_folder(folder) ? realpath(folder, NULL) : NULL;
    if (!place ||
        epoll_ctl(crew->epoll, EPOLL_CTL_ADD, crew->refusals_fd, &(struct epoll_event){.events = EPOLLIN})) {
        error_format(error, EXIT_BAD_INPUT, "cannot prepare %s for tasks: %s", folder, strerror(errno));
        free(place);
        crew_free(crew);
        return NULL;
    }
    struct hand_setup setup = {
        .key = {.data = key->secret, .size = sizeof key->secret}, .address = address, .folder = place};
    crew->setup =
        (struct packet){.header = {.type = HAND_SETUP}, .body = codec_encode(&hand_setup_codec, &setup)};
    free(place);
    return crew;
}

/* Whatever its task left behind in its process group goes with it. */
static void dismiss(struct crew *crew, struct hand *hand)
{
    epoll_ctl(crew->epoll, EPOLL_CTL_DEL, hand->socket, NULL);
    close(hand->socket);
    kill(-hand->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(hand->pid, NULL, 0));
    for (size_t i = crew->hands.count; i-- > 0;)
        if (crew->hands.at[i] == hand)
            vec_remove(&crew->hands, i);
    free(hand);
}

static bool has_exited(const struct hand *hand)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)hand->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

void crew_free(struct crew *crew)
{
    if (!crew)
        return;
    vec_each (hand, &crew->hands)
        shutdown((*hand)->socket, SHUT_RDWR);
    for (int64_t deadline = clock_now() + PARTING_US; crew->hands.count;) {
        struct hand *hand = *vec_last(&crew->hands);
        while (hand->is_busy && !has_exited(hand) && clock_now() < deadline)
            usleep(REAP_GAP_US);
        dismiss(crew, hand);
    }
    vec_each (refusal, &crew->refusals)
        packet_unref(refusal);
    vec_free(&crew->refusals);
    vec_free(&crew->hands);
    packet_unref(&crew->setup);
    files_close(crew->refusals_fd);
    files_close(crew->epoll);
    free(crew);
}

/* It blocks every signal, so that only SIGKILL keeps it from ending its task's processes. */
static int spawn_hand(pid_t *pid, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, HAND_SOCKET);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, HAND_SOCKET + 1);
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    char name[] = HAND_NAME;
    int failure = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, (char *[]){name, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Sets errno on failure. */
static struct hand *hire(struct crew *crew)
{
    int sockets[2];
    pid_t pid;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
        return NULL;
    errno = spawn_hand(&pid, sockets[1]);
    files_close(sockets[1]);
    if (errno) {
        files_close(sockets[0]);
        return NULL;
    }
    struct hand *hand = mem_zeroed(1, sizeof *hand);
    struct timeval patience = {.tv_sec = FRAME_PATIENCE_S};
    *hand = (struct hand){.pid = pid, .socket = sockets[0]};
    vec_push(&crew->hands, hand);
    if (!setsockopt(hand->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) &&
        !setsockopt(hand->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) &&
        !epoll_ctl(crew->epoll, EPOLL_CTL_ADD, hand->socket,
                   &(struct epoll_event){.events = EPOLLIN, .data = {.ptr = hand}}) &&
        hand_write(hand->socket, &crew->setup))
        return hand;
    int cause = errno;
    dismiss(crew, hand);
    errno = cause;
    return NULL;
}

static struct packet failure_of(struct task_mark mark, const char *cause)
{
    return packet_make(MSG_TASK_OUTCOME,
                       &(struct task_outcome){.mark = mark, .verdict = VERDICT_FAILED, .cause = cause}, NULL);
}

static void give_order(struct crew *crew, const struct packet *packet, struct task_mark mark)
{
    struct hand *hand = NULL;
    vec_each (idle, &crew->hands)
        hand = (*idle)->is_busy ? hand : *idle;
    hand = hand ? hand : hire(crew);
    if (hand && hand_write(hand->socket, packet)) {
        hand->is_busy = true;
        hand->mark = mark;
        return;
    }
    char *cause = mem_format("found no process to run it (%s)", strerror(errno));
    if (hand)
        dismiss(crew, hand);
    vec_push(&crew->refusals, failure_of(mark, cause));
    eventfd_write(crew->refusals_fd, 1);
    free(cause);
}

void crew_send(struct crew *crew, const struct packet *packet)
{
    struct pool pool = {0};
    const struct task_mark *mark = packet_open(packet, &pool); /* an order begins with its mark */
    if (mark && packet->header.type == MSG_TASK_ORDER)
        give_order(crew, packet, *mark);
    for (size_t i = 0; mark && packet->header.type == MSG_TASK_STOP && i < crew->hands.count; i++) {
        const struct hand *hand = crew->hands.at[i];
        if (hand->is_busy && hand->mark.run == mark->run && hand->mark.key == mark->key)
            hand_write(hand->socket, packet); /* if it has died, that shows when it is read */
    }
    pool_free(&pool);
}

int crew_fd(const struct crew *crew)
{
    return crew->epoll;
}

bool crew_receive(struct crew *crew, struct packet *packet)
{
    if (crew->refusals.count) {
        *packet = crew->refusals.at[--crew->refusals.count];
        if (!crew->refusals.count)
            eventfd_read(crew->refusals_fd, &(eventfd_t){0});
        return true;
    }
    for (struct epoll_event event; epoll_wait(crew->epoll, &event, 1, 0) == 1;) {
        struct hand *hand = event.data.ptr, was = *hand;
        hand->is_busy = false;
        if (was.is_busy && hand_read(hand->socket, packet))
            return true;
        dismiss(crew, hand);
        if (was.is_busy) {
            *packet = failure_of(was.mark, "lost the process that watched over it");
            return true;
        }
    }
    return false;
}
