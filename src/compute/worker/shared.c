#include "compute/worker/shared.h"

#include "base/units.h"
#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define SMALLEST_SLOT_BYTES (64 * KIB) /* a multiple of every page size */
#define LARGEST_SLOT_BYTES (64 * GIB)
/* Free slots keep some memory, so that each frame's halos do not fault their pages in afresh. */
#define LEAST_WARM_BYTES (8 * MIB)
#define MOST_WARM_BYTES (64 * MIB)

enum { WARM_SHARE_DIVISOR = 64 };

/* Its room is a power of two, so that it fits again; pages that were never touched cost nothing. */
struct slot {
    struct buf buf;
    struct shared *shared;
    int64_t offset, room, touched;
};

struct shared {
    int fd;
    pthread_mutex_t mutex; /* guards the rest */
    int users;             /* the slots in use, and one more until shared_close */
    bool closed;
    int64_t file_bytes, warm_bytes, most_warm_bytes;
    VEC(struct slot *) warm; /* mapped, oldest first */
    VEC(struct slot *) cold; /* holes in the file */
};

struct shared *shared_create(int64_t device_bytes)
{
    int fd = memfd_create("gridnode-bulk", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* A worker that could shorten the file could kill the node with SIGBUS. */
    if (fd < 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL)) {
        files_close(fd);
        return NULL;
    }
    struct shared *shared = mem_zeroed(1, sizeof *shared);
    shared->fd = fd;
    shared->users = 1;
    shared->most_warm_bytes =
        device_bytes ? clamp64(device_bytes / WARM_SHARE_DIVISOR, LEAST_WARM_BYTES, MOST_WARM_BYTES)
                     : MOST_WARM_BYTES;
    pthread_mutex_init(&shared->mutex, NULL);
    return shared;
}

static void cool_oldest(struct shared *shared)
{
    struct slot *slot = shared->warm.at[0];
    vec_shift(&shared->warm, 1);
    shared->warm_bytes -= slot->touched;
    munmap(slot->buf.data, (size_t)slot->room);
    fallocate(shared->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, slot->offset, slot->room);
    slot->buf.data = NULL;
    slot->touched = 0;
    vec_push(&shared->cold, slot);
}

/* Ends a use, and unlocks the mutex. */
static void leave(struct shared *shared)
{
    while (shared->warm.count && (shared->closed || shared->warm_bytes > shared->most_warm_bytes))
        cool_oldest(shared);
    bool last = !--shared->users;
    pthread_mutex_unlock(&shared->mutex);
    if (!last)
        return;
    vec_each (slot, &shared->cold)
        free(*slot);
    vec_free(&shared->cold);
    vec_free(&shared->warm);
    pthread_mutex_destroy(&shared->mutex);
    close(shared->fd);
    free(shared);
}

static void release_slot(struct buf *buf)
{
    struct slot *slot = (struct slot *)buf;
    struct shared *shared = slot->shared;
    pthread_mutex_lock(&shared->mutex);
    vec_push(&shared->warm, slot);
    shared->warm_bytes += slot->touched;
    leave(shared);
}

void shared_close(struct shared *shared)
{
    if (!shared)
        return;
    pthread_mutex_lock(&shared->mutex);
    shared->closed = true;
    leave(shared);
}

/* Takes the newest slot with this room out of a list. */
static struct slot *take_fitting(struct slot **slots, size_t *count, int64_t room)
{
    for (size_t i = *count; i-- > 0;) {
        struct slot *slot = slots[i];
        if (slot->room == room) {
            vec_cut(slots, count, i, 1, sizeof *slots);
            return slot;
        }
    }
    return NULL;
}

static struct slot *append_slot(struct shared *shared, int64_t room)
{
    /* `ulimit -f` holds for this file too, and the kernel would enforce it with a fatal signal. */
    struct rlimit limit;
    errno = EFBIG;
    if (getrlimit(RLIMIT_FSIZE, &limit) || (rlim_t)(shared->file_bytes + room) > limit.rlim_cur ||
        ftruncate(shared->fd, shared->file_bytes + room))
        return NULL;
    struct slot *slot = mem_zeroed(1, sizeof *slot);
    *slot = (struct slot){
        .buf.release = release_slot, .shared = shared, .offset = shared->file_bytes, .room = room};
    shared->file_bytes += room;
    return slot;
}

static struct slot *find_slot(struct shared *shared, int64_t room)
{
    struct slot *slot = take_fitting(shared->warm.at, &shared->warm.count, room);
    if (slot) {
        shared->warm_bytes -= slot->touched;
        return slot;
    }
    slot = take_fitting(shared->cold.at, &shared->cold.count, room);
    if (!slot && !(slot = append_slot(shared, room)))
        return NULL;
    void *memory = mmap(NULL, (size_t)room, PROT_READ | PROT_WRITE, MAP_SHARED, shared->fd, slot->offset);
    if (memory == MAP_FAILED) {
        vec_push(&shared->cold, slot);
        return NULL;
    }
    slot->buf.data = memory;
    return slot;
}

struct buf *shared_take(struct shared *shared, size_t size)
{
    errno = ENOMEM;
    if (size > LARGEST_SLOT_BYTES)
        return NULL;
    int64_t room = SMALLEST_SLOT_BYTES;
    while (room < (int64_t)size)
        room *= 2;
    pthread_mutex_lock(&shared->mutex);
    struct slot *slot = find_slot(shared, room);
    shared->users += slot != NULL;
    pthread_mutex_unlock(&shared->mutex);
    if (!slot)
        return NULL;
    atomic_store(&slot->buf.references, 1);
    slot->buf.size = size;
    slot->touched = clamp64((int64_t)size, max64(slot->touched, SMALLEST_SLOT_BYTES), room);
    return &slot->buf;
}

int shared_fd(const struct shared *shared)
{
    return shared->fd;
}

struct span shared_span(const struct buf *buf)
{
    return buf ? (struct span){.offset = ((const struct slot *)buf)->offset, .bytes = (int64_t)buf->size}
               : (struct span){0};
}
