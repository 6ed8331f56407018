/* The dialling side of a net: for each address that it has dialled, a DEALER for each lane. Replies and lost
 * connections become events. */
#pragma once

#include "net/directory.h"
#include "net/gate.h"
#include "net/poller.h"
#include "net/socket.h"

struct peer;

/* Starts zeroed but for the first four members, and must not move. */
struct peer_table {
    struct poller *poller;
    struct net_directory *directory;
    const struct gate *gate;
    struct buf *unsent; /* for wire_send */

    VEC(struct peer *) all;
    struct map by_address; /* without the candidates' */
};

enum candidate_state {
    CANDIDATE_IDLE,
    CANDIDATE_CALLING,
    CANDIDATE_FOUND,
    CANDIDATE_MET_OTHER,
    CANDIDATE_FAILED
};

/* An endpoint at which a node may be. Its peer records here what comes of the call, and makes no events. */
struct candidate {
    struct address endpoint;
    struct peer *peer; /* NULL while idle, and once failed */
    enum candidate_state state;
    enum net_event_kind failure;
    char cause[CAUSE_BYTES];
};

/* NULL if the address is not dialled, or only through candidates. */
struct peer *peer_find(const struct peer_table *peers, const char *address);
/* It dials at its first packet. */
void peer_create(struct peer_table *peers, const char *address);
/* Dials the candidate, and asks whether the node there has that address. The candidate must not move. */
void peer_try(struct peer_table *peers, const char *address, struct candidate *candidate);
/* Makes a candidate's peer the one that peer_find gives. */
void peer_adopt(struct peer_table *peers, struct peer *peer);
/* Whether some program has taken the call. */
bool peer_has_connected(const struct peer *peer);

/* Both may close the peer, and report that. */
void peer_send(struct peer_table *peers, struct peer *peer, enum lane lane, const struct packet *packet);
void peer_consult(struct peer_table *peers, struct peer *peer);
void peer_close(struct peer_table *peers, struct peer *peer);

/* Closes idle connections and gives up on dead handshakes. To be called about once a second. */
void peers_sweep(struct peer_table *peers);
void peers_close_all(struct peer_table *peers);
void peers_free(struct peer_table *peers);
