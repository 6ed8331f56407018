/* The node's end of the channel to a worker. What comes back is not trusted: a kernel is native code. */
#include "compute/worker/worker.h"

#include "base/random.h"
#include "base/units.h"
#include "compute/worker/cache.h"
#include "compute/worker/child.h"
#include "compute/worker/shared.h"
#include "os/files.h"
#include "proto/packet_queue.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

CODEC_DEFINE(worker_setup, WORKER_SETUP_FIELDS);
CODEC_DEFINE(worker_listing, WORKER_LISTING_FIELDS);

/* Commands beyond these wait in the node, and take no shared memory yet. */
#define MOST_PENDING_BYTES (32 * MIB)
enum { MOST_PENDING_COMMANDS = 256 };

/* The shared memory of a command that awaits its answer. Either may be NULL. */
struct pending_command {
    struct buf *bulk, *answer;
};

struct worker {
    struct child child;
    struct shared *shared;
    int epoll; /* the socket and the output pipe, as one descriptor for the caller */

    struct packet_queue waiting;
    VEC(struct pending_command) pending;
    int64_t pending_bytes;
    struct buf *outgoing; /* an envelope and its body */
    size_t written;
    bool awaits_room;

    struct envelope incoming;
    struct buf *incoming_body;
    size_t envelope_read, body_read;

    const char *fault_cause; /* why we gave up on it */
    bool dead;
    struct error death;
};

/* Makes the socket read as closed, so that the caller's next worker_receive reports it. */
static void give_up(struct worker *worker, const char *fault_cause)
{
    worker->fault_cause = fault_cause;
    shutdown(worker->child.socket, SHUT_RD);
}

static void set_outgoing(struct worker *worker, struct envelope envelope, const struct buf *body)
{
    worker->outgoing = envelope_join(envelope, body);
    worker->written = 0;
}

static void dispatch(struct worker *worker, const struct packet *packet, const struct work *work)
{
    size_t bulk_bytes = buf_size(packet->bulk), answer_bytes = (size_t)max64(0, work->answer_bytes);
    struct pending_command command = {.bulk = bulk_bytes ? shared_take(worker->shared, bulk_bytes) : NULL,
                                      .answer =
                                          answer_bytes ? shared_take(worker->shared, answer_bytes) : NULL};
    vec_push(&worker->pending, command);
    if (buf_size(command.bulk) != bulk_bytes || buf_size(command.answer) != answer_bytes) {
        give_up(worker, "there is no memory to share with it; see `ulimit -v` and `ulimit -f`");
        return;
    }
    if (command.bulk)
        memcpy(command.bulk->data, packet->bulk->data, bulk_bytes);
    worker->pending_bytes += (int64_t)(bulk_bytes + answer_bytes);
    set_outgoing(worker,
                 (struct envelope){.type = MSG_WORK,
                                   .bulk = shared_span(command.bulk),
                                   .answer = shared_span(command.answer)},
                 packet->body);
}

static bool dispatch_next(struct worker *worker)
{
    if (worker->fault_cause || !packet_queue_peek(&worker->waiting) ||
        worker->pending_bytes >= MOST_PENDING_BYTES || worker->pending.count >= MOST_PENDING_COMMANDS)
        return false;
    struct pool pool = {0};
    struct packet packet = packet_queue_pop(&worker->waiting);
    const struct work *work = packet.header.type == MSG_WORK ? packet_open(&packet, &pool) : NULL;
    if (work)
        dispatch(worker, &packet, work);
    else
        give_up(worker, "it was sent something that is no command");
    packet_unref(&packet);
    pool_free(&pool);
    return !worker->fault_cause;
}

static bool watch(const struct worker *worker, int operation, int fd, uint32_t events)
{
    return !epoll_ctl(worker->epoll, operation, fd, &(struct epoll_event){.events = events});
}

/* A write that fails for good needs no handling: the next read finds the socket closed. */
static void write_queued(struct worker *worker)
{
    while (worker->outgoing || dispatch_next(worker)) {
        ssize_t count = send(worker->child.socket, worker->outgoing->data + worker->written,
                             worker->outgoing->size - worker->written, MSG_NOSIGNAL);
        if (count < 0)
            break;
        worker->written += (size_t)count;
        if (worker->written == worker->outgoing->size) {
            buf_unref(worker->outgoing);
            worker->outgoing = NULL;
        }
    }
    if (worker->awaits_room != (worker->outgoing != NULL)) {
        worker->awaits_room = !worker->awaits_room;
        watch(worker, EPOLL_CTL_MOD, worker->child.socket,
              worker->awaits_room ? EPOLLIN | EPOLLOUT : EPOLLIN);
    }
}

static bool start_child(struct worker *worker, const struct worker_options *options)
{
    struct pool pool = {0};
    bool ok = child_start(&worker->child, shared_fd(worker->shared),
                          options->guest ? sandbox_environment(options->sandbox, &pool) : environ);
    pool_free(&pool);
    return ok;
}

static bool open_channel(struct worker *worker, const struct worker_options *options, int64_t device_bytes)
{
    worker->child.socket = worker->child.output = -1;
    worker->epoll = epoll_create1(EPOLL_CLOEXEC);
    worker->shared = worker->epoll >= 0 ? shared_create(device_bytes) : NULL;
    return worker->shared && start_child(worker, options) &&
           watch(worker, EPOLL_CTL_ADD, worker->child.socket, EPOLLIN) &&
           watch(worker, EPOLL_CTL_ADD, worker->child.output, EPOLLIN);
}

struct worker *worker_launch(const struct worker_options *options, struct worker_setup setup,
                             struct error *error)
{
    setup.guest = options->guest ? hash_text(options->guest) | 1 : 0;
    setup.state_path = options->sandbox ? options->sandbox->state_path : NULL;
    char *cache = cache_make_folder(options->cache_dir, &setup, error);
    if (!cache)
        return NULL;
    const char *key_path = options->key_path ? options->key_path : getenv("GRID_KEY_FILE");
    char *real_key_path = key_path ? realpath(key_path, NULL) : NULL;
    setup.parent = getpid();
    setup.cache = cache;
    setup.key_path = real_key_path;
    setup.threads = options->threads;
    setup.cpu_share = options->cpu_share;
    struct buf *body = codec_encode(&worker_setup_codec, &setup);
    struct worker *worker = mem_zeroed(1, sizeof *worker);
    set_outgoing(worker, (struct envelope){.type = ENVELOPE_SETUP}, body);
    buf_unref(body);
    free(real_key_path);
    free(cache);
    if (!open_channel(worker, options, setup.memory)) {
        error_format(error, EXIT_JOB_FAILED, "cannot start a worker process: %s", strerror(errno));
        worker_stop(worker);
        return NULL;
    }
    write_queued(worker);
    return worker;
}

struct worker *worker_start(const struct worker_options *options, const struct device *device,
                            struct error *error)
{
    struct worker_setup setup = {.task = TASK_SERVE,
                                 .device_index = device->index,
                                 .device_identity = device->identity,
                                 .memory = device->memory,
                                 .is_cpu = !device->is_gpu,
                                 .is_lone_thread = device->threads == 1};
    return worker_launch(options, setup, error);
}

bool worker_prepare_cache(const struct worker_options *options, const struct device *device,
                          struct error *error)
{
    struct worker_setup setup = {.task = TASK_SERVE,
                                 .device_index = device->index,
                                 .device_identity = device->identity,
                                 .is_cpu = !device->is_gpu};
    char *cache = cache_make_folder(options->cache_dir, &setup, error);
    bool ok = cache;
    free(cache);
    return ok;
}

void worker_stop(struct worker *worker)
{
    if (!worker)
        return;
    child_free(&worker->child);
    files_close(worker->epoll);
    packet_queue_free(&worker->waiting);
    vec_each (command, &worker->pending) {
        buf_unref(command->bulk);
        buf_unref(command->answer);
    }
    vec_free(&worker->pending);
    buf_unref(worker->outgoing);
    buf_unref(worker->incoming_body);
    shared_close(worker->shared);
    free(worker);
}

void worker_yield(struct worker *worker)
{
    child_yield(&worker->child);
}

void worker_send(struct worker *worker, const struct packet *packet)
{
    if (worker->dead)
        return;
    packet_queue_push(&worker->waiting, packet_ref(packet));
    write_queued(worker);
}

int worker_fd(const struct worker *worker)
{
    return worker->epoll;
}

/* Never reads ahead, so the descriptor stays readable while a packet waits. WORKER_PACKET means complete. */
static enum worker_news read_part(const struct worker *worker, void *part, size_t size, size_t *done)
{
    while (*done < size) {
        ssize_t count = read(worker->child.socket, (char *)part + *done, size - *done);
        if (count <= 0)
            return count < 0 && errno == EAGAIN ? WORKER_NOTHING : WORKER_DIED;
        *done += (size_t)count;
    }
    return WORKER_PACKET;
}

static bool is_expected(const struct worker *worker, const struct envelope *envelope)
{
    return envelope->body_bytes >= 0 && envelope->body_bytes <= ENVELOPE_MAX_BODY_BYTES &&
           (envelope->type == MSG_WORK_ALIVE || envelope->type == ENVELOPE_LISTING ||
            (envelope->type == MSG_WORK_DONE && worker->pending.count));
}

/* Ends the oldest pending command, and returns its answer if it has one. */
static struct buf *complete_oldest(struct worker *worker, bool answered)
{
    struct pending_command command = worker->pending.at[0];
    vec_shift(&worker->pending, 1);
    worker->pending_bytes -= (int64_t)(buf_size(command.bulk) + buf_size(command.answer));
    buf_unref(command.bulk);
    if (answered)
        return command.answer;
    buf_unref(command.answer);
    return NULL;
}

static enum worker_news read_packet(struct worker *worker, struct packet *packet)
{
    struct envelope *envelope = &worker->incoming;
    enum worker_news news = read_part(worker, envelope, sizeof *envelope, &worker->envelope_read);
    if (news != WORKER_PACKET)
        return news;
    if (!is_expected(worker, envelope)) {
        give_up(worker, "it sent something that is no answer");
        return WORKER_DIED;
    }
    if (!worker->incoming_body)
        worker->incoming_body = buf_new((size_t)envelope->body_bytes);
    news = read_part(worker, worker->incoming_body->data, worker->incoming_body->size, &worker->body_read);
    if (news != WORKER_PACKET)
        return news;
    *packet = (struct packet){.header.type = envelope->type, .body = worker->incoming_body};
    if (envelope->type == MSG_WORK_DONE)
        packet->bulk = complete_oldest(worker, envelope->answer.bytes != 0);
    if (envelope->is_out_of_time)
        kill(getpid(), SIGXCPU);
    worker->incoming_body = NULL;
    worker->envelope_read = worker->body_read = 0;
    return WORKER_PACKET;
}

enum worker_news worker_receive(struct worker *worker, struct packet *packet, struct error *error)
{
    enum worker_news news = worker->dead || worker->fault_cause ? WORKER_DIED : read_packet(worker, packet);
    if (news == WORKER_DIED) {
        if (!worker->dead)
            child_reap(&worker->child, worker->fault_cause, &worker->death);
        worker->dead = true;
        *error = worker->death;
        return news;
    }
    if (news == WORKER_NOTHING && !child_read_output(&worker->child))
        watch(worker, EPOLL_CTL_DEL, worker->child.output, 0);
    write_queued(worker);
    return news;
}
