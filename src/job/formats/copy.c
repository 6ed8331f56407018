#include "job/formats/copy.h"

#include "base/units.h"
#include "job/formats/isolation.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define TILE_BYTES (4 * MIB)
enum { MOST_TILE_CHUNKS = 1024 }; /* libhdf5 takes kilobytes for each chunk of a read */

/* /tmp is often in memory. */
static const char *folder(void)
{
    const char *given = getenv("TMPDIR");
    return given && *given ? given : "/var/tmp";
}

static bool cannot_write(struct error *error)
{
    return error_set(error, EXIT_BAD_INPUT, "cannot unpack it in %s: %s; set TMPDIR to another folder",
                     folder(), strerror(errno));
}

int copy_create(struct error *error)
{
    char *path = mem_format("%s/gridnode-XXXXXX", folder());
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        cannot_write(error);
    else
        unlink(path);
    free(path);
    return fd;
}

bool copy_check_room(int fd, int64_t bytes, struct error *error)
{
    struct statvfs disk;
    if (fstatvfs(fd, &disk))
        return cannot_write(error);
    int64_t room = (int64_t)(disk.f_bavail * disk.f_frsize);
    return bytes <= room || !disk.f_blocks ||
           error_set(error, EXIT_BAD_INPUT,
                     "unpacked it takes %lld MiB, and %s has room for %lld; set TMPDIR to another folder",
                     (long long)divide_up(bytes, MIB), folder(), (long long)(room / MIB));
}

bool copy_write(int fd, const char *data, int64_t bytes, int64_t offset, struct error *error)
{
    for (int64_t done = 0, wrote; done < bytes; done += wrote)
        if ((wrote = TEMP_FAILURE_RETRY(pwrite(fd, data + done, (size_t)(bytes - done), offset + done))) < 0)
            return cannot_write(error);
    return true;
}

/* It grows along the last axes first, for long runs in the copy. Returns its bytes. */
static int64_t choose_tile(const struct npy_header *header, const int64_t *chunk, int64_t *tile)
{
    int64_t bytes = header->dtype.bytes, chunks_left = chunk ? MOST_TILE_CHUNKS : INT64_MAX;
    for (int axis = 0; axis < header->axes; axis++)
        bytes *= tile[axis] = chunk ? clamp64(chunk[axis], 1, header->shape[axis]) : 1;
    for (int axis = header->axes; axis-- > 0;) {
        int64_t times =
            clamp64(min64(TILE_BYTES / bytes, chunks_left), 1, divide_up(header->shape[axis], tile[axis]));
        bytes /= tile[axis];
        bytes *= tile[axis] = min64(tile[axis] * times, header->shape[axis]);
        chunks_left /= times;
    }
    return bytes;
}

/* Moves on in C order. False after the last place. */
static bool advance(int64_t *at, const int64_t *steps, const int64_t *ends, int axes)
{
    for (int axis = axes; axis-- > 0; at[axis] = 0)
        if ((at[axis] += steps ? steps[axis] : 1) < ends[axis])
            return true;
    return false;
}

static bool write_tile(int fd, const struct npy_header *header, const int64_t *low, const int64_t *counts,
                       const char *values, struct error *error)
{
    int outer = header->axes;
    int64_t run_bytes = header->dtype.bytes, at[NPY_MAX_AXES] = {0};
    for (bool is_whole = true; is_whole && outer > 0; is_whole = counts[outer] == header->shape[outer])
        run_bytes *= counts[--outer];
    do {
        int64_t first = 0;
        for (int axis = 0; axis < header->axes; axis++)
            first = first * header->shape[axis] + low[axis] + at[axis];
        if (!copy_write(fd, values, run_bytes, first * header->dtype.bytes, error))
            return false;
        values += run_bytes;
    } while (advance(at, NULL, counts, outer));
    return true;
}

/* A tile of tall chunks has many short runs, each a system call, and that is no sign of a loop. */
static bool write_patiently(int fd, const struct npy_header *header, const int64_t *low,
                            const int64_t *counts, const char *values, int64_t bytes, struct error *error)
{
    enum { SLOWER = 32 };
    isolation_allow(SLOWER * bytes);
    return write_tile(fd, header, low, counts, values, error);
}

bool copy_tiles(int fd, const struct npy_header *header, const int64_t *chunk, tile_reader *read_tile,
                const void *variable, struct error *error)
{
    if (!header->count)
        return true;
    if (!copy_check_room(fd, header->count * header->dtype.bytes, error))
        return false;
    int64_t tile[NPY_MAX_AXES] = {0}, low[NPY_MAX_AXES] = {0}, counts[NPY_MAX_AXES] = {0};
    int64_t bytes = choose_tile(header, chunk, tile);
    isolation_allow(bytes);
    char *values = mem_zeroed((size_t)bytes, 1);
    bool ok;
    do {
        for (int axis = 0; axis < header->axes; axis++)
            counts[axis] = min64(tile[axis], header->shape[axis] - low[axis]);
        isolation_allow(bytes);
        ok = read_tile(variable, low, counts, values, error) &&
             write_patiently(fd, header, low, counts, values, bytes, error);
    } while (ok && advance(low, tile, header->shape, header->axes));
    free(values);
    return ok;
}
