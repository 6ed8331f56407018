#include "node/metrics.h"

#include "net/address.h"
#include "os/files.h"

#include <errno.h>
#include <netdb.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { METRICS_DEFAULT_PORT = 9470, MOST_REQUEST_BYTES = 8192, BACKLOG = 64 };

struct caller {
    bool is_open;
    int fd;
    uint64_t arrival;
    char request[MOST_REQUEST_BYTES + 1];
    size_t received;
    char *response; /* NULL until the request is whole */
    size_t size, sent;
};

struct metrics {
    int listener, epoll;
    uint64_t arrivals;
    struct caller callers[METRICS_MOST_CALLERS];
};

/* Returns the socket, or -1 with errno. */
static int listen_on(const char *numeric)
{
    struct address host;
    const char *port = strrchr(numeric, ':');
    int bracket = *numeric == '[';
    snprintf(host.text, sizeof host.text, "%.*s", (int)(port - numeric) - 2 * bracket, numeric + bracket);
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *found;
    if (getaddrinfo(host.text, port + 1, &hints, &found)) {
        errno = EADDRNOTAVAIL;
        return -1;
    }
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool ok = fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) &&
              !bind(fd, found->ai_addr, found->ai_addrlen) && !listen(fd, BACKLOG);
    int cause = errno;
    freeaddrinfo(found);
    if (!ok)
        files_close(fd);
    errno = cause;
    return ok ? fd : -1;
}

static bool watch(struct metrics *metrics, int operation, int fd, uint32_t events, struct caller *caller)
{
    return !epoll_ctl(metrics->epoll, operation, fd,
                      &(struct epoll_event){.events = events, .data = {.ptr = caller}});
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
    metrics->listener = metrics->epoll < 0 ? -1 : listen_on(answers[0].text);
    /* By edge: a connection that cannot be accepted for want of descriptors must not make the loop spin. */
    if (metrics->listener >= 0 && watch(metrics, EPOLL_CTL_ADD, metrics->listener, EPOLLIN | EPOLLET, NULL))
        return metrics;
    error_format(error, EXIT_BAD_INPUT, "cannot serve metrics on %s: %s; give --metrics another address",
                 answers[0].text, strerror(errno));
    metrics_close(metrics);
    return NULL;
}

static void hang_up(struct metrics *metrics, struct caller *caller)
{
    if (caller->is_open) {
        /* A child between fork and exec may share the socket, so closing alone would not unwatch it. */
        watch(metrics, EPOLL_CTL_DEL, caller->fd, 0, NULL);
        close(caller->fd);
    }
    free(caller->response);
    *caller = (struct caller){0};
}

void metrics_close(struct metrics *metrics)
{
    if (!metrics)
        return;
    for (size_t i = 0; i < METRICS_MOST_CALLERS; i++)
        hang_up(metrics, &metrics->callers[i]);
    files_close(metrics->listener);
    files_close(metrics->epoll);
    free(metrics);
}

int metrics_port(const struct metrics *metrics)
{
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char port[NI_MAXSERV] = "0";
    if (!getsockname(metrics->listener, (struct sockaddr *)&bound, &size))
        getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    return (int)strtol(port, NULL, 10);
}

int metrics_fd(const struct metrics *metrics)
{
    return metrics->epoll;
}

static void admit(struct metrics *metrics, int fd)
{
    struct caller *oldest = metrics->callers; /* a free place has arrival 0 */
    for (struct caller *caller = oldest; caller < metrics->callers + METRICS_MOST_CALLERS; caller++)
        if (caller->arrival < oldest->arrival)
            oldest = caller;
    hang_up(metrics, oldest);
    *oldest = (struct caller){.is_open = true, .fd = fd, .arrival = ++metrics->arrivals};
    if (!watch(metrics, EPOLL_CTL_ADD, fd, EPOLLIN, oldest))
        hang_up(metrics, oldest);
}

static void accept_one(struct metrics *metrics)
{
    int fd = accept4(metrics->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    admit(metrics, fd);
    /* Gives a new edge if more are waiting. */
    watch(metrics, EPOLL_CTL_MOD, metrics->listener, EPOLLIN | EPOLLET, NULL);
}

/* The HTTP status that the request deserves, or NULL if it is a scrape. */
static const char *find_fault(const struct caller *caller)
{
    if (caller->received == MOST_REQUEST_BYTES)
        return "431 Request Header Fields Too Large";
    if (!text_after(caller->request, "GET ") && !text_after(caller->request, "HEAD "))
        return "405 Method Not Allowed";
    const char *path = strchr(caller->request, ' ') + 1;
    return text_after(path, "/metrics ") || text_after(path, "/metrics?") ? NULL : "404 Not Found";
}

static void prepare_response(struct caller *caller, metrics_page_writer *write_page, const void *context)
{
    const char *fault = find_fault(caller);
    char *body = NULL;
    size_t size = 0;
    FILE *to = open_memstream(&body, &size);
    if (to && fault)
        fputs("The metrics are at GET /metrics\n", to);
    else if (to)
        write_page(context, to);
    if (!to || fclose(to))
        abort(); /* out of memory, as in base/mem.h */
    caller->response =
        mem_format("HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                   "Content-Length: %zu\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n%s",
                   fault ? fault : "200 OK", size, text_after(caller->request, "HEAD ") ? "" : body);
    caller->size = strlen(caller->response);
    free(body);
}

/* These two return whether the connection is still of use. */
static bool receive(struct caller *caller)
{
    ssize_t got =
        recv(caller->fd, caller->request + caller->received, MOST_REQUEST_BYTES - caller->received, 0);
    caller->received += got > 0 ? (size_t)got : 0;
    return got > 0 || (got < 0 && errno == EAGAIN);
}

static bool transmit(struct caller *caller)
{
    ssize_t put =
        send(caller->fd, caller->response + caller->sent, caller->size - caller->sent, MSG_NOSIGNAL);
    caller->sent += put > 0 ? (size_t)put : 0;
    return caller->sent < caller->size && (put >= 0 || errno == EAGAIN);
}

static bool has_asked(const struct caller *caller)
{
    return caller->received == MOST_REQUEST_BYTES || strstr(caller->request, "\r\n\r\n") ||
           strstr(caller->request, "\n\n");
}

void metrics_serve(struct metrics *metrics, metrics_page_writer *write_page, const void *context)
{
    /* One event a call: the node's own traffic gets a turn between any two. */
    struct epoll_event event;
    if (epoll_wait(metrics->epoll, &event, 1, 0) != 1)
        return;
    struct caller *caller = event.data.ptr;
    if (!caller) {
        accept_one(metrics);
        return;
    }
    bool is_of_use = caller->response ? transmit(caller) : receive(caller);
    if (is_of_use && !caller->response && has_asked(caller)) {
        prepare_response(caller, write_page, context);
        is_of_use = watch(metrics, EPOLL_CTL_MOD, caller->fd, EPOLLOUT, caller);
    }
    if (!is_of_use)
        hang_up(metrics, caller);
}
