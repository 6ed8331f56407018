#include "net/http.h"

#include "base/units.h"
#include "net/address.h"
#include "os/files.h"

#include <errno.h>
#include <netdb.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

enum {
    /* Connections that were ended count until the server's next run, so its own limit leaves room. */
    CONNECTIONS_PER_CALLER = 4,
    CONNECTION_BYTES = 16 << 10, /* holds the request and the response's header */
};

struct http {
    struct MHD_Daemon *server;
    int epoll;        /* of the server's own descriptor and the timer */
    int timer;        /* for work that no socket will announce */
    VEC(int) callers; /* their sockets, oldest first */
    size_t most_callers;
    bool have_callers_changed;
    http_handler *handle;
    void *context;
};

static void on_connection(void *context, struct MHD_Connection *connection, void **unused,
                          enum MHD_ConnectionNotificationCode change)
{
    (void)unused;
    struct http *http = context;
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    http->have_callers_changed = true;
    for (size_t i = http->callers.count; i-- > 0;)
        if (http->callers.at[i] == fd)
            vec_remove(&http->callers, i);
    if (change == MHD_CONNECTION_NOTIFY_STARTED)
        vec_push(&http->callers, fd);
    if (http->callers.count > http->most_callers) {
        shutdown(http->callers.at[0], SHUT_RDWR);
        vec_shift(&http->callers, 1);
    }
}

struct http_answer http_answer(unsigned status, const char *type, const void *body, size_t size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    if (!response)
        abort(); /* out of memory, as in base/mem.h */
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    return (struct http_answer){.status = status, .response = response};
}

struct http_answer http_text(unsigned status, const char *text)
{
    return http_answer(status, "text/plain; charset=utf-8", text, strlen(text));
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, // NOLINT(readability-non-const-parameter)
                                  void **unused)
{
    (void)version, (void)upload, (void)upload_size, (void)unused;
    bool is_read = !strcmp(method, MHD_HTTP_METHOD_GET) || !strcmp(method, MHD_HTTP_METHOD_HEAD);
    const struct http *http = context;
    struct http_answer answer =
        is_read ? http->handle(http->context, connection, path)
                : http_text(MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET and HEAD are served.\n");
    enum MHD_Result result = MHD_queue_response(connection, answer.status, answer.response);
    MHD_destroy_response(answer.response);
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
static bool start_server(struct http *http, const char *numeric)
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
    http->server = MHD_start_daemon(
        MHD_USE_EPOLL, 0, NULL, NULL, on_request, http,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)(CONNECTIONS_PER_CALLER * http->most_callers),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
        MHD_OPTION_END);
    // clang-format on
    return http->server != NULL;
}

/* By edge: a connection that cannot be accepted for want of descriptors must not make the loop spin. */
static bool watch(const struct http *http, int fd)
{
    return !epoll_ctl(http->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN | EPOLLET});
}

struct http *http_open(const char *numeric, size_t most_callers)
{
    struct http *http = mem_zeroed(1, sizeof *http);
    http->most_callers = most_callers;
    http->epoll = epoll_create1(EPOLL_CLOEXEC);
    http->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (http->epoll >= 0 && http->timer >= 0 && watch(http, http->timer) && start_server(http, numeric) &&
        watch(http, MHD_get_daemon_info(http->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd))
        return http;
    int cause = errno;
    http_close(http);
    errno = cause;
    return NULL;
}

void http_close(struct http *http)
{
    if (!http)
        return;
    if (http->server)
        MHD_stop_daemon(http->server);
    files_close(http->timer);
    files_close(http->epoll);
    vec_free(&http->callers);
    free(http);
}

int http_port(const struct http *http)
{
    return MHD_get_daemon_info(http->server, MHD_DAEMON_INFO_BIND_PORT)->port;
}

int http_fd(const struct http *http)
{
    return http->epoll;
}

void http_serve(struct http *http, http_handler *handle, void *context)
{
    struct epoll_event edges[2];
    epoll_wait(http->epoll, edges, COUNT_OF(edges), 0);
    http->handle = handle;
    http->context = context;
    http->have_callers_changed = false;
    MHD_run(http->server);

    /* A run accepts only some of the callers that wait, and the rest give no new edge. */
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    struct itimerspec next = {0};
    if (http->have_callers_changed || MHD_get_timeout(http->server, &wait_ms) == MHD_YES) {
        int64_t wait_us = max64((int64_t)wait_ms * MILLISECOND, 1);
        next.it_value = (struct timespec){.tv_sec = wait_us / SECOND, .tv_nsec = wait_us % SECOND * 1000};
    }
    timerfd_settime(http->timer, 0, &next, NULL);
}
