/* The disk thread, and the two queues between it and the event loop. */
#include "store/store.h"

#include "base/units.h"
#include "os/files.h"
#include "proto/packet_queue.h"
#include "store/keeper.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

/* So that the first put of a long queue is not answered only with the last. */
#define BATCH_BYTES (64 * MIB)
#define CHECKED_BYTES_PER_MS (100 * KIB) /* a pace that leaves the disk to its other users */

enum { BATCH_PACKETS = 64 };

/* The eventfd is readable while there are packets. */
struct mailbox {
    struct packet_queue queue;
    int signal;
};

struct store {
    struct folder folder;
    struct keeper keeper; /* the thread's own */
    pthread_t thread;
    pthread_mutex_t mutex; /* guards the rest */
    struct mailbox requests, answers;
    bool closing;
};

static void post(struct store *store, struct mailbox *mailbox, struct packet packet)
{
    pthread_mutex_lock(&store->mutex);
    if (!packet_queue_peek(&mailbox->queue))
        eventfd_write(mailbox->signal, 1);
    packet_queue_push(&mailbox->queue, packet);
    pthread_mutex_unlock(&store->mutex);
}

/* With the mutex held. */
static struct packet collect(struct mailbox *mailbox)
{
    struct packet packet = packet_queue_pop(&mailbox->queue);
    eventfd_t count;
    if (!packet_queue_peek(&mailbox->queue))
        eventfd_read(mailbox->signal, &count);
    return packet;
}

static void post_answer(void *context, struct packet packet)
{
    struct store *store = context;
    post(store, &store->answers, packet);
}

/* Takes a run of writes, or one other request. */
static size_t take_batch(struct store *store, struct packet batch[BATCH_PACKETS], bool *closing)
{
    size_t count = 0;
    int64_t bytes = 0;
    pthread_mutex_lock(&store->mutex);
    *closing = store->closing;
    for (const struct packet *next; (next = packet_queue_peek(&store->requests.queue));) {
        if (count && (count == BATCH_PACKETS || bytes >= BATCH_BYTES || !keeper_is_write(batch) ||
                      !keeper_is_write(next)))
            break;
        batch[count] = collect(&store->requests);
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
        store->keeper.unchecked.count ? (int)(keeper_check_one(&store->keeper) / CHECKED_BYTES_PER_MS) : -1;
    poll(&(struct pollfd){.fd = store->requests.signal, .events = POLLIN}, 1, rest_ms);
}

static void *work(void *context)
{
    struct store *store = context;
    keeper_open(&store->keeper);
    for (;;) {
        struct packet batch[BATCH_PACKETS];
        bool closing;
        size_t count = take_batch(store, batch, &closing);
        if (!count && closing)
            break;
        if (!count)
            idle(store);
        else if (keeper_is_write(batch))
            keeper_write(&store->keeper, batch, count);
        else
            keeper_serve(&store->keeper, batch);
        while (count)
            packet_unref(&batch[--count]);
    }
    keeper_close(&store->keeper);
    return NULL;
}

/* The thread takes no signals: they are the event loop's, and SIGXFSZ must become a failed write. */
static bool start_thread(struct store *store)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&store->thread, NULL, work, store);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = failure;
    return !failure;
}

static void free_store(struct store *store)
{
    packet_queue_free(&store->requests.queue);
    packet_queue_free(&store->answers.queue);
    files_close(store->requests.signal);
    files_close(store->answers.signal);
    pthread_mutex_destroy(&store->mutex);
    folder_release(&store->folder);
    free(store);
}

struct store *store_open(const char *path, int64_t limit_bytes, struct error *error)
{
    struct folder folder;
    if (!folder_claim(&folder, path, error))
        return NULL;
    struct store *store = mem_zeroed(1, sizeof *store);
    store->folder = folder;
    store->keeper = (struct keeper){&store->folder, limit_bytes, post_answer, store};
    pthread_mutex_init(&store->mutex, NULL);
    store->requests.signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    store->answers.signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (store->requests.signal >= 0 && store->answers.signal >= 0 && start_thread(store))
        return store;
    error_format(error, EXIT_JOB_FAILED, "cannot start the disk thread: %s", strerror(errno));
    free_store(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    pthread_mutex_lock(&store->mutex);
    store->closing = true;
    eventfd_write(store->requests.signal, 1);
    pthread_mutex_unlock(&store->mutex);
    pthread_join(store->thread, NULL);
    free_store(store);
}

const char *store_path(const struct store *store)
{
    return store->folder.path;
}

uint64_t store_identity(const struct store *store)
{
    return store->folder.identity;
}

void store_send(struct store *store, const struct packet *packet)
{
    post(store, &store->requests, packet_ref(packet));
}

int store_fd(const struct store *store)
{
    return store->answers.signal;
}

bool store_receive(struct store *store, struct packet *packet)
{
    pthread_mutex_lock(&store->mutex);
    bool any = packet_queue_peek(&store->answers.queue);
    if (any)
        *packet = collect(&store->answers);
    pthread_mutex_unlock(&store->mutex);
    return any;
}
