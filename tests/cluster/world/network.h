/* The network, as src/net shows it: connections with two lanes, each in order, that close or go silent.
 * A host's bulk lanes share its uplink; the switch has no limit, nor has a downlink unless it is choked.
 * With `switches`, field data also queues for each host's downlink, and for each switch's one uplink. */
#pragma once

#include "node/member/member.h"

struct world;

/* One end: a machine, an executor or a client. */
struct host {
    char name[16], address[24];
    void (*receive)(struct host *host, const struct event *event);
    const struct host *runs_on; /* the machine whose power and cuts it shares; or NULL */
    uint64_t key;               /* the id of the one that it dials with; 0 for the first */
    bool is_listening, has_moved;
    bool is_powered_off;        /* without power, so that it does not even refuse */
    int protocol;               /* hosts that differ in this refuse each other */
    int64_t life;               /* counts its processes */
    int64_t free_at;            /* of its uplink */
    double choked_bytes_per_us; /* of its downlink, for field data; 0 for no limit */
    int64_t unchoked_at;        /* when the last of that has come */
    size_t on_switch;
    int64_t down_free_at;
    int64_t packets, control_bytes; /* in and out; all but field data */
    int64_t relayed_bytes;          /* of field data that it has passed on between members */
    /* One bit for each cut. Packets stop between a mute and a deaf host, and whole connections between a
     * barred and a walled one. */
    uint64_t mute, deaf, barred, walled;
    int firewall;     /* not 0: it drops the calls of all hosts that are not behind the same one */
    struct map wires; /* that it has dialled, by address */
};

struct uplink {
    int64_t up_free_at, down_free_at;
};

struct network {
    struct world *world;
    int64_t latency_us;
    double bytes_per_us;
    double packet_fault_rate; /* the chance that a packet is lost, late or doubled */
    VEC(struct uplink) switches;
    int64_t flights; /* so far */
    struct map hosts;
    VEC(char *) paths; /* that clients have been told */
    VEC(struct wire *) wires;
    VEC(struct pipe *) stalled;
    VEC(struct straggler) stragglers;
};

void network_add(struct network *network, struct host *host);
/* The host gets another address. Its connections end in silence, and so do calls to the former one. */
void network_move(struct network *network, struct host *host, const char *address);
void network_free(struct network *network);

/* A copy of an address or a path that lasts as long as the network; NULL if it is nobody's. */
const char *network_keep_address(struct network *network, const char *address);

/* Both follow a path, as src/client/contact.c does. */
void network_send(struct network *network, struct host *from, const char *address,
                  const struct packet *packet);
void network_hang_up(struct network *network, struct host *from, const char *address);
void network_reply(struct network *network, struct host *from, uint64_t route, const struct packet *packet);

/* The host's process has ended. With `flushes`, what it has queued still leaves. */
void network_close(struct network *network, struct host *host, bool flushes);
/* Breaks the connections to a host that lives on. */
void network_reset(struct network *network, struct host *host);
/* After a cut is mended or a host has power again. */
void network_retry(struct network *network);
