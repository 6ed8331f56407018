#include "client/blob.h"

#include "os/files.h"
#include "output/partial.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BYTES = 64 << 10, SUM_BYTES = 2 * sizeof(uint64_t) };
#define PARTIAL_NAME ".gridnode-file." PARTIAL_FRESH

bool blob_equal(const struct blob *a, const struct blob *b)
{
    return a->high == b->high && a->low == b->low && a->size == b->size && a->executable == b->executable;
}

static bool fail(struct blob_folder folder, const char *verb, const char *path, struct error *error)
{
    return error_set(error, EXIT_JOB_FAILED, "cannot %s %s%s: %s", verb, folder.name, path, strerror(errno));
}

/* The same on machines of either byte order. */
static uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word = 0;
    for (size_t i = 0; i < sizeof word; i++)
        word = word << 8 | bytes[i];
    return word;
}

static void name_by_sum(struct blob *blob, const uint8_t sum[SUM_BYTES])
{
    blob->high = word_at(sum);
    blob->low = word_at(sum + sizeof(uint64_t));
}

struct blob blob_of_bytes(const void *data, size_t size)
{
    uint8_t sum[SUM_BYTES];
    struct blob blob = {.size = (int64_t)size};
    crypto_generichash(sum, sizeof sum, data, size, NULL, 0);
    name_by_sum(&blob, sum);
    if (blob_is_inline(&blob))
        blob.data = (struct bytes){.data = data, .size = size};
    return blob;
}

/* BLAKE2b. Sets errno. */
static bool digest(int fd, struct pool *pool, struct blob *blob)
{
    uint8_t piece[READ_BYTES], sum[SUM_BYTES];
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, sizeof sum);
    for (ssize_t count = READ_BYTES; count == READ_BYTES; blob->size += count) {
        count = files_read(fd, piece, sizeof piece);
        if (count < 0)
            return false;
        crypto_generichash_update(&state, piece, (size_t)count);
    }
    crypto_generichash_final(&state, sum, sizeof sum);
    name_by_sum(blob, sum);
    if (blob_is_inline(blob))
        blob->data =
            (struct bytes){.data = pool_copy(pool, piece, (size_t)blob->size, 1), .size = (size_t)blob->size};
    return true;
}

bool blob_describe(struct blob_folder folder, const char *path, struct pool *pool, struct blob *blob,
                   struct error *error)
{
    struct stat status;
    int fd = openat(folder.fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool ok = (fd >= 0 && !fstat(fd, &status)) || fail(folder, "read", path, error);
    if (ok && !S_ISREG(status.st_mode))
        ok = error_set(error, EXIT_JOB_FAILED, "%s%s is not a plain file", folder.name, path);
    *blob = (struct blob){.executable = ok && (status.st_mode & S_IXUSR)};
    ok = ok && (digest(fd, pool, blob) || fail(folder, "read", path, error));
    files_close(fd);
    return ok;
}

static int64_t piece_bytes(const struct blob *blob, int64_t piece)
{
    return min64(blob->size - piece * BLOB_PIECE_BYTES, BLOB_PIECE_BYTES);
}

static enum fetch_result receive_put_reply(struct pipeline *pipeline, const char *path, struct error *error)
{
    struct pool pool = {0};
    struct pipeline_reply reply = {0};
    enum fetch_result result = pipeline_receive(pipeline, &pool, &reply, error) ? FETCH_DONE : FETCH_FAILED;
    const struct stored *stored = reply.answer.type == MSG_STORED ? reply.answer.body : NULL;
    if (result == FETCH_DONE && !(stored && stored->ok)) {
        error_format(error, EXIT_JOB_FAILED, "%s did not store %s: %s", reply.sent.address.text, path,
                     stored ? stored->why_not : "no answer");
        result = FETCH_HOLE;
    }
    buf_unref(reply.answer.bulk);
    pool_free(&pool);
    return result;
}

enum fetch_result blob_put(struct pipeline *pipeline, const char *address, uint64_t job_key,
                           struct blob_folder folder, const struct flow_file *file, struct error *error)
{
    int fd = openat(folder.fd, file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    enum fetch_result result = fd >= 0 || fail(folder, "read", file->path, error) ? FETCH_DONE : FETCH_FAILED;
    struct range left = blob_pieces(&file->blob);
    while (result == FETCH_DONE && (range_length(left) || pipeline->pending.count)) {
        if (!range_length(left) || pipeline->pending.count == PIPELINE_DEPTH) {
            result = receive_put_reply(pipeline, file->path, error);
            continue;
        }
        struct buf *piece = buf_new((size_t)piece_bytes(&file->blob, left.begin));
        struct put body = {
            .tag = 0, .array = blob_array(job_key, &file->blob), .blocks = {left.begin, left.begin + 1}};
        if (files_read(fd, piece->data, piece->size) == (ssize_t)piece->size) {
            pipeline_send(pipeline, address, body.blocks,
                          (struct request){.type = MSG_PUT, .body = &body, .bulk = piece});
        } else {
            error_format(error, EXIT_JOB_FAILED, "%s%s changed while it was being sent", folder.name,
                         file->path);
            result = FETCH_FAILED;
        }
        buf_unref(piece);
        left.begin++;
    }
    vec_free(&pipeline->pending);
    files_close(fd);
    return result;
}

bool blob_make_parents(struct blob_folder folder, const char *path)
{
    char *prefix = mem_text(path);
    bool ok = true;
    for (char *slash = prefix; ok && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        ok = !mkdirat(folder.fd, prefix, 0777) || errno == EEXIST;
    }
    free(prefix);
    return ok;
}

struct arrival {
    struct blob_folder folder;
    const struct flow_file *file;
    int fd;
};

static enum fetch_result take_piece(void *context, int64_t piece, const struct buf *data, struct error *error)
{
    const struct arrival *arrival = context;
    if ((int64_t)buf_size(data) != piece_bytes(&arrival->file->blob, piece))
        return FETCH_HOLE;
    bool ok = files_write_at(arrival->fd, data->data, data->size, piece * BLOB_PIECE_BYTES) ||
              fail(arrival->folder, "write", arrival->file->path, error);
    return ok ? FETCH_DONE : FETCH_FAILED;
}

static enum fetch_result receive_pieces(struct pipeline *pipeline, uint64_t job_key, struct arrival *arrival,
                                        struct error *error)
{
    const struct blob *wanted = &arrival->file->blob;
    enum fetch_result result =
        fetch_blocks(pipeline, blob_array(job_key, wanted), blob_pieces(wanted), take_piece, arrival, error);
    if (result != FETCH_DONE)
        return result;
    struct pool pool = {0};
    struct blob got = {.executable = wanted->executable};
    bool ok = (digest(arrival->fd, &pool, &got) && !fdatasync(arrival->fd)) ||
              fail(arrival->folder, "write", arrival->file->path, error);
    if (ok && !blob_equal(&got, wanted))
        ok = error_set(error, EXIT_JOB_FAILED,
                       "%s changed while it was being sent to the grid; run the flow again with --restart",
                       arrival->file->path);
    pool_free(&pool);
    return ok ? FETCH_DONE : FETCH_FAILED;
}

enum fetch_result blob_get(struct pipeline *pipeline, uint64_t job_key, struct blob_folder folder,
                           const struct flow_file *file, struct error *error)
{
    const struct blob *blob = &file->blob;
    unlinkat(folder.fd, PARTIAL_NAME, 0);
    int fd = openat(folder.fd, PARTIAL_NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                    blob->executable ? 0777 : 0666);
    bool ok = fd >= 0 && files_write(fd, blob->data.data, blob->data.size);
    enum fetch_result result =
        ok && !blob_is_inline(blob)
            ? receive_pieces(pipeline, job_key, &(struct arrival){.folder = folder, .file = file, .fd = fd},
                             error)
            : FETCH_DONE;
    if (result == FETCH_DONE && !(ok && blob_make_parents(folder, file->path) &&
                                  !renameat(folder.fd, PARTIAL_NAME, folder.fd, file->path))) {
        fail(folder, "write", file->path, error);
        result = FETCH_FAILED;
    }
    if (result != FETCH_DONE)
        unlinkat(folder.fd, PARTIAL_NAME, 0);
    files_close(fd);
    return result;
}
