/* The clocks that the modules with I/O share. All count microseconds. */
#pragma once

#include <stdint.h>

/* Never goes back, and counts through a suspend. */
int64_t clock_now(void);
/* Never goes back, and stands still during a suspend. It times work, and logind stamps idleness with it. */
int64_t clock_awake(void);
/* The processor time that all threads of this process have used. */
int64_t clock_cpu(void);
/* Since 1970. It may jump, so it serves only for dates that people read or give. */
int64_t clock_wall(void);
/* A handled signal does not cut it short. */
void clock_pause(int64_t us);
