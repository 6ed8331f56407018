/* A state folder that speaks the store's protocol. It outlives its machine's processes, and loses what
 * it had not finished writing when one ends. */
#pragma once

#include "proto/packet.h"

struct machine;

struct disk {
    struct machine *machine;
    int64_t limit_bytes, used_bytes;
    int64_t latency_us;
    double bytes_per_us;
    VEC(struct disk_array) arrays;
    VEC(struct disk_note) notes;
    VEC(struct packet) requests;
};

void disk_free(struct disk *disk);
/* For a new process: sends the notes, then the opening inventory update. */
void disk_open(struct disk *disk);
void disk_ask(struct disk *disk, const struct packet *request);
/* With `tears`, the chunk that was being written is left damaged under its name. */
void disk_close(struct disk *disk, bool tears);
/* Spoils one file, which the store finds out when it next reads it. */
void disk_damage(struct disk *disk);
void disk_wipe(struct disk *disk);
void disk_set_limit(struct disk *disk, int64_t bytes);
/* Adds the blocks of that array that it holds, damaged or not. */
void disk_list(const struct disk *disk, struct array_key array, range_set *blocks);
