/* This node's disk as others see it: it passes their puts and gets to the store, returns the answers,
 * and reports what the store holds. */
#pragma once

#include "control/reporter.h"
#include "replica/catalog.h"

struct chunk_server {
    struct peers *peers;
    struct reporter *reporter;
    struct catalog own;
    int64_t room, bytes;
    int64_t full_until, look_at;
    VEC(struct request) requests; /* oldest first */
    uint64_t last_tag;
};

void chunk_server_free(struct chunk_server *server);
/* A put or a get, from a member if the packet names its sender, else from a client. */
void chunk_server_on_request(struct chunk_server *server, const struct packet *packet, void *body,
                             uint64_t route);
/* A `stored` or a `chunk` from the store. */
void chunk_server_on_answer(struct chunk_server *server, const struct packet *packet, void *body);
void chunk_server_on_inventory_update(struct chunk_server *server,
                                      const struct inventory_update *inventory_update);
/* Erases those of the arrays that are here. */
void chunk_server_discard(struct chunk_server *server, const struct jobs *jobs, const struct erase *erase);
void chunk_server_report_all(struct chunk_server *server);
void chunk_server_advance(struct chunk_server *server);
