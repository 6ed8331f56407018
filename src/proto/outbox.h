/* All that the member knows of the world: the time, random numbers, and a list of things to be done.
 * A real node carries the actions out; the simulator pretends to. */
#pragma once

#include "base/random.h"
#include "base/units.h"
#include "proto/packet.h"

enum action_kind {
    ACTION_SEND,    /* the packet, to the address in `text`, on the lane in its header */
    ACTION_REPLY,   /* the packet, by `route` */
    ACTION_HANG_UP, /* on the address in `text` */
    ACTION_STORE,   /* the packet, to the state folder */
    ACTION_WORKER_START,
    ACTION_WORKER_SEND,
    ACTION_WORKER_YIELD,
    ACTION_WORKER_STOP,
    ACTION_TASK, /* the packet, to the processes that run tasks */
    ACTION_LOG,
    ACTION_EXIT, /* `text` is the cause, unless all is well */
};

/* It owns its text and its packet. */
struct action {
    enum action_kind kind;
    char *text;
    struct packet packet;
    uint64_t route;
    size_t device; /* which worker, as member_device numbers them */
    enum exit_code exit_code;
    size_t public_bytes; /* of a log line whose rest only admins may see; else 0 */
    bool is_job_state;   /* a log line that the job's client says too */
    bool is_node_loss;   /* a log line of a root that gives a node up */
};

struct outbox {
    int64_t now;      /* stands still while the process does, so that a sleeper blames nobody */
    int64_t wall_ms;  /* only orders the users' commands; it may jump */
    int64_t deadline; /* when the member next wants to run */
    struct random random;
    VEC(struct action) actions;
};

static inline void outbox_wake(struct outbox *out, int64_t when)
{
    out->deadline = min64(out->deadline, when);
}

/* Whether that time has come. If not, the member runs again when it does. */
static inline bool outbox_due(struct outbox *out, int64_t when)
{
    if (when > out->now)
        outbox_wake(out, when);
    return when <= out->now;
}

/* Whether `*next` has come; if so, it moves on by one period. */
bool outbox_every(struct outbox *out, int64_t *next, int64_t period_us);
/* Never 0. */
uint64_t outbox_new_id(struct outbox *out);

/* These three take the packet over. */
void outbox_send(struct outbox *out, const char *address, struct packet packet);
void outbox_reply(struct outbox *out, uint64_t route, struct packet packet);
void outbox_store(struct outbox *out, struct packet packet);
/* Keeps a small record in the state folder; NULL deletes it. */
void outbox_note(struct outbox *out, const char *name, struct buf *content);
void outbox_hang_up(struct outbox *out, const char *address);
void outbox_log(struct outbox *out, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds to the last log line a cause that may quote a user's kernel or task. */
void outbox_add_cause(struct outbox *out, const char *cause);
void outbox_exit(struct outbox *out, enum exit_code code, const char *cause);
/* Frees the actions, once they are carried out. */
void outbox_clear(struct outbox *out);
