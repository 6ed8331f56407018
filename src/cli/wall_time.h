/* The grid's wall-clock times, in milliseconds since 1970, as users read them and ask for past ones. */
#pragma once

#include "base/units.h"

/* "2027-03-01T16:30:00.250Z". These sort as texts. */
struct phrase wall_time_iso(int64_t ms);
/* "2027-03-01 17:30:00", in local time. */
struct phrase wall_time_local(int64_t ms);
/* "2027-03-01T17:30:00+0100", likewise. */
struct phrase wall_time_zoned(int64_t ms);
/* "12h", which is so long ago; "17:30", the last time that it was so; "now", "today" or "yesterday"; or ISO
 * 8601, in local time unless it names a zone. With `ends_day`, a day alone stands for its end. */
bool wall_time_parse_past(const char *text, int64_t now_ms, bool ends_day, int64_t *ms, struct error *error);
