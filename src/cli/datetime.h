/* Points in time, as users write them. */
#pragma once

#include "base/error.h"

#include <time.h>

/* "+90m"; "17:30", the next time that it is so; or ISO 8601, in local time unless it names a zone.
 * Gives the microseconds from `now`, which are not above 0 for a moment that has passed. */
bool moment_parse(const char *text, time_t now, int64_t *from_now_us, struct error *error);
/* The same, in milliseconds since 1970. */
bool moment_parse_wall(const char *text, int64_t *wall_ms, struct error *error);

/* How to take a date such as 01/02/03. */
enum date_order { DATE_DAY_FIRST, DATE_MONTH_FIRST, DATE_YEAR_FIRST, DATE_ORDERS };

/* A date with perhaps a time of day, as logs and spreadsheets spell it, in seconds since 1970. Without an
 * offset in digits it counts as UTC, so that the result is the same on every machine. */
bool datetime_read(const char *text, enum date_order order, double *seconds);
/* The same, for a date in one of these formats of strptime. The list ends with NULL. */
bool datetime_read_as(const char *text, const char *const *formats, double *seconds);
/* A time of day alone, in seconds since midnight. */
bool datetime_read_clock(const char *text, double *seconds);
