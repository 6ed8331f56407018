/* What the grid remembers of its jobs, how members pass that on, and how clients ask for it. Times are the
 * root's wall clock, in milliseconds since 1970. */
#pragma once

#include "proto/client.h"

// clang-format off
/* One job in the history. */
#define PAST_JOB_FIELDS(X) \
    X(1, ID, job_key) \
    X(2, INT, id) \
    X(3, INT, intent)  /* of the record that it was made from */ \
    X(4, TEXT, name) \
    X(5, TEXT, owner) \
    X(6, INT, state)   /* of a forgotten job, the one before that */ \
    X(7, TEXT, reason) \
    X(8, BOOL, is_forgotten) \
    X(9, INT, submitted_ms) \
    X(10, INT, started_ms) /* 0 if it has not */ \
    X(11, INT, ended_ms)   /* likewise */ \
    X(12, LIST, usage, usage_span) \
    X(13, TEXTS, nodes) \
    X(14, INT, rollbacks)
CODEC_STRUCT(past_job, PAST_JOB_FIELDS);

/* One line of a job's log. */
#define JOB_EVENT_FIELDS(X) \
    X(1, INT, at_ms) \
    X(2, TEXT, kind) \
    X(3, INT, step) \
    X(4, TEXT, cause) \
    X(5, TEXT, asker) /* empty if the grid did it by itself */
CODEC_STRUCT(job_event, JOB_EVENT_FIELDS);

/* Stored and sent by number. */
enum shelf_kind { SHELF_JOBS, SHELF_EVENTS, SHELF_COUNT };

#define PAGE_HEAD_FIELDS(X) \
    X(1, ID, id) \
    X(2, INT, shelf) \
    X(3, INT, rank) /* orders the pages of a shelf by age */ \
    X(4, INT, size)
CODEC_STRUCT(page_head, PAGE_HEAD_FIELDS);

/* The last frames of a page of that size. As a note, or as the bulk of `page`, it has all of them. */
#define PAGE_END_FIELDS(X) X(1, ONE, head, page_head) X(2, BYTES, frames)
CODEC_STRUCT(page_end, PAGE_END_FIELDS);

#define PAGE_DIGEST_FIELDS(X) X(1, ID, digest)
CODEC_STRUCT(page_digest, PAGE_DIGEST_FIELDS);

/* Pages that the sender has. */
#define PAGE_LIST_FIELDS(X) X(1, LIST, heads, page_head) X(2, BOOL, wants_answer)
CODEC_STRUCT(page_list, PAGE_LIST_FIELDS);

/* Where a listing goes on: in the job table after a key, and then in the pages after one of them. */
#define HISTORY_CURSOR_FIELDS(X) X(1, ID, job_key) X(2, BOOL, is_in_pages) X(3, ONE, page, page_head)
CODEC_STRUCT(history_cursor, HISTORY_CURSOR_FIELDS);

/* For the jobs that were on the grid at some time in that range. Answered by `history`. */
#define HISTORY_REQUEST_FIELDS(X) \
    X(1, ID, tag) \
    X(2, INT, since_ms) \
    X(3, INT, until_ms) /* 0 for no end */ \
    X(4, TEXT, owner)   /* empty for all */ \
    X(5, ONE, after, history_cursor)
CODEC_STRUCT(history_request, HISTORY_REQUEST_FIELDS);

/* The bulk has frames of `past_job`. A job may come twice, and then the higher intent counts. */
#define HISTORY_PART_FIELDS(X) \
    X(1, ID, tag) \
    X(2, BOOL, has_more) \
    X(3, ONE, next, history_cursor)
CODEC_STRUCT(history_part, HISTORY_PART_FIELDS);

/* Answered by `job_log`. With no job, it asks for the grid's own log. */
#define LOG_REQUEST_FIELDS(X) X(1, ID, tag) X(2, ONE, job, job_ref)
CODEC_STRUCT(log_request, LOG_REQUEST_FIELDS);

/* The bulk has frames of `job_event`, page by page. */
#define JOB_LOG_FIELDS(X) X(1, ID, tag) X(2, ONE, job, past_job)
CODEC_STRUCT(job_log, JOB_LOG_FIELDS);
// clang-format on
