/* Load balancing: which device has which blocks. They move when a device comes or goes, or once the time lost
 * to unequal shares exceeds what a move costs. */
#pragma once

#include "root/simulation/retests.h"

struct balance {
    const struct attempt *attempt;
    const struct faults *faults;
    struct pool pool; /* of the assignment */
    struct assignment assignment;
    const struct footprint *footprint;
    struct placement placement; /* with the present cut, as of the last review */
    double capacity;            /* the summed weights of the devices that have blocks */

    int64_t move_window; /* it is in flight until that window is done */
    int64_t move_bytes;
    bool waits_to_move;
    uint64_t participants; /* a hash of who could work at the last cut */
    double loss_us;
    int64_t weighed_at;
    uint64_t weighed_on;     /* a hash of all that the last review knew */
    double fair_us, move_us; /* what it found for a step with the best shares, and for getting there */
    struct retests retests;
    VEC(struct former_subdomain) former;

    struct share *shares;   /* one for each subdomain, in the pool */
    struct share *credited; /* likewise, for the subdomains before a move that is in flight */
    size_t credited_count;
    int64_t credited_to;
};

/* The struct must not move afterwards. */
void balance_init(struct balance *balance, const struct attempt *attempt, const struct faults *faults);
void balance_free(struct balance *balance);

/* As devices_list, with the blocks that each has now. */
part_list balance_parts(const struct balance *balance);
/* As an attempt begins: cuts, and sends the assignment. */
void balance_start(struct balance *balance, part_list *parts, struct array_key start);
void balance_end(struct balance *balance);

enum balance_verdict { BALANCE_STAYS, BALANCE_MOVES, BALANCE_WAITS, BALANCE_NO_ROOM };
/* Before each window. With BALANCE_MOVES it has sent a new assignment, and that window must be the move.
 * With BALANCE_WAITS, no window may be added yet. */
enum balance_verdict balance_review(struct balance *balance);
/* Before the attempt counts it in. */
void balance_on_window_done(struct balance *balance, const struct window *window);
/* Credits the devices with the steps up to this one, in the job's record. */
void balance_add_credits(struct balance *balance, int64_t step);

/* The windows now end at this step. */
void balance_on_truncation(struct balance *balance, int64_t step);
/* A device that stalls with blocks that the others could do faster; else NULL. */
const struct node *balance_find_staller(const struct balance *balance);

/* Whether the node holds blocks, or is still saving those that it held. */
bool balance_uses(const struct balance *balance, uint64_t node);
/* Stops using the nodes that have given their blocks up and saved all. `saving_window` is NEVER without a
 * save under way. */
void balance_release_former(struct balance *balance, int64_t outputs_reach, int64_t saving_window);
/* Why the attempt cannot go on in the present graph; NULL if it can. */
const char *balance_find_loss(const struct balance *balance);

static inline bool balance_is_moving(const struct balance *balance)
{
    return balance->attempt->windows_done <= balance->move_window;
}
