/* Between a client and the grid. A client sends a request with a tag of its choice, and repeats it until
 * an answer with that tag comes; every request may safely be repeated.
 *
 * Any member answers `status_request`, `get` and `put`. The rest is for the root: another member answers
 * with `redirect`. A member may answer anything with `refusal`, and the root with `later`. */
#pragma once

#include "proto/record.h"
#include "proto/storage.h"

// clang-format off
#define TAGGED_FIELDS(X) X(1, ID, tag)
CODEC_STRUCT(tagged, TAGGED_FIELDS);

/* Ask again soon. The reason is for the user, and empty unless the wait may be long. */
#define LATER_FIELDS(X) X(1, ID, tag) X(2, TEXT, reason)
CODEC_STRUCT(later, LATER_FIELDS);

/* The address is empty while the member has no root. */
#define REDIRECT_FIELDS(X) X(1, ID, tag) X(2, TEXT, address) X(3, TEXT, zone) /* the sender's */
CODEC_STRUCT(redirect, REDIRECT_FIELDS);

#define REFUSAL_FIELDS(X) X(1, ID, tag) X(2, INT, exit_code) X(3, TEXT, text)
CODEC_STRUCT(refusal, REFUSAL_FIELDS);

/* A job on a node. */
#define TENANCY_FIELDS(X) \
    X(1, ID, job_key) X(2, INT, id) X(3, INT, cores) X(4, INT, gpus) X(5, INT, cells)
CODEC_STRUCT(tenancy, TENANCY_FIELDS);

#define NODE_STATUS_FIELDS(X) \
    X(1, ONE, node, node) \
    X(2, TEXT, state)   /* idle, working, away, draining, suspect or barred */ \
    X(3, TEXT, reason) \
    X(4, REAL, subtree_weight) \
    X(5, INT, cells) \
    X(6, LIST, devices, device) \
    X(210, LIST, tenancies, tenancy) \
    X(30, INT, command_cores) /* that the commands of flows hold now */ \
    X(40, REAL, free_power) /* as forecast for the next hour */ \
    X(41, REAL, subtree_free_power) \
    X(42, INT, changes_in_us) /* when its user is expected to come or go; 0 if not */ \
    X(7, REAL, busy)    /* the share of recent time spent computing, not waiting */ \
    X(220, INT, field_bytes) /* that its cells take in memory */ \
    X(221, INT, disk_room) \
    X(222, INT, disk_bytes)  /* of the chunks that it stores */ \
    X(20, REAL, link_rate) /* bytes a second, the lesser of in and out; 0 until measured */ \
    X(21, INT, link_delay_us) \
    X(22, REAL, link_load) /* the share of a step that its halos take to arrive */
CODEC_STRUCT(node_status, NODE_STATUS_FIELDS);

#define JOB_STATUS_FIELDS(X) \
    X(1, ONE, record, job_record) \
    X(2, REAL, cells_per_second) \
    X(30, INT, tasks_running) \
    X(31, INT, tasks_failed) \
    X(32, INT, cores_wanted) /* by a flow's commands that run or are ready */ \
    X(3, BOOL, has_eta) \
    X(4, REAL, eta_s) \
    X(5, REAL, eta_low_s) \
    X(6, REAL, eta_high_s) \
    X(42, BOOL, may_end_sooner) /* by its `until`; the time left is then a bound, unless: */ \
    X(43, INT, expected_steps)  /* that is expected to be met there; else 0 */ \
    X(40, BOOL, has_start) /* a planned one, while it waits for nodes */ \
    X(41, INT, starts_in_us)
CODEC_STRUCT(job_status, JOB_STATUS_FIELDS);

#define LOGGED_EVENT_FIELDS(X) \
    X(1, INT, age_us) \
    X(2, TEXT, text) \
    X(200, INT, public_bytes) /* if the rest is only for admins; else 0 */
CODEC_STRUCT(logged_event, LOGGED_EVENT_FIELDS);

/* From a member that is not the root, this is its cached copy: ask nodes[0] for a fresh one. */
#define STATUS_FIELDS(X) \
    X(1, ID, tag) \
    X(2, BOOL, from_root) \
    X(3, INT, term) \
    X(4, LIST, nodes, node_status) /* parents first */ \
    X(5, LIST, jobs, job_status)   /* oldest first */ \
    X(6, LIST, events, logged_event)  /* oldest first */ \
    X(220, INT, now_ms) /* by the sender's wall clock */ \
    X(221, LIST, down, down_node)
CODEC_STRUCT(status, STATUS_FIELDS);

/* What a client's output folder holds of the job that it submits. */
#define FOLDER_STATE_FIELDS(X) \
    X(1, BOOL, is_used)            /* for these numbers, by an earlier command */ \
    X(2, LIST, held, output_mark)  /* for each output that it has begun: the first step that it lacks */ \
    X(4, ID, dataset)              /* that all this came from; 0 if that is unknown */ \
    X(3, INT, until_unmet_to)      /* its monitor rows do not meet `until` before this step */
CODEC_STRUCT(folder_state, FOLDER_STATE_FIELDS);

/* The bulk is the spec. Answered by `submitted`, once the job is on more than one machine if there are. */
#define SUBMIT_FIELDS(X) \
    X(1, ID, tag) \
    X(2, ID, token)  /* random, and the same in each repeat */ \
    X(3, BOOL, restart) \
    X(4, INT, min_nodes) \
    X(20, ID, origin)  /* for `gridnode JOB`: the identity of its state folder */ \
    X(5, TEXT, owner) \
    X(200, BOOL, is_from_user) /* as in the record; the root sets it, whatever the client says */ \
    X(220, TEXT, user) /* who asks, as the client says */ \
    X(6, INT, priority) \
    X(7, BOOL, spares_outputs) /* do not take it if that would drop outputs that were never fetched */ \
    X(8, ID, client) /* if it will wait for the results; a later client with this number has replaced it */ \
    X(9, ONE, folder, folder_state) \
    X(10, BOOL, is_separate) /* change no job's spec for it */ \
    X(11, IDS, input_stamps) \
    X(40, TEXT, zone) /* the submitter's; empty for the root's */ \
    X(41, INT, deadline_ms) \
    X(70, ID, flow)  /* the job key of the flow whose task it is, or 0 */
CODEC_STRUCT(submit, SUBMIT_FIELDS);

#define SUBMITTED_FIELDS(X) \
    X(1, ID, tag) \
    X(2, ONE, record, job_record) \
    X(3, TEXT, note) /* for the user: where it resumes, or what makes it a new job */ \
    X(4, BOOL, is_deferred) /* by `spares_outputs`; the record is the job as it was, and stands still a moment */
CODEC_STRUCT(submitted, SUBMITTED_FIELDS);

/* A job by its key if that is not 0; else by its id, and by record_suffix unless that is 0. */
#define JOB_REF_FIELDS(X) X(1, ID, job_key) X(2, INT, id) X(3, ID, suffix)
CODEC_STRUCT(job_ref, JOB_REF_FIELDS);

/* Answered by `news`. */
#define POLL_FIELDS(X) \
    X(1, ID, tag) \
    X(2, ONE, job, job_ref) \
    X(4, ID, spec_hash)   /* the answer's bulk is the spec, unless this is its hash */ \
    X(5, INT, fetched_to) /* as in the record */ \
    X(6, BOOL, fetched) \
    X(9, ID, dataset)     /* that those two are about */ \
    X(7, ID, client)      /* not 0 if it waits for the results */ \
    X(60, BOOL, watches)  /* it shows the newest checkpoint, and would like a fresh one */ \
    X(8, BOOL, is_last)   /* it waits no longer */
CODEC_STRUCT(poll, POLL_FIELDS);

#define PLACE_FIELDS(X) X(1, ID, node) X(2, TEXT, address) X(3, ONE, blocks, range)
CODEC_STRUCT(place, PLACE_FIELDS);

#define NEWS_FIELDS(X) \
    X(1, ID, tag) \
    X(2, ONE, job, job_status) \
    X(3, INT, ready_to)            /* all views and rows from fetched_to up to before this step are stored */ \
    X(4, LIST, input_wanted, place) /* `put` these blocks of the input there, as chunks; then poll again */ \
    X(5, TEXTS, members)           /* some addresses to try if this one dies */ \
    X(6, TEXTS, zones)             /* of the devices that serve the job */ \
    X(8, ID, input_series)         /* that they are of: the input, or a forcing */ \
    X(7, BOOL, input_is_due)       /* but its places are not known yet */
CODEC_STRUCT(news, NEWS_FIELDS);

/* Answered by `located`. The results of a job that is done are its state at record.step. */
#define LOCATE_FIELDS(X) X(1, ID, tag) X(2, ONE, array, array_key)
CODEC_STRUCT(locate, LOCATE_FIELDS);

/* Places overlap where there are copies. They leave holes if holders are away, or if the array was fetched
 * once and has been deleted for its room. */
#define LOCATED_FIELDS(X) X(1, ID, tag) X(2, LIST, places, place)
CODEC_STRUCT(located, LOCATED_FIELDS);

enum command_verb { COMMAND_PAUSE, COMMAND_RESUME, COMMAND_CANCEL, COMMAND_FORGET, COMMAND_DRAIN, COMMAND_TRUST };

/* Answered by `command_done` once it has taken effect, and by `later` until then. */
#define COMMAND_FIELDS(X) X(1, ID, tag) X(2, INT, verb) X(3, ONE, job, job_ref) X(4, TEXT, node) \
    X(220, TEXT, user) /* who asks, as the client says */
CODEC_STRUCT(command, COMMAND_FIELDS);

#define COMMAND_DONE_FIELDS(X) X(1, ID, tag) X(2, ONE, record, job_record)
CODEC_STRUCT(command_done, COMMAND_DONE_FIELDS);
// clang-format on
