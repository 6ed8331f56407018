/* One member with a device, whose actions are thrown away. */
#pragma once

#include "node/member/internal.h"
#include "node/member/member.h"

struct rig {
    struct member *member;
    int64_t now;
    uint64_t key;     /* that packets come with */
    uint64_t attempt; /* in the latest grant that it has sent */
};

/* It sleeps until its store opens. With `joins`, it then looks for a root instead of becoming one. */
struct rig rig_make(bool joins);
void rig_open_store(struct rig *rig);
/* Takes the packet over. */
void rig_give(struct rig *rig, enum event_kind kind, struct packet packet);
void rig_wait(struct rig *rig, int64_t duration_us);
