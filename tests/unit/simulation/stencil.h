/* The plan of the simplest job: one field of floats, and one stage. */
#pragma once

#include "job/plan.h"

/* It lives in the pool. */
const struct plan *stencil_plan(const int64_t shape[3], int64_t radius, bool wraps, struct pool *pool);
