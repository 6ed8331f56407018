/* The frames of a series: one array with time as its first axis, or the snapshots in an output folder. */
#pragma once

#include "job/reader/input.h"

struct snapshot {
    const char *path;
    int64_t step;
    uint64_t stamp; /* once it has been opened */
};

struct frames {
    struct job_input file;      /* the one file, or the snapshot that was last read */
    struct snapshot *snapshots; /* NULL for one file */
    int64_t count, open;
    bool is_reversed;
};

/* Whether a path that does not exist stands for snapshots, and not for a file. */
bool frames_names_snapshots(const char *path);
/* `path` is the file, or the folder and the snapshots' name. It and `variable`, which may be NULL, must
 * outlive the frames. */
bool frames_open(struct frames *frames, const char *path, const char *variable, struct pool *pool,
                 struct error *error);
void frames_close(struct frames *frames);
/* One frame, as an array of its own. It lasts until the next call, and is not to be closed. */
bool frames_get(struct frames *frames, int64_t frame, struct job_input *input, struct error *error);
