/* What the files of src/tree share. */
#pragma once

#include "tree/tree.h"

/* tree.c */
int64_t tree_beat_period(const struct tree *tree);
struct packet tree_packet(const struct tree *tree, uint64_t to, enum message_type type, const void *body);
/* Takes the chart over. */
void tree_adopt(struct tree *tree, struct chart *chart);
/* Gives up this id and its place. Unless leaving, the node joins again, first through `address`. */
void tree_start_over(struct tree *tree, const char *address);
void tree_exit(struct tree *tree, enum exit_code code, const char *cause);

/* watch.c: who is alive */
struct watch {
    uint64_t id;
    int64_t heard_at; /* or when watching began */
    bool has_answered;
    int64_t estranged_at; /* since when it has answered from another epoch; else 0 */
    int refusals;         /* since it was last heard */
    int64_t beat_at;
    bool hung_up, wanted;
};

struct watches *watches_create(void);
void watches_free(struct watches *watches);
void watches_advance(struct tree *tree);
/* Has watches_advance look again at once. */
void watches_poke(struct tree *tree);
/* Goes on watching a node, or begins to. The result is valid until the next call. */
const struct watch *watch_node(struct tree *tree, const struct node *node, bool closely);
bool watch_is_lost(const struct tree *tree, const struct watch *watch);
/* Whether a watched node has been silent for half the timeout. */
bool watch_is_overdue(const struct tree *tree, uint64_t id);
const char *watch_cause(const struct watch *watch);
void watch_on_beat(struct tree *tree, const struct header *header, const struct beat *beat, uint64_t route);
void watch_on_down(struct tree *tree, const char *address);
void watch_on_gone(struct tree *tree, uint64_t id);

/* join.c: outside a tree */
struct joining *joining_create(struct tree *tree, const char *first_address);
void joining_free(struct joining *joining);
void joining_advance(struct tree *tree);
/* Fills in what another node outside a tree needs to know of this one. */
void joining_describe(const struct tree *tree, struct guide *guide);
void joining_on_guide(struct tree *tree, const struct guide *guide);
void joining_on_down(struct tree *tree, const char *address, const char *cause, bool rejected);
void joining_on_other_version(struct tree *tree, const char *address, const char *cause);

/* govern.c: the root */
/* Takes office with the present chart, and lays it down. The second does nothing on other nodes. */
void govern_begin(struct tree *tree);
void govern_end(struct tree *tree);
void govern_found(struct tree *tree);
/* Takes over, since every node before this one in the graph is lost. */
void govern_succeed(struct tree *tree);
void govern_on_join(struct tree *tree, const struct join *join, uint64_t route);
void govern_on_moved(struct tree *tree, uint64_t id, const struct listing *listing);
/* Whether the node will be in the next version of the graph. */
bool govern_keeps(const struct tree *tree, uint64_t id);
void govern_drop(struct tree *tree, uint64_t id, const char *cause);
void govern_advance(struct tree *tree);

/* court.c: the root's verdict on an accused node */

struct court *court_create(void);
void court_free(struct court *court);
void court_on_accuse(struct tree *tree, uint64_t accuser, uint64_t accused);
/* Part of each look at the watches. */
void court_try_accused(struct tree *tree);
/* NULL unless the node at that address must wait before it joins again. */
const char *court_why_benched(const struct tree *tree, const char *address);

/* merge.c: two trees of one grid */
void merge_call_strays(struct tree *tree, size_t turn);
void merge_on_hello(struct tree *tree, const struct hello *hello);
void merge_dissolve(struct tree *tree, const struct hello *winner);
/* A root's call was answered in another protocol version, so the two trees cannot merge. */
void merge_on_other_version(struct tree *tree, const char *address, const char *cause);

/* reach.c: addresses that change, and members that not all can dial */
bool reach_is_loopback(const char *address);
/* Whether the node has that address and those interfaces. */
bool reach_is_listed(const struct node *node, const struct listing *listing);
/* Has the graph follow tree_move. */
void reach_announce(struct tree *tree);
/* A member that certainly cannot dial the newcomer; or NULL. */
const struct node *reach_find_cut_off(const struct tree *tree, const struct node *newcomer);
/* The address of a member that a newcomer may be unable to dial, though it reaches the root; or NULL. */
const char *reach_choose_witness(const struct tree *tree, const struct join *join);
