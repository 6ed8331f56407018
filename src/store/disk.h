/* The disk work of a state folder: carries out the packets of proto/storage.h. Every call blocks. */
#pragma once

#include "proto/packet.h"
#include "store/inventory.h"
#include "store/state_folder.h"

#define LEASE_LOST_TEXT "another node has taken the state folder %s over while this one stood still"

/* The caller sets the first four, and zeroes the rest. */
struct disk {
    const struct state_folder *folder;
    int64_t limit_bytes;                                 /* 0 for the default */
    void (*answer)(void *context, struct packet packet); /* takes over the packet */
    void *context;

    struct inventory inventory;
    VEC(struct chunk_id) unchecked; /* found at the opening, and not read since */
    struct stored_name first_damaged;
    int damaged;         /* files deleted since the last inventory update */
    bool has_lost_lease; /* another node has the folder now */
};

/* Sends the notes, then the opening inventory update. */
void disk_open(struct disk *disk);
void disk_close(struct disk *disk);

bool disk_is_write(const struct packet *packet);
/* Stores puts and notes, syncing them together. Each holds a descriptor until all are done. */
void disk_write(struct disk *disk, const struct packet *packets, size_t count);
/* A get or an erase. Anything else, and what is malformed, is ignored. */
void disk_serve(struct disk *disk, const struct packet *packet);
/* Reads one unchecked chunk, so that damage comes to light while other copies exist. Returns its size. */
int64_t disk_check_one(struct disk *disk);

/* Between disk.c and disk_write.c. */

void disk_answer(struct disk *disk, enum message_type type, const void *body, struct buf *bulk);
void disk_send_inventory_update(struct disk *disk, bool opening);
/* What a file of this size takes, in whole pages. */
int64_t disk_bytes_taken(int64_t file_bytes);
/* How much more the file system has room for, and how much more the limit allows. */
int64_t disk_usable_bytes(const struct disk *disk);
int64_t disk_allowed_bytes(const struct disk *disk);
/* Asks anew whether the folder is still this node's to change. The first no is told in an inventory update.
 */
bool disk_may_change(struct disk *disk);
bool disk_is_note_name(const char *name);
