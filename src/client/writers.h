/* A session's output folder and what writes to it: the results of a simulation, or the staging of a flow. It
 * decides when the folder is taken, and knows for how long the writing has been held up. */
#pragma once

#include "client/options.h"
#include "client/results.h"
#include "client/staging.h"
#include "client/tracker.h"

/* Starts zeroed but for the first four members. */
struct writers {
    const struct session_options *options;
    struct tracker *tracker;
    struct pipeline *pipeline;
    bool restarts; /* until the folder is taken */

    const struct job_file *file; /* NULL if the job was submitted by someone else */
    struct outdir *outdir;       /* NULL if it writes nothing, and until it knows the job */
    bool is_scanned;             /* the folder is, for the tracker's plan */
    struct results *results;
    struct staging *staging; /* in place of the results, for a flow */
    struct pool pool;

    const char *obstacle; /* what has held them up since the latest poll, or NULL */
    int64_t hole_us;      /* since when something that is due has been missing; 0 if nothing is */
};

/* As session_check_output. */
bool writers_check_folder(const struct job_file *file, const struct session_options *options,
                          struct error *error);
/* Opens or scans the folder for the job file, before that is submitted. */
bool writers_scan_for_file(struct writers *writers, struct error *error);
/* After each poll: follows a change of the job's spec, and opens the results or the staging once the job may
 * have the folder. */
bool writers_update(struct writers *writers, enum session_goal goal, struct error *error);
/* Closes the results or the staging, and keeps the folder. */
void writers_close(struct writers *writers);
void writers_free(struct writers *writers);

/* Notes that something which is due cannot be had just now. */
void writers_note_hole(struct writers *writers);
/* Whether that has lasted so long that the data is taken to be lost. */
bool writers_data_is_lost(const struct writers *writers);
