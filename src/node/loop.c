#include "node/loop.h"

#include "cli/console.h"
#include "node/address_watch.h"
#include "node/metrics_text.h"
#include "os/clock.h"
#include "os/signals.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

/* One request to stop may come as several signals: timeout(1) signals its command and then its group, and
 * systemd may send SIGHUP after SIGTERM. */
#define SAME_REQUEST_US (500 * MILLISECOND)

struct worker_slot {
    struct worker *worker;
    char *start_error; /* yet to be told to the member */
};

struct loop {
    struct loop_parts parts;
    VEC(struct worker_slot) slots; /* by the number of the worker */
    struct address_watch address_watch;
    int64_t deadline;
    int64_t signalled_us; /* when it had acted on the first signal that is no warning; else 0 */
    bool is_abandoned, is_suspending, is_over, has_told_of_dozing;
    bool holds_scrapes; /* until the root has answered */
    enum exit_code exit_code;
};

static void stop_worker(struct loop *loop, struct worker_slot *slot)
{
    if (slot->worker) {
        net_watch(loop->parts.net, worker_fd(slot->worker), 0);
        worker_stop(slot->worker);
    }
    free(slot->start_error);
    *slot = (struct worker_slot){0};
}

static void act_on_worker(struct loop *loop, const struct action *action)
{
    while (loop->slots.count <= action->device)
        vec_push(&loop->slots, (struct worker_slot){0});
    struct worker_slot *slot = &loop->slots.at[action->device];
    struct error error;
    if (action->kind == ACTION_WORKER_STOP) {
        stop_worker(loop, slot);
    } else if (action->kind == ACTION_WORKER_START) {
        const struct device *device = member_device(loop->parts.member, action->device);
        struct worker_options options = loop->parts.compute;
        options.threads = device->is_gpu ? options.threads : (int)device->threads;
        options.guest = member_guest(loop->parts.member, action->device);
        slot->worker = worker_start(&options, device, &error);
        slot->start_error = slot->worker ? NULL : mem_text(error.text);
        if (slot->worker)
            net_watch(loop->parts.net, worker_fd(slot->worker), POLLIN);
    } else if (slot->worker && action->kind == ACTION_WORKER_YIELD) {
        worker_yield(slot->worker);
    } else if (slot->worker) {
        worker_send(slot->worker, &action->packet);
    }
}

static void log_line(const char *text)
{
    char stamp[32] = "";
    struct tm local;
    if (localtime_r(&(time_t){time(NULL)}, &local))
        strftime(stamp, sizeof stamp, "%b %e %T", &local);
    console_say("%s %s", stamp, text);
}

static void end(struct loop *loop, enum exit_code code, const char *cause)
{
    if (*cause)
        console_say("gridnode: %s", cause);
    loop->exit_code = code ? code : loop->exit_code;
    loop->is_over = true;
}

static void act(struct loop *loop, const struct action *action)
{
    struct net *net = loop->parts.net;
    switch (action->kind) {
    case ACTION_SEND:
        if (!action->packet.header.to) /* no member of our tree, so the graph does not tell its addresses */
            net_consult(net, action->text);
        net_send(net, action->text, (enum lane)action->packet.header.lane, &action->packet);
        break;
    case ACTION_REPLY:
        net_reply(net, action->route, &action->packet);
        break;
    case ACTION_HANG_UP:
        net_hang_up(net, action->text);
        break;
    case ACTION_STORE:
        store_send(loop->parts.store, &action->packet);
        break;
    case ACTION_TASK:
        executor_pool_send(loop->parts.executor_pool, &action->packet);
        break;
    case ACTION_LOG:
        if (!action->is_job_state || !loop->parts.embedded_client)
            log_line(action->text);
        break;
    case ACTION_EXIT:
        end(loop, action->exit_code, action->text);
        break;
    default:
        act_on_worker(loop, action);
    }
}

static void step(struct loop *loop, struct event event)
{
    loop->deadline = member_step(loop->parts.member, &event, clock_now(), clock_wall() / MILLISECOND);
    struct outbox *out = member_outbox(loop->parts.member);
    address_watch_publish(&loop->address_watch, member_tree(loop->parts.member), loop->parts.net);
    vec_each (action, &out->actions)
        act(loop, action);
    outbox_clear(out);
}

static void read_worker(struct loop *loop, size_t device)
{
    struct packet packet;
    struct error error;
    for (enum worker_news news = WORKER_PACKET; news == WORKER_PACKET && loop->slots.at[device].worker;) {
        news = worker_receive(loop->slots.at[device].worker, &packet, &error);
        if (news == WORKER_PACKET) {
            step(loop, (struct event){.kind = EVENT_WORKER, .packet = &packet, .device = device});
            packet_unref(&packet);
        } else if (news == WORKER_DIED) {
            step(loop, (struct event){.kind = EVENT_WORKER_DIED, .text = error.text, .device = device});
        }
    }
}

static void tell_start_errors(struct loop *loop)
{
    for (size_t device = 0; device < loop->slots.count; device++) {
        char *cause = loop->slots.at[device].start_error;
        loop->slots.at[device].start_error = NULL;
        if (cause)
            step(loop, (struct event){.kind = EVENT_WORKER_DIED, .text = cause, .device = device});
        if (loop->slots.at[device].start_error)
            loop->deadline = 0;
        free(cause);
    }
}

static void on_signal(struct loop *loop)
{
    struct signalfd_siginfo info;
    struct embedded_client *embedded_client = loop->parts.embedded_client;
    if (read(loop->parts.signal_fd, &info, sizeof info) != sizeof info)
        return;
    bool interrupts = info.ssi_signo == SIGINT, warns = signals_is_warning((int)info.ssi_signo);
    if (loop->signalled_us && (warns || clock_now() < loop->signalled_us + SAME_REQUEST_US))
        return;
    if (loop->signalled_us || (interrupts && loop->is_abandoned)) {
        end(loop, interrupts ? EXIT_INTERRUPTED : EXIT_DONE, "leaving at once");
    } else if (embedded_client && interrupts) {
        embedded_client_interrupt(embedded_client);
    } else if (!loop->is_abandoned) {
        log_line("handing over and leaving; a second signal leaves at once");
        loop->is_abandoned = true;
        if (embedded_client)
            embedded_client_abandon(embedded_client);
        step(loop, (struct event){.kind = EVENT_LEAVE});
    }
    if (!warns)
        loop->signalled_us = clock_now();
}

static void on_embedded_client_ended(struct loop *loop)
{
    struct error error;
    net_watch(loop->parts.net, embedded_client_fd(loop->parts.embedded_client), 0);
    if (!embedded_client_finish(loop->parts.embedded_client, &error) && !loop->is_abandoned) {
        console_say("gridnode: %s", error.text);
        loop->exit_code = error.code;
    }
    loop->parts.embedded_client = NULL;
    step(loop, (struct event){.kind = EVENT_LEAVE});
}

static void on_desktop(struct loop *loop)
{
    struct desktop_state state = desktop_watch_read(loop->parts.desktop);
    loop->is_suspending = state.suspending;
    if (state.may_doze && !loop->has_told_of_dozing)
        log_line("logind does not let this node keep the machine awake, so it may suspend while it works; "
                 "desktops.md in the manual has the polkit rule that allows it");
    loop->has_told_of_dozing |= state.may_doze;
    step(loop, (struct event){.kind = EVENT_DESKTOP_USER, .text = state.present ? state.reason : NULL});
}

static void write_metrics(const void *member, FILE *to)
{
    struct pool pool = {0};
    metrics_text_write(member_root_status(member, &pool), peers_is_root(&member_tree(member)->peers), to);
    pool_free(&pool);
}

static void serve_scrapes(struct loop *loop)
{
    const struct loop_parts *parts = &loop->parts;
    bool holds = member_awaits_status(parts->member);
    if (holds != loop->holds_scrapes)
        net_watch(parts->net, http_fd(parts->metrics), holds ? 0 : POLLIN);
    loop->holds_scrapes = holds;
    if (!holds)
        metrics_serve(parts->metrics, write_metrics, parts->member);
}

static void on_scrape(struct loop *loop)
{
    step(loop, (struct event){.kind = EVENT_STATUS_WANTED});
    serve_scrapes(loop);
}

static void on_ready(struct loop *loop, int fd)
{
    const struct loop_parts *parts = &loop->parts;
    struct packet packet;
    if (fd == parts->signal_fd)
        on_signal(loop);
    else if (parts->embedded_client && fd == embedded_client_fd(parts->embedded_client))
        on_embedded_client_ended(loop);
    else if (parts->desktop && fd == desktop_watch_fd(parts->desktop))
        on_desktop(loop);
    else if (parts->metrics && fd == http_fd(parts->metrics))
        on_scrape(loop);
    if (fd == executor_pool_fd(parts->executor_pool) &&
        executor_pool_receive(parts->executor_pool, &packet)) {
        step(loop, (struct event){.kind = EVENT_TASK, .packet = &packet});
        packet_unref(&packet);
    }
    while (fd == store_fd(parts->store) && store_receive(parts->store, &packet)) {
        step(loop, (struct event){.kind = EVENT_STORE, .packet = &packet});
        packet_unref(&packet);
    }
    for (size_t device = 0; device < loop->slots.count; device++)
        if (loop->slots.at[device].worker && fd == worker_fd(loop->slots.at[device].worker))
            read_worker(loop, device);
}

static void on_net_event(struct loop *loop, struct net_event *event)
{
    if (event->kind == NET_READY) {
        on_ready(loop, event->fd);
    } else if (event->kind == NET_PACKET) {
        step(loop, (struct event){.kind = EVENT_PACKET,
                                  .packet = &event->packet,
                                  .route = event->route,
                                  .key = event->key,
                                  .address = event->address});
        packet_unref(&event->packet);
    } else if (event->kind == NET_TURNED_AWAY) {
        char *line = mem_format("turned away a caller from %s: %s", event->address, event->text);
        log_line(line);
        free(line);
    } else {
        static const enum event_kind losses[] = {[NET_DOWN] = EVENT_DOWN,
                                                 [NET_REJECTED] = EVENT_REJECTED,
                                                 [NET_SHUT_OUT] = EVENT_REJECTED,
                                                 [NET_OTHER_VERSION] = EVENT_OTHER_VERSION};
        step(loop,
             (struct event){.kind = losses[event->kind], .address = event->address, .text = event->text});
    }
}

static void check_addresses(struct loop *loop)
{
    struct pool pool = {0};
    struct address_change found =
        address_watch_check(&loop->address_watch, member_tree(loop->parts.member), &pool);
    if (found.warning)
        log_line(found.warning);
    if (found.breaks_connections)
        net_hang_up_all(loop->parts.net);
    if (found.listing)
        step(loop, (struct event){.kind = EVENT_MOVED, .listing = found.listing});
    pool_free(&pool);
}

static void run_once(struct loop *loop)
{
    const struct loop_parts *parts = &loop->parts;
    struct net_event event;
    tell_start_errors(loop);
    int64_t until = min64(min64(loop->deadline, parts->gone_at), loop->address_watch.check_at);
    if (net_next(parts->net, max64(until - clock_now(), 0), &event))
        on_net_event(loop, &event);
    if (!loop->is_over && clock_now() >= loop->address_watch.check_at)
        check_addresses(loop);
    if (!loop->is_over && clock_now() >= loop->deadline)
        step(loop, (struct event){.kind = EVENT_TICK});
    if (!loop->is_over && clock_now() >= parts->gone_at)
        end(loop, EXIT_DONE, "the time of --leave-at has come before all was handed over");
    if (loop->holds_scrapes)
        serve_scrapes(loop);
    if (loop->is_suspending && !member_is_working(parts->member))
        desktop_watch_allow_sleep(parts->desktop);
    if (parts->desktop)
        desktop_watch_set_working(parts->desktop, member_has_work(parts->member));
}

enum exit_code loop_run(const struct loop_parts *parts)
{
    struct loop loop = {.parts = *parts, .address_watch.bound = parts->bound};
    address_watch_publish(&loop.address_watch, member_tree(parts->member), parts->net);
    net_admit(parts->net, member_keyring(parts->member));
    net_watch(parts->net, parts->signal_fd, POLLIN);
    net_watch(parts->net, store_fd(parts->store), POLLIN);
    net_watch(parts->net, executor_pool_fd(parts->executor_pool), POLLIN);
    if (parts->embedded_client)
        net_watch(parts->net, embedded_client_fd(parts->embedded_client), POLLIN);
    if (parts->metrics)
        net_watch(parts->net, http_fd(parts->metrics), POLLIN);
    if (parts->desktop) {
        net_watch(parts->net, desktop_watch_fd(parts->desktop), POLLIN);
        on_desktop(&loop);
    }
    while (!loop.is_over)
        run_once(&loop);
    vec_each (slot, &loop.slots)
        stop_worker(&loop, slot);
    vec_free(&loop.slots);
    net_admit(parts->net, NULL);
    return loop.exit_code;
}
