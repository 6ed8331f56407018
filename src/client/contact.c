#include "client/contact.h"

#include "base/random.h"
#include "cli/console.h"
#include "net/net.h"
#include "os/clock.h"

#include <poll.h>
#include <stdio.h>

enum { MOST_MEMBERS = 64 };

#define THIS_MACHINE "127.0.0.1"
/* A node that was started a moment ago needs this long to listen. */
#define FIRST_REFUSAL_US (1500 * MILLISECOND)
#define FIRST_SILENCE_US (5 * SECOND)
#define LEAST_SILENCE_US SECOND
#define MOST_SILENCE_US (30 * SECOND)
/* A connection that has been silent for this long may be half open, so it is made again. */
#define HANG_UP_US (4 * SECOND)
#define SLOWEST_BYTES_PER_US 1
#define LEAST_PAUSE_US (10 * MILLISECOND)
#define MOST_PAUSE_US (250 * MILLISECOND)
#define FRESH_STATUS_US (400 * MILLISECOND)
#define EXPLAIN_AFTER_US (3 * SECOND)
#define POLL_AGAIN_US SECOND

struct contact {
    struct net *net;
    VEC(struct address) members; /* the user's first */
    size_t given, next_member;
    struct address target;
    uint64_t last_tag;
    int64_t patience_us; /* 0: the default */
    const struct poll *poll;
    int64_t polled_us;
    int interrupt_fd, abandon_fd;
    bool has_heard, is_abandoned;
};

/* One call of contact_ask. */
struct asking {
    struct request request;
    uint64_t first_tag; /* a late answer to an earlier try is as good as any */
    int64_t waited_us;  /* since the root last spoke; summed, so that a suspend does not count */
    bool was_silent, was_redirected, has_explained;
    char cause[512];
    uint64_t reason_told; /* a hash of why the root last said `later` */
};

enum outcome { OUTCOME_NONE, OUTCOME_ANSWERED, OUTCOME_AGAIN, OUTCOME_AGAIN_SOON, OUTCOME_FAILED };

struct contact *contact_open(const char *grid, const struct key *key, struct error *error)
{
    struct address found[ADDRESS_MAX_ANSWERS];
    grid = grid ? grid : THIS_MACHINE;
    if (!address_check(grid, error))
        return NULL;
    size_t count = address_resolve(grid, DEFAULT_PORT, found, error);
    if (!count) {
        error->code = EXIT_NO_GRID;
        return NULL;
    }
    struct net *net = net_create(key, error);
    if (!net)
        return NULL;
    struct contact *contact = mem_zeroed(1, sizeof *contact);
    *contact = (struct contact){.net = net, .interrupt_fd = -1, .abandon_fd = -1};
    for (size_t i = 0; i < count; i++) {
        if (address_is_wildcard(found[i].text))
            found[i] = address_with_port(THIS_MACHINE ":1", address_port(found[i].text));
        contact_learn(contact, found[i].text);
    }
    contact->given = contact->members.count;
    contact->target = found[0];
    return contact;
}

void contact_close(struct contact *contact)
{
    if (!contact)
        return;
    net_free(contact->net);
    vec_free(&contact->members);
    free(contact);
}

void contact_set_patience(struct contact *contact, int64_t patience_us)
{
    contact->patience_us = patience_us;
}

void contact_watch(struct contact *contact, int interrupt_fd, int abandon_fd)
{
    if (contact->interrupt_fd >= 0)
        net_watch(contact->net, contact->interrupt_fd, 0);
    contact->interrupt_fd = interrupt_fd;
    contact->abandon_fd = abandon_fd;
    if (interrupt_fd >= 0)
        net_watch(contact->net, interrupt_fd, POLLIN);
    if (abandon_fd >= 0)
        net_watch(contact->net, abandon_fd, POLLIN);
}

void contact_keep_polling(struct contact *contact, const struct poll *poll)
{
    contact->poll = poll;
    contact->polled_us = clock_now();
}

void contact_learn(struct contact *contact, const char *address)
{
    if (relay_is_hidden(address))
        return;
    vec_each (member, &contact->members)
        if (strcmp(member->text, address) == 0)
            return;
    if (contact->members.count == MOST_MEMBERS)
        vec_remove(&contact->members, contact->given);
    vec_push(&contact->members, address_of(address));
}

const char *contact_member(const struct contact *contact)
{
    return contact->target.text;
}

void contact_hang_up(struct contact *contact, const char *address)
{
    net_hang_up(contact->net, relay_plain_address(address).text);
}

uint64_t contact_send(struct contact *contact, const char *address, enum lane lane, struct request request)
{
    /* Every request and every answer starts with its tag. */
    contact->last_tag++;
    if (request.type == MSG_POLL)
        contact->polled_us = clock_now();
    memcpy(request.body, &contact->last_tag, sizeof contact->last_tag);
    struct packet packet = packet_make(request.type, request.body, request.bulk);
    struct plain_address dialled = relay_plain_address(address);
    packet.header.to = relay_path_id(address);
    if (lane == LANE_CONTROL) /* its answer may name members that we can dial only at their other addresses */
        net_consult(contact->net, dialled.text);
    net_send(contact->net, dialled.text, lane, &packet);
    packet_unref(&packet);
    return contact->last_tag;
}

static bool is_answer(int64_t type)
{
    static const enum message_type answers[] = {
        MSG_KEY_REPORT, MSG_STORED,       MSG_CHUNK,    MSG_STATUS,  MSG_REDIRECT,     MSG_REFUSAL,
        MSG_LATER,      MSG_SUBMITTED,    MSG_NEWS,     MSG_LOCATED, MSG_QUEUE_REPORT, MSG_COMMAND_DONE,
        MSG_FLOW_NEWS,  MSG_PILOT_REPORT, MSG_TASK_LOG, MSG_HISTORY, MSG_JOB_LOG};
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        if (type == answers[i])
            return true;
    return false;
}

static bool open_answer(struct packet *packet, struct pool *pool, struct contact_event *event)
{
    void *body = is_answer(packet->header.type) ? packet_open(packet, pool) : NULL;
    if (body) {
        *event = (struct contact_event){.kind = CONTACT_ANSWER,
                                        .tag = 0,
                                        .type = packet->header.type,
                                        .body = body,
                                        .bulk = buf_ref(packet->bulk)};
        memcpy(&event->tag, body, sizeof event->tag);
    }
    packet_unref(packet);
    return body;
}

/* No request has the tag 0, so the answer is dropped. Returns when the next is due. */
static int64_t poll_if_due(struct contact *contact)
{
    if (!contact->poll)
        return NEVER;
    if (clock_now() >= contact->polled_us + POLL_AGAIN_US) {
        struct poll poll = *contact->poll;
        poll.tag = 0;
        struct packet packet = packet_make(MSG_POLL, &poll, NULL);
        net_send(contact->net, contact->target.text, LANE_CONTROL, &packet);
        packet_unref(&packet);
        contact->polled_us = clock_now();
    }
    return contact->polled_us + POLL_AGAIN_US;
}

bool contact_next(struct contact *contact, int64_t deadline_us, struct pool *pool,
                  struct contact_event *event, struct error *error)
{
    *event = (struct contact_event){.kind = CONTACT_TIMEOUT};
    while (!contact->is_abandoned) {
        struct net_event got;
        int64_t wake_us = min64(deadline_us, poll_if_due(contact));
        if (!net_next(contact->net, max64(wake_us - clock_now(), 0), &got)) {
            if (clock_now() >= deadline_us)
                return true;
        } else if (got.kind == NET_READY) {
            net_watch(contact->net, got.fd, 0);
            contact->is_abandoned = got.fd == contact->abandon_fd;
            break;
        } else if (got.kind == NET_SHUT_OUT) {
            return error_set(error, EXIT_NO_GRID, "%s", got.text);
        } else if (got.kind != NET_PACKET) {
            event->kind = got.kind == NET_DOWN ? CONTACT_DOWN : CONTACT_REJECTED;
            event->address = pool_text(pool, got.address);
            event->cause = pool_text(pool, got.text);
            return true;
        } else if (open_answer(&got.packet, pool, event)) {
            return true;
        }
    }
    return error_set(error, EXIT_INTERRUPTED, "interrupted");
}

bool contact_sleep(struct contact *contact, int64_t duration_us, struct error *error)
{
    int64_t deadline_us = clock_now() + duration_us;
    struct contact_event event;
    bool ok;
    do {
        struct pool pool = {0};
        ok = contact_next(contact, deadline_us, &pool, &event, error);
        buf_unref(event.bulk);
        pool_free(&pool);
    } while (ok && event.kind != CONTACT_TIMEOUT);
    return ok || error->code != EXIT_INTERRUPTED; /* the next request is refused again */
}

static void use_next_member(struct contact *contact)
{
    for (size_t tried = 0; tried < contact->members.count; tried++) {
        const struct address *member = &contact->members.at[contact->next_member++ % contact->members.count];
        if (strcmp(member->text, contact->target.text) != 0) {
            contact->target = *member;
            return;
        }
    }
}

static enum outcome on_redirect(struct contact *contact, struct asking *asking, const char *root)
{
    bool is_first = !asking->was_redirected;
    asking->was_redirected = true;
    if (!*root) {
        snprintf(asking->cause, sizeof asking->cause, "%s is not part of a tree at present",
                 contact->target.text);
        use_next_member(contact);
        return OUTCOME_AGAIN_SOON;
    }
    contact_learn(contact, root);
    contact->target = address_of(root);
    return is_first ? OUTCOME_AGAIN : OUTCOME_AGAIN_SOON;
}

static enum outcome on_answer(struct contact *contact, struct asking *asking,
                              const struct contact_event *event, struct error *error)
{
    contact->has_heard = true;
    if (event->type == asking->request.answer) {
        if (asking->request.answer_bulk)
            *asking->request.answer_bulk = buf_ref(event->bulk);
        return OUTCOME_ANSWERED;
    }
    if (event->type == MSG_REFUSAL) {
        const struct refusal *refusal = event->body;
        bool is_known = refusal->exit_code == EXIT_BAD_INPUT || refusal->exit_code == EXIT_NO_GRID;
        error_format(error, is_known ? (enum exit_code)refusal->exit_code : EXIT_JOB_FAILED, "%s",
                     refusal->text);
        return OUTCOME_FAILED;
    }
    if (event->tag != contact->last_tag)
        return OUTCOME_NONE;
    if (event->type == MSG_REDIRECT) {
        const struct redirect *redirect = event->body;
        if (asking->request.zone && !**asking->request.zone)
            snprintf(*asking->request.zone, sizeof *asking->request.zone, "%s", redirect->zone);
        return on_redirect(contact, asking, redirect->address);
    }
    if (event->type != MSG_LATER)
        return OUTCOME_NONE;
    const char *reason = ((const struct later *)event->body)->reason;
    if (*reason && hash_text(reason) != asking->reason_told) {
        console_say("waiting: %s", reason);
        asking->reason_told = hash_text(reason);
    }
    asking->waited_us = 0;
    return OUTCOME_AGAIN_SOON;
}

static enum outcome on_loss(struct contact *contact, struct asking *asking, const struct contact_event *event,
                            struct error *error)
{
    if (strcmp(event->address, contact->target.text) != 0)
        return OUTCOME_NONE;
    if (strstr(event->cause, event->address))
        snprintf(asking->cause, sizeof asking->cause, "%s", event->cause);
    else
        snprintf(asking->cause, sizeof asking->cause, "%s: %s", event->address, event->cause);
    /* Later on, a rejection only means that a stranger has taken a dead member's address. */
    if (event->kind == CONTACT_REJECTED && !contact->has_heard) {
        error_format(error, EXIT_NO_GRID, "%s", asking->cause);
        return OUTCOME_FAILED;
    }
    use_next_member(contact);
    return OUTCOME_AGAIN_SOON;
}

static enum outcome on_silence(struct contact *contact, struct asking *asking, int64_t silence_us)
{
    snprintf(asking->cause, sizeof asking->cause, "%s does not answer", contact->target.text);
    asking->was_silent = true;
    if (silence_us >= HANG_UP_US)
        net_hang_up(contact->net, contact->target.text);
    use_next_member(contact);
    return OUTCOME_AGAIN;
}

static void *keep_answer(const struct contact_event *event, struct pool *pool)
{
    struct packet copy = packet_make(event->type, event->body, NULL);
    void *body = packet_open(&copy, pool);
    packet_unref(&copy);
    return body;
}

/* Waits between two tries. The answer may still come: a drained node sends it after `later`, as it exits.
 * Fails only when interrupted. */
static bool pause_between_tries(struct contact *contact, struct asking *asking, int64_t pause_us,
                                struct pool *pool, void **body, struct error *error)
{
    int64_t deadline_us = clock_now() + pause_us;
    struct contact_event event;
    bool ok;
    do {
        struct pool scratch = {0};
        ok = contact_next(contact, deadline_us, &scratch, &event, error);
        if (event.kind == CONTACT_ANSWER && event.tag >= asking->first_tag &&
            event.type == asking->request.answer &&
            on_answer(contact, asking, &event, error) == OUTCOME_ANSWERED)
            *body = keep_answer(&event, pool);
        buf_unref(event.bulk);
        pool_free(&scratch);
    } while (ok && !*body && event.kind != CONTACT_TIMEOUT);
    asking->waited_us += pause_us;
    return ok;
}

/* Sends the request once, and waits for what comes of it. Only a final answer stays in the pool. */
static enum outcome try_once(struct contact *contact, struct asking *asking, struct pool *pool, void **body,
                             struct error *error)
{
    int64_t silence_us = min64(LEAST_SILENCE_US + asking->waited_us / 4, MOST_SILENCE_US) +
                         (int64_t)buf_size(asking->request.bulk) / SLOWEST_BYTES_PER_US;
    int64_t start_us = clock_now();
    contact_send(contact, contact->target.text, LANE_CONTROL, asking->request);
    enum outcome outcome = OUTCOME_NONE;
    while (outcome == OUTCOME_NONE) {
        struct pool scratch = {0};
        struct contact_event event;
        if (!contact_next(contact, start_us + silence_us, &scratch, &event, error))
            outcome = OUTCOME_FAILED;
        else if (event.kind == CONTACT_TIMEOUT)
            outcome = on_silence(contact, asking, silence_us);
        else if (event.kind != CONTACT_ANSWER)
            outcome = on_loss(contact, asking, &event, error);
        else if (event.tag >= asking->first_tag)
            outcome = on_answer(contact, asking, &event, error);
        if (outcome == OUTCOME_ANSWERED)
            *body = keep_answer(&event, pool);
        buf_unref(event.bulk);
        pool_free(&scratch);
    }
    asking->waited_us += min64(clock_now() - start_us, silence_us);
    return outcome;
}

static bool keep_asking(const struct contact *contact, struct asking *asking, struct error *error)
{
    int64_t first_us = asking->was_silent ? FIRST_SILENCE_US : FIRST_REFUSAL_US;
    /* Any member can give a status, so there is no new root to wait for. */
    int64_t heard_us = asking->request.type == MSG_STATUS_REQUEST ? FIRST_SILENCE_US : CONTACT_PATIENCE_US;
    int64_t default_us = contact->has_heard ? heard_us : first_us;
    /* A caller that has set its own patience shows the wait in its own way. */
    bool explains =
        asking->request.says_why_it_waits || (!contact->patience_us && default_us == CONTACT_PATIENCE_US);
    if (asking->waited_us < (contact->patience_us ? contact->patience_us : default_us)) {
        if (explains && !asking->has_explained && asking->waited_us > EXPLAIN_AFTER_US) {
            console_say("waiting for the grid: %s", asking->cause);
            asking->has_explained = true;
        }
        return true;
    }
    if (contact->has_heard && asking->request.type != MSG_STATUS_REQUEST)
        return error_set(error, EXIT_NO_GRID,
                         "lost the grid (%s); once it is back, run the command again, without --restart",
                         asking->cause);
    return error_set(error, EXIT_NO_GRID,
                     "cannot reach a grid (%s); start gridnode there, or name another member", asking->cause);
}

void *contact_ask(struct contact *contact, struct request request, struct pool *pool, struct error *error)
{
    struct asking asking = {
        .request = request, .first_tag = contact->last_tag + 1, .cause = "no member is the root"};
    /* A request would take effect even though nobody waits for its answer. */
    if (contact->is_abandoned) {
        error_format(error, EXIT_INTERRUPTED, "interrupted");
        return NULL;
    }
    for (int64_t pause_us = LEAST_PAUSE_US;;) {
        void *body = NULL;
        enum outcome outcome = try_once(contact, &asking, pool, &body, error);
        if (outcome == OUTCOME_ANSWERED || outcome == OUTCOME_FAILED || !keep_asking(contact, &asking, error))
            return body;
        if (outcome == OUTCOME_AGAIN_SOON) {
            if (!pause_between_tries(contact, &asking, pause_us, pool, &body, error) || body)
                return body;
            pause_us = min64(pause_us * 9 / 8, MOST_PAUSE_US);
        }
    }
}

/* Returns `cached` unless the root answers at once. */
static struct status *ask_root_for_status(struct contact *contact, struct status *cached, struct pool *pool,
                                          struct error *error)
{
    const char *root = cached->nodes[0].node.address;
    uint64_t tag = contact_send(contact, root, LANE_CONTROL,
                                (struct request){.type = MSG_STATUS_REQUEST, .body = &(struct tagged){0}});
    int64_t deadline_us = clock_now() + FRESH_STATUS_US;
    for (struct contact_event event; contact_next(contact, deadline_us, pool, &event, error);) {
        buf_unref(event.bulk);
        if (event.kind == CONTACT_ANSWER && event.tag == tag) {
            struct status *fresh = event.type == MSG_STATUS ? event.body : NULL;
            return fresh && fresh->from_root && fresh->nodes_count ? fresh : cached;
        }
        if (event.kind == CONTACT_TIMEOUT ||
            (event.kind != CONTACT_ANSWER && strcmp(event.address, root) == 0)) {
            net_hang_up(contact->net, root);
            return cached;
        }
    }
    return NULL;
}

struct status *contact_status(struct contact *contact, struct pool *pool, struct error *error)
{
    struct request request = {.type = MSG_STATUS_REQUEST, .body = &(struct tagged){0}, .answer = MSG_STATUS};
    struct status *status = contact_ask(contact, request, pool, error);
    if (status && !status->nodes_count) {
        error_format(error, EXIT_NO_GRID, "%s has not joined a grid yet; its log says why",
                     contact->target.text);
        use_next_member(contact);
        return NULL;
    }
    if (status && !status->from_root)
        status = ask_root_for_status(contact, status, pool, error);
    for (size_t i = 0; status && i < status->nodes_count && i < MOST_MEMBERS / 2; i++)
        contact_learn(contact, status->nodes[i].node.address);
    return status;
}
