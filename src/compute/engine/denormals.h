/* Notices when denormal numbers slow a job down. Some CPUs take a hundred times as long to multiply one. */
#pragma once

#include "base/random.h"
#include "compute/driver/driver.h"

/* It starts zeroed. */
struct denormals {
    double fastest_ns; /* of an update, so far */
    double share;      /* of the time that they take, if that is most of it; else 0 */
    double slowdown;   /* of a multiplication; 0 until it is measured */
    struct random random;
};

/* After each frame. */
void denormals_note_speed(struct denormals *denormals, const struct driver *driver);
/* Goes between frames. It looks at the cells only while updates are over twice as slow as they have been. */
void denormals_look(struct denormals *denormals, struct driver *driver);
