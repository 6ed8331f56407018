/* A member's copy of the grid's keyring: on its disk, and in step with its neighbours'. */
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

/* False if the store's answer is for someone else. */
bool keys_on_stored(struct keys *keys, const struct stored *stored);
void keys_follow_tree(struct keys *keys);
/* Ends the node once its own key has ended. */
void keys_advance(struct keys *keys);

/* Takes what holds of a `keys` packet into the ring. */
void keys_merge(struct keys *keys, const struct packet *packet, enum keyring_source source);

/* An admin's request. If it fails with no code in the error, it is to be repeated. */
bool keys_answer(struct keys *keys, const struct key_list *request, struct pool *pool,
                 struct key_list *report, struct error *error);
