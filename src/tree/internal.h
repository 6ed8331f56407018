/* What the files of src/tree share. */
#pragma once

#include "tree/tree.h"

/* tree.c */
int64_t tree_beat_period(const struct tree *tree);
struct packet tree_packet(const struct tree *tree, uint64_t to, enum message_type type, const void *body);
/* Takes the graph over. */
void tree_adopt(struct tree *tree, struct graph *graph);
/* Gives up this id and its place. Unless leaving, the node joins again, first through `address`. */
void tree_start_over(struct tree *tree, const char *address);
void tree_exit(struct tree *tree, enum exit_code code, const char *cause);

/* detector.c: who is alive */
struct watch {
    uint64_t id;
    int64_t heard_at; /* or when watching began */
    bool has_answered;
    int64_t estranged_at; /* since when it has answered from another epoch; else 0 */
    int refusals;         /* since it was last heard */
    int64_t beat_at;
    bool hung_up, wanted;
};

struct detector *detector_create(void);
void detector_free(struct detector *detector);
void detector_advance(struct tree *tree);
/* Has detector_advance look again at once. */
void detector_poke(struct tree *tree);
/* Goes on watching a node, or begins to. The result is valid until the next call. */
const struct watch *detector_watch(struct tree *tree, const struct node *node, bool closely);
bool detector_is_lost(const struct tree *tree, const struct watch *watch);
/* Whether a watched node has been silent for half the timeout. */
bool detector_is_overdue(const struct tree *tree, uint64_t id);
const char *detector_cause(const struct watch *watch);
void detector_on_beat(struct tree *tree, const struct header *header, const struct beat *beat,
                      uint64_t route);
void detector_on_down(struct tree *tree, const char *address);
void detector_on_gone(struct tree *tree, uint64_t id);

/* join.c: outside a tree */
struct joining *joining_create(struct tree *tree, const char *first_address);
void joining_free(struct joining *joining);
void joining_advance(struct tree *tree);
/* Fills in what another node outside a tree needs to know of this one. */
void joining_describe(const struct tree *tree, struct join_reply *join_reply);
void joining_on_join_reply(struct tree *tree, const struct join_reply *join_reply);
void joining_on_down(struct tree *tree, const char *address, const char *cause, bool rejected);
void joining_on_other_version(struct tree *tree, const char *address, const char *cause);

/* membership.c: the root */
/* Takes office with the present graph, and lays it down. The second does nothing on other nodes. */
void membership_begin(struct tree *tree);
void membership_end(struct tree *tree);
void membership_found(struct tree *tree);
/* Takes over, since every node before this one in the graph is lost. */
void membership_succeed(struct tree *tree);
void membership_on_join(struct tree *tree, const struct join *join, uint64_t route);
void membership_on_moved(struct tree *tree, uint64_t id, const struct listing *listing);
/* Whether the node will be in the next version of the graph. */
bool membership_keeps(const struct tree *tree, uint64_t id);
void membership_drop(struct tree *tree, uint64_t id, const char *cause);
void membership_advance(struct tree *tree);

/* suspicion.c: the root's verdict on an accused node */

struct suspicion *suspicion_create(void);
void suspicion_free(struct suspicion *suspicion);
void suspicion_on_accuse(struct tree *tree, uint64_t accuser, uint64_t accused);
/* Part of each look at the watches. */
void suspicion_try_accused(struct tree *tree);
/* NULL unless the node at that address must wait before it joins again. */
const char *suspicion_why_quarantined(const struct tree *tree, const char *address);

/* merge.c: two trees of one grid */
void merge_call_lost_addresses(struct tree *tree, size_t turn);
void merge_on_hello(struct tree *tree, const struct hello *hello);
void merge_dissolve(struct tree *tree, const struct hello *winner);
/* A root's call was answered in another protocol version, so the two trees cannot merge. */
void merge_on_other_version(struct tree *tree, const char *address, const char *cause);

/* reachability.c: addresses that change, and members that not all can dial */
bool reachability_is_loopback(const char *address);
/* Whether the node has that address and those interfaces. */
bool reachability_is_listed(const struct node *node, const struct listing *listing);
/* Has the graph follow tree_move. */
void reachability_announce(struct tree *tree);
/* A member that certainly cannot dial the newcomer; or NULL. */
const struct node *reachability_find_cut_off(const struct tree *tree, const struct node *newcomer);
/* The address of a member that a newcomer may be unable to dial, though it reaches the root; or NULL. */
const char *reachability_choose_witness(const struct tree *tree, const struct join *join);
