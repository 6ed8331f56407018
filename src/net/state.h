/* The parts of a net. Only net.c and its test see them together. */
#pragma once

#include "net/listener.h"
#include "net/search.h"

struct net {
    struct gate gate;
    struct buf *unsent; /* empty; has a further reference for each frame that has not left */
    struct poller poller;
    struct net_directory directory;
    struct listener listener;
    struct peer_table peers;
    struct searches searches;
    int64_t next_sweep;
};
