#include "store/identity.h"

#include "os/files.h"
#include "store/file_header.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define IDENTITY "identity"
#define IDENTITY_TEMP FOLDER_TEMP_PREFIX IDENTITY

/* The identity cannot be fetched from a peer as chunks can, so its file has a spare. */
enum { IDENTITY_COPIES = 2, IDENTITY_BYTES = FILE_HEADER_BYTES + sizeof(uint64_t) };

struct identity identity_read(int files)
{
    int fd = openat(files, IDENTITY, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (struct identity){.state = errno == ENOENT ? IDENTITY_MISSING : IDENTITY_UNREAD};
    int verdicts[FILE_HEADER_UNREAD + 1] = {0};
    uint64_t stored = 0;
    for (off_t copy = 0; copy < IDENTITY_COPIES; copy++) {
        struct buf *content;
        lseek(fd, copy * IDENTITY_BYTES, SEEK_SET);
        verdicts[file_header_read(fd, IDENTITY, IDENTITY_BYTES, &content)]++;
        if (content)
            memcpy(&stored, content->data, sizeof stored);
        buf_unref(content);
    }
    files_close(fd);
    if (verdicts[FILE_HEADER_UNREAD])
        return (struct identity){.state = IDENTITY_UNREAD};
    return (struct identity){.state = verdicts[FILE_HEADER_OTHER_FORMAT]               ? IDENTITY_OTHER_FORMAT
                                      : verdicts[FILE_HEADER_SOUND] == IDENTITY_COPIES ? IDENTITY_SOUND
                                                                                       : IDENTITY_DAMAGED,
                             .value = le64toh(stored)};
}

bool identity_write(int files, uint64_t value)
{
    assert(value);
    uint64_t stored = htole64(value);
    int fd = openat(files, IDENTITY_TEMP, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool ok = fd >= 0;
    for (int copy = 0; ok && copy < IDENTITY_COPIES; copy++)
        ok = file_header_write(fd, IDENTITY,
                               (struct bytes){.data = (const uint8_t *)&stored, .size = sizeof stored});
    ok = ok && !fsync(fd) && !renameat(files, IDENTITY_TEMP, files, IDENTITY) && !fsync(files);
    files_close(fd);
    return ok;
}
