#include "store/file_header.h"

#include "os/files.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

struct file_header {
    char magic[8];
    uint64_t format, content_bytes, content_hash, own_hash; /* little-endian */
};
_Static_assert(sizeof(struct file_header) == FILE_HEADER_BYTES, "the header is part of the disk format");

static uint64_t hash_content(const char *name, struct bytes content)
{
    return htole64(XXH3_64bits_withSeed(content.data, content.size, XXH3_64bits(name, strlen(name))));
}

static uint64_t hash_file_header(const struct file_header *header)
{
    return htole64(XXH3_64bits(header, offsetof(struct file_header, own_hash)));
}

bool file_header_write(int fd, const char *name, struct bytes content)
{
    struct file_header header = {.magic = "GRIDFILE",
                                 .format = htole64(STORE_FORMAT),
                                 .content_bytes = htole64(content.size),
                                 .content_hash = hash_content(name, content)};
    header.own_hash = hash_file_header(&header);
    return files_write(fd, &header, sizeof header) && files_write(fd, content.data, content.size);
}

/* A damaged file gets deleted, so only failures that lie with the file itself count. File systems report a
 * bad checksum or a broken inode with the last two. */
static enum file_header_verdict verdict_of_failure(void)
{
    bool is_damaged =
        errno == ENOENT || errno == EISDIR || errno == EIO || errno == EBADMSG || errno == EUCLEAN;
    return is_damaged ? FILE_HEADER_DAMAGED : FILE_HEADER_UNREAD;
}

static enum file_header_verdict read_exactly(int fd, void *data, size_t size)
{
    ssize_t count = files_read(fd, data, size);
    if (count < 0)
        return verdict_of_failure();
    return (size_t)count == size ? FILE_HEADER_SOUND : FILE_HEADER_DAMAGED;
}

enum file_header_verdict file_header_read(int fd, const char *name, int64_t size, struct buf **content)
{
    *content = NULL;
    struct file_header header;
    enum file_header_verdict verdict = read_exactly(fd, &header, sizeof header);
    if (verdict != FILE_HEADER_SOUND)
        return verdict;
    if (header.own_hash != hash_file_header(&header))
        return FILE_HEADER_DAMAGED;
    if (le64toh(header.format) != STORE_FORMAT)
        return FILE_HEADER_OTHER_FORMAT;
    if (size < FILE_HEADER_BYTES || le64toh(header.content_bytes) != (uint64_t)size - FILE_HEADER_BYTES)
        return FILE_HEADER_DAMAGED;
    struct buf *buf = buf_new((size_t)size - FILE_HEADER_BYTES);
    verdict = read_exactly(fd, buf->data, buf->size);
    if (verdict == FILE_HEADER_SOUND &&
        header.content_hash != hash_content(name, (struct bytes){.data = buf->data, .size = buf->size}))
        verdict = FILE_HEADER_DAMAGED;
    if (verdict == FILE_HEADER_SOUND)
        *content = buf;
    else
        buf_unref(buf);
    return verdict;
}

enum file_header_verdict file_header_read_file(int folder, const char *name, struct buf **content)
{
    *content = NULL;
    struct stat status;
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    enum file_header_verdict verdict = fd < 0 || fstat(fd, &status)
                                           ? verdict_of_failure()
                                           : file_header_read(fd, name, status.st_size, content);
    files_close(fd);
    return verdict;
}
