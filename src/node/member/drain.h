/* The root's answers to `gridctl drain`. A client asks again and again until the node has gone. */
#pragma once

#include "node/member/internal.h"

/* Has the named node leave, and replies by the drainer's route. */
void drain_on_request(struct member *member, const char *name, struct drainer drainer);
/* After each step of a root: notes what it would take with it if it went now. */
void drain_watch_own_leave(struct member *member);
/* Answers those who drain this node, as it exits: after a grid's last node, nobody is left to ask. */
void drain_answer_at_exit(struct member *member);
