/* A client's connection to the grid. It tags and repeats requests, follows redirects to the root, and moves
 * to other members when one dies or falls silent. Everything blocks; one contact belongs to one thread. */
#pragma once

#include "base/units.h"
#include "net/address.h"
#include "net/key.h"
#include "proto/packet.h"

struct contact;

/* Long enough for a grid to give up on a silent root and for the next one to take over. */
#define CONTACT_PATIENCE_US MINUTE

/* `grid` is any member, as the user wrote it; NULL for this machine. Nothing is sent yet. */
struct contact *contact_open(const char *grid, const struct key *key, struct error *error);
void contact_close(struct contact *contact);

/* How long a request may go unanswered, or NEVER. Until this is called, it is a few seconds for a grid that
 * has not spoken yet, and CONTACT_PATIENCE_US for one that has; the user is then told what it waits for. */
void contact_set_patience(struct contact *contact, int64_t patience_us);
/* A wait fails with EXIT_INTERRUPTED once when `interrupt_fd` becomes readable, and always once
 * `abandon_fd` has. Either may be -1. A later call replaces `interrupt_fd`. */
void contact_watch(struct contact *contact, int interrupt_fd, int abandon_fd);
/* While it waits for anything, it repeats this poll now and then, so that the root knows the client to be
 * there. The poll must last until it is replaced; NULL for none. */
void contact_keep_polling(struct contact *contact, const struct poll *poll);
/* Adds a numeric address to those tried when the present member is lost. */
void contact_learn(struct contact *contact, const char *address);
/* The member that requests go to now. */
const char *contact_member(const struct contact *contact);

enum { CONTACT_ZONE_BYTES = 128 };

struct request {
    enum message_type type;
    void *body; /* its tag is filled in */
    enum message_type answer;
    struct buf *bulk;
    struct buf **answer_bulk; /* if not NULL, receives a reference or NULL */
    bool says_why_it_waits;   /* tell the user when the answer is slow to come */
    /* If not NULL and empty, receives the zone of a member that redirects. */
    char (*zone)[CONTACT_ZONE_BYTES];
};

/* Returns the answer's body, in the pool. A refusal becomes the error. */
void *contact_ask(struct contact *contact, struct request request, struct pool *pool, struct error *error);
/* The root's status; or the member's cached copy, if the root does not answer at once. */
struct status *contact_status(struct contact *contact, struct pool *pool, struct error *error);
/* Waits, unless it is interrupted. */
bool contact_sleep(struct contact *contact, int64_t duration_us, struct error *error);

/* For requests that go to one member and are not repeated. */

enum contact_event_kind { CONTACT_TIMEOUT, CONTACT_ANSWER, CONTACT_DOWN, CONTACT_REJECTED };

struct contact_event {
    enum contact_event_kind kind;
    uint64_t tag;
    int64_t type;
    void *body;          /* in the pool, like the texts */
    struct buf *bulk;    /* the caller's, to unref */
    const char *address; /* of a member that is down or rejects us */
    const char *cause;
};

/* Returns the tag that it gave the body. The address may be a path (proto/relay.h); events then name its
 * relay. */
uint64_t contact_send(struct contact *contact, const char *address, enum lane lane, struct request request);
/* Fails only when interrupted, or when the key is shut out. */
bool contact_next(struct contact *contact, int64_t deadline_us, struct pool *pool,
                  struct contact_event *event, struct error *error);
void contact_hang_up(struct contact *contact, const char *address);
