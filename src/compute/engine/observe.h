/* Takes samples of a generation of the blocks, outside any pass. */
#pragma once

#include "compute/engine/tiling.h"

/* The state lies so many steps into the prepared frame. */
struct moment {
    int64_t step, steps_in, generation;
};

/* Adds to `busy_us`. */
bool observe_monitor(struct driver *driver, struct kept_tiles *kept, struct moment moment,
                     struct reduction *totals, int64_t *busy_us, struct fault *fault);
/* The values come packed, those of a probe too. */
bool observe_tap(struct driver *driver, const struct tap *tap, int64_t generation, uint8_t *sample,
                 struct fault *fault);
