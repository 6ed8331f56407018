/* Points in time, as users write them. */
#pragma once

#include "base/error.h"

#include <time.h>

/* "+90m"; "17:30", the next time that it is so; or ISO 8601, in local time unless it names a zone.
 * Gives the microseconds from `now`, which are not above 0 for a moment that has passed. */
bool moment_parse(const char *text, time_t now, int64_t *from_now_us, struct error *error);
/* The same, in milliseconds since 1970. */
bool moment_parse_wall(const char *text, int64_t *wall_ms, struct error *error);
