/* The clock that the modules with I/O share. */
#pragma once

#include <stdint.h>

/* Microseconds that never go back, and that count through a suspend. */
int64_t clock_now(void);
/* A handled signal does not cut it short. */
void clock_pause(int64_t us);
