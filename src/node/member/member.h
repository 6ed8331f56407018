/* One member of the grid, as a step function: events and the time go in, actions and a deadline come out.
 * It does no I/O and reads no clock, so the simulator runs the very code that a real node does. */
#pragma once

#include "access/credentials.h"
#include "node/member/memory.h"
#include "proto/outbox.h"
#include "tree/tree.h"

struct member_options {
    struct tree_options tree;
    const struct key *key; /* NULL stands for a first key that has signed nothing */
    const struct device *devices;
    size_t devices_count;
    struct budget budget;
    int64_t command_cores;   /* lent to the shell tasks of flows */
    int64_t suspend_us;      /* the longest that those wait for the desktop's user to go */
    const char *sandbox_gap; /* why no job can be confined here, or NULL; it must outlast the member */
    bool confines_all;
    int64_t leave_in_us; /* be gone by then; 0 to stay */
    bool is_desktop;
    bool splits_among_all; /* as the root, it gives every device blocks, also where that does not pay */
    double price;          /* of a core for an hour */
    uint64_t seed;         /* random, and another at each start */
};

enum event_kind {
    EVENT_TICK,          /* the deadline has come */
    EVENT_PACKET,        /* from the network, by `route` */
    EVENT_DOWN,          /* the connection to `address` closed or was refused, as `text` says */
    EVENT_REJECTED,      /* likewise, for a wrong key */
    EVENT_OTHER_VERSION, /* likewise, for another protocol version */
    EVENT_MOVED,         /* this machine's addresses have changed to `listing` */
    EVENT_STORE,         /* a packet from the state folder */
    EVENT_WORKER,        /* a packet from the worker of `device` */
    EVENT_WORKER_DIED,   /* as `text` says; the member answers with ACTION_WORKER_STOP */
    EVENT_TASK,          /* the answer to an ACTION_TASK */
    EVENT_STATUS_WANTED, /* somebody is about to call member_root_status */
    EVENT_LEAVE,         /* hand everything over, then exit */
    EVENT_DESKTOP_USER,  /* the desktop's user is here, as `text` says; or has gone, if that is NULL */
};

/* All of it stays the caller's. */
struct event {
    enum event_kind kind;
    const struct packet *packet;
    uint64_t route; /* 0 for what came back on the connection that this node dialled to `address` */
    uint64_t key;   /* with a route: the id of the key that the caller has proved */
    const char *address, *text;
    size_t device;
    const struct listing *listing;
};

/* `now` is in microseconds and never goes back. The member sleeps until the store has opened. */
struct member *member_create(const struct member_options *options, int64_t now);
void member_free(struct member *member);

/* Appends to the outbox, whose actions the caller carries out in order, and clears, before the next step.
 * A worker that was stopped gives no more events. Returns the deadline. */
int64_t member_step(struct member *member, const struct event *event, int64_t now, int64_t wall_ms);
struct outbox *member_outbox(struct member *member);
const struct tree *member_tree(const struct member *member);
/* Before the first step: adds an encoded key_list to its ring. */
void member_recall_keys(struct member *member, const struct buf *list, int64_t wall_ms);
/* It lasts as long as the member, and changes with its steps. */
const struct keyring *member_keyring(const struct member *member);
/* With the threads and the memory that a worker is to get now. The workers of a job that has the whole node
 * are numbered as the devices; those of other jobs have higher numbers. */
const struct device *member_device(const struct member *member, size_t worker);

/* As a client would get it. It lives in the pool, and until the next step. NULL outside a tree. */
const struct status *member_status(const struct member *member, struct pool *pool);
/* Whether it still waits for the root's answer to an EVENT_STATUS_WANTED. */
bool member_awaits_status(const struct member *member);
/* As member_status, but the root's own if that has answered. */
const struct status *member_root_status(const struct member *member, struct pool *pool);
/* Whether any of its devices holds blocks. */
bool member_is_working(const struct member *member);
/* Whether it serves a simulation, or runs a task. */
bool member_has_work(const struct member *member);
/* The owner of the job that the worker is for, if that is confined; else NULL. */
const char *member_guest(const struct member *member, size_t worker);
/* Whether it has left, and the grid needs nothing that it stores. False when in doubt. */
bool member_has_handed_over(const struct member *member);
