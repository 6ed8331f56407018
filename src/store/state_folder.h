/* Claiming a state folder: finding or making it, its lock, and its identity. */
#pragma once

#include "base/error.h"

#define FOLDER_DRAFT_PREFIX "draft-"

struct state_folder {
    char *path;
    int lock;
    int files; /* the subfolder that holds the sealed files */
    uint64_t identity;
    const char *warning; /* about damage that was met on the way, or NULL */
};

/* The path may be NULL, as for store_open. After a failure there is nothing to release. */
bool state_folder_claim(struct state_folder *folder, const char *path, struct error *error);
void state_folder_release(struct state_folder *folder);
