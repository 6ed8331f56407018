/* Writes the operations of one device, a frame at a time. It knows what must be done and in which order;
 * windows.h says how far, and the stepper knows when. */
#pragma once

#include "control/orders.h"
#include "partition/cost.h"
#include "step/allreduce.h"
#include "step/halo.h"
#include "step/meter.h"

enum operation_kind {
    OPERATION_PLAIN,
    OPERATION_SEND,    /* the answer goes to `peer` as a transfer */
    OPERATION_RECEIVE, /* the command waits for a transfer */
    OPERATION_SAVE,    /* the answer is stored */
    OPERATION_SAMPLE,  /* the answer goes up the tree */
    OPERATION_TOTAL,   /* waits for the whole field's sample, and feeds it to the kernel if that reads it */
    OPERATION_BARRIER, /* no command: waits until all before it are answered */
    OPERATION_RESTORE, /* fetches the blocks of the attempt's start, with one command for each chunk */
    OPERATION_FORCE,   /* fetches those of a series' frame likewise */
    OPERATION_LEG, /* waits for the totals of the leg before, if it had any. `key` counts them in the step */
    OPERATION_END_WINDOW, /* no command: all before it is done */
    OPERATION_EVIDENCE,   /* the answer is part of an audit's sample, or its digest */
    OPERATION_OPINION, /* it computes a sample again; the digest goes to `peer`, for the request in `key` */
    OPERATION_STALE,   /* nobody waits for the answer */
};

struct operation {
    enum operation_kind kind;
    struct work work; /* what it points at lasts until the script is next extended */
    uint64_t peer, key;
    int64_t window;
    bool is_awaited;        /* the script goes no further without its answer */
    int64_t bytes;          /* that go with the command */
    struct frame_size size; /* of the frame that it ends */
};

typedef VEC(struct operation) operation_list;

enum { AUDIT_JUDGES = 2 };

/* The device's sample in the latest audit. */
struct audit_sample {
    uint64_t tag;
    struct range blocks, steps;
    struct halo halo;
    int64_t memory;                        /* that it takes to compute */
    struct subdomain judges[AUDIT_JUDGES]; /* other devices; the node is 0 where there is none */
};

/* Zeroed, with `plan`, `node` and `device` set, it stands before window 0. */
struct script {
    const struct plan *plan;
    uint64_t node;
    int64_t device;

    operation_list operations;
    size_t next;         /* the first operation not yet begun */
    struct range blocks; /* owned once all operations are done */
    int64_t cells;       /* in them */
    int64_t next_window;
    struct window window;
    bool in_window;
    int64_t step;
    int64_t reached; /* where the state is once all operations are done; 0 before there is any */
    bool owes_total; /* of the latest sample */
    bool has_met_until;

    /* What follows a leg, and where a frame with a clocked view ends, only the worker can say. */
    bool awaits_answer;
    struct step_in_legs {
        bool is_begun, owes_totals;
        size_t next;
        uint64_t turn;
    } legs;
    VEC(struct output_mark) marks; /* of the clocked views since the last window was reported */

    struct pool assignment_pool;
    const struct footprint *footprint;  /* of the window's assignment, as is all that follows */
    const struct subdomain *subdomains; /* one for each device of the company */
    struct outline outline;
    struct company company;
    struct allreduce_place place;
    int64_t constant_steps;  /* the longest frame that the constant fields' halos serve */
    bool has_thin_constants; /* they serve thin frames */
    bool has_leg_constants[JOB_MAX_STAGES_IN_LEGS];
    halo_cache halos;

    struct audit_sample sample;
};

void script_free(struct script *script);
void script_forget_assignment(struct script *script);

/* These append operations at the script's step. The first takes its blocks from the attempt's start. */
void script_add_start(struct script *script, bool is_from_input);
void script_add_saves(struct script *script, const struct series *series);
/* Gives the blocks away that are not among `after`, and takes the new ones. */
void script_add_move(struct script *script, const struct assignment *assignment, struct range after);
/* The window's next frame or leg, or a run of frames, and the outputs after it. */
void script_add_steps(struct script *script);
/* Of the window. */
void script_add_end(struct script *script);

/* The worker's answer to an operation, which the script may have been waiting for. */
void script_hear(struct script *script, const struct operation *operation, const struct work_done *done);
/* The sample at this step meets `until`: nothing more is done until the root has ended the windows there. */
void script_stop_at(struct script *script, int64_t step);
