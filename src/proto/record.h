/* What the grid knows about its nodes and jobs. Every member keeps a copy, in memory and on disk. */
#pragma once

#include "proto/ledger.h"
#include "proto/worker.h"

enum { GRID_MAX_NODES = 4096, GRID_MAX_DEVICES = 16 };

// clang-format off
#define NODE_FIELDS(X) \
    X(1, ID, id)        /* new at each start and each return, so that an id once dropped stays dead */ \
    X(2, ID, parent)    /* 0 for the root */ \
    X(3, TEXT, name) \
    X(4, TEXT, address) /* numeric, with its port */ \
    X(5, TEXT, zone) \
    X(6, ID, host)      /* equal for nodes on one machine */ \
    X(8, BOOL, transient) /* a desktop, or a node that will leave */ \
    X(40, BOOL, fleeting) /* its owner is expected soon */ \
    X(9, BOOL, leaving) \
    X(10, ID, run)      /* the job that it serves, or 0 */ \
    X(11, REAL, weight) \
    X(12, TEXT, version) /* the release */ \
    X(13, TEXT, build) \
    X(15, ID, loopback) /* equal for nodes that share one loopback interface */ \
    X(14, TEXTS, interfaces) /* its addresses on each of its networks; none if `address` is the only way to it */
CODEC_STRUCT(node, NODE_FIELDS);

#define GRAPH_FIELDS(X) \
    X(1, INT, term) \
    X(2, INT, version)    /* rises with each change within an epoch */ \
    X(3, INT, census)     /* rises when reports may have been lost, so that all are made again */ \
    X(4, INT, fanout) \
    X(5, INT, timeout_us) \
    X(6, LIST, nodes, node) /* depth first: each node is followed by its subtree */ \
    X(7, TEXTS, strays)   /* addresses of lost nodes, where another part of the grid may live on */
CODEC_STRUCT(graph, GRAPH_FIELDS);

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

#define RECORD_FIELDS(X) \
    X(1, ID, run)             /* names the job's data; --restart makes a new one */ \
    X(2, ID, identity)        /* job_identity */ \
    X(3, ID, spec_hash) \
    X(4, INT, id)             /* the user's alias */ \
    X(5, INT, intent)         /* rises with each of the user's commands; it outranks the revision */ \
    X(6, INT, revision) \
    X(7, TEXT, name) \
    X(8, TEXT, owner) \
    X(9, INT, priority) \
    X(10, INT, min_nodes)     /* until it has started */ \
    X(11, INT, state) \
    X(12, TEXT, reason)       /* why it waits or failed */ \
    X(13, INT, exit_code)     /* of a failed job */ \
    X(14, BOOL, pause_wanted) \
    X(15, INT, step) \
    X(16, INT, steps)         /* to do; once done, `step` is less if `until` ended the run */ \
    X(17, INT, checkpoint_step) /* the newest committed, or -1 */ \
    X(18, INT, outputs_from)  /* views are due from this step on; above 0 if an output was changed */ \
    X(62, INT, rows_from)     /* the same for the monitor and the probes, if one of those was changed */ \
    X(19, INT, fetched_to)    /* a client has written all that is due before this step */ \
    X(20, BOOL, fetched)      /* and the final results */ \
    X(21, INT, resumed_from) \
    X(22, INT, rollbacks) \
    X(23, INT, steps_redone) \
    X(24, INT, active_us)     /* time spent neither queued, paused nor ended */ \
    X(40, INT, time_used_us)  /* of its `time`, since it last joined the queue */ \
    X(41, ONE, terms, terms) \
    X(25, INT, stepping_us) \
    X(26, ONE, traffic, traffic) \
    X(27, LIST, credits, credit) \
    X(28, INT, submitted)     /* the first intent, which orders the queue */ \
    X(60, ID, seat)           /* of the latest submission */ \
    X(29, ID, token)          /* of the latest submission, so that a repeat changes nothing */ \
    X(30, TEXT, warnings)     /* from compiling the kernel */ \
    X(70, BOOL, is_flow)      /* its steps are tasks */ \
    X(71, ID, flow)           /* the run of the flow that it stops with, or 0 */
CODEC_STRUCT(record, RECORD_FIELDS);

/* A step at which the monitor or a probe is due. A monitor row at a last step that was later raised stays
 * in the journal; readers skip it. */
#define ROW_FIELDS(X) \
    X(1, INT, step) \
    X(2, BOOL, has_monitor) \
    X(3, REALS, columns) /* the monitor's values, then the scalars */ \
    X(4, REALS, probes)  /* plan_probe_numbers of them */
CODEC_STRUCT(row, ROW_FIELDS);

#define JOURNAL_FIELDS(X) X(1, LIST, rows, row)
CODEC_STRUCT(journal, JOURNAL_FIELDS);
// clang-format on

/* "running" and so on; "unknown" for a number from a later version. */
const char *job_state_name(int64_t state);

/* Queued, running, recovering or waiting: it will go on without being asked. */
static inline bool job_state_is_active(int64_t state)
{
    return state <= JOB_WAITING;
}
