/* A flow as its user's machine sees it: it sends the files that the grid lacks, writes each task's outputs
 * and log as the task ends, and tells of failures. */
#pragma once

#include "client/blob.h"
#include "client/tracker.h"
#include "job/parse/file.h"
#include "output/outdir.h"

struct courier;

enum courier_news {
    COURIER_CURRENT, /* all that the grid wants is sent, and all that it has is written */
    COURIER_BUSY,    /* call again at once */
    COURIER_HELD_UP,
    COURIER_FAILED,
};

/* Reads the files beside the flow file, and names them in the flow by their content. */
bool courier_describe_sources(struct job_file *file, struct error *error);

/* It serves the tracker's present flow. With no file it sends nothing, and with no folder it writes nothing.
 * A folder must be taken. */
struct courier *courier_open(struct pipeline *pipeline, const struct tracker *tracker,
                             const struct job_file *file, struct outdir *outdir, struct error *error);
void courier_close(struct courier *courier);

/* The error says why, also after COURIER_HELD_UP. */
enum courier_news courier_advance(struct courier *courier, struct error *error);
/* Whether the results of every task are written. */
bool courier_has_all(const struct courier *courier);
/* "40 tasks ran, and 3 had run before", in the pool. */
const char *courier_describe(const struct courier *courier, struct pool *pool);
/* Writes summary.json if the flow is done and all is written, and else unfinished.json. Once the flow has
 * ended, earlier outputs of tasks that did not run are set aside. */
bool courier_write_report(struct courier *courier, struct error *error);
