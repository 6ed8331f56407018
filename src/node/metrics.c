#include "node/metrics.h"

#include "net/address.h"

#include <errno.h>

enum { METRICS_DEFAULT_PORT = 9470, METRICS_MOST_CALLERS = 16 };

struct page {
    metrics_page_writer *write;
    const void *context;
};

struct http *metrics_open(const char *address, struct error *error)
{
    struct address answers[ADDRESS_MAX_ANSWERS];
    if (!address_resolve(address, METRICS_DEFAULT_PORT, answers, error)) {
        error_format_prefix(error, "--metrics");
        error->code = EXIT_BAD_INPUT;
        return NULL;
    }
    struct http *http = http_open(answers[0].text, METRICS_MOST_CALLERS);
    if (!http)
        error_format(error, EXIT_BAD_INPUT, "cannot serve metrics on %s: %s; give --metrics another address",
                     answers[0].text, strerror(errno));
    return http;
}

static struct http_answer on_request(void *context, struct MHD_Connection *connection, const char *path)
{
    (void)connection;
    const struct page *page = context;
    if (strcmp(path, "/metrics") != 0)
        return http_text(MHD_HTTP_NOT_FOUND, "The metrics are at GET /metrics\n");
    char *body;
    size_t size;
    FILE *to = mem_stream(&body, &size);
    page->write(page->context, to);
    fclose(to);
    struct http_answer answer =
        http_answer(MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", body, size);
    free(body);
    return answer;
}

void metrics_serve(struct http *http, metrics_page_writer *write_page, const void *context)
{
    http_serve(http, on_request, &(struct page){.write = write_page, .context = context});
}
