/* The seal that opens every file of a state folder, and proves that the rest is whole and belongs under that
 * name. docs/state-folder.md gives the bytes. */
#pragma once

#include "base/codec.h"

enum { STORE_FORMAT = 1, SEAL_BYTES = 40 };

enum seal_verdict {
    SEAL_SOUND,
    SEAL_DAMAGED,      /* or missing */
    SEAL_OTHER_FORMAT, /* a sound seal from another release */
    SEAL_UNREAD,       /* the failure says nothing about the file: no descriptors, say */
};

/* Writes the seal and the content at the file's position. Sets errno on failure. */
bool seal_write(int fd, const char *name, struct bytes content);
/* Checks `size` bytes from the file's position on. The content is the caller's if it is sound. */
enum seal_verdict seal_read(int fd, const char *name, int64_t size, struct buf **content);
/* The same for a whole file. */
enum seal_verdict seal_read_file(int folder, const char *name, struct buf **content);
