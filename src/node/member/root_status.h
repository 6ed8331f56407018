/* The root's status, as another member gets it for a reader of its own. It is asked for only on demand. */
#pragma once

#include "tree/peers.h"

/* Starts zeroed. */
struct root_status {
    struct packet answer;
    int64_t settled_at; /* in the future while an answer is awaited */
};

void root_status_free(struct root_status *cache);
/* Asks the root, unless that was done a moment ago. */
void root_status_refresh(struct root_status *cache, struct peers *peers);
void root_status_on_answer(struct root_status *cache, const struct peers *peers, const struct packet *packet);
bool root_status_is_awaited(const struct root_status *cache, const struct peers *peers);
/* In the pool; NULL unless the root has answered the latest request. */
const struct status *root_status_read(const struct root_status *cache, struct pool *pool);
