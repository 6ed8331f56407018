/* The event loop: waits on all sockets at once, and takes turns among those that have something. */
#include "base/units.h"
#include "net/internal.h"
#include "net/search.h"
#include "os/clock.h"

#include <assert.h>
#include <sodium.h>
#include <sys/epoll.h>

#define SWEEP_GAP SECOND
#define FAREWELL_PATIENCE (500 * MILLISECOND) /* for packets to a peer that has stopped reading */

enum { MESSAGES_PER_TURN = 8, DESCRIPTORS_PER_WAIT = 256 };

struct net *net_create(const struct key *key, struct error *error)
{
    if (!socket_start(error))
        return NULL;
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    if (epoll < 0) {
        error_format(error, EXIT_NO_GRID, "cannot wait for the network: %s", strerror(errno));
        return NULL;
    }
    struct net *net = mem_zeroed(1, sizeof *net);
    net->keys = socket_derive_keys(key);
    net->epoll = epoll;
    net->ticket = buf_new(0);
    return net;
}

bool source_add(struct net *net, struct source *source)
{
    size_t size = sizeof source->fd;
    source->fd = -1;
    if (!source->socket || zmq_getsockopt(source->socket, ZMQ_FD, &source->fd, &size))
        return false;
    struct epoll_event wanted = {.events = EPOLLIN, .data.fd = source->fd};
    if (epoll_ctl(net->epoll, EPOLL_CTL_ADD, source->fd, &wanted))
        return false;
    assert(!map_get(&net->sources, (uint64_t)source->fd));
    map_put(&net->sources, (uint64_t)source->fd, source);
    source_make_due(net, source);
    return true;
}

void source_close(struct net *net, struct source *source)
{
    if (!source->socket)
        return;
    if (map_remove(&net->sources, (uint64_t)source->fd))
        epoll_ctl(net->epoll, EPOLL_CTL_DEL, source->fd, NULL);
    socket_close(source->socket);
    *source = (struct source){0};
}

void source_make_due(struct net *net, struct source *source)
{
    assert(map_get(&net->sources, (uint64_t)source->fd) == source);
    if (!source->due)
        vec_push(&net->due, source->fd);
    source->due = true;
}

void net_report(struct net *net, struct net_event event)
{
    assert(event.kind == NET_PACKET || event.kind == NET_READY || (event.address && event.text));
    struct queued_event report = {.event = event};
    if (event.address)
        report.address = address_of(event.address);
    if (event.text)
        snprintf(report.cause, sizeof report.cause, "%s", event.text);
    vec_push(&net->reports, report);
}

void net_withdraw(struct net *net, const char *address)
{
    for (size_t i = net->reports.count; i-- > net->reported;)
        if (net->reports.at[i].event.kind != NET_PACKET && !strcmp(net->reports.at[i].address.text, address))
            vec_remove(&net->reports, i);
}

void net_watch(struct net *net, int fd, short events)
{
    if (fd < 0 || map_get(&net->sources, (uint64_t)fd))
        return;
    /* poll and epoll give their flags the same values. */
    struct epoll_event wanted = {.events = (uint16_t)events, .data.fd = fd};
    if (events) {
        if (epoll_ctl(net->epoll, EPOLL_CTL_MOD, fd, &wanted))
            epoll_ctl(net->epoll, EPOLL_CTL_ADD, fd, &wanted);
        return;
    }
    epoll_ctl(net->epoll, EPOLL_CTL_DEL, fd, NULL);
    for (size_t i = net->reports.count; i-- > net->reported;)
        if (net->reports.at[i].event.kind == NET_READY && net->reports.at[i].event.fd == fd)
            vec_remove(&net->reports, i);
}

/* False if a signal came. */
static bool await_descriptors(struct net *net, int64_t timeout_us)
{
    struct epoll_event ready[DESCRIPTORS_PER_WAIT];
    int timeout_ms = (int)divide_up(clamp64(timeout_us, 0, HOUR), MILLISECOND);
    int count = epoll_wait(net->epoll, ready, DESCRIPTORS_PER_WAIT, timeout_ms);
    for (int i = 0; i < count; i++) {
        struct source *source = map_get(&net->sources, (uint64_t)ready[i].data.fd);
        if (source)
            source_make_due(net, source);
        else
            net_report(net, (struct net_event){.kind = NET_READY, .fd = ready[i].data.fd});
    }
    return count >= 0;
}

static void give_turn(struct net *net, struct source *source)
{
    source->due = false;
    for (int served = 0; served < MESSAGES_PER_TURN; served++)
        if (!source->serve(net, source->owner))
            return;
    source_make_due(net, source);
}

static void serve_round(struct net *net)
{
    size_t count = net->due.count;
    for (size_t i = 0; i < count; i++) {
        struct source *source = map_get(&net->sources, (uint64_t)net->due.at[i]);
        if (source && source->due)
            give_turn(net, source);
    }
    vec_shift(&net->due, count);
}

static bool hand_out(struct net *net, struct net_event *event)
{
    assert(net->reported <= net->reports.count);
    if (net->reported == net->reports.count) {
        net->reported = net->reports.count = 0;
        return false;
    }
    net->current = net->reports.at[net->reported++];
    *event = net->current.event;
    event->address = event->address ? net->current.address.text : NULL;
    event->text = net->current.cause;
    return true;
}

bool net_next(struct net *net, int64_t timeout_us, struct net_event *event)
{
    int64_t now = clock_now(), deadline = now + clamp64(timeout_us, 0, NEVER - now);
    for (bool over = false; !hand_out(net, event);) {
        if (over)
            return false;
        int64_t until = net->peers.count || net->inbound.count ? min64(deadline, net->next_sweep) : deadline;
        until = min64(until, searches_advance(net));
        bool interrupted = !await_descriptors(net, net->due.count || net->reports.count ? 0 : until - now);
        serve_round(net);
        searches_advance(net);
        now = clock_now();
        if (now >= net->next_sweep) {
            dial_sweep(net);
            listen_sweep(net);
            net->next_sweep = now + SWEEP_GAP;
        }
        over = interrupted || now >= deadline;
    }
    return true;
}

static void drop_reports(struct net *net)
{
    for (struct net_event event; hand_out(net, &event);)
        packet_unref(&event.packet);
}

/* ZMQ_LINGER would wait only as the context ends, and the context lasts as long as the process. */
static void await_departures(struct net *net)
{
    int64_t deadline = clock_now() + FAREWELL_PATIENCE;
    for (bool pending = true; pending && clock_now() < deadline;) {
        /* A frame is given back just before it is written, so one more pause follows the last. */
        pending = atomic_load(&net->ticket->references) > 1;
        clock_pause(MILLISECOND);
        await_descriptors(net, 0);
        serve_round(net);
        searches_advance(net);
        drop_reports(net);
    }
}

void net_free(struct net *net)
{
    if (!net)
        return;
    await_departures(net);
    dial_close_all(net);
    listen_close(net);
    assert(!net->sources.count);
    directory_free(&net->directory);
    close(net->epoll);
    map_free(&net->sources);
    vec_free(&net->due);
    vec_free(&net->reports);
    buf_unref(net->ticket);
    sodium_memzero(&net->keys, sizeof net->keys);
    free(net);
}
