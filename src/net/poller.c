#include "net/poller.h"

#include "base/units.h"
#include "net/socket.h"

#include <assert.h>
#include <sys/epoll.h>

enum { MESSAGES_PER_ROUND = 8, DESCRIPTORS_PER_WAIT = 256 };

bool poller_open(struct poller *poller)
{
    *poller = (struct poller){.epoll = epoll_create1(EPOLL_CLOEXEC)};
    return poller->epoll >= 0;
}

void poller_close(struct poller *poller)
{
    assert(!poller->sources.count);
    close(poller->epoll);
    map_free(&poller->sources);
    vec_free(&poller->due);
    vec_free(&poller->events);
}

bool poller_add(struct poller *poller, struct source *source)
{
    size_t size = sizeof source->fd;
    source->fd = -1;
    if (!source->socket || zmq_getsockopt(source->socket, ZMQ_FD, &source->fd, &size))
        return false;
    struct epoll_event wanted = {.events = EPOLLIN, .data.fd = source->fd};
    if (epoll_ctl(poller->epoll, EPOLL_CTL_ADD, source->fd, &wanted))
        return false;
    assert(!map_get(&poller->sources, (uint64_t)source->fd));
    map_put(&poller->sources, (uint64_t)source->fd, source);
    poller_make_due(poller, source);
    return true;
}

void poller_remove(struct poller *poller, struct source *source)
{
    if (!source->socket)
        return;
    if (map_remove(&poller->sources, (uint64_t)source->fd))
        epoll_ctl(poller->epoll, EPOLL_CTL_DEL, source->fd, NULL);
    socket_close(source->socket);
    *source = (struct source){0};
}

void poller_make_due(struct poller *poller, struct source *source)
{
    assert(map_get(&poller->sources, (uint64_t)source->fd) == source);
    if (!source->due)
        vec_push(&poller->due, source->fd);
    source->due = true;
}

void poller_push_event(struct poller *poller, struct net_event event)
{
    assert(event.kind == NET_PACKET || event.kind == NET_READY || (event.address && event.text));
    struct queued_event queued = {.event = event};
    if (event.address)
        queued.address = address_of(event.address);
    if (event.text)
        snprintf(queued.cause, sizeof queued.cause, "%s", event.text);
    vec_push(&poller->events, queued);
}

void poller_withdraw(struct poller *poller, const char *address)
{
    for (size_t i = poller->events.count; i-- > poller->taken;)
        if (poller->events.at[i].event.kind != NET_PACKET &&
            !strcmp(poller->events.at[i].address.text, address))
            vec_remove(&poller->events, i);
}

void poller_watch(struct poller *poller, int fd, short events)
{
    if (fd < 0 || map_get(&poller->sources, (uint64_t)fd))
        return;
    /* poll and epoll give their flags the same values. */
    struct epoll_event wanted = {.events = (uint16_t)events, .data.fd = fd};
    if (events) {
        if (epoll_ctl(poller->epoll, EPOLL_CTL_MOD, fd, &wanted))
            epoll_ctl(poller->epoll, EPOLL_CTL_ADD, fd, &wanted);
        return;
    }
    epoll_ctl(poller->epoll, EPOLL_CTL_DEL, fd, NULL);
    for (size_t i = poller->events.count; i-- > poller->taken;)
        if (poller->events.at[i].event.kind == NET_READY && poller->events.at[i].event.fd == fd)
            vec_remove(&poller->events, i);
}

/* False if a signal came. */
static bool await_descriptors(struct poller *poller, int64_t timeout_us)
{
    struct epoll_event ready[DESCRIPTORS_PER_WAIT];
    int timeout_ms = (int)divide_up(clamp64(timeout_us, 0, HOUR), MILLISECOND);
    int count = epoll_wait(poller->epoll, ready, DESCRIPTORS_PER_WAIT, timeout_ms);
    for (int i = 0; i < count; i++) {
        struct source *source = map_get(&poller->sources, (uint64_t)ready[i].data.fd);
        if (source)
            poller_make_due(poller, source);
        else
            poller_push_event(poller, (struct net_event){.kind = NET_READY, .fd = ready[i].data.fd});
    }
    return count >= 0;
}

static void serve_source(struct poller *poller, struct source *source)
{
    source->due = false;
    for (int served = 0; served < MESSAGES_PER_ROUND; served++)
        if (!source->serve(source->context))
            return;
    poller_make_due(poller, source);
}

static void serve_round(struct poller *poller)
{
    size_t count = poller->due.count;
    for (size_t i = 0; i < count; i++) {
        struct source *source = map_get(&poller->sources, (uint64_t)poller->due.at[i]);
        if (source && source->due)
            serve_source(poller, source);
    }
    vec_shift(&poller->due, count);
}

bool poller_has_work(const struct poller *poller)
{
    return poller->due.count || poller->events.count;
}

bool poller_run(struct poller *poller, int64_t timeout_us)
{
    bool is_uninterrupted = await_descriptors(poller, timeout_us);
    serve_round(poller);
    return is_uninterrupted;
}

bool poller_pop_event(struct poller *poller, struct net_event *event)
{
    assert(poller->taken <= poller->events.count);
    if (poller->taken == poller->events.count) {
        poller->taken = poller->events.count = 0;
        return false;
    }
    poller->current = poller->events.at[poller->taken++];
    *event = poller->current.event;
    event->address = event->address ? poller->current.address.text : NULL;
    event->text = poller->current.cause;
    return true;
}
