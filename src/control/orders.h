/* The root's latest assignment and grant for each job that some node serves, as one member has them.
 * Each is passed on to the children. */
#pragma once

#include "tree/peers.h"

enum { ORDERS_WINDOWS = 8 };

struct orders {
    uint64_t job_key;
    struct order {
        struct packet packet; /* as it came */
        struct pool pool;
        int64_t serial;
    } assignment_order, grant_order;
    struct assignment assignment; /* zeroed until there is one */
    struct grant grant;

    int64_t subtree_blocks;
    struct window_count {
        uint64_t attempt;
        int64_t number, blocks;
    } windows[ORDERS_WINDOWS]; /* how many of those have finished the latest windows, by number modulo their
                                  count */
};

struct order_table {
    struct peers *peers;
    uint64_t epoch;
    VEC(struct orders *) all;
};

void order_table_free(struct order_table *order_table);
/* Drops the orders of another epoch, and of jobs that no node serves. */
void order_table_follow_tree(struct order_table *order_table);
/* An assignment or a grant. Returns whether it was news. */
bool order_table_receive(struct order_table *order_table, const struct packet *packet);
void order_table_greet(struct order_table *order_table, uint64_t child);
struct orders *order_table_find(const struct order_table *order_table, uint64_t job_key);
struct orders *order_table_find_attempt(const struct order_table *order_table, uint64_t attempt);

struct range subdomains_range(const struct subdomain *subdomains, size_t index);
/* Empty if the device is not among them. */
struct range subdomains_find(const struct subdomain *subdomains, size_t count, uint64_t node, int64_t device);
bool subdomains_include(const struct subdomain *subdomains, size_t count, uint64_t node);
