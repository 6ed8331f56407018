#include "store/lease.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/start.h"
#include "store/file_header.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#define LEASE_PREFIX "lease-"
#define RENEWAL_GAP SECOND
/* FAT rounds times to 2 s, and SMB caches them for 1 s. */
#define LAPSE (5 * SECOND)
#define WATCH_GAP (50 * MILLISECOND)

CODEC_DEFINE(lease_terms, LEASE_TERMS_FIELDS);

struct lease {
    struct pool pool;
    const char *folder, *path;
    int64_t number;
    struct lease_terms *terms;
    int stop_fd;
    pthread_t renewer;
};

static const char *path_of(const char *folder, int64_t number, struct pool *pool)
{
    return pool_format(pool, "%s/" LEASE_PREFIX "%" PRId64, folder, number);
}

/* Returns the highest number of a lease, and deletes the leases below `keep_from`. */
static int64_t sweep(const char *folder, int64_t keep_from)
{
    int64_t highest = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        int64_t number = files_number_after(entry->d_name, LEASE_PREFIX);
        if (number && number < keep_from)
            unlinkat(dirfd(listing), entry->d_name, 0);
        highest = max64(highest, number);
    }
    if (listing)
        closedir(listing);
    return highest;
}

/* The file is opened each time, as only that makes NFS ask the server. */
struct lease_view lease_look(const char *folder, struct pool *pool)
{
    struct lease_view view = {.number = sweep(folder, 0), .seen_at = clock_now()};
    struct stat status;
    struct buf *content = NULL;
    int fd = view.number ? open(path_of(folder, view.number, pool), O_RDONLY | O_CLOEXEC) : -1;
    if (fd >= 0 && !fstat(fd, &status)) {
        view.renewed = status.st_mtim;
        if (file_header_read(fd, LEASE_PREFIX, status.st_size, &content) == FILE_HEADER_SOUND)
            view.terms = codec_decode(&lease_terms_codec, content->data, content->size, pool);
    }
    buf_unref(content);
    files_close(fd);
    return view;
}

bool lease_has_lapsed(const char *folder, const struct lease_view *view)
{
    if (!view->number || (view->terms && !view->terms->pid))
        return true;
    for (;; clock_pause(WATCH_GAP)) {
        struct pool pool = {0};
        struct lease_view now = lease_look(folder, &pool);
        pool_free(&pool);
        if (now.number != view->number || now.renewed.tv_sec != view->renewed.tv_sec ||
            now.renewed.tv_nsec != view->renewed.tv_nsec)
            return false;
        if (now.seen_at - view->seen_at >= LAPSE)
            return true;
    }
}

/* Only one process can make a name. A slow one may make it again after it was swept, and then finds a higher
 * one beside it. */
static bool publish(struct lease *lease, int64_t number)
{
    assert(number > 0);
    struct buf *content = codec_encode(&lease_terms_codec, lease->terms);
    char *temp = pool_format(&lease->pool, "%s/" LEASE_PREFIX "draft-XXXXXX", lease->folder);
    int fd = mkostemp(temp, O_CLOEXEC);
    bool ok =
        fd >= 0 &&
        file_header_write(fd, LEASE_PREFIX, (struct bytes){.data = content->data, .size = content->size}) &&
        !fsync(fd) && files_publish(temp, path_of(lease->folder, number, &lease->pool));
    int cause = ok || errno == EEXIST ? EWOULDBLOCK : errno;
    files_close(fd);
    if (fd >= 0)
        unlink(temp);
    buf_unref(content);
    ok = ok && sweep(lease->folder, number) == number;
    errno = cause;
    return ok;
}

/* Apart from the disk thread, which one sync can hold up for longer than a lease lasts. */
static void *renew(void *context)
{
    const struct lease *lease = context;
    while (poll(&(struct pollfd){.fd = lease->stop_fd, .events = POLLIN}, 1, RENEWAL_GAP / MILLISECOND) <= 0)
        utimensat(AT_FDCWD, lease->path, NULL, 0);
    return NULL;
}

static void free_lease(struct lease *lease)
{
    files_close(lease->stop_fd);
    pool_free(&lease->pool);
    free(lease);
}

struct lease *lease_take(const char *folder, const struct lease_view *view, const struct lease_terms *terms)
{
    assert(terms->pid > 0);
    struct lease *lease = mem_zeroed(1, sizeof *lease);
    lease->folder = pool_text(&lease->pool, folder);
    lease->number = view->number + 1;
    lease->path = path_of(folder, lease->number, &lease->pool);
    lease->terms = codec_clone(&lease_terms_codec, terms, &lease->pool);
    lease->stop_fd = eventfd(0, EFD_CLOEXEC);
    bool is_taken = lease->stop_fd >= 0 && publish(lease, lease->number);
    int failure = is_taken ? start_thread(&lease->renewer, renew, lease) : errno;
    if (!failure)
        return lease;
    free_lease(lease);
    errno = failure;
    return NULL;
}

/* A folder that was deleted has no lease at all, and no other user. */
bool lease_is_lost(const struct lease *lease)
{
    return lease && sweep(lease->folder, 0) > lease->number;
}

void lease_give_up(struct lease *lease)
{
    if (!lease)
        return;
    eventfd_write(lease->stop_fd, 1);
    pthread_join(lease->renewer, NULL);
    lease->terms->pid = 0;
    if (sweep(lease->folder, 0) == lease->number)
        publish(lease, lease->number + 1);
    free_lease(lease);
}
