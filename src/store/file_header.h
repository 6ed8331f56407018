/* The header that opens every file of a state folder, and proves that the rest is whole and belongs under
 * that name. docs/state-folder.md gives the bytes. */
#pragma once

#include "base/codec.h"

enum { STORE_FORMAT = 1, FILE_HEADER_BYTES = 40 };

enum file_header_verdict {
    FILE_HEADER_SOUND,
    FILE_HEADER_DAMAGED,      /* or missing */
    FILE_HEADER_OTHER_FORMAT, /* a sound header from another release */
    FILE_HEADER_UNREAD,       /* the failure says nothing about the file: no descriptors, say */
};

/* Writes the header and the content at the file's position. Sets errno on failure. */
bool file_header_write(int fd, const char *name, struct bytes content);
/* Checks `size` bytes from the file's position on. The content is the caller's if it is sound. */
enum file_header_verdict file_header_read(int fd, const char *name, int64_t size, struct buf **content);
/* The same for a whole file. */
enum file_header_verdict file_header_read_file(int folder, const char *name, struct buf **content);
