/* What reading a job file or a flow file yields. */
#pragma once

#include "job/flow.h"
#include "job/reader/frames.h"

enum { JOB_FILE_NO_FRAME = -1 };

struct job_file {
    struct pool pool;       /* owns everything below */
    struct job job;         /* its fields are sorted by name; all else is in the file's order */
    const char *output_dir; /* `output.dir` resolved against the job file, else NAME.out */
    const char **notes;     /* for the user: lost precision, a read past the radius */
    size_t notes_count;
    uint64_t *stamps; /* input_stamp of every file that it was read from */
    size_t stamps_count;
    struct job_input *inputs;  /* the open files of the fields that have one */
    struct job_input *carried; /* likewise, in the folder that `start` names */
    struct frames *frames;     /* of the fields that follow a series */
    struct flow *flow;         /* NULL for a simulation; else `job` is only the flow's outline */
    const char *folder;        /* of a flow file: empty, or ending with a slash */
    /* Set if another process has the input files open. It reads a box of a frame, or of the input. */
    bool (*read_elsewhere)(struct job_file *file, size_t field, int64_t frame, struct box box, void *out,
                           struct error *error);
};
