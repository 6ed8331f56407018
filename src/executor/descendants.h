/* The processes below an executor, which has SIGCHLD blocked and starts children only for its attempt. */
#pragma once

#include "base/mem.h"

#include <poll.h>
#include <stdbool.h>
#include <sys/types.h>

typedef VEC(pid_t) process_list;

/* Once: makes this process the parent of every descendant that loses its own, so that not even a daemon gets
 * away. The descriptor is readable when a child has ended. */
bool descendants_adopt(int *child_fd);
/* Polls for up to that long. The first of `watched` is that descriptor. */
void descendants_await(struct pollfd *watched, size_t count, int64_t wait_us);
void descendants_add_children(pid_t parent, process_list *processes);
/* Kills and reaps them. Returns whether all have ended. */
bool descendants_end(int child_fd);
