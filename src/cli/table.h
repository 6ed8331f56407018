/* Lines of styled columns, for a terminal or a plain stream; and the table of jobs that gridctl and gridtop
 * both show. */
#pragma once

#include "proto/client.h"

#include <stdio.h>

enum style { STYLE_PLAIN, STYLE_HEADING, STYLE_FAINT, STYLE_GOOD, STYLE_NOTABLE, STYLE_BAD, STYLE_COUNT };

struct span {
    const char *text; /* printable */
    enum style style;
    struct span *next;
};

struct table {
    struct pool *pool; /* of all its lines */
    bool is_unicode;   /* if not, other characters than ASCII become '?' */
    struct span *first, *last;
};

/* Appends a column and a space to the line being made. The text is padded or cut to `width`: to the left if
 * that is negative, and not at all if it is 0. */
void table_add(struct table *table, enum style style, int width, const char *format, ...) PRINTF_LIKE(4, 5);
/* A bar of `width` characters. */
void table_add_meter(struct table *table, enum style style, int width, double fraction);
/* Of the line being made. */
int table_line_width(const struct table *table);
/* Returns the line, and starts the next. */
const struct span *table_end_line(struct table *table);
void table_print(const struct span *line, FILE *to);

/* The terminal columns that printable UTF-8 takes, whatever the locale. */
int table_width(const char *text);
/* The bytes of as much of it as fits. */
size_t table_fit(const char *text, int width);

struct job_columns {
    int id, name, owner, meter; /* widths; 0 leaves a column out */
    int progress;               /* the room that is left after the percentage */
};

struct job_columns table_job_columns(const struct status *status, int line_width);
const struct span *table_job_heading(struct table *table, struct job_columns columns);
/* Whether the job's line leaves its steps and speed out, so that the time left fits. */
bool table_job_lacks_pace(struct job_columns columns, const struct job_status *job);
const struct span *table_job(struct table *table, struct job_columns columns, const struct job_status *job);
