/* How the parts of the engine fail: with the kind, the step and the text that a `work_done` carries. */
#pragma once

#include "base/error.h"
#include "proto/worker.h"

struct fault {
    enum fault_kind kind;
    int64_t step;
    struct error error;
};

/* Gives false, for `return fault_set(...)`. */
#define fault_set(fault, new_kind, ...) \
    ((fault)->kind = (new_kind), error_set(&(fault)->error, EXIT_JOB_FAILED, __VA_ARGS__))
