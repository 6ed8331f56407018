/* The HTTP endpoint for Prometheus. */
#pragma once

#include "net/http.h"

#include <stdio.h>

/* Writes the page. It is called once for each scrape. */
typedef void metrics_page_writer(const void *context, FILE *to);

/* The address is as the user wrote it. Port 0 takes a free one. */
struct http *metrics_open(const char *address, struct error *error);
void metrics_serve(struct http *http, metrics_page_writer *write_page, const void *context);
