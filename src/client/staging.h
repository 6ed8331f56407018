/* A flow as its user's machine sees it: it sends the files that the grid lacks, writes each task's outputs
 * and log as the task ends, and tells of failures. */
#pragma once

#include "client/blob.h"
#include "client/tracker.h"
#include "job/parse/file.h"
#include "output/outdir.h"

struct staging;

enum staging_news {
    STAGING_CURRENT, /* all that the grid wants is sent, and all that it has is written */
    STAGING_BUSY,    /* call again at once */
    STAGING_HELD_UP,
    STAGING_FAILED,
};

/* Reads the files beside the flow file, and names them in the flow by their content. */
bool staging_describe_sources(struct job_file *file, struct error *error);

/* It serves the tracker's present flow. With no file it sends nothing, and with no folder it writes nothing.
 * A folder must be taken. */
struct staging *staging_open(struct pipeline *pipeline, const struct tracker *tracker,
                             const struct job_file *file, struct outdir *outdir, struct error *error);
void staging_close(struct staging *staging);

/* The error says why, also after STAGING_HELD_UP. */
enum staging_news staging_advance(struct staging *staging, struct error *error);
/* Whether the results of every task are written. */
bool staging_has_all(const struct staging *staging);
/* "40 tasks ran, and 3 had run before", in the pool. */
const char *staging_describe(const struct staging *staging, struct pool *pool);
/* Writes the sweeps' tables; then summary.json if the flow is done and all is written, and else
 * unfinished.json. Once the flow has ended, earlier outputs of tasks that did not run are set aside. */
bool staging_write_report(struct staging *staging, struct error *error);
