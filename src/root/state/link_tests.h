/* Measures the nodes' links for the cost model, by having pairs of them send each other a train of packets.
 *
 * A pair shows only the slower of its two links, so each node has several partners in its zone, and its best
 * result counts. Then some nodes of each zone all receive from other zones at once, which shows the uplink.
 */
#pragma once

#include "tree/peers.h"

/* In bytes a second; 0 where nothing is known. */
struct link_rates {
    double link, uplink;
};

/* Starts zeroed but for `peers`. */
struct link_tests {
    struct peers *peers;
    VEC(struct tested_link *) all;
    struct map by_node;
    int round;    /* of the series that is under way, from 1; else 0 */
    uint64_t tag; /* of that round */
    int64_t awaited, round_ends_at;
    bool has_wishes, has_warned;
    int64_t version; /* rises when a rate has changed much */
};

void link_tests_free(struct link_tests *tests);
void link_tests_follow_tree(struct link_tests *tests);

/* It takes part in the next series. */
void link_tests_want(struct link_tests *tests, uint64_t node);
void link_tests_on_result(struct link_tests *tests, uint64_t receiver, const struct link_test *result);
/* Returns true when a series has ended. */
bool link_tests_advance(struct link_tests *tests);

/* Whether the node has been through a series. Its link may still have shown no rate. */
bool link_tests_know(const struct link_tests *tests, uint64_t node);
struct link_rates link_tests_rates(const struct link_tests *tests, uint64_t node);
