/* What the files of src/member share. */
#pragma once

#include "member/member.h"
#include "run/run.h"

struct logged {
    int64_t at;
    char *text;
};

struct member {
    struct outbox out;
    struct tree tree;
    struct run run;
    int64_t slept_us; /* the caller's clock is ahead of the outbox's by this */
    VEC(struct logged) events;
};

/* desk.c: answers a client. */
void desk_on_request(struct member *member, const struct packet *packet, uint64_t route);

/* status.c */
struct job_status status_of_job(const struct member *member, const struct job_entry *entry,
                                struct pool *pool);
