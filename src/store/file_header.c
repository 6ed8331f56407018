#include "store/file_header.h"

#include "os/files.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

struct seal {
    char magic[8];
    uint64_t format, content_bytes, content_hash, own_hash; /* little-endian */
};
_Static_assert(sizeof(struct seal) == SEAL_BYTES, "the seal is part of the disk format");

static uint64_t hash_content(const char *name, struct bytes content)
{
    return htole64(XXH3_64bits_withSeed(content.data, content.size, XXH3_64bits(name, strlen(name))));
}

static uint64_t hash_seal(const struct seal *seal)
{
    return htole64(XXH3_64bits(seal, offsetof(struct seal, own_hash)));
}

bool seal_write(int fd, const char *name, struct bytes content)
{
    struct seal seal = {.magic = "GRIDFILE",
                        .format = htole64(STORE_FORMAT),
                        .content_bytes = htole64(content.size),
                        .content_hash = hash_content(name, content)};
    seal.own_hash = hash_seal(&seal);
    return files_write(fd, &seal, sizeof seal) && files_write(fd, content.data, content.size);
}

static enum seal_verdict verdict_of_failure(void)
{
    return errno == EMFILE || errno == ENFILE || errno == ENOMEM ? SEAL_UNREAD : SEAL_DAMAGED;
}

static enum seal_verdict read_exactly(int fd, void *data, size_t size)
{
    ssize_t count = files_read(fd, data, size);
    if (count < 0)
        return verdict_of_failure();
    return (size_t)count == size ? SEAL_SOUND : SEAL_DAMAGED;
}

enum seal_verdict seal_read(int fd, const char *name, int64_t size, struct buf **content)
{
    *content = NULL;
    struct seal seal;
    enum seal_verdict verdict = read_exactly(fd, &seal, sizeof seal);
    if (verdict != SEAL_SOUND)
        return verdict;
    if (seal.own_hash != hash_seal(&seal))
        return SEAL_DAMAGED;
    if (le64toh(seal.format) != STORE_FORMAT)
        return SEAL_OTHER_FORMAT;
    if (size < SEAL_BYTES || le64toh(seal.content_bytes) != (uint64_t)size - SEAL_BYTES)
        return SEAL_DAMAGED;
    struct buf *buf = buf_new((size_t)size - SEAL_BYTES);
    verdict = read_exactly(fd, buf->data, buf->size);
    if (verdict == SEAL_SOUND &&
        seal.content_hash != hash_content(name, (struct bytes){.data = buf->data, .size = buf->size}))
        verdict = SEAL_DAMAGED;
    if (verdict == SEAL_SOUND)
        *content = buf;
    else
        buf_unref(buf);
    return verdict;
}

enum seal_verdict seal_read_file(int folder, const char *name, struct buf **content)
{
    *content = NULL;
    struct stat status;
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    enum seal_verdict verdict =
        fd < 0 || fstat(fd, &status) ? verdict_of_failure() : seal_read(fd, name, status.st_size, content);
    files_close(fd);
    return verdict;
}
