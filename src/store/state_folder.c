#include "store/state_folder.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/files.h"
#include "proto/record.h"
#include "store/seal.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

#define IDENTITY "identity"
#define IDENTITY_DRAFT FOLDER_DRAFT_PREFIX IDENTITY
/* A node that was killed a moment ago keeps its lock until the kernel has freed its memory. */
#define LOCK_PATIENCE (500 * MILLISECOND)
#define LOCK_RETRY_GAP (10 * MILLISECOND)

/* The identity cannot be fetched from a peer as chunks can, so its file has a spare. */
enum { IDENTITY_COPIES = 2, IDENTITY_BYTES = SEAL_BYTES + sizeof(uint64_t) };

void state_folder_release(struct state_folder *folder)
{
    files_close(folder->files);
    files_close(folder->lock);
    free(folder->path);
    *folder = (struct state_folder){.lock = -1, .files = -1};
}

/* Takes over the path. errno is EWOULDBLOCK if a running node has the folder. */
static bool lock(struct state_folder *folder, char *path, int64_t patience_us)
{
    state_folder_release(folder);
    folder->path = path;
    char *lock_path = mem_format("%s/lock", path);
    folder->lock = files_make_folder(path) ? open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    free(lock_path);
    if (folder->lock < 0)
        return false;
    for (int64_t deadline = clock_now() + patience_us; flock(folder->lock, LOCK_EX | LOCK_NB);) {
        if (errno != EWOULDBLOCK || clock_now() >= deadline)
            return false;
        clock_pause(LOCK_RETRY_GAP);
    }
    return true;
}

static bool lock_first_free(struct state_folder *folder)
{
    char *base = files_user_folder("XDG_STATE_HOME", ".local/state");
    bool locked;
    int number = 0;
    do
        locked = lock(folder, mem_format("%s/node-%d", base, ++number), 0);
    while (!locked && errno == EWOULDBLOCK && number < GRID_MAX_NODES);
    free(base);
    return locked;
}

static bool open_files(struct state_folder *folder)
{
    char *path = mem_format("%s/store", folder->path);
    folder->files = files_make_folder(path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    free(path);
    return folder->files >= 0 && !faccessat(folder->files, ".", W_OK, AT_EACCESS);
}

static bool write_identity(const struct state_folder *folder)
{
    uint64_t stored = htole64(folder->identity);
    int fd = openat(folder->files, IDENTITY_DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool ok = fd >= 0;
    for (int copy = 0; ok && copy < IDENTITY_COPIES; copy++)
        ok = seal_write(fd, IDENTITY, (struct bytes){(const uint8_t *)&stored, sizeof stored});
    ok = ok && !fsync(fd) && !renameat(folder->files, IDENTITY_DRAFT, folder->files, IDENTITY) &&
         !fsync(folder->files);
    files_close(fd);
    return ok;
}

/* Counts the copies by their verdict. */
static void read_identity(struct state_folder *folder, int fd, int verdicts[])
{
    for (off_t copy = 0; copy < IDENTITY_COPIES; copy++) {
        struct buf *content;
        lseek(fd, copy * IDENTITY_BYTES, SEEK_SET);
        verdicts[seal_read(fd, IDENTITY, IDENTITY_BYTES, &content)]++;
        if (content) {
            memcpy(&folder->identity, content->data, sizeof folder->identity);
            folder->identity = le64toh(folder->identity);
        }
        buf_unref(content);
    }
}

static bool cannot_use(const struct state_folder *folder, struct error *error)
{
    if (errno == EWOULDBLOCK)
        return error_set(error, EXIT_BAD_INPUT,
                         "the state folder %s is in use by a running node; stop that one, or give this one "
                         "another folder with --state",
                         folder->path);
    return error_set(error, EXIT_BAD_INPUT, "cannot use the state folder %s: %s; choose another with --state",
                     folder->path, strerror(errno));
}

static bool identify(struct state_folder *folder, struct error *error)
{
    int verdicts[SEAL_UNREAD + 1] = {0};
    int fd = openat(folder->files, IDENTITY, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno != ENOENT)
        return cannot_use(folder, error);
    if (fd >= 0)
        read_identity(folder, fd, verdicts);
    files_close(fd);
    if (verdicts[SEAL_OTHER_FORMAT])
        return error_set(error, EXIT_BAD_INPUT,
                         "the state folder %s is not in format %d, the one that this release reads; use the "
                         "release that wrote it, or choose another folder with --state",
                         folder->path, STORE_FORMAT);
    if (verdicts[SEAL_SOUND] == IDENTITY_COPIES)
        return true;
    if (fd >= 0)
        folder->warning = folder->identity ? "the identity file was damaged, and has been repaired"
                                           : "the identity file was damaged; the folder has a new identity";
    while (!folder->identity)
        if (getrandom(&folder->identity, sizeof folder->identity, 0) < 0 && errno != EINTR)
            return cannot_use(folder, error);
    /* On a full disk the node can still compute, and serve the chunks that it has. */
    return write_identity(folder) || errno == ENOSPC || errno == EDQUOT || cannot_use(folder, error);
}

bool state_folder_claim(struct state_folder *folder, const char *path, struct error *error)
{
    *folder = (struct state_folder){.lock = -1, .files = -1};
    bool locked = path ? lock(folder, mem_text(path), LOCK_PATIENCE) : lock_first_free(folder);
    bool ok = locked && open_files(folder) ? identify(folder, error) : cannot_use(folder, error);
    if (!ok)
        state_folder_release(folder);
    return ok;
}
