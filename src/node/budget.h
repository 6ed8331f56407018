/* How much memory a node has for jobs, once it has kept back what it and its workers need for themselves. */
#pragma once

#include "base/error.h"
#include "job/job.h"
#include "node/member/memory.h"
#include "os/machine.h"

/* Gives each of the listed devices its memory_share. `option` is --memory, or 0. */
struct budget budget_share(int64_t option, struct machine_memory machine, struct device *devices,
                           size_t count);
/* Whether the node has room to submit the job and keep its description, even if others compute it. */
bool budget_admit(int64_t option, struct machine_memory machine, const struct job *job, struct error *error);
/* Chooses how much freed memory the process keeps. */
void budget_tune_heap(int64_t option, struct machine_memory machine);
