/* The queue's ledger, which every member keeps in memory and on disk. Only a root writes in it. Copies are
 * merged entry by entry, so neither a new root nor two trees that meet lose a reservation or any usage. */
#pragma once

#include "sched/batch/fairshare.h"
#include "tree/tree.h"

/* Starts zeroed. */
struct books {
    struct queue_ledger ledger;
    struct pool pool;   /* of the ledger */
    int64_t kept_stamp; /* a neighbour has this one */
};

void books_free(struct books *books);
/* With the defaults filled in. */
struct queue_rules books_rules(const struct books *books);
bool books_rules_are_sane(const struct queue_rules *rules);
bool books_reservation_is_sane(const struct reservation *reservation);
/* In milliseconds. */
struct fairshare_rules books_fairshare(const struct books *books);
/* Decayed, in cores times milliseconds. */
double books_usage(const struct books *books, const struct account *account, int64_t now_ms);
struct reservation *books_find_reservation(const struct books *books, uint64_t token);

void books_recall(struct books *books, struct buf *note);
void books_greet(const struct books *books, struct tree *tree, uint64_t neighbour);
void books_on_ledger(struct books *books, struct tree *tree, uint64_t from,
                     const struct queue_ledger *ledger);

/* The rest is for the root, which edits the ledger in place and then publishes it. Pointers into the ledger
 * last until the next call that may add to it, or that publishes it. */
struct account *books_account(struct books *books, const char *owner);
void books_charge(struct books *books, const char *owner, int64_t from_ms, int64_t until_ms, int64_t cores);
void books_add_reservation(struct books *books, struct reservation reservation);
/* Another window forgets all usage. */
void books_set_rules(struct books *books, struct queue_rules rules);
void books_publish(struct books *books, struct tree *tree);
