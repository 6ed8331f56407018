/* Answers clients. It keeps nothing about them: each request stands alone, and may be repeated. */
#pragma once

#include "node/member/internal.h"

void rpc_on_request(struct member *member, const struct packet *packet, uint64_t route,
                    struct key_holder caller);
