/* Makes stored chunks (checkpoint copies, results) yield to halos on this node's link. It reckons when the
 * link will have sent what it was given, and lets a chunk go only then, or when chunks would otherwise
 * starve. */
#pragma once

#include "proto/outbox.h"

struct held_chunk {
    struct packet packet;
    uint64_t peer, route; /* one of them is 0 */
};

/* Starts zeroed. */
struct pacer {
    double bytes_per_second; /* 0 if unknown: nothing is held then */
    int64_t free_at, halo_at, owed_at;
    double load; /* the share of the last second or so in which the link was busy */
    int64_t load_at;
    VEC(struct held_chunk) held;
};

/* Drops what it holds. */
void pacer_clear(struct pacer *pacer);
/* For each packet as it leaves. Sets its `is_tight`. */
void pacer_count(struct pacer *pacer, struct packet *packet, int64_t now);
/* Takes the packet over. */
void pacer_hold(struct pacer *pacer, struct held_chunk chunk);
/* Gives the next chunk to the caller, if its time has come. */
bool pacer_release(struct pacer *pacer, struct outbox *out, struct held_chunk *chunk);
