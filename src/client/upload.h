/* Sends a job's input arrays to the members that the root names, a few chunks at a time. */
#pragma once

#include "client/pipeline.h"
#include "job/parse/file.h"
#include "job/plan.h"

/* Starts zeroed but for the first two members. */
struct upload {
    struct pipeline *pipeline;
    struct job_file *file;
    uint64_t series;    /* that it has last sent some of */
    range_set stored;   /* lately; the root may not have heard of these blocks yet */
    int64_t stored_us;  /* when the latest was stored; 0 before the first */
    char obstacle[512]; /* why a member did not store a chunk in the latest round; else empty */
};

/* Tries each place in `news` once; the next poll tells what is still wanted. Fails if the input cannot be
 * read, or when interrupted. */
bool upload_input(struct upload *upload, const struct plan *plan, const struct news *news,
                  struct error *error);
void upload_free(struct upload *upload);
