/* CSV by libcsv: whole rows with their line numbers, and the quoting of a cell. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

struct csv_row {
    int64_t line; /* where it starts, from 1 */
    char **cells; /* unquoted, and without blanks around them */
    size_t count; /* up to the last that is not empty */
};

/* The row lasts for the call. Returns whether to read on. */
typedef bool csv_row_taker(void *context, const struct csv_row *row);

/* Gives `take` each row that has content. The text has LF line ends.
 * Returns 0, or the line of a row whose quotes are wrong, where the reading ended. */
int64_t csv_rows_read(const char *text, char separator, csv_row_taker *take, void *context);

/* For a file with commas; in quotes only if it needs them. The caller frees the result. */
char *csv_rows_quote(const char *cell);
/* The same for a user's text, which becomes one plain line and never a formula. */
char *csv_rows_text(const char *text);
