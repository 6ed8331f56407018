/* A load series, read from CSV as monitoring tools and spreadsheets save it. */
#pragma once

#include "base/error.h"

enum { SERIES_NAMED_ROWS = 5 };

struct series_dropped {
    int64_t line;
    const char *why;
};

struct series {
    VEC(double) values; /* oldest first */
    int64_t spacing_us;
    bool has_no_unit; /* as in a timeline */
    int64_t dropped;
    struct series_dropped first_dropped[SERIES_NAMED_ROWS];
};

/* The series starts zeroed. After a failure it still names the dropped rows, and must still be freed. */
bool series_read(const char *text, const char *path, struct series *series, struct error *error);
void series_free(struct series *series);
