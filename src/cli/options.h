/* Command lines, read by argp from a table that also gives the --help text. All three programs use it. */
#pragma once

#include "base/error.h"

#include <stdio.h>

/* A word that is farther than this from every known one gets no hint. */
enum { OPTIONS_NEAR_EDITS = 3 };

typedef VEC(const char *) text_list;

/* One option. Exactly one destination is set; it keeps its default unless the option is given. */
struct option_row {
    const char *name;  /* "--join" */
    const char *value; /* in the help: "ADDR"; NULL for a flag */
    const char *help;  /* wrapped when it is printed */
    bool *flag;
    const char **text;
    text_list *texts; /* repeatable; the caller frees the vector */
    int64_t *integer;
    int64_t *size;     /* bytes */
    int64_t *duration; /* microseconds */
    int64_t low, high; /* for the three numbers, inclusive; a `high` of 0 sets no upper limit */
};

struct usage {
    const char *program;  /* "gridctl submit" */
    const char *operands; /* "JOB", "[ADDR]" or "" */
    const char *about;
    size_t least_operands, most_operands;
    const struct option_row *rows;
    size_t rows_count;
    const char *epilogue; /* printed as it is, after the options; may be NULL */
};

enum options_verdict { OPTIONS_RUN, OPTIONS_HELP, OPTIONS_VERSION, OPTIONS_WRONG };

/* Skips argv[0]. `operands` has room for most_operands; those not given are left alone. */
enum options_verdict options_parse(const struct usage *usage, int argc, char **argv, const char **operands,
                                   struct error *error);
/* Parses, and prints the help, the version or the mistake. Returns false if main should return
 * `*exit_code` now. */
bool options_read(const struct usage *usage, int argc, char **argv, const char **operands, int *exit_code);

/* A whole number from low to high. The error starts with `what`. */
bool options_parse_integer(const char *what, const char *text, int64_t low, int64_t high, int64_t *number,
                           struct error *error);
