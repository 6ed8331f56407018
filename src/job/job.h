/* A simulation as the grid knows it: everything but its input arrays and the user's paths.
 * Its encoding is the job's "spec", which every node keeps. Axes are padded to three, at the front. */
#pragma once

#include "base/error.h"
#include "field/box.h"
#include "field/reduce.h"
#include "field/type.h"

enum {
    JOB_FORMAT = 1,
    JOB_MAX_TEXT_BYTES = 16 << 20, /* the job file, and the kernel */
    JOB_MAX_NESTING = 32,
    JOB_MAX_RADIUS = 16,
    JOB_MAX_COMPONENTS = 256, /* of all fields together */
    JOB_MAX_TABLE_BYTES = 64 << 20,
    JOB_MAX_STEPS = INT32_MAX,
    JOB_MAX_AXIS = INT32_MAX,
    JOB_MAX_STAGES = 65534,   /* RANDOM has 16 bits for a stage's position, and the monitor takes the last */
    JOB_MAX_POINTS = 4 << 20, /* of all probes together */
    JOB_MAX_COPIES = 64,
    JOB_SIDES = 6,
};
#define JOB_MAX_CELLS ((int64_t)1 << 44)
#define JOB_MAX_DURATION_US ((int64_t)1 << 60)

/* Stored and sent by number. */
enum rule_kind { RULE_VALUE, RULE_PERIODIC, RULE_CLAMP, RULE_SYMMETRIC, RULE_REFLECT, RULE_KIND_COUNT };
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
    X(8, LIST, rules, job_rule) /* six: rules[2 * axis + is_high_side] */
CODEC_STRUCT(job_field, JOB_FIELD_FIELDS);

/* A param, or a scalar with its first value. */
#define JOB_NUMBER_FIELDS(X) X(1, TEXT, name) X(2, INT, type) X(3, REAL, value)
CODEC_STRUCT(job_number, JOB_NUMBER_FIELDS);

#define JOB_TABLE_FIELDS(X) X(1, TEXT, name) X(2, INT, type) X(3, BYTES, entries)
CODEC_STRUCT(job_table, JOB_TABLE_FIELDS);

#define JOB_STAGE_FIELDS(X) \
    X(1, TEXT, name) \
    X(2, INTS, writes) /* indices of fields, ascending */ \
    X(3, INTS, reads) \
    X(4, TRIPLE, radius)
CODEC_STRUCT(job_stage, JOB_STAGE_FIELDS);

#define JOB_VALUE_FIELDS(X) X(1, TEXT, name) X(2, INT, op) /* enum reduce_op */
CODEC_STRUCT(job_value, JOB_VALUE_FIELDS);

#define JOB_MONITOR_FIELDS(X) \
    X(1, INT, every)             /* 0: there is no monitor */ \
    X(2, LIST, values, job_value) \
    X(3, BOOL, feeds_kernel)     /* the kernel uses MONITOR */ \
    X(4, BOOL, has_until) \
    X(5, INT, until_column)      /* counts the values, then the scalars */ \
    X(6, BOOL, until_above) \
    X(7, REAL, until_limit)
CODEC_STRUCT(job_monitor, JOB_MONITOR_FIELDS);

/* A view, or the snapshots of a field: a view of all of it, with the field's name. */
#define JOB_VIEW_FIELDS(X) \
    X(1, TEXT, name) \
    X(2, INT, field) \
    X(3, ONE, slice, slice) \
    X(4, TRIPLE, dropped)  /* 1 where the user gave one index, so that the file lacks the axis */ \
    X(5, TRIPLE, reversed) /* 1 where the user's stride is negative */ \
    X(6, INT, every)
CODEC_STRUCT(job_view, JOB_VIEW_FIELDS);

#define JOB_PROBE_FIELDS(X) \
    X(1, TEXT, name) \
    X(2, INT, field) \
    X(3, INTS, points) /* three indices each */ \
    X(4, INT, every)
CODEC_STRUCT(job_probe, JOB_PROBE_FIELDS);

/* Zero where the user said nothing. */
#define JOB_NEEDS_FIELDS(X) \
    X(1, INT, cores) X(2, INT, time_us) X(3, TEXT, deadline) X(4, REAL, budget)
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
    X(28, ID, inputs_hash)        /* of the values in the fields' files */
CODEC_STRUCT(job, JOB_FIELDS);
// clang-format on

/* Decodes a spec from a peer or a disk, and checks every index, count and limit in it. */
struct job *job_decode(const void *spec, size_t size, struct pool *pool, struct error *error);

/* A hash of all that decides the job's numbers. Comments, spacing, the name, steps, outputs, checkpoints,
 * needs, `verify`, and a monitor that the kernel does not read are left out. Stored names depend on it. */
uint64_t job_identity(const struct job *job);
/* The first such thing in which two jobs differ, as "params.alpha" or "the kernel"; NULL if none. */
const char *job_difference(const struct job *a, const struct job *b, struct pool *pool);

/* With fast maths, two sound devices need not give the same bits. */
static inline bool job_is_audited(const struct job *job)
{
    return job->verify != VERIFY_OFF && !job->fast_math;
}
