/* Spreads a job's input over the disks, roughly as its blocks will be, so that little of it travels twice. */
#pragma once

#include "root/state/grid.h"

bool input_has_room(const struct grid *grid, const struct job_entry *entry);
/* Tells a client where to put the parts of the input that the grid lacks, or that it must wait to hear. */
void input_ask(struct grid *grid, const struct job_entry *entry, struct pool *pool, struct news *news);
