/* A flow as the grid knows it: tasks, and the files that link them. Its encoding is the job's "spec". */
#pragma once

#include "job/job.h"

enum {
    FLOW_MAX_TASKS = 100000,
    FLOW_MAX_LINKS = 4000000, /* inputs, of all tasks together */
    FLOW_MAX_RETRIES = 100,
    FLOW_MAX_CORES = 4096,
    FLOW_MAX_GPUS = 16,
    FLOW_MAX_PATH_BYTES = 1024,
    FLOW_NO_MAKER = -1,
    BLOB_INLINE_BYTES = 256,
    BLOB_PIECE_BYTES = 1 << 20,
};
#define BLOB_MAX_BYTES ((int64_t)BLOB_PIECE_BYTES * JOB_MAX_STEPS)
/* In the output folder, a task's log is logs/NAME.log. */
#define FLOW_LOG_FOLDER "logs"

// clang-format off
/* A file's content, named by a 128-bit digest. Up to BLOB_INLINE_BYTES travel with the name. */
#define BLOB_FIELDS(X) X(1, ID, high) X(2, ID, low) X(3, INT, size) X(4, BYTES, data) X(5, BOOL, executable)
CODEC_STRUCT(blob, BLOB_FIELDS);

#define FLOW_FILE_FIELDS(X) \
    X(1, TEXT, path)      /* within a task's folder */ \
    X(2, INT, maker)      /* a task, or FLOW_NO_MAKER for a file beside the flow file */ \
    X(3, ONE, blob, blob) /* of a file with no maker; the reader sets only the size */
CODEC_STRUCT(flow_file, FLOW_FILE_FIELDS);

#define FLOW_LIMIT_FIELDS(X) X(1, TEXT, zone) X(2, INT, time_us)
CODEC_STRUCT(flow_limit, FLOW_LIMIT_FIELDS);

#define FLOW_TASK_FIELDS(X) \
    X(1, TEXT, name) \
    X(2, TEXT, run)        /* a shell command; or empty, and `job` is a simulation's file among the inputs */ \
    X(3, TEXT, job) \
    X(4, TEXTS, settings)  /* KEY=VALUE: a command's variables, or a simulation's --set */ \
    X(5, INTS, inputs)     /* indices of files, each once */ \
    X(6, INTS, outputs) \
    X(7, INT, cores) \
    X(8, INT, time_us)     /* the limit in zones that have none of their own; 0 for none */ \
    X(9, LIST, limits, flow_limit) \
    X(210, INT, gpus) X(211, INT, memory) X(212, TEXT, zone) /* zero where the user said nothing */ \
    X(10, INT, retries) \
    X(11, INT, family)     /* the first task of its sweep; else its own index */
CODEC_STRUCT(flow_task, FLOW_TASK_FIELDS);

#define FLOW_VARIABLE_FIELDS(X) X(1, TEXT, name) X(2, TEXTS, values)
CODEC_STRUCT(flow_variable, FLOW_VARIABLE_FIELDS);

/* A sweep of simulations, which gets a table in the output folder. */
#define FLOW_SWEEP_FIELDS(X) \
    X(1, TEXT, table)      /* the file's name */ \
    X(2, INT, first)       /* a task follows for each combination of values; the last variable changes fastest */ \
    X(3, LIST, variables, flow_variable)
CODEC_STRUCT(flow_sweep, FLOW_SWEEP_FIELDS);

/* No key is one of a simulation's, so a spec shows which of the two it is. */
#define FLOW_FIELDS(X) \
    X(101, TEXT, name) \
    X(102, ID, identity)   /* of its name and its folder, so an edited flow is still the same job */ \
    X(103, TEXT, policy)   /* backfill, graphene, spear or heft; empty for the best of them */ \
    X(104, LIST, tasks, flow_task) \
    X(105, LIST, files, flow_file) \
    X(106, ONE, needs, job_needs) \
    X(107, LIST, sweeps, flow_sweep)
CODEC_STRUCT(flow, FLOW_FIELDS);
// clang-format on

/* What follows from the tasks' inputs and outputs. */
struct flow_links {
    int64_t *order;     /* every task, each after the makers of its inputs */
    size_t *first_user; /* the tasks that read file f are users[first_user[f] .. first_user[f + 1]) */
    int64_t *users;
};

/* Fails on a cycle, and names its tasks. */
bool flow_link(const struct flow *flow, struct pool *pool, struct flow_links *links, struct error *error);

bool flow_is_spec(const void *spec, size_t size);
/* Decodes a spec from a peer or a disk, and checks every index, path and limit in it. */
struct flow *flow_decode(const void *spec, size_t size, struct pool *pool, struct error *error);
/* What the job table and the queue see of a flow: a job with no cells, and a step for each task.
 * Its job_identity changes with the flow's identity only. */
struct job flow_outline(const struct flow *flow);

/* The limit that names this zone; 0 if none does. */
int64_t flow_own_time_limit(const struct flow_task *task, const char *zone);
/* That, or else the task's general limit; 0 if there is none. */
int64_t flow_time_limit(const struct flow_task *task, const char *zone);
/* The path without "." and ".." parts; NULL if it is absolute, names no file, or leaves its folder. */
char *flow_tidy_path(const char *path, struct pool *pool);
bool flow_path_is_tidy(const char *path);

static inline bool flow_task_is_command(const struct flow_task *task)
{
    return !*task->job;
}

static inline bool blob_is_inline(const struct blob *blob)
{
    return blob->size <= BLOB_INLINE_BYTES;
}

/* More than FLOW_MAX_TASKS stands for any greater number. */
size_t flow_sweep_members(const struct flow_sweep *sweep);

bool blob_is_sane(const struct blob *blob);
/* Within the output folder. */
const char *flow_log_path(const struct flow_task *task, struct pool *pool);
