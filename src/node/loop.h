/* The event loop: it feeds the member with events, and carries its actions out. */
#pragma once

#include "compute/worker/worker.h"
#include "executor/pool.h"
#include "net/address.h"
#include "net/net.h"
#include "node/desktop/desktop.h"
#include "node/embedded_client.h"
#include "node/member/member.h"
#include "node/metrics.h"
#include "store/store.h"

/* The caller owns all of these. */
struct loop_parts {
    struct member *member;
    struct net *net;
    struct address bound; /* where the net listens */
    struct store *store;
    struct executor_pool *executor_pool;
    struct worker_options compute;
    int signal_fd;
    struct embedded_client *embedded_client; /* NULL without a job */
    struct desktop_watch *desktop;           /* NULL on a server */
    struct http *metrics;                    /* NULL without --metrics */
    int64_t gone_at;                         /* when it exits, ready or not; or NEVER */
};

/* Returns when the node has left. What went wrong has been printed. */
enum exit_code loop_run(const struct loop_parts *parts);
