/* The disk thread, and the two queues between it and the event loop. */
#include "store/store.h"

#include "base/units.h"
#include "os/files.h"
#include "os/start.h"
#include "proto/packet_queue.h"
#include "store/disk.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

/* So that the first put of a long queue is not answered only with the last. */
#define BATCH_BYTES (64 * MIB)
#define CHECKED_BYTES_PER_MS (100 * KIB) /* a pace that leaves the disk to its other users */

enum { BATCH_PACKETS = 64 };

/* The eventfd is readable while there are packets. */
struct channel {
    struct packet_queue queue;
    int event_fd;
};

struct store {
    struct state_folder folder;
    struct disk disk; /* the thread's own */
    pthread_t thread;
    pthread_mutex_t mutex; /* guards the rest */
    struct channel requests, answers;
    bool closing;
};

static void push(struct store *store, struct channel *channel, struct packet packet)
{
    pthread_mutex_lock(&store->mutex);
    if (!packet_queue_peek(&channel->queue))
        eventfd_write(channel->event_fd, 1);
    packet_queue_push(&channel->queue, packet);
    pthread_mutex_unlock(&store->mutex);
}

/* With the mutex held. */
static struct packet pop(struct channel *channel)
{
    assert(packet_queue_peek(&channel->queue));
    struct packet packet = packet_queue_pop(&channel->queue);
    eventfd_t count;
    if (!packet_queue_peek(&channel->queue))
        eventfd_read(channel->event_fd, &count);
    return packet;
}

static void push_answer(void *context, struct packet packet)
{
    struct store *store = context;
    push(store, &store->answers, packet);
}

/* Takes a run of writes, or one other request. */
static size_t take_batch(struct store *store, struct packet batch[BATCH_PACKETS], bool *closing)
{
    size_t count = 0;
    int64_t bytes = 0;
    pthread_mutex_lock(&store->mutex);
    *closing = store->closing;
    for (const struct packet *next; (next = packet_queue_peek(&store->requests.queue));) {
        if (count &&
            (count == BATCH_PACKETS || bytes >= BATCH_BYTES || !disk_is_write(batch) || !disk_is_write(next)))
            break;
        batch[count] = pop(&store->requests);
        if (store->closing && batch[count].header.type != MSG_NOTE)
            packet_unref(&batch[count]);
        else
            bytes += (int64_t)buf_size(batch[count++].bulk);
    }
    pthread_mutex_unlock(&store->mutex);
    return count;
}

static void idle(struct store *store)
{
    int rest_ms =
        store->disk.unchecked.count ? (int)(disk_check_one(&store->disk) / CHECKED_BYTES_PER_MS) : -1;
    poll(&(struct pollfd){.fd = store->requests.event_fd, .events = POLLIN}, 1, rest_ms);
}

static void *work(void *context)
{
    struct store *store = context;
    disk_open(&store->disk);
    for (;;) {
        struct packet batch[BATCH_PACKETS];
        bool closing;
        size_t count = take_batch(store, batch, &closing);
        if (!count && closing)
            break;
        if (!count)
            idle(store);
        else if (disk_is_write(batch))
            disk_write(&store->disk, batch, count);
        else
            disk_serve(&store->disk, batch);
        while (count)
            packet_unref(&batch[--count]);
    }
    disk_close(&store->disk);
    return NULL;
}

static void free_store(struct store *store)
{
    packet_queue_free(&store->requests.queue);
    packet_queue_free(&store->answers.queue);
    files_close(store->requests.event_fd);
    files_close(store->answers.event_fd);
    pthread_mutex_destroy(&store->mutex);
    state_folder_release(&store->folder);
    free(store);
}

struct store *store_open(const struct folder_request *request, int64_t limit_bytes, struct error *error)
{
    struct state_folder folder;
    if (!state_folder_claim(&folder, request, error))
        return NULL;
    struct store *store = mem_zeroed(1, sizeof *store);
    store->folder = folder;
    store->disk = (struct disk){
        .folder = &store->folder, .limit_bytes = limit_bytes, .answer = push_answer, .context = store};
    pthread_mutex_init(&store->mutex, NULL);
    store->requests.event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    store->answers.event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    /* As the thread takes no signals, a limit on file sizes makes a write fail, and kills nobody. */
    bool has_fds = store->requests.event_fd >= 0 && store->answers.event_fd >= 0;
    int failure = has_fds ? start_thread(&store->thread, work, store) : errno;
    if (!failure)
        return store;
    error_format(error, EXIT_JOB_FAILED, "cannot start the disk thread: %s", strerror(failure));
    free_store(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    pthread_mutex_lock(&store->mutex);
    store->closing = true;
    eventfd_write(store->requests.event_fd, 1);
    pthread_mutex_unlock(&store->mutex);
    pthread_join(store->thread, NULL);
    assert(!packet_queue_peek(&store->requests.queue));
    free_store(store);
}

const char *store_path(const struct store *store)
{
    return store->folder.path;
}

const char *store_passed_over(const struct store *store)
{
    return store->folder.passed_over;
}

uint64_t store_identity(const struct store *store)
{
    return store->folder.identity;
}

void store_send(struct store *store, const struct packet *packet)
{
    push(store, &store->requests, packet_ref(packet));
}

int store_fd(const struct store *store)
{
    return store->answers.event_fd;
}

bool store_receive(struct store *store, struct packet *packet)
{
    pthread_mutex_lock(&store->mutex);
    bool any = packet_queue_peek(&store->answers.queue);
    if (any)
        *packet = pop(&store->answers);
    pthread_mutex_unlock(&store->mutex);
    return any;
}
