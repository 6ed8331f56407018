/* Waits on ZeroMQ sockets and plain descriptors at once, reads the sockets that have something in rotation,
 * and queues the events that come of it. */
#pragma once

#include "base/map.h"
#include "net/address.h"
#include "net/event.h"

enum { CAUSE_BYTES = 256 };

/* A ZeroMQ socket that the loop reads. Its descriptor signals changes, not waiting messages, and any call on
 * the socket may swallow the signal: so a source stays due until a read finds nothing, and a send makes it
 * due. */
struct source {
    void *socket;
    int fd;
    bool due;
    /* Handles one message. False if there was none, or if the source no longer exists. */
    bool (*serve)(void *context);
    void *context;
};

struct queued_event {
    struct net_event event; /* its two texts are pointed at those below when it is handed out */
    struct address address;
    char cause[CAUSE_BYTES];
};

struct poller {
    int epoll;
    struct map sources; /* by descriptor */
    VEC(int) due;       /* descriptors, as a source may be closed while it waits here */
    VEC(struct queued_event) events;
    size_t taken; /* how many of them have been handed out */
    struct queued_event current;
};

/* Sets errno on failure. */
bool poller_open(struct poller *poller);
/* Every source must have been removed, and every event taken. */
void poller_close(struct poller *poller);

/* The source must have its socket, `serve` and context, and must not move until it is removed. */
bool poller_add(struct poller *poller, struct source *source);
/* Closes the socket, if there is one. */
void poller_remove(struct poller *poller, struct source *source);
void poller_make_due(struct poller *poller, struct source *source);
/* As net_watch. */
void poller_watch(struct poller *poller, int fd, short events);

/* Whether a source is due or an event is queued, so that the caller must not sleep. */
bool poller_has_work(const struct poller *poller);
/* Waits for any descriptor, then serves the sources that are due. False if a signal came. */
bool poller_run(struct poller *poller, int64_t timeout_us);

/* Queues an event, and takes over its packet. */
void poller_push_event(struct poller *poller, struct net_event event);
/* The event's texts are valid until the next call. */
bool poller_pop_event(struct poller *poller, struct net_event *event);
/* Withdraws the queued losses of an address. */
void poller_withdraw(struct poller *poller, const char *address);
