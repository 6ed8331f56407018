/* Answers clients. It keeps nothing about them: each request stands alone, and may be repeated. */
#pragma once

#include "node/member/internal.h"

void rpc_on_request(struct member *member, const struct packet *packet, uint64_t route,
                    struct key_holder caller);
/* After each step of a root: notes what it would take with it if it went now. */
void rpc_watch_own_leave(struct member *member);
/* Answers those who drain this node, as it exits: after a grid's last node, nobody is left to ask. */
void rpc_close(struct member *member);
