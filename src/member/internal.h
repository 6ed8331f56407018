/* What the files of src/member share. */
#pragma once

#include "member/member.h"
#include "run/run.h"

struct logged {
    int64_t at;
    char *text;
};

/* A client that waits for this very node to leave. */
struct drainer {
    uint64_t route, tag;
};

struct member {
    struct outbox out;
    struct tree tree;
    struct run run;
    int64_t slept_us; /* the caller's clock is ahead of the outbox's by this */
    VEC(struct logged) events;
    VEC(struct drainer) drainers;
    bool leaves_regardless; /* of whether another disk takes its copies */
};

/* desk.c: answers a client. */
void desk_on_request(struct member *member, const struct packet *packet, uint64_t route);
/* Answers those who drain this node, as it exits: after a grid's last node, nobody is left to ask. */
void desk_close(struct member *member);

/* status.c */
struct job_status status_of_job(const struct member *member, const struct job_entry *entry,
                                struct pool *pool);
