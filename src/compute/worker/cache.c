#include "compute/worker/cache.h"

#include "base/random.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Then the holder is taken for stopped, and the small risk of a race accepted. */
#define LOCK_PATIENCE MINUTE
#define LOCK_RETRY_GAP (5 * MILLISECOND)
#define CACHE_LIMIT_BYTES (128 * MIB)
#define LOCK_NAME "lock"

static char *choose_folder(const char *cache_dir, struct worker_setup *setup)
{
    const char *common = getenv("GRID_KERNEL_CACHE");
    setup->cache_is_shared = common && *common;
    if (setup->cache_is_shared)
        return setup->guest ? mem_format("%s/guest-%" PRIx64, common, setup->guest) : mem_text(common);
    char *base = cache_dir ? mem_text(cache_dir) : files_user_folder("XDG_CACHE_HOME", ".cache");
    if (setup->guest) {
        char *everyones = base;
        base = mem_format("%s/guest-%" PRIx64, everyones, setup->guest);
        free(everyones);
    }
    char *folder =
        setup->task == TASK_LIST
            ? mem_format("%s/listing", base)
            : mem_format("%s/device-%" PRIx64, base,
                         setup->device_identity ? setup->device_identity : (uint64_t)setup->device_index);
    free(base);
    return folder;
}

static char *make_writable(const char *folder)
{
    return files_make_folder(folder) && !access(folder, W_OK) ? realpath(folder, NULL) : NULL;
}

/* Code is loaded from it, and others may write in its parent. So it must be ours alone, and no link. */
static bool make_private(const char *folder)
{
    struct stat status;
    mkdir(folder, S_IRWXU);
    return !lstat(folder, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IRWXG | S_IRWXO));
}

/* A folder from which code may be run, in place of one from which it may not; or NULL. */
static char *make_substitute(const char *folder)
{
    const char *places[] = {getenv("TMPDIR"), "/var/tmp", "/tmp", getenv("XDG_RUNTIME_DIR"), "/dev/shm"};
    struct pool pool = {0};
    char *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(places); i++) {
        if (!places[i] || *places[i] != '/' || files_is_noexec(places[i]))
            continue;
        const char *own = pool_format(&pool, "%s/gridnode-kernels-%u", places[i], geteuid());
        if (make_private(own))
            found = make_writable(pool_format(&pool, "%s/%016" PRIx64, own, hash_text(folder)));
    }
    pool_free(&pool);
    return found;
}

char *cache_make_folder(const char *cache_dir, struct worker_setup *setup, struct error *error)
{
    char *folder = choose_folder(cache_dir, setup), *real = make_writable(folder);
    const char *obstacle = real ? NULL : strerror(errno);
    if (real && setup->is_cpu && files_is_noexec(real)) {
        char *barred = real;
        real = make_substitute(barred);
        free(barred);
        obstacle = "it is on a noexec mount, and no temporary folder allows code either";
    }
    if (!real)
        error_format(error, EXIT_BAD_INPUT,
                     "cannot keep compiled kernels in %s: %s; name another folder in GRID_KERNEL_CACHE",
                     folder, obstacle);
    free(folder);
    return real;
}

static bool is_code(const FTSENT *file)
{
    const char *suffix = strrchr(file->fts_name, '.');
    return file->fts_info == FTS_F && suffix && (!strcmp(suffix, ".so") || !strcmp(suffix, ".bc"));
}

/* 0 if the file cannot be read. */
static uint64_t hash_file(const FTSENT *file)
{
    size_t size = (size_t)min64(file->fts_statp->st_size, CACHE_LIMIT_BYTES);
    uint8_t *content = mem_resize(NULL, size, 1);
    int fd = open(file->fts_path, O_RDONLY | O_CLOEXEC);
    uint64_t hash = fd >= 0 && files_read(fd, content, size) == (ssize_t)size ? hash_bytes(content, size) : 0;
    files_close(fd);
    free(content);
    return hash;
}

static int open_checksum(const FTSENT *file, int flags)
{
    char *path = mem_format("%s.sum", file->fts_path);
    int fd = open(path, flags | O_CLOEXEC, 0600);
    free(path);
    return fd;
}

/* Torn code crashes the worker at every start, and a flipped bit in it could change the results. */
static void check_code(const FTSENT *file)
{
    if (!is_code(file))
        return;
    uint64_t recorded;
    int fd = open_checksum(file, O_RDWR);
    if (fd < 0 || files_read(fd, &recorded, sizeof recorded) != sizeof recorded ||
        recorded != hash_file(file)) {
        unlink(file->fts_path);
        files_close(open_checksum(file, O_WRONLY | O_TRUNC));
    }
    files_close(fd);
}

static void record_code(const FTSENT *file)
{
    int fd = is_code(file) ? open_checksum(file, O_WRONLY | O_CREAT) : -1;
    if (fd >= 0 && !lseek(fd, 0, SEEK_END)) {
        uint64_t hash = hash_file(file);
        files_write(fd, &hash, sizeof hash);
    }
    files_close(fd);
}

static void discard(const FTSENT *file)
{
    if (file->fts_level > 1 || (file->fts_level == 1 && strcmp(file->fts_name, LOCK_NAME) != 0))
        remove(file->fts_path);
}

/* Visits each file, and each folder after its content. Returns the bytes that the files held. */
static int64_t walk(const char *folder, void (*visit)(const FTSENT *file))
{
    char *root = mem_text(folder);
    FTS *tree = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    int64_t bytes = 0;
    for (const FTSENT *file; tree && (file = fts_read(tree));) {
        bytes += file->fts_info == FTS_F ? file->fts_statp->st_size : 0;
        if (file->fts_info != FTS_D)
            visit(file);
    }
    if (tree)
        fts_close(tree);
    free(root);
    return bytes;
}

/* A shared cache is never pruned, as other workers may be using any file in it. */
int cache_enter(const struct worker_setup *setup, void (*alive)(void *context), void *context)
{
    char *path = mem_format("%s/" LOCK_NAME, setup->cache);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    free(path);
    for (int64_t deadline = clock_now() + LOCK_PATIENCE;
         lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK && clock_now() < deadline;) {
        alive(context);
        clock_pause(LOCK_RETRY_GAP);
    }
    if (!setup->cache_is_shared && walk(setup->cache, check_code) > CACHE_LIMIT_BYTES)
        walk(setup->cache, discard);
    return lock;
}

void cache_leave(const struct worker_setup *setup, int lock)
{
    if (!setup->cache_is_shared)
        walk(setup->cache, record_code);
    files_close(lock);
}
