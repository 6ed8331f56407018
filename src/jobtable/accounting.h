/* The queue's ledger, which every member keeps in memory and on disk. Only a root writes in it. Copies are
 * merged entry by entry, so neither a new root nor two trees that meet lose a reservation, a bar or any
 * usage. */
#pragma once

#include "sched/batch/fairshare.h"
#include "tree/peers.h"

/* Starts zeroed. */
struct accounting {
    struct queue_ledger ledger;
    struct pool pool;   /* of the ledger */
    int64_t kept_stamp; /* a neighbour has this one */
};

void accounting_free(struct accounting *accounting);
/* With the defaults filled in. */
struct queue_rules accounting_rules(const struct accounting *accounting);
bool accounting_rules_are_sane(const struct queue_rules *rules);
bool accounting_reservation_is_sane(const struct reservation *reservation);
/* The most cores that this owner may hold or reserve at a time; 0 for no limit. */
int64_t accounting_most_cores(const struct accounting *accounting, const char *owner);
/* In milliseconds. */
struct fairshare_rules accounting_fairshare(const struct accounting *accounting);
/* Decayed, in cores times milliseconds. */
double accounting_usage(const struct accounting *accounting, const struct account *account, int64_t now_ms);
struct reservation *accounting_find_reservation(const struct accounting *accounting, uint64_t token);
/* NULL unless that device is barred now. */
const struct bar *accounting_find_bar(const struct accounting *accounting, const char *node,
                                      uint64_t identity);

void accounting_recall(struct accounting *accounting, struct buf *note);
void accounting_greet(const struct accounting *accounting, struct peers *peers, uint64_t neighbour);
void accounting_on_ledger(struct accounting *accounting, struct peers *peers, uint64_t from,
                          const struct queue_ledger *ledger);

/* The rest is for the root, which edits the ledger in place and then publishes it. Pointers into the ledger
 * last until the next call that may add to it, or that publishes it. */
struct account *accounting_account(struct accounting *accounting, const char *owner);
void accounting_charge(struct accounting *accounting, const char *owner, int64_t from_ms, int64_t until_ms,
                       int64_t cores);
void accounting_add_reservation(struct accounting *accounting, struct reservation reservation);
/* Bars a device, or lifts its bar. This outranks what was set before, whatever the clocks say. */
void accounting_set_bar(struct accounting *accounting, struct bar bar);
/* Another window forgets all usage. */
void accounting_set_rules(struct accounting *accounting, struct queue_rules rules);
void accounting_publish(struct accounting *accounting, struct peers *peers);
/* Whether a second machine has the latest command, if there is one. */
bool accounting_is_kept(const struct accounting *accounting, const struct peers *peers);
