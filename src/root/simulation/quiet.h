/* Stores the steps at which the job's clocked views were not due; see job/cadence.h. */
#pragma once

#include "replica/chunk_writer.h"

struct quiet_steps {
    uint64_t id;
    struct range steps;
};

/* Starts zeroed. */
struct quiet_writer {
    VEC(struct quiet_steps) pending;
};

/* A window is done. `marks` say when which views were due in it, in the order of their steps. */
void quiet_add_window(struct quiet_writer *writer, const struct job *job, struct range steps,
                      const struct output_mark *marks, size_t count);
/* The first step that may still be waiting here; NEVER if none is. */
int64_t quiet_unwritten_from(const struct quiet_writer *writer);
void quiet_write(struct quiet_writer *writer, struct chunk_writer *chunk_writer,
                 const struct job_record *record, const struct job *job);
