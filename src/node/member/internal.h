/* A member's state, for the files of this folder and for the simulator's audit. */
#pragma once

#include "node/member/forwarding.h"
#include "node/member/keys.h"
#include "node/member/root_status.h"
#include "node/member/runtime.h"

struct logged {
    int64_t at;
    char *text;
    size_t public_bytes; /* as in its action */
};

/* A client that waits for a node to leave. */
struct drainer {
    uint64_t route, tag;
};

struct member {
    struct outbox out;
    struct tree tree;
    struct keys keys;
    struct runtime runtime;
    struct forwarding forwarding;
    int64_t slept_us; /* the caller's clock is ahead of the outbox's by this */
    VEC(struct logged) events;
    VEC(struct drainer) drainers; /* of this very node */
    struct root_status root_status;
    bool awaits_status;
    int64_t stranded_id; /* of a job whose data only this node has as it leaves; else 0 */
};
