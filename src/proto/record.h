/* What the grid knows about its nodes and jobs. Every member keeps a copy, in memory and on disk. */
#pragma once

#include "proto/ledger.h"
#include "proto/worker.h"

enum { GRID_MAX_NODES = 4096, GRID_MAX_DEVICES = 16 };

// clang-format off
/* What one job has of a node; see proto/seat.h. */
#define SEAT_FIELDS(X) \
    X(1, ID, job_key) \
    X(2, BOOL, is_whole) /* it has all, and the other two are 0 */ \
    X(3, INT, threads)   /* of the node's first CPU device */ \
    X(4, ID, devices)    /* a bit for each other device that it has, by position */
CODEC_STRUCT(seat, SEAT_FIELDS);

#define NODE_FIELDS(X) \
    X(1, ID, id)        /* new at each start and each return, so that an id once dropped stays dead */ \
    X(2, ID, parent)    /* 0 for the root */ \
    X(3, TEXT, name) \
    X(4, TEXT, address) /* numeric, with its port */ \
    X(5, TEXT, zone) \
    X(6, ID, host)      /* equal for nodes on one machine */ \
    X(8, BOOL, transient) /* a desktop, or a node that will leave */ \
    X(40, BOOL, leaves_soon) /* its user is expected soon */ \
    X(9, BOOL, leaving) \
    X(16, BOOL, has_no_seeds) /* it was started without --join, so it may not find the grid again by itself */ \
    X(10, ID, job_key)      /* the job that has all of it, or 0 */ \
    X(210, LIST, seats, seat) /* of the jobs that each have a part of it */ \
    X(11, REAL, weight) \
    X(12, TEXT, version) /* the release */ \
    X(13, TEXT, build) \
    X(200, ID, key)     /* the id of its key; 0 for the grid's first */ \
    X(15, ID, loopback) /* equal for nodes that share one loopback interface */ \
    X(14, TEXTS, interfaces) /* its addresses on each of its networks; none if `address` is the only way to it */
CODEC_STRUCT(node, NODE_FIELDS);

#define DOWN_NODE_FIELDS(X) X(1, TEXT, name) X(2, TEXT, address) X(3, INT, since_ms) X(4, TEXT, reason)
CODEC_STRUCT(down_node, DOWN_NODE_FIELDS);

#define GRAPH_FIELDS(X) \
    X(1, INT, term) \
    X(2, INT, version)    /* rises with each change within an epoch */ \
    X(3, INT, generation)     /* rises when reports may have been lost, so that all are made again */ \
    X(4, INT, fanout) \
    X(5, INT, timeout_us) \
    X(6, LIST, nodes, node) /* depth first: each node is followed by its subtree */ \
    X(220, LIST, down, down_node) /* lost, and not back; oldest first */ \
    X(7, TEXTS, lost_addresses)   /* addresses of lost nodes, where another part of the grid may live on */
CODEC_STRUCT(graph_record, GRAPH_FIELDS);

/* Stored and sent by number. */
enum job_state {
    JOB_QUEUED, JOB_RUNNING, JOB_RECOVERING, JOB_WAITING, JOB_PAUSED, JOB_DONE, JOB_FAILED, JOB_CANCELLED,
    JOB_FORGOTTEN, JOB_STATE_COUNT,
};

#define CREDIT_FIELDS(X) X(1, TEXT, name) X(2, REAL, cell_updates)
CODEC_STRUCT(credit, CREDIT_FIELDS);

#define TRAFFIC_FIELDS(X) X(1, INT, halo) X(2, INT, moved) X(3, INT, checkpoint)
CODEC_STRUCT(traffic, TRAFFIC_FIELDS);

/* What the zones' offers came to. */
#define TERMS_FIELDS(X) \
    X(1, TEXT, home) /* the submitter's zone */ \
    X(2, TEXT, zone) /* that it is bound to, if any */ \
    X(3, REAL, price) \
    X(4, INT, latest_start_ms) /* by its deadline; else 0 */
CODEC_STRUCT(terms, TERMS_FIELDS);

/* A step of one view, probe or monitor, which is named as in job/outputs.h. */
#define OUTPUT_MARK_FIELDS(X) X(1, ID, output) X(2, INT, step)
CODEC_STRUCT(output_mark, OUTPUT_MARK_FIELDS);

/* A time in which a job held cores. */
#define USAGE_SPAN_FIELDS(X) X(1, INT, from_ms) X(2, INT, until_ms) X(3, INT, core_ms)
CODEC_STRUCT(usage_span, USAGE_SPAN_FIELDS);

/* One user's job. What it computes is stored in its dataset, which other jobs may share. Keys 18 and 62 are
 * taken: see jobtable/migrate.c. */
#define RECORD_FIELDS(X) \
    /* Its names, which never change. */ \
    X(1, ID, job_key)         /* what nodes call it */ \
    X(4, INT, id)             /* for users */ \
    X(2, ID, identity)        /* job_identity */ \
    X(7, TEXT, name) \
    X(8, TEXT, owner) \
    X(200, BOOL, is_from_user) /* its code came with a user's key, so it runs only in a sandbox */ \
    X(70, BOOL, is_flow)      /* its steps are tasks */ \
    X(73, INT, created)       /* orders the jobs by age */ \
    /* Where its arrays are stored. A dataset is spoiled once a device that computes wrongly has had a part in it. */ \
    X(72, ID, dataset)        /* a flow's is its job key */ \
    X(81, IDS, spoiled)       /* the datasets of these numbers that are known to be */ \
    X(82, ID, input_dataset)  /* the spoiled one that still has its input; else 0 */ \
    /* Which of two copies is the newer. */ \
    X(83, INT, fresh_starts)  /* how often it has left a spoiled dataset; this outranks the intent */ \
    X(5, INT, intent)         /* rises with each of the user's commands; it outranks the revision */ \
    X(6, INT, revision) \
    /* What its owner has asked for. */ \
    X(3, ID, spec_hash) \
    X(16, INT, steps)         /* to do; once done, `step` is less if `until` ended the run */ \
    X(75, LIST, late, output_mark) /* the first steps of outputs that were added at a resume */ \
    X(9, INT, priority) \
    X(10, INT, min_nodes)     /* until it has started */ \
    X(41, ONE, terms, terms) \
    X(14, BOOL, pause_wanted) \
    X(28, INT, submitted)     /* when it last joined the queue */ \
    X(29, ID, token)          /* of the latest submission, so that a repeat changes nothing */ \
    X(60, ID, origin)           /* the state folder of the `gridnode JOB` that made it, or 0 */ \
    X(71, ID, flow)           /* the job key of the flow that it stops with, or 0 */ \
    X(76, IDS, replaces)      /* by --restart: jobs to forget once this one is proven */ \
    X(79, IDS, input_stamps)  /* of the files that it was read from, which no client deletes */ \
    /* What clients have taken. */ \
    X(78, ID, awaited_by)     /* a client that waits for it, or 0 */ \
    X(19, INT, fetched_to)    /* a client has written all that is due before this step */ \
    X(20, BOOL, fetched)      /* and the final results */ \
    /* How far it has come. */ \
    X(11, INT, state) \
    X(12, TEXT, reason)       /* why it waits, failed or was forgotten */ \
    X(13, INT, exit_code)     /* of a failed job */ \
    X(30, TEXT, warnings)     /* from compiling the kernel */ \
    X(77, BOOL, is_proven)    /* its kernel has compiled, and passed the checks of the first step */ \
    X(15, INT, step) \
    X(74, INT, reached)       /* neither `until` nor a NaN stops it before this step */ \
    X(17, INT, checkpoint_step) /* the newest committed, or -1 */ \
    X(80, BOOL, last_row_is_inline) /* it was done in format 1, which has no array for the last row */ \
    /* For the history. */ \
    X(220, INT, started_ms)   /* when it first computed; else 0 */ \
    X(221, INT, changed_ms)   /* when it entered its state, unless that is the first or `forgotten` */ \
    X(222, LIST, usage, usage_span) \
    X(223, TEXTS, hosts)      /* names of nodes that have computed for it */ \
    /* What it has cost. */ \
    X(21, INT, resumed_from) \
    X(22, INT, rollbacks) \
    X(23, INT, steps_redone) \
    X(84, INT, audits)        /* that its present dataset has had */ \
    X(24, INT, active_us)     /* time spent neither queued, paused nor ended */ \
    X(40, INT, time_used_us)  /* of its `time`, since it last joined the queue */ \
    X(25, INT, stepping_us) \
    X(26, ONE, traffic, traffic) \
    X(27, LIST, credits, credit)
CODEC_STRUCT(job_record, RECORD_FIELDS);

/* A step at which the monitor or a probe is due. A monitor row that is due only because its step is the last
 * is one job's alone. Readers skip it in the journal, and take it from an array of its own at that step. */
#define ROW_FIELDS(X) \
    X(1, INT, step) \
    X(2, BOOL, has_monitor) \
    X(3, REALS, columns) /* job_column_count of them */ \
    X(4, REALS, probes)  /* plan_probe_numbers of them */ \
    X(5, REALS, bins)    /* of all the monitor's arrays */
CODEC_STRUCT(row, ROW_FIELDS);

#define JOURNAL_FIELDS(X) X(1, LIST, rows, row)
CODEC_STRUCT(journal, JOURNAL_FIELDS);
// clang-format on

#define RECORD_HIDDEN_CAUSE "only its owner and admins see the cause"

/* A compiler's messages and a dead worker's last words quote the kernel, and a task's failure its log. */
static inline bool job_state_hides_reason(int64_t state)
{
    return state == JOB_FAILED || state == JOB_RECOVERING;
}

/* "running" and so on; "unknown" for a number from a later version. */
const char *job_state_name(int64_t state);

/* The step that the list gives an output; -1 if it gives none. */
int64_t output_marks_find(const struct output_mark *marks, size_t count, uint64_t output);
/* The output is due from this step on. */
int64_t record_output_from(const struct job_record *record, uint64_t output);
/* Whether the job's record knows that dataset to be spoiled. One that is unknown, 0, may be any. */
bool record_spoils(const struct job_record *record, uint64_t dataset);

static inline uint64_t record_input_dataset(const struct job_record *record)
{
    return record->input_dataset ? record->input_dataset : record->dataset;
}

/* What tells a job from others with its id, as in "1:3fa2". Never 0. */
static inline uint64_t record_suffix(const struct job_record *record)
{
    return record->job_key >> 48 | 1;
}

/* Queued, running, recovering or waiting: it will go on without being asked. */
static inline bool job_state_is_active(int64_t state)
{
    return state <= JOB_WAITING;
}
