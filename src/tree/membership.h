/* The root's part in the tree: it admits nodes, drops them or lets them go, and makes each version of the
 * graph. */
#pragma once

#include "tree/detector.h"
#include "tree/options.h"

struct membership;

/* For src/root. Each change shows in the next graph. */

void membership_mark_leaving(struct membership *membership, uint64_t id);
/* Takes a lost node off the list of those that are down. Returns whether it was on it. */
bool membership_dismiss_down(struct membership *membership, const char *name);
void membership_set_seats(struct membership *membership, uint64_t id, const struct seat *seats, size_t count);
void membership_set_leaves_soon(struct membership *membership, uint64_t id, bool leaves_soon);
void membership_set_weight(struct membership *membership, uint64_t id, double weight);
/* Lets a leaving node go, other than the root. */
void membership_release(struct membership *membership, uint64_t id);
bool membership_suspects(const struct membership *membership, uint64_t id);

/* For src/tree. */

/* The graphs with which a node becomes the root: of a new tree, and when all nodes before it are lost. */
struct graph *membership_first_graph(struct peers *peers, const struct tree_options *options);
struct graph *membership_takeover_graph(struct peers *peers);

/* It corrects a guessed address in the options, with a text from that pool. */
struct membership *membership_create(struct detector *detector, struct tree_options *options,
                                     struct pool *options_pool);
void membership_free(struct membership *membership);
void membership_on_join(struct membership *membership, const struct join *join, uint64_t route);
void membership_on_moved(struct membership *membership, uint64_t id, const struct listing *listing);
void membership_on_accuse(struct membership *membership, uint64_t accuser, uint64_t accused);
/* Within each round of the detector. */
void membership_check_suspects(struct membership *membership);
void membership_drop(struct membership *membership, uint64_t id, const char *cause);

bool membership_has_changes(const struct membership *membership);
/* NULL unless one is due. The caller adopts it, and then says so. */
struct graph *membership_next_graph(struct membership *membership);
void membership_on_published(struct membership *membership);
/* Sends the tree, without this node, to the next root. Returns that node; 0 if there is none. */
uint64_t membership_hand_over(struct membership *membership);
