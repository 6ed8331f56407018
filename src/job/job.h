/* A simulation as the grid knows it: everything but its input arrays and the user's paths.
 * Its encoding is the job's "spec", which every node keeps. Axes are padded to three, at the front. */
#pragma once

#include "base/error.h"
#include "field/box.h"
#include "field/reduce.h"
#include "field/type.h"
#include "job/condition.h"

enum {
    JOB_FORMAT = 1,
    JOB_MAX_TEXT_BYTES = 16 << 20, /* the job file, and the kernel */
    JOB_MAX_NESTING = 32,
    JOB_MAX_RADIUS = 16,
    JOB_MAX_COMPONENTS = 256, /* of all fields together */
    JOB_MAX_TABLE_BYTES = 64 << 20,
    JOB_MAX_STEPS = INT32_MAX,
    JOB_MAX_AXIS = INT32_MAX,
    JOB_MAX_STAGES = 65534, /* RANDOM has 16 bits for a stage's position, and the monitor takes the last */
    JOB_MAX_STAGES_IN_LEGS = 1024,
    JOB_MAX_LOOPS = 64,
    JOB_MAX_SOURCES = 64,
    JOB_MAX_BINS = 1 << 14,   /* of all the monitor's arrays together */
    JOB_MAX_POINTS = 4 << 20, /* of all probes together; and the cells of all sources */
    JOB_MAX_COPIES = 64,
    JOB_SIDES = 6,
};
#define JOB_MAX_CELLS ((int64_t)1 << 44)
#define JOB_TIME_TOLERANCE 1e-12
#define JOB_MAX_DURATION_US ((int64_t)1 << 60)

/* Stored and sent by number. */
enum rule_kind {
    RULE_VALUE,
    RULE_PERIODIC,
    RULE_CLAMP,
    RULE_SYMMETRIC,
    RULE_REFLECT,
    RULE_ANTISYMMETRIC,
    RULE_KIND_COUNT
};
enum verify_level { VERIFY_SAMPLE, VERIFY_FULL, VERIFY_OFF, VERIFY_LEVEL_COUNT };

// clang-format off
#define JOB_RULE_FIELDS(X) X(1, INT, kind) X(2, REAL, value)
CODEC_STRUCT(job_rule, JOB_RULE_FIELDS);

#define JOB_FIELD_FIELDS(X) \
    X(1, TEXT, name) \
    X(2, INT, type) \
    X(3, INT, components)       /* 1 or more */ \
    X(4, BOOL, has_components)  /* its files and reads have a component axis, even if of length 1 */ \
    X(5, BOOL, constant) \
    X(6, BOOL, from_file) \
    X(7, REAL, value)           /* unless from_file */ \
    X(9, BOOL, is_carried)      /* after STAGE(init), the input replaces its values */ \
    X(10, BOOL, is_forced)      /* a series fills it; it is constant too */ \
    X(8, LIST, rules, job_rule) /* six: rules[2 * axis + is_high_side] */
CODEC_STRUCT(job_field, JOB_FIELD_FIELDS);

/* A param, or a scalar with its first value. */
#define JOB_NUMBER_FIELDS(X) X(1, TEXT, name) X(2, INT, type) X(3, REAL, value)
CODEC_STRUCT(job_number, JOB_NUMBER_FIELDS);

#define JOB_TABLE_FIELDS(X) \
    X(1, TEXT, name) \
    X(2, INT, type) \
    X(3, BYTES, entries) /* in C order */ \
    X(4, INTS, shape)    /* of a table with two or three axes; empty for one */
CODEC_STRUCT(job_table, JOB_TABLE_FIELDS);

#define JOB_STAGE_FIELDS(X) \
    X(1, TEXT, name) \
    X(2, INTS, writes) /* indices of fields, ascending */ \
    X(3, INTS, reads) \
    X(4, TRIPLE, radius) \
    X(5, BOOL, is_once) /* it has no fields */ \
    X(6, INTS, totals)  /* that it gives terms, ascending */
CODEC_STRUCT(job_stage, JOB_STAGE_FIELDS);

/* A stage with no code, which is added where the sources need one to follow. */
#define JOB_BLANK_STAGE "gn_sources"

#define JOB_LOOP_FIELDS(X) \
    X(1, INT, first) X(2, INT, end) /* its stages */ \
    X(3, INT, rounds)            /* the most */ \
    X(4, INT, every)             /* rounds between two tests; 0 if there is none */ \
    X(5, ONE, until, condition)  /* on the numbers of job_number_name */ \
    X(6, BOOL, may_run_out)
CODEC_STRUCT(job_loop, JOB_LOOP_FIELDS);

/* A hidden field has the name of the other after this. */
#define JOB_SECOND_PREFIX "gn_second_"
#define JOB_FORCING_FIELDS(X) \
    X(1, INT, field) \
    X(2, INT, second) /* the hidden field, if it is interpolated; else 0 */ \
    X(3, INT, every) \
    X(4, INT, frames)
CODEC_STRUCT(job_forcing, JOB_FORCING_FIELDS);

/* See job/spread.h. For each position and each of the user's axes, so many indices with their weights. */
#define JOB_SPREAD_FIELDS(X) X(1, INT, width) X(2, INTS, indices) X(3, REALS, weights)
CODEC_STRUCT(job_spread, JOB_SPREAD_FIELDS);

#define JOB_SOURCE_FIELDS(X) \
    X(2, INT, field) \
    X(3, INT, component) \
    X(4, INT, stage)   /* that it follows, and which writes the field */ \
    X(5, ONE, spread, job_spread) \
    X(6, INT, columns) /* of the signal: 1, or one for each position */ \
    X(7, BYTES, signal) /* a row for each step, in the field's type */
CODEC_STRUCT(job_source, JOB_SOURCE_FIELDS);

/* Each list is empty, or has an entry for each of the user's axes. */
#define JOB_SPACE_FIELDS(X) \
    X(1, REALS, origin) X(2, REALS, spacing) X(3, TEXTS, names) \
    X(4, BOOL, is_read) /* by the kernel */
CODEC_STRUCT(job_space, JOB_SPACE_FIELDS);

/* Where a job carries on from another's results. The numbers are empty, or those of job_number_name. */
#define JOB_SEQUEL_FIELDS(X) X(1, INT, step) X(2, REALS, numbers)
CODEC_STRUCT(job_sequel, JOB_SEQUEL_FIELDS);

#define JOB_VALUE_FIELDS(X) X(1, TEXT, name) X(2, INT, op) /* enum reduce_op */ X(3, INT, bins) /* of an array */
CODEC_STRUCT(job_value, JOB_VALUE_FIELDS);

#define JOB_MONITOR_FIELDS(X) \
    X(1, INT, every)             /* 0: there is no monitor */ \
    X(2, LIST, values, job_value) \
    X(3, BOOL, feeds_kernel)     /* the kernel uses MONITOR */ \
    X(4, BOOL, has_until) \
    /* job_until gives these as one condition, on the columns. */ \
    X(5, INT, until_column) X(6, BOOL, until_above) X(7, REAL, until_limit) \
    X(8, BOOL, until_may_equal) X(9, INT, until_other) \
    X(10, BOOL, shows_totals)    /* its columns are the values, the scalars, and then the totals too */ \
    X(11, LIST, arrays, job_value)
CODEC_STRUCT(job_monitor, JOB_MONITOR_FIELDS);

/* A view, or the snapshots of a field: a view of all of it, with the field's name. */
#define JOB_VIEW_FIELDS(X) \
    X(1, TEXT, name) \
    X(2, INT, field) \
    X(3, ONE, slice, slice) \
    X(4, TRIPLE, dropped)  /* 1 where the user gave one index, so that the file lacks the axis */ \
    X(5, TRIPLE, reversed) /* 1 where the user's stride is negative */ \
    X(6, INT, every)       /* 0 if it has a period */ \
    X(7, REAL, period)     /* in steps, and above 1; or else of the clock */ \
    X(8, INT, clock)       /* the job's, if it goes by that */ \
    X(9, BOOL, is_initial) /* it is due at the first step too */
CODEC_STRUCT(job_view, JOB_VIEW_FIELDS);

#define JOB_PROBE_FIELDS(X) \
    X(1, TEXT, name) \
    X(2, INT, field) \
    X(3, INTS, points) /* three indices each; or else: */ \
    X(5, ONE, spread, job_spread) \
    X(4, INT, every)
CODEC_STRUCT(job_probe, JOB_PROBE_FIELDS);

#define JOB_MAX_NEEDED_BYTES (INT64_C(1) << 56)

/* Zero where the user said nothing. */
#define JOB_NEEDS_FIELDS(X) \
    X(1, INT, cores) X(2, INT, time_us) X(3, TEXT, deadline) X(4, REAL, budget) \
    X(210, INT, gpus) X(211, INT, memory) X(212, TEXT, zone)
CODEC_STRUCT(job_needs, JOB_NEEDS_FIELDS);

#define JOB_FIELDS(X) \
    X(1, INT, format) \
    X(2, TEXT, name) \
    X(3, INT, axes)               /* the user's: 1 to 3 */ \
    X(4, TRIPLE, shape) \
    X(5, INT, steps) \
    X(6, BOOL, real_is_f64) \
    X(7, TEXT, source)            /* UTF-8, with LF line ends */ \
    X(8, TEXT, source_name)       /* the file and first line that compile errors name */ \
    X(9, INT, source_line) \
    X(10, TRIPLE, radius)         /* the job's own, which the monitor has */ \
    X(11, LIST, fields, job_field) \
    X(12, LIST, params, job_number) \
    X(13, LIST, scalars, job_number) \
    X(14, LIST, tables, job_table) \
    X(15, LIST, stages, job_stage) \
    X(16, BOOL, has_init)         /* the kernel defines STAGE(init) */ \
    X(17, BOOL, has_control) \
    X(18, ONE, monitor, job_monitor) \
    X(19, INTS, results)          /* the fields written after the last step */ \
    X(20, LIST, views, job_view) \
    X(21, LIST, probes, job_probe) \
    X(22, INT, checkpoint_every_us) /* 0: chosen by the grid */ \
    X(23, INT, checkpoint_copies) \
    X(24, ONE, needs, job_needs) \
    X(25, BOOL, fast_math) \
    X(26, ID, seed) \
    X(27, BOOL, allow_nan) \
    X(29, INT, verify) \
    X(30, LIST, totals, job_value) \
    X(31, LIST, loops, job_loop)  /* in the order in which they end, so inner ones first */ \
    X(32, LIST, forcings, job_forcing) \
    X(33, LIST, sources, job_source) \
    X(34, ONE, space, job_space) \
    X(35, INT, clock)             /* 1 + the scalar that is the time; else 0 */ \
    X(36, REAL, step_time)        /* or the time that a step takes; else 0 */ \
    X(37, ONE, start, job_sequel) \
    X(28, ID, inputs_hash)        /* of the values in the fields' files */
CODEC_STRUCT(job, JOB_FIELDS);
// clang-format on

static inline size_t job_table_axes(const struct job_table *table)
{
    return table->shape_count ? table->shape_count : 1;
}

static inline int64_t job_table_length(const struct job_table *table, size_t axis)
{
    return table->shape_count ? table->shape[axis] : (int64_t)table->entries.size / type_bytes(table->type);
}

/* Decodes a spec from a peer or a disk, and checks every index, count and limit in it. */
struct job *job_decode(const void *spec, size_t size, struct pool *pool, struct error *error);

/* A hash of all that decides the job's numbers. Comments, spacing, the name, steps, outputs, checkpoints,
 * needs, `verify`, and a monitor that the kernel does not read are left out. Stored names depend on it. */
uint64_t job_identity(const struct job *job);
/* The first such thing in which two jobs differ, as "params.alpha" or "the kernel"; NULL if none. */
const char *job_difference(const struct job *a, const struct job *b, struct pool *pool);

/* Whether its steps are cut up by totals, `once` stages or loops; see job/course.h. */
bool job_goes_by_legs(const struct job *job);

bool job_stage_reads(const struct job_stage *stage, int64_t field);
bool job_stage_writes(const struct job_stage *stage, int64_t field);

/* What a stage reads besides fields and constants: the scalars, the totals, then the values of MONITOR. */
size_t job_number_count(const struct job *job);
const char *job_number_name(const struct job *job, size_t number);
int64_t job_number_type(const struct job *job, size_t number);

/* What a stage gives terms to: its totals; or for NULL, the monitor's values and then its arrays' bins. */
size_t job_reduction_count(const struct job *job, const struct job_stage *stage);
enum reduce_op job_reduction_op(const struct job *job, const struct job_stage *stage, size_t reduction);

static inline bool job_has_monitor_stage(const struct job *job)
{
    return job->monitor.values_count || job->monitor.arrays_count;
}

static inline int64_t job_real_type(const struct job *job)
{
    return job->real_is_f64 ? TYPE_F64 : TYPE_F32;
}

/* Of one of the user's axes. */
static inline double job_origin(const struct job *job, int64_t axis)
{
    return job->space.origin_count ? job->space.origin[axis] : 0;
}

static inline double job_spacing(const struct job *job, int64_t axis)
{
    return job->space.spacing_count ? job->space.spacing[axis] : 1;
}

/* Of a series, for so many steps. */
static inline int64_t job_frames_needed(const struct job_forcing *forcing, int64_t steps)
{
    int64_t last = max64(steps - 1, 0);
    return last / forcing->every + 1 + (forcing->second && last % forcing->every);
}

/* With fast maths, two sound devices need not give the same bits. */
static inline bool job_is_audited(const struct job *job)
{
    return job->verify != VERIFY_OFF && !job->fast_math;
}
