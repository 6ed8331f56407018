/* Turns the granted windows into the operations of one device, a frame at a time. It knows what must be done
 * and in which order; the stepper knows when. */
#pragma once

#include "control/orders.h"
#include "step/halo.h"

enum operation_kind {
    OPERATION_PLAIN,
    OPERATION_SEND,       /* the answer goes to `peer` as a transfer */
    OPERATION_RECEIVE,    /* the command waits for a transfer */
    OPERATION_SAVE,       /* the answer is stored */
    OPERATION_SAMPLE,     /* the answer goes up the tree */
    OPERATION_RESTORE,    /* fetches the blocks of the attempt's start, with one command for each chunk */
    OPERATION_END_WINDOW, /* no command: all before it is done */
    OPERATION_STALE,      /* nobody waits for the answer */
};

struct operation {
    enum operation_kind kind;
    struct work work; /* what it points at lasts until the script is next extended */
    uint64_t peer, key;
    int64_t window;
    int64_t bytes; /* that go with the command */
};

typedef VEC(struct operation) operation_list;

enum { SCRIPT_HALOS = 4 };

/* Zeroed, with `plan`, `node` and `device` set, it stands before window 0. */
struct script {
    const struct plan *plan;
    uint64_t node;
    int64_t device;

    operation_list operations;
    size_t next;         /* the first operation not yet begun */
    struct range blocks; /* owned once all operations are done */
    int64_t cells;       /* in them */
    int64_t next_window;
    struct window window;
    bool in_window;
    int64_t step;
    struct pool pool; /* of the window */

    struct pool footprint_pool;
    const struct footprint *footprint; /* of the window's assignment, as is all that follows */
    int64_t constant_steps;            /* the longest frame that the constant fields' halos serve */
    struct cached_halo {
        bool is_set;
        struct halo_request request;
        int64_t used_at;
        struct halo halo;
    } halos[SCRIPT_HALOS];
};

void script_free(struct script *script);
/* The next operation, or NULL until more is granted. The caller moves `next` on once it has begun it. */
const struct operation *script_peek(struct script *script, const struct orders *orders);
