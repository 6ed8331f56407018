/* The root's latest assignment and grant for each job that some node serves, as one member has them.
 * Each is passed on to the children. */
#pragma once

#include "tree/tree.h"

enum { ORDERS_LEGS = 8 };

struct orders {
    uint64_t run;
    struct order {
        struct packet packet; /* as it came */
        struct pool pool;
        int64_t serial;
    } assignment_order, grant_order;
    struct assignment assignment; /* zeroed until there is one */
    struct grant grant;

    int64_t subtree_blocks;
    struct leg_count {
        uint64_t attempt;
        int64_t number, blocks;
    } legs[ORDERS_LEGS]; /* how many of those have finished the latest legs, by number modulo their count */
};

struct order_book {
    struct tree *tree;
    uint64_t epoch;
    VEC(struct orders *) all;
};

void order_book_free(struct order_book *book);
/* Drops the orders of another epoch, and of jobs that no node serves. */
void order_book_follow_tree(struct order_book *book);
/* An assignment or a grant. Returns whether it was news. */
bool order_book_receive(struct order_book *book, const struct packet *packet);
void order_book_greet(struct order_book *book, uint64_t child);
struct orders *order_book_find(const struct order_book *book, uint64_t run);
struct orders *order_book_find_attempt(const struct order_book *book, uint64_t attempt);

struct range owners_range(const struct owner *owners, size_t index);
/* Empty if the device is not among them. */
struct range owners_find(const struct owner *owners, size_t count, uint64_t node, int64_t device);
bool owners_include(const struct owner *owners, size_t count, uint64_t node);
