#include "net/ring_file.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* NULL for a key that came through a pipe. The caller frees it. */
static char *path_beside(const char *key_path)
{
    char *real = realpath(key_path, NULL), *path = real ? mem_format("%s.ring", real) : NULL;
    free(real);
    return path;
}

struct buf *ring_file_read(const char *key_path)
{
    char *path = path_beside(key_path);
    struct stat status;
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    struct buf *content = fd >= 0 && !fstat(fd, &status) ? buf_new((size_t)status.st_size) : NULL;
    if (content && files_read(fd, content->data, content->size) != status.st_size) {
        buf_unref(content);
        content = NULL;
    }
    files_close(fd);
    free(path);
    return content;
}

static bool replace(const char *path, const struct keyring *ring, struct error *error)
{
    struct pool pool = {0};
    struct key_list all = keyring_list(ring, 0, &pool);
    struct buf *content = codec_encode(&key_list_codec, &all);
    char *temp = pool_format(&pool, "%s.XXXXXX", path);
    int fd = mkostemp(temp, O_CLOEXEC);
    /* It holds no secret, and must stay readable after a command with sudo. */
    bool ok = (fd >= 0 && !fchmod(fd, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH) &&
               files_write(fd, content->data, content->size) && !fsync(fd) && !rename(temp, path)) ||
              error_set(error, EXIT_JOB_FAILED, "cannot write %s: %s", path, strerror(errno));
    if (!ok && fd >= 0)
        unlink(temp);
    files_close(fd);
    buf_unref(content);
    pool_free(&pool);
    return ok;
}

static bool merge(const char *key_path, const struct key *key, const struct keyring *ring,
                  struct error *error)
{
    int64_t wall_ms = clock_wall() / MILLISECOND;
    struct keyring merged = key_ring(key);
    struct buf *stored = ring_file_read(key_path);
    if (stored)
        keyring_recall(&merged, stored, wall_ms);
    size_t known = merged.entries.count;
    vec_each (entry, &ring->entries)
        keyring_add(&merged, &(*entry)->statement, KEYRING_FROM_MEMBER, wall_ms);
    char *path = path_beside(key_path);
    bool ok = merged.entries.count == known ||
              (path ? replace(path, &merged, error)
                    : error_set(error, EXIT_JOB_FAILED, "the key %s is no file", key_path));
    free(path);
    buf_unref(stored);
    keyring_free(&merged);
    return ok;
}

/* Writers take turns by a lock on the key, as the ring's own file is replaced. */
bool ring_file_update(const char *key_path, const struct key *key, const struct keyring *ring,
                      struct error *error)
{
    struct pool pool = {0};
    bool is_admins = key_holder(key, &pool).role == KEY_ADMIN;
    pool_free(&pool);
    if (!is_admins || !ring->entries.count)
        return true;
    int lock = open(key_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    flock(lock, LOCK_EX);
    bool ok = merge(key_path, key, ring, error);
    files_close(lock);
    return ok;
}
