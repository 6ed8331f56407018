/* Between a node and one of its worker processes. A worker serves one job on one device, and holds the
 * blocks. It carries out commands in order and answers each with one `work_done`. */
#pragma once

#include "field/box.h"
#include "field/ranges.h"

// clang-format off
#define DEVICE_FIELDS(X) \
    X(1, INT, index)    /* as --list-devices numbers it */ \
    X(8, ID, identity)  /* of its platform, name and ordinal; it holds when the numbers shift */ \
    X(2, TEXT, name) \
    X(9, TEXT, limits)  /* in words; in the listing only */ \
    X(10, TEXT, lack)   /* why it can run no job, or empty; likewise */ \
    X(3, BOOL, is_gpu) \
    X(11, BOOL, is_integrated) /* a GPU whose memory is the host's */ \
    X(4, INT, threads)  /* lent threads of a CPU; 0 for a GPU */ \
    X(7, BOOL, leaves_a_core) /* of the machine free, for the node's own work */ \
    X(5, INT, memory)   /* bytes that it may use */ \
    X(12, INT, own_memory) /* the most that those can be */ \
    X(6, REAL, nominal) /* cell updates a second in a short calibration, after --cpu-limit */
CODEC_STRUCT(device, DEVICE_FIELDS);

enum work_op {
    /* Compiles the spec in the bulk, and warms the kernels up. Always first, and only once. */
    WORK_LOAD,
    /* From now on, own `blocks`: keep those owned already, free the rest, make room for new ones.
     * Forgets all halos, a frame that is half done, and any fault. */
    WORK_OWN,
    /* Gives `blocks` their first state, and the scalars their first values: `value`s, the bulk (an input
     * chunk that holds `chunk`, if the job has an input), STAGE(init), and then what `start` carries over. */
    WORK_INIT,
    /* Takes `blocks`, the scalars and the MONITOR values from the bulk, a state chunk that holds `chunk`. */
    WORK_IMPORT,
    /* Answers with the chunk of `series` that holds `blocks`. The state must be finite, unless allowed. A view may be of a step that the last frame has passed. */
    WORK_EXPORT,
    /* Answers with the cells of `parts`, which are owned: for each in turn, each component in C order. */
    WORK_PACK,
    /* The bulk is a peer's answer to WORK_PACK. It serves the next WORK_OUTER, WORK_SKIN or WORK_SAMPLE only, but a
     * field that no step writes keeps its halo until WORK_OWN. */
    WORK_HALO,
    /* Begins the frame from `step` on: computes up to `inner_share` of it, as far as it can with no halo.
     * It must end by plan_next_break, and ends sooner where a clocked view is due. Always followed by any number of WORK_HALO and then WORK_OUTER, or by WORK_OWN. */
    WORK_INNER,
    /* Computes the rest of that frame, which then is the state. Answers with the samples that it has passed. */
    WORK_OUTER,
    /* Answers with the monitor and the probes that are due at `step`, over the owned cells. */
    WORK_SAMPLE,
    /* Sets what MONITOR gives to `values`. */
    WORK_FEED,
    /* For a device with all blocks: takes the steps, with each sample that falls due after one, and feeds
     * MONITOR itself. It ends early at a sample that meets `until`, or at a clocked view. */
    WORK_RUN,
    /* For a device with no blocks: times the kernel on a few cells, with made-up values for the input. */
    WORK_TRIAL,
    /* Begins a frame as WORK_INNER does, but with thin halos: before each stage of each step, what that reads
     * is packed and given, and WORK_SKIN then runs it near the faces. WORK_OUTER ends the frame. */
    WORK_BEGIN_THIN,
    WORK_SKIN,
    /* Computes some of a thin frame's interior, until the next command comes. */
    WORK_INTERIOR,
    /* As WORK_PACK, but of cells that WORK_HALO has brought for the frame that is begun. */
    WORK_PACK_HALO,
    /* Answers with a hash of the scalars and the state of `blocks`. All NaNs count as one value. */
    WORK_DIGEST,
    /* For a job that goes by legs, in place of WORK_INNER. `values` are the whole field's totals, if the last answer
     * had a part of some. The worker goes on to the next leg that computes cells, and runs it if that is `leg`, whose
     * halos have come. WORK_OUTER follows once the answer has neither a `next_leg` that exists nor a part of a total. */
    WORK_LEG,
    /* Takes the frame of a series that is loaded at `step`. `blocks` and `chunk` count in that `series`' array. */
    WORK_FORCING,
};

enum { WORK_ALL_LEGS = -1 }; /* for a device with all blocks */

#define HALO_PART_FIELDS(X) X(1, ONE, box, box) X(2, INT, field) X(3, INT, component) X(4, INT, components)
CODEC_STRUCT(halo_part, HALO_PART_FIELDS);

#define WORK_FIELDS(X) \
    X(1, INT, op) \
    X(2, ONE, blocks, range) \
    X(3, ONE, chunk, range) \
    X(4, ID, series) \
    X(5, LIST, parts, halo_part) \
    X(6, INT, step) \
    X(7, INT, steps) \
    X(8, REALS, values) \
    X(9, INT, answer_bytes)      /* the size of the answer's bulk, for EXPORT and PACK */ \
    X(10, REAL, inner_share) \
    X(12, INT, leg) \
    X(200, BOOL, needs_sandbox)  /* LOAD: refuse the kernel unless all of the sandbox is in force */ \
    X(11, BOOL, is_aside) /* it is for a second set of blocks, an audit's, whose faults are its own too */
CODEC_STRUCT(work, WORK_FIELDS);

/* Stored and sent by number. */
enum fault_kind {
    FAULT_NONE,
    FAULT_COMPILE,     /* the kernel does not compile */
    FAULT_UNFIT,       /* this device cannot run the job: no f64, wrong answers, too little memory */
    FAULT_BAD_READ,    /* past the radius, a table or the components */
    FAULT_NOT_FINITE,
    FAULT_CRASH,       /* the worker died, hung or met a device error */
    FAULT_NO_DATA,     /* no holder gave a chunk */
    FAULT_UNSTEADY,    /* with `verify: full`: the worker's two answers differ, and neither has left it */
    FAULT_WRONG,       /* an audit has shown that a device, this one or another, computes wrongly */
    FAULT_DISPUTE,     /* this device and another disagree, and no third could decide */
    FAULT_UNMET,       /* a loop has reached its `max` */
};

/* A part of a sample: what some blocks contribute. */
#define SAMPLE_FIELDS(X) \
    X(1, INTS, words)         /* a `struct reduction` for each of the monitor's, if that is due */ \
    X(2, REALS, scalars)      /* likewise, its job_sampled_numbers */ \
    X(3, INTS, probe_slots)   /* positions among the step's plan_probe_numbers; past those, among its */ \
    /* plan_probed_values, where another device has some of a position's cells */ \
    X(4, REALS, probe_values) \
    X(5, REALS, values)       /* in place of the words, if the device knows the whole field's results */ \
    X(7, INT, stage_end)      /* unless 0, the words are the totals of the stage before that one */ \
    X(6, INT, step)
CODEC_STRUCT(sample, SAMPLE_FIELDS);

/* After a fault, a worker answers every command with that fault, until WORK_OWN. */
#define WORK_DONE_FIELDS(X) \
    X(1, INT, fault) \
    X(2, INT, fault_step)  /* the earliest STEP that showed it */ \
    X(3, TEXT, text)       /* the fault, in full, for the user; or warnings, after LOAD */ \
    X(4, INT, busy_us)     /* the time spent computing, divided by the --cpu-limit share */ \
    X(5, INT, updates)     /* TRIAL: the cell updates that it makes in that time */ \
    X(9, INT, unstalled_us) /* what the command would have taken with the device to itself */ \
    X(6, INT, best_steps)  /* LOAD, OUTER, RUN, TRIAL: the depth of pass that suits this device and kernel */ \
    X(10, REAL, pass_cost) /* likewise: of taking a cell to and from memory, in cell updates */ \
    X(11, REAL, denormal_share) /* of its time, if they take most of that */ \
    X(12, ID, digest)      /* DIGEST; never 0 */ \
    X(13, INT, next_leg)   /* LEG: the likeliest, or their count */ \
    X(14, REAL, steps_worth) /* of the legs that it has run, in steps that run each stage once */ \
    X(15, INT, reached)    /* OUTER, RUN: the step that the state is at, */ \
    X(16, REAL, time_before) X(17, REAL, time) /* and the job's clock before and after the last */ \
    X(7, LIST, samples, sample) \
    X(8, BYTES, survey)    /* LOAD: what the kernel can read; see job/footprint.h */
CODEC_STRUCT(work_done, WORK_DONE_FIELDS);
// clang-format on
