/* Several `get`s or `put`s under way at once, each to the member that it names.
 * It remembers which members have failed to answer, so that other copies are preferred. */
#pragma once

#include "client/contact.h"

/* Enough chunks to keep a link busy while one is read from disk and another is written. */
enum { PIPELINE_DEPTH = 6 };

struct pipeline_request {
    uint64_t tag;
    struct address address;
    struct range blocks;
    int64_t since_us; /* when it was sent, or its member last answered */
    bool is_lost;
};

/* Starts zeroed but for the contact. */
struct pipeline {
    struct contact *contact;
    VEC(struct pipeline_request) pending;
    VEC(struct address) unreliable;
    int64_t extra_wait_us;    /* grows with each timeout, so that a slow link gets through in the end */
    struct address unreached; /* the member that last lost a request, until it answers one; else empty */
    char obstacle[256];
};

/* A request that has ended. `answer.type` is 0 if it was lost; its bulk is the caller's. */
struct pipeline_reply {
    struct pipeline_request sent;
    struct contact_event answer;
};

void pipeline_send(struct pipeline *pipeline, const char *address, struct range blocks,
                   struct request request);
/* Needs a pending request. Fails only when interrupted. */
bool pipeline_receive(struct pipeline *pipeline, struct pool *pool, struct pipeline_reply *reply,
                      struct error *error);
/* The member with the lowest cost is the best to ask next. */
size_t pipeline_cost(const struct pipeline *pipeline, const char *address);
/* For the user: why some chunks cannot be had. It names the member that cannot be reached, if there is one.
 * Valid until the next call. */
const char *pipeline_obstacle(struct pipeline *pipeline);
void pipeline_free(struct pipeline *pipeline);
