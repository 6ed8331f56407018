/* A member's copy of the grid's keyring: on its disk, in step with its neighbours', and held against every
 * packet that comes in. */
#pragma once

#include "access/credentials.h"
#include "tree/tree.h"

struct keys {
    struct tree *tree;
    struct keyring ring;
    uint64_t own_id;
    size_t spread_count, stored_count; /* of the ring's entries */
    bool has_failed_to_store;
    int64_t exit_at; /* once its own key has ended; else 0 */
};

void keys_init(struct keys *keys, struct tree *tree, const struct key *key);
void keys_free(struct keys *keys);

void keys_recall(struct keys *keys, struct buf *note);
/* False if the store's answer is for someone else. */
bool keys_on_stored(struct keys *keys, const struct stored *stored);
void keys_follow_tree(struct keys *keys);
/* Ends the node once its own key has ended. */
void keys_advance(struct keys *keys);

/* Whether the rest of the member may see a packet that came by `route` from the holder's connection. If not,
 * it has been dealt with. */
bool keys_admit(struct keys *keys, const struct packet *packet, uint64_t route, struct key_holder holder);
/* The same for what came back on the connection that this node dialled to `address`, which may be NULL. */
bool keys_admit_reply(struct keys *keys, const struct packet *packet, const char *address);
/* A member's `keys`. */
void keys_on_packet(struct keys *keys, const struct packet *packet);

/* An admin's request. If it fails with no code in the error, it is to be repeated. */
bool keys_answer(struct keys *keys, const struct key_list *request, struct pool *pool,
                 struct key_list *report, struct error *error);
