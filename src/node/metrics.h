/* The HTTP endpoint for Prometheus: libmicrohttpd, driven from the node's loop with no call that blocks. */
#pragma once

#include "base/error.h"

#include <stdio.h>

struct metrics;

/* One more connection ends the oldest, so callers that say nothing cannot keep a scraper out. */
enum { METRICS_MOST_CALLERS = 16 };

/* Writes the page. It is called once for each scrape. */
typedef void metrics_page_writer(const void *context, FILE *to);

/* The address is as the user wrote it. Port 0 takes a free one. */
struct metrics *metrics_open(const char *address, struct error *error);
void metrics_close(struct metrics *metrics);

int metrics_port(const struct metrics *metrics);
/* Readable whenever metrics_serve has something to do. */
int metrics_fd(const struct metrics *metrics);
void metrics_serve(struct metrics *metrics, metrics_page_writer *write_page, const void *context);
