/* Turns the granted legs into the tasks of one device, a frame at a time. It knows what must be done and
 * in which order; the stepper knows when. */
#pragma once

#include "control/orders.h"
#include "step/halo.h"

enum task_kind {
    TASK_PLAIN,
    TASK_SEND,    /* the answer goes to `peer` as a parcel */
    TASK_RECEIVE, /* the command waits for a parcel */
    TASK_SAVE,    /* the answer is stored */
    TASK_SAMPLE,  /* the answer goes up the tree */
    TASK_RESTORE, /* fetches the blocks of the attempt's start, with one command for each chunk */
    TASK_END_LEG, /* no command: all before it is done */
    TASK_STALE,   /* nobody waits for the answer */
};

struct task {
    enum task_kind kind;
    struct work work; /* what it points at lasts until the script is next extended */
    uint64_t peer, key;
    int64_t leg;
    int64_t bytes; /* that go with the command */
};

typedef VEC(struct task) task_list;

enum { SCRIPT_HALOS = 4 };

/* Zeroed, with `plan`, `node` and `device` set, it stands before leg 0. */
struct script {
    const struct plan *plan;
    uint64_t node;
    int64_t device;

    task_list tasks;
    size_t next;         /* the first task not yet begun */
    struct range blocks; /* owned once all tasks are done */
    int64_t cells;       /* in them */
    int64_t next_leg;
    struct leg leg;
    bool in_leg;
    int64_t step;
    struct pool pool; /* of the leg */
    struct cached_halo {
        bool is_set;
        int64_t assignment, steps, used_at;
        struct halo halo;
    } halos[SCRIPT_HALOS];
};

void script_free(struct script *script);
/* The next task, or NULL until more is granted. The caller moves `next` on once it has begun it. */
const struct task *script_peek(struct script *script, const struct orders *orders);
