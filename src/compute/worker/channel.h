/* What passes between a node and its worker: a stream of envelopes, each followed by its msgpack body, and a
 * shared file for the bulk. Both ends are the same executable, so an envelope is a plain struct. */
#pragma once

#include "proto/packet.h"

/* argv[0] of a worker, and its name in `ps`. */
#define WORKER_NAME "gridnode-worker"

/* The descriptors that a worker starts with, after the standard three. */
enum { WORKER_SOCKET_FD = 3, WORKER_SHARED_FD, WORKER_FD_COUNT };

/* Beside MSG_WORK, MSG_WORK_DONE and MSG_WORK_ALIVE. */
enum { ENVELOPE_SETUP = -1, ENVELOPE_LISTING = -2 };

enum { ENVELOPE_MAX_BODY_BYTES = 256 << 20 };

struct span {
    int64_t offset, bytes; /* in the shared file */
};

struct envelope {
    int64_t type, body_bytes;
    struct span bulk;   /* of MSG_WORK */
    struct span answer; /* the room for it, in MSG_WORK; the same in MSG_WORK_DONE, or empty after a fault */
    int64_t is_out_of_time; /* the worker has been sent SIGXCPU */
};

/* The envelope, with its size filled in, and then the body. */
static inline struct buf *envelope_join(struct envelope envelope, const struct buf *body)
{
    struct buf *whole = buf_new(sizeof envelope + body->size);
    envelope.body_bytes = (int64_t)body->size;
    memcpy(whole->data, &envelope, sizeof envelope);
    memcpy(whole->data + sizeof envelope, body->data, body->size);
    return whole;
}

/* The last two answer with an ENVELOPE_LISTING that holds an `inspection`. */
enum worker_task { TASK_SERVE, TASK_CHECK, TASK_LIST, TASK_DESCRIBE, TASK_TIME_COPY };

// clang-format off
/* The first envelope. */
#define WORKER_SETUP_FIELDS(X) \
    X(1, INT, task) \
    X(2, INT, parent) \
    X(3, TEXT, cache)    /* an absolute path that exists */ \
    X(4, BOOL, cache_is_shared) \
    X(5, TEXT, key_path) /* absolute, with no links in it */ \
    X(14, TEXT, state_path) /* likewise */ \
    X(15, ID, guest)    /* stands for the owner of a confined job; else 0 */ \
    X(6, INT, device_index) \
    X(13, ID, device_identity)  /* 0 to go by the number */ \
    X(7, INT, threads) \
    X(8, REAL, cpu_share) \
    X(9, INT, memory) \
    X(12, BOOL, always_fuses) \
    X(10, BOOL, is_lone_thread) /* of a CPU that has an identity */ \
    X(11, BOOL, is_cpu)         /* or may be */
CODEC_STRUCT(worker_setup, WORKER_SETUP_FIELDS);

/* The only answer to TASK_LIST. */
#define WORKER_LISTING_FIELDS(X) X(1, LIST, devices, device) X(2, INT, exit_code) X(3, TEXT, failure)
CODEC_STRUCT(worker_listing, WORKER_LISTING_FIELDS);
// clang-format on
