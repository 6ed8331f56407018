/* Gives every device the whole field's sample of the monitor, or a stage's totals, with no word from the
 * root. The parts go up a tree of the subdomains in their order, which follows the network. The few at its
 * top tell each other, and the total goes straight down. Sums are exact, so the tree's shape does not show in
 * them. */
#pragma once

#include "job/job.h"
#include "step/mailbox.h"
#include "tree/peers.h"

struct allreduce_peer {
    size_t position; /* of its subdomain in the assignment */
    uint64_t node;
};

/* One device's place in that tree. */
struct allreduce_place {
    size_t self;
    VEC(struct allreduce_peer) below, across; /* across: its parent, or its equals at the top */
    bool is_at_top;
};

void allreduce_find_place(struct allreduce_place *place, const struct subdomain *subdomains, size_t count,
                          size_t self);
void allreduce_place_free(struct allreduce_place *place);

/* One reduction at a time. Starts zeroed. */
struct allreduce {
    enum { ALLREDUCE_IDLE, ALLREDUCE_GATHERS, ALLREDUCE_WAITS, ALLREDUCE_WHOLE } phase;
    const struct job *job;
    const struct allreduce_place *place;
    uint64_t attempt;
    int64_t step;
    uint64_t turn;                 /* tells apart those of one step */
    const struct job_stage *stage; /* NULL for the monitor */
    size_t heard;                  /* of the peers in this phase */
    struct buf *sum;               /* a `struct reduction` for each value */
    double *columns;               /* once it is whole: the totals, or the monitor's columns */
};

/* Of its values. */
static inline size_t allreduce_count(const struct allreduce *allreduce)
{
    return allreduce->sum->size / sizeof(struct reduction);
}

void allreduce_free(struct allreduce *allreduce);
/* With the device's own part. The place must last until the reduction is whole. */
void allreduce_begin(struct allreduce *allreduce, const struct job *job, const struct allreduce_place *place,
                     uint64_t attempt, uint64_t turn, const struct sample *part);
void allreduce_advance(struct allreduce *allreduce, struct peers *peers, struct mailbox *mailbox);
