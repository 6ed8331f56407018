/* About the tasks of flows: from the root to the node that runs one, back again, and on to a client. */
#pragma once

#include "job/flow.h"
#include "proto/client.h"

/* Stored and sent by number. */
enum task_verdict {
    VERDICT_DONE,
    VERDICT_FAILED,
    VERDICT_HOPELESS, /* a failure that another attempt would only repeat */
    VERDICT_STRANDED, /* an input could not be had */
    VERDICT_STOPPED,
};

// clang-format off
/* An attempt is known by its key: a hash of what the task does, and of the content of its inputs.
 * `task_stop` ends one. `task_running` tells a new root of one that an earlier root began.
 * `task_suspend` and `task_resume` go only from a node to its own executors. */
#define TASK_MARK_FIELDS(X) X(1, ID, job_key) X(2, ID, key) X(3, INT, cores) /* 0 for a simulation */ \
    X(210, INT, memory) X(211, ID, gpus) /* a bit for each, by its position on the node */
CODEC_STRUCT(task_mark, TASK_MARK_FIELDS);

/* The header and the last row of a simulation's monitor.csv. Both are empty if it has none. */
#define LAST_ROW_FIELDS(X) X(1, TEXTS, names) X(2, TEXTS, cells)
CODEC_STRUCT(last_row, LAST_ROW_FIELDS);

/* Each is answered by one `task_outcome`. */
#define TASK_ORDER_FIELDS(X) \
    X(1, ONE, mark, task_mark) \
    X(2, ONE, task, flow_task)    /* without its lists of files; a command's time_us is the limit in this zone */ \
    X(3, LIST, inputs, flow_file) /* each with its blob */ \
    X(4, TEXTS, outputs) \
    X(5, TEXT, owner) \
    X(240, BOOL, is_confined) \
    X(6, INT, priority)
CODEC_STRUCT(task_order, TASK_ORDER_FIELDS);

#define TASK_OUTCOME_FIELDS(X) \
    X(1, ONE, mark, task_mark) \
    X(2, INT, verdict) \
    X(3, TEXT, cause)        /* of a failure, in words that follow the task's name */ \
    X(4, TEXT, log_end)      /* likewise */ \
    X(5, LIST, outputs, blob) \
    X(6, ONE, log, blob) \
    X(7, INT, run_us) \
    X(9, INT, staged_us)     /* spent in getting the inputs; key 8 is retired */ \
    X(240, INT, suspended_us) /* which is no part of run_us */ \
    X(14, ONE, monitor, last_row) \
    /* The root adds the rest. */ \
    X(10, ID, name_hash) \
    X(11, TEXT, node) \
    X(12, INT, intent)       /* the flow's, when this came; a failure holds only as long as that does */ \
    X(13, INT, stamp_ms)     /* of two outcomes with one key, the later counts */
CODEC_STRUCT(task_outcome, TASK_OUTCOME_FIELDS);

/* Stored in SERIES_OUTCOME_LOG as one block, at a random step. */
#define OUTCOME_LOG_PAGE_FIELDS(X) X(1, LIST, outcomes, task_outcome)
CODEC_STRUCT(outcome_log_page, OUTCOME_LOG_PAGE_FIELDS);

/* From a client to the root; answered by `flow_news`. The round and the cursor are those of the latest. */
#define FLOW_POLL_FIELDS(X) X(1, ID, tag) X(2, ID, job_key) X(3, ID, round) X(4, INT, cursor)
CODEC_STRUCT(flow_poll, FLOW_POLL_FIELDS);

#define TASK_END_FIELDS(X) \
    X(1, INT, cursor)  /* the one to ask with, once this is written */ \
    X(2, INT, task) \
    X(3, BOOL, reused) /* from an earlier submission */ \
    X(240, LIST, earlier_logs, blob) /* of its failed attempts, oldest first */ \
    X(4, ONE, outcome, task_outcome)
CODEC_STRUCT(task_end, TASK_END_FIELDS);

#define FLOW_NEWS_FIELDS(X) \
    X(1, ID, tag) \
    X(2, ID, spec_hash)   /* what the indices refer to */ \
    X(3, ID, round)       /* another one when the root has begun its list again */ \
    X(4, LIST, ends, task_end) \
    X(5, BOOL, has_more) \
    X(6, INTS, wanted)    /* files with no maker that the grid lacks */ \
    X(7, TEXT, address)   /* where to put them */ \
    X(8, TEXT, spare_address) /* and a second copy, as nothing on the grid could make them again; may be empty */
CODEC_STRUCT(flow_news, FLOW_NEWS_FIELDS);

/* From a client to the root; answered by `task_log`. Attempts count from 1, and 0 is the latest. */
#define TASK_LOG_REQUEST_FIELDS(X) X(1, ID, tag) X(2, ONE, job, job_ref) X(3, TEXT, task) X(4, INT, attempt) X(5, INT, offset)
CODEC_STRUCT(task_log_request, TASK_LOG_REQUEST_FIELDS);

/* For an attempt that runs, the root sends this to its node as `task_log_read`. It comes back with the next
 * TASK_LOG_PIECE_BYTES or fewer, and the root passes it on. */
#define TASK_LOG_FIELDS(X) \
    X(1, ID, tag) \
    X(2, ID, route)    /* the client's, at the root */ \
    X(3, ONE, mark, task_mark) \
    X(4, INT, attempt) /* 0 if the task has had none */ \
    X(5, INT, attempts) \
    X(6, TEXT, node) \
    X(7, BOOL, is_running) \
    X(8, INT, offset) \
    X(9, BYTES, data) \
    X(10, ID, run)     /* another one if the attempt was stopped and began again */ \
    X(11, ONE, log, blob) /* of one that has ended */ \
    X(12, TEXT, cause) /* if it has failed */ \
    X(13, BOOL, may_run) /* the task has not ended, and its flow is active */
CODEC_STRUCT(task_log, TASK_LOG_FIELDS);
// clang-format on

enum { SERIES_OUTCOME_LOG = 3, TASK_LOG_PIECE_BYTES = 64 << 10 };

/* A file is stored under its digest, with one block for each piece. The top bit sets it apart from a series
 * of any other kind. */
static inline struct array_key blob_array(uint64_t job_key, const struct blob *blob)
{
    return (struct array_key){
        .dataset = job_key, .series = blob->high | UINT64_C(1) << 63, .step = (int64_t)(blob->low >> 1)};
}

static inline struct range blob_pieces(const struct blob *blob)
{
    return (struct range){0, divide_up(blob->size, BLOB_PIECE_BYTES)};
}
