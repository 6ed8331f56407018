/* A node outside any tree: it asks the addresses that it knows, and founds a tree if none leads to one.
 * It founds none while one of them answers in another protocol version: that is its grid, halfway through an
 * upgrade, and a second tree would run the same jobs again.
 *
 * The root invites it by a call to its address. If none comes, it joins as a hidden node (proto/relay.h). */
#pragma once

#include "proto/peer.h"
#include "tree/options.h"
#include "tree/peers.h"

struct joining;

/* `first_address` may be NULL. */
struct joining *joining_create(struct peers *peers, const struct tree_options *options, bool has_been_member,
                               const bool *has_work, const char *first_address);
void joining_free(struct joining *joining);
/* Returns true once the node should found a tree of its own. */
bool joining_advance(struct joining *joining);
/* Fills in what another node outside a tree needs to know of this one. */
void joining_describe(const struct joining *joining, struct join_reply *reply);

void joining_on_reply(struct joining *joining, const struct join_reply *reply);
void joining_on_down(struct joining *joining, const char *address, const char *cause, bool rejected);
void joining_on_other_version(struct joining *joining, const char *address, const char *cause);
/* After any of those three: why the node can never join, and must exit; or NULL. */
const char *joining_refusal(const struct joining *joining);
