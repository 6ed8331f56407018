/* Encrypted, authenticated packets over ZeroMQ. One `net` belongs to one thread, and never blocks it.
 *
 * Delivery is in order for each address and lane, but packets are lost when a connection breaks: the
 * layers above repeat what matters. So are packets to a peer that has tens of thousands or 5 GiB unread, and
 * one whose sender stops halfway for minutes. Silence is never reported: a stopped or unplugged peer is for
 * the caller to time out.
 * Addresses are numeric, as address_resolve gives them. A node that cannot be dialled at its address in the
 * graph is sought at the others that net_publish or net_consult have brought; events still name the first. */
#pragma once

#include "net/event.h"
#include "net/key.h"
#include "net/sizes.h"

struct net;

struct net *net_create(const struct key *key, struct error *error);
/* Waits briefly for queued packets to leave. Free every net before exit(), or leave by _exit(). */
void net_free(struct net *net);

/* Port 0 takes a free one, and a wildcard host every interface. At most one net in a process listens.
 * Returns the port, or 0. */
int net_listen(struct net *net, const char *address, struct error *error);
/* From now on the listener also admits the keys that stand in this ring, as it changes, and the door's. What
 * the door or an ended key sends becomes an event if it is small, for the caller to answer with `admission`.
 * NULL ends that. */
void net_admit(struct net *net, const struct keyring *ring);

/* Dials on first use, and again after a loss. Both take references of their own. */
void net_send(struct net *net, const char *address, enum lane lane, const struct packet *packet);
void net_reply(struct net *net, uint64_t route, const struct packet *packet);
/* Closes both lanes and drops their queues, with no NET_DOWN. Idle connections close by themselves. */
void net_hang_up(struct net *net, const char *address);
/* The same for every address, once this machine has lost one of its own. */
void net_hang_up_all(struct net *net);

/* What a listener tells callers about itself and the members of its grid. It copies what it needs. */
void net_publish(struct net *net, const struct node *self, const struct node *nodes, size_t count);
/* Asks the node there for that, unless it was asked a moment ago. The answer precedes those to later packets
 * on the control lane, and makes no event. */
void net_consult(struct net *net, const char *address);

/* Makes net_next report this descriptor too. `events` are poll's; 0 stops watching, and must come before
 * close(). Regular files cannot be watched. */
void net_watch(struct net *net, int fd, short events);
/* Waits up to timeout_us (0: not at all) for an event; a signal may end the wait early.
 * No source can starve another. */
bool net_next(struct net *net, int64_t timeout_us, struct net_event *event);
