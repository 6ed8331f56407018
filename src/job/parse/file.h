/* Reads a job file, with its kernel, tables and points, into a checked job; and reads its input arrays. */
#pragma once

#include "job/flow.h"

struct job_file {
    struct pool pool;       /* owns everything below */
    struct job job;         /* its fields are sorted by name; all else is in the file's order */
    const char *output_dir; /* `output.dir` resolved against the job file, else NAME.out */
    const char **notes;     /* for the user: lost precision, an inexact built-in */
    size_t notes_count;
    uint64_t *stamps; /* input_stamp of every file that it was read from */
    size_t stamps_count;
    struct job_input *inputs; /* the open files of the fields that have one */
    struct flow *flow;        /* NULL for a simulation; else `job` is only the flow's outline */
    const char *folder;       /* of a flow file: empty, or ending with a slash */
};

/* `settings` are the KEY=VALUE of --set. Every input file is read through once, in pieces, so that a
 * value that does not fit is refused now. Cheap checks come first. */
struct job_file *job_file_read(const char *path, const char *const *settings, size_t settings_count,
                               struct error *error);
void job_file_free(struct job_file *file);
/* The spec of the job or the flow, as the grid takes it. */
struct buf *job_file_encode(const struct job_file *file);

/* Reads a box of a field that is `from_file`, in the field's type: each component in turn, in C order.
 * Fails if the file has changed since job_file_read. */
bool job_file_read_box(struct job_file *file, size_t field, struct box box, void *out, struct error *error);
