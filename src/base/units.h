/* Sizes and durations, as users write and read them. Time is in microseconds throughout. */
#pragma once

#include "base/error.h"

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define GIB ((int64_t)1 << 30)

#define MILLISECOND ((int64_t)1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX

/* "512M", "1.5 GiB", "4096": powers of 1,024. */
bool units_parse_size(const char *text, int64_t *bytes, struct error *error);
/* "30s", "1h30m", "250ms", "2 days"; a bare number is seconds. */
bool units_parse_duration(const char *text, int64_t *us, struct error *error);

/* Returned by value, so that a call can stand in a printf's arguments: units_size(n).text. */
struct phrase {
    char text[32];
};

struct phrase units_size(int64_t bytes);         /* "1.5 GiB" */
struct phrase units_duration(int64_t us);        /* "2h 05m" */
struct phrase units_count(double count);         /* "3.1 G" */
struct phrase units_delay(double us);            /* "12.5 us": finer than a duration */
struct phrase units_rate(double bytes_a_second); /* "1.2 GiB/s", or "-" for 0, which means unknown */
