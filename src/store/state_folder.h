/* Claiming a state folder: its lock against this machine's nodes, its lease against other machines', and its
 * identity. */
#pragma once

#include "base/error.h"
#include "store/default_folders.h"
#include "store/identity.h"

#define NOTE_PREFIX "note-"

struct state_folder {
    char *path;
    int lock;
    struct lease *lease; /* NULL if the disk was too full for one */
    int files;           /* its subfolder `store` */
    uint64_t identity;
    const char *warning; /* about damage that was met on the way, or NULL */
    char *passed_over;   /* a default folder that has the request's job, but is in use; or NULL */
};

/* May wait a few seconds for a lease to lapse. After a failure there is nothing to release. */
bool state_folder_claim(struct state_folder *folder, const struct folder_request *request,
                        struct error *error);
void state_folder_release(struct state_folder *folder);
