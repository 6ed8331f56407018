/* Finds a node that may have to be dialled elsewhere than at its address in the graph. Scouts call each way
 * that the directory knows, and ask who listens there: many machines have the same private address. The first
 * to meet the right node becomes the peer. Packets wait until then. */
#pragma once

#include "net/directory.h"

struct scout;
struct search;

/* NULL if none is under way. */
struct search *search_find(const struct net *net, const char *address);
struct search *search_begin(struct net *net, const struct directory_entry *entry);
/* Takes a reference of its own. */
void search_hold(struct search *search, enum lane lane, const struct packet *packet);
/* Has the peer consulted before it gets any packet. */
void search_consult(struct search *search);
/* Drops the packets, and reports nothing. Accepts NULL. */
void search_end(struct net *net, struct search *search);
/* Acts on what the scouts have found, which may end searches. Returns when it must be called again. */
int64_t searches_advance(struct net *net);

/* These only take note, so they are safe while a source is being served. */
void scout_on_answer(struct scout *scout, const char *address);
/* Its peer is about to be closed. */
void scout_on_loss(struct scout *scout, enum net_event_kind kind, const char *cause);
