/* The spacing and the direction of a column of timestamps, however they are spelt.
 * The column is read in every way that its spelling allows, and the ways that fit must agree. */
#pragma once

#include "base/error.h"

struct timestamp {
    const char *text;
    int64_t line;
};

struct timeline {
    int64_t spacing_us; /* the usual one */
    bool is_newest_first;
    bool has_no_unit; /* plain numbers that are no date, and were taken for seconds */
};

/* Whether the text is a time in some reading. */
bool timeline_is_stamp(const char *text);
/* Needs at least two stamps. Errors name the path and a line. */
bool timeline_read(const struct timestamp *stamps, size_t count, const char *path, struct timeline *timeline,
                   struct error *error);
