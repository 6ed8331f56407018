/* The log of an attempt that runs. Its executor writes it, and the node reads it for clients and deletes it.
 */
#pragma once

#include "proto/tasks.h"

/* `folder` is that of all the node's executors. */
const char *live_log_path(const char *folder, const struct task_mark *mark, struct pool *pool);
/* Fills in the data at the offset. It is empty at the end, and while there is no log. */
void live_log_read(const char *folder, struct task_log *log, struct pool *pool);
void live_log_delete(const char *folder, const struct task_mark *mark);
