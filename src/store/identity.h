/* The file that holds a state folder's identity. `files` is its subfolder `store`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FOLDER_TEMP_PREFIX "draft-"

struct identity {
    enum { IDENTITY_SOUND, IDENTITY_MISSING, IDENTITY_DAMAGED, IDENTITY_OTHER_FORMAT, IDENTITY_UNREAD } state;
    uint64_t value; /* 0 unless a copy is sound */
};

/* These set errno for IDENTITY_UNREAD, and on failure. */
struct identity identity_read(int files);
bool identity_write(int files, uint64_t value);
