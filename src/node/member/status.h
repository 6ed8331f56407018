/* The grid as gridtop shows it: exact on the root, and from the cached graph elsewhere. */
#pragma once

#include "node/member/internal.h"

/* As member_status. */
const struct status *status_of_grid(const struct member *member, struct pool *pool);
struct job_status status_of_job(const struct member *member, const struct job_entry *entry,
                                struct pool *pool);
/* Why a leaving node cannot go until its user does something; empty if it can. */
const char *status_why_node_stays(const struct member *member, uint64_t node, struct pool *pool);
