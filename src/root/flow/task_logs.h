/* Answers a client that wants a task's log: with the stored file of an attempt that has ended, or by way of
 * the node that runs it. */
#pragma once

#include "root/flow/task_table.h"

bool task_logs_answer(const struct task_table *table, const struct task_log_request *request, uint64_t route,
                      struct error *error);
