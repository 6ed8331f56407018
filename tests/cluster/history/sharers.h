/* Nodes of several threads, and jobs that ask for parts of them. */
#pragma once

#include "world/world.h"

/* Once the machines have their devices. */
void sharers_divide_machines(struct world *world);
/* The first machine, which always returns, can meet them. */
struct job_needs sharers_draw_needs(struct world *world);
