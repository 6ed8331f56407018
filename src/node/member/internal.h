/* What the files of src/member share. */
#pragma once

#include "node/member/member.h"
#include "node/member/runtime.h"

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
    struct runtime runtime;
    int64_t slept_us; /* the caller's clock is ahead of the outbox's by this */
    VEC(struct logged) events;
    VEC(struct drainer) drainers;
    int64_t stranded_id; /* of a job whose data only this node has as it leaves; else 0 */
};

/* rpc.c: answers a client. */
void rpc_on_request(struct member *member, const struct packet *packet, uint64_t route);
/* After each step of a root: notes what it would take with it if it went now. */
void rpc_watch_own_leave(struct member *member);
/* Answers those who drain this node, as it exits: after a grid's last node, nobody is left to ask. */
void rpc_close(struct member *member);

/* status.c */
struct job_status status_of_job(const struct member *member, const struct job_entry *entry,
                                struct pool *pool);
/* Why a leaving node cannot go until its user does something; empty if it can. */
const char *status_why_node_stays(const struct member *member, uint64_t node, struct pool *pool);
