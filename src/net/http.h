/* A read-only HTTP server: libmicrohttpd, driven from its owner's loop with no call that blocks. */
#pragma once

#include "base/error.h"

#include <microhttpd.h>

struct http;

struct http_answer {
    unsigned status;
    struct MHD_Response *response; /* the server takes it over */
};

/* Sees only GET and HEAD. */
typedef struct http_answer http_handler(void *context, struct MHD_Connection *connection, const char *path);

/* Port 0 takes a free one. A connection beyond `most_callers` ends the oldest, so callers that say nothing
 * cannot keep a reader out. Sets errno if it fails. */
struct http *http_open(const char *numeric, size_t most_callers);
void http_close(struct http *http);

int http_port(const struct http *http);
/* Readable whenever http_serve has something to do. */
int http_fd(const struct http *http);
void http_serve(struct http *http, http_handler *handle, void *context);

/* Both copy the body. */
struct http_answer http_answer(unsigned status, const char *type, const void *body, size_t size);
struct http_answer http_text(unsigned status, const char *text);
