#include "node/metrics.h"

#include "base/units.h"
#include "net/address.h"
#include "os/files.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

enum {
    METRICS_DEFAULT_PORT = 9470,
    /* Connections that were ended count until the server's next run, so its own limit leaves room. */
    MOST_CONNECTIONS = 4 * METRICS_MOST_CALLERS,
    CONNECTION_BYTES = 16 << 10, /* holds the request and the response's header */
};

struct metrics {
    struct MHD_Daemon *server;
    int epoll;        /* of the server's own descriptor and the timer */
    int timer;        /* for work that no socket will announce */
    VEC(int) callers; /* their sockets, oldest first */
    bool have_callers_changed;
    metrics_page_writer *write_page;
    const void *context;
};

static void on_connection(void *context, struct MHD_Connection *connection, void **unused,
                          enum MHD_ConnectionNotificationCode change)
{
    (void)unused;
    struct metrics *metrics = context;
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    metrics->have_callers_changed = true;
    for (size_t i = metrics->callers.count; i-- > 0;)
        if (metrics->callers.at[i] == fd)
            vec_remove(&metrics->callers, i);
    if (change == MHD_CONNECTION_NOTIFY_STARTED)
        vec_push(&metrics->callers, fd);
    if (metrics->callers.count > METRICS_MOST_CALLERS) {
        shutdown(metrics->callers.at[0], SHUT_RDWR);
        vec_shift(&metrics->callers, 1);
    }
}

static struct MHD_Response *make_response(const struct metrics *metrics, bool is_scrape)
{
    char *body = NULL;
    size_t size = 0;
    FILE *to = open_memstream(&body, &size);
    if (to && is_scrape)
        metrics->write_page(metrics->context, to);
    else if (to)
        fputs("The metrics are at GET /metrics\n", to);
    struct MHD_Response *response =
        to && !fclose(to) ? MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE) : NULL;
    if (!response)
        abort(); /* out of memory, as in base/mem.h */
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    return response;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, // NOLINT(readability-non-const-parameter)
                                  void **unused)
{
    (void)version, (void)upload, (void)upload_size, (void)unused;
    bool is_read = !strcmp(method, MHD_HTTP_METHOD_GET) || !strcmp(method, MHD_HTTP_METHOD_HEAD);
    unsigned status = !is_read                    ? MHD_HTTP_METHOD_NOT_ALLOWED
                      : !strcmp(path, "/metrics") ? MHD_HTTP_OK
                                                  : MHD_HTTP_NOT_FOUND;
    struct MHD_Response *response = make_response(context, status == MHD_HTTP_OK);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* The library could do this, but from version 1.0 on it loses the errno that says why it failed. */
static int listen_at(const struct addrinfo *address)
{
    const int yes = 1, no = 0;
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (address->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    if (!bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, SOMAXCONN))
        return fd;
    files_close(fd);
    return -1;
}

/* Sets errno if it fails. */
static bool start_server(struct metrics *metrics, const char *numeric)
{
    struct address host;
    const char *port = strrchr(numeric, ':');
    int bracket = *numeric == '[';
    snprintf(host.text, sizeof host.text, "%.*s", (int)(port - numeric) - 2 * bracket, numeric + bracket);
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *found;
    if (getaddrinfo(host.text, port + 1, &hints, &found)) {
        errno = EADDRNOTAVAIL;
        return false;
    }
    int fd = listen_at(found), cause = errno;
    freeaddrinfo(found);
    errno = cause;
    if (fd < 0)
        return false;
    // clang-format off
    metrics->server = MHD_start_daemon(
        MHD_USE_EPOLL, 0, NULL, NULL, on_request, metrics,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, metrics,
        MHD_OPTION_END);
    // clang-format on
    return metrics->server != NULL;
}

/* By edge: a connection that cannot be accepted for want of descriptors must not make the loop spin. */
static bool watch(const struct metrics *metrics, int fd)
{
    return !epoll_ctl(metrics->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN | EPOLLET});
}

struct metrics *metrics_open(const char *address, struct error *error)
{
    struct address answers[ADDRESS_MAX_ANSWERS];
    if (!address_resolve(address, METRICS_DEFAULT_PORT, answers, error)) {
        error_format_prefix(error, "--metrics");
        error->code = EXIT_BAD_INPUT;
        return NULL;
    }
    struct metrics *metrics = mem_zeroed(1, sizeof *metrics);
    metrics->epoll = epoll_create1(EPOLL_CLOEXEC);
    metrics->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (metrics->epoll >= 0 && metrics->timer >= 0 && watch(metrics, metrics->timer) &&
        start_server(metrics, answers[0].text) &&
        watch(metrics, MHD_get_daemon_info(metrics->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd))
        return metrics;
    error_format(error, EXIT_BAD_INPUT, "cannot serve metrics on %s: %s; give --metrics another address",
                 answers[0].text, strerror(errno));
    metrics_close(metrics);
    return NULL;
}

void metrics_close(struct metrics *metrics)
{
    if (!metrics)
        return;
    if (metrics->server)
        MHD_stop_daemon(metrics->server);
    files_close(metrics->timer);
    files_close(metrics->epoll);
    vec_free(&metrics->callers);
    free(metrics);
}

int metrics_port(const struct metrics *metrics)
{
    return MHD_get_daemon_info(metrics->server, MHD_DAEMON_INFO_BIND_PORT)->port;
}

int metrics_fd(const struct metrics *metrics)
{
    return metrics->epoll;
}

void metrics_serve(struct metrics *metrics, metrics_page_writer *write_page, const void *context)
{
    struct epoll_event edges[2];
    epoll_wait(metrics->epoll, edges, COUNT_OF(edges), 0);
    metrics->write_page = write_page;
    metrics->context = context;
    metrics->have_callers_changed = false;
    MHD_run(metrics->server);

    /* A run accepts only some of the callers that wait, and the rest give no new edge. */
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    struct itimerspec next = {0};
    if (metrics->have_callers_changed || MHD_get_timeout(metrics->server, &wait_ms) == MHD_YES) {
        int64_t wait_us = max64((int64_t)wait_ms * MILLISECOND, 1);
        next.it_value = (struct timespec){.tv_sec = wait_us / SECOND, .tv_nsec = wait_us % SECOND * 1000};
    }
    timerfd_settime(metrics->timer, 0, &next, NULL);
}
