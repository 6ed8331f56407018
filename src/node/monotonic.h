/* The clock that logind stamps idleness with. It stands still during a suspend. */
#pragma once

#include "base/units.h"

#include <time.h>

static inline int64_t monotonic_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}
