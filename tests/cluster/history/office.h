/* The user of a desktop, who keeps office hours: in on weekdays from between 7:00 and 10:00, for 8 to 9
 * hours, but for one day off in ten. */
#pragma once

#include "world/world.h"

/* Sets every machine's clock so that it is now midnight before a Monday. */
void office_begin_week(struct world *world);
/* Gives a running machine the habits that it would have learnt in the weeks before. */
void office_recall_weeks(struct machine *machine);
/* The same seed gives the same days, whatever else happens in the world. */
bool office_is_occupied(const struct machine *machine, int64_t wall_ms);
