/* The disk work of a state folder: carries out the packets of proto/storage.h. Every call blocks. */
#pragma once

#include "proto/packet.h"
#include "store/folder.h"
#include "store/inventory.h"

/* The caller sets the first four, and zeroes the rest. */
struct keeper {
    const struct folder *folder;
    int64_t limit_bytes;                                 /* 0 for the default */
    void (*answer)(void *context, struct packet packet); /* takes over the packet */
    void *context;

    struct inventory inventory;
    VEC(struct chunk_id) unchecked; /* found at the opening, and not read since */
    struct file_name first_damaged;
    int damaged; /* files deleted since the last shelf */
};

/* Sends the notes, then the opening shelf. */
void keeper_open(struct keeper *keeper);
void keeper_close(struct keeper *keeper);

bool keeper_is_write(const struct packet *packet);
/* Stores puts and notes, syncing them together. Each holds a descriptor until all are done. */
void keeper_write(struct keeper *keeper, const struct packet *packets, size_t count);
/* A get or an erase. Anything else, and what is malformed, is ignored. */
void keeper_serve(struct keeper *keeper, const struct packet *packet);
/* Reads one unchecked chunk, so that damage comes to light while other copies exist. Returns its size. */
int64_t keeper_check_one(struct keeper *keeper);
