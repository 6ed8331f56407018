/* The listening side of a net: one ROUTER, and the socket on which the gate answers ZAP. It answers
 * `who` from the directory; every other packet becomes an event. */
#pragma once

#include "net/directory.h"
#include "net/gate.h"
#include "net/poller.h"
#include "net/socket.h"

/* Starts zeroed but for the first four members, and must not move. */
struct listener {
    struct poller *poller;
    struct net_directory *directory;
    const struct gate *gate;
    struct buf *unsent; /* for wire_send */

    struct source router, zap;
    VEC(struct inbound) inbound; /* packets that have come in part */
    int64_t next_turned_away;    /* when the next NET_TURNED_AWAY may be reported */
};

/* As net_listen and net_reply. */
int listener_open(struct listener *listener, const char *address, struct error *error);
void listener_reply(struct listener *listener, uint64_t route, const struct packet *packet);

bool listener_is_open(const struct listener *listener);
/* Drops packets whose rest never came. To be called about once a second. */
void listener_sweep(struct listener *listener);
void listener_close(struct listener *listener);
