/* What a flow's client and an executor share, as they share src/client/contact.c and blob.c: one request at a
 * time, the way to the root, and moving a file in pieces. It is the first member of either. */
#pragma once

#include "proto/tasks.h"
#include "world/network.h"

struct caller;

/* The type is 0 if no answer came, or if the member that was asked is not the root. */
struct reply {
    int64_t type;
    const void *body;
    const struct buf *bulk;
};

typedef void reply_handler(struct caller *caller, struct reply reply);
typedef void caller_step(struct caller *caller);
typedef void blob_handler(struct caller *caller, bool ok);

struct caller {
    struct host host;
    struct world *world;
    const char *root; /* as far as it knows */

    uint64_t tag;
    const char *asked_of; /* NULL while it waits for no reply */
    bool has_asked_root;
    reply_handler *on_reply;
    caller_step *on_wake;

    struct {
        struct array_key array;
        struct range pieces; /* that are left */
        int64_t bytes;
        VEC(struct place) places;
        const char *target;
        blob_handler *on_end;
    } transfer;
};

void caller_init(struct caller *caller, struct world *world, const char *root);
void caller_free(struct caller *caller);
/* A copy of an address that lasts as long as the world; NULL if it is nobody's. */
const char *caller_keep_address(const struct caller *caller, const char *address);

/* Each of these ends what the caller was doing. */
void caller_stop(struct caller *caller);
void caller_sleep(struct caller *caller, int64_t delay_us, caller_step *on_wake);
void caller_ask_root(struct caller *caller, enum message_type type, void *body, struct buf *bulk,
                     reply_handler *on_reply);
/* These two are for files that are not inline. A get fails if no holder gives some piece. */
void caller_get_blob(struct caller *caller, uint64_t job_key, const struct blob *blob, blob_handler *on_end);
void caller_put_blob(struct caller *caller, const char *address, uint64_t job_key, const struct blob *blob,
                     blob_handler *on_end);
