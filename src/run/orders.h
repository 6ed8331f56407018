/* The root's latest assignment and grant, as one member has them. Each is passed on to the children. */
#pragma once

#include "run/jobs.h"

struct orders {
    struct tree *tree;
    uint64_t epoch;
    struct order {
        struct packet packet; /* as it came */
        struct pool pool;
        int64_t serial;
    } assignment_order, grant_order;
    struct assignment assignment; /* zeroed until there is one */
    struct grant grant;
};

void orders_free(struct orders *orders);
/* A new epoch ends the attempt, but its job stays granted until the new root speaks. */
void orders_follow_tree(struct orders *orders);
/* An assignment or a grant. Returns whether it was news. */
bool orders_receive(struct orders *orders, const struct packet *packet);
void orders_greet(struct orders *orders, uint64_t child);

struct range owners_range(const struct owner *owners, size_t index);
/* Empty if the device is not among them. */
struct range owners_find(const struct owner *owners, size_t count, uint64_t node, int64_t device);
bool owners_include(const struct owner *owners, size_t count, uint64_t node);
