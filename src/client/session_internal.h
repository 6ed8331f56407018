/* What the files of a session share. */
#pragma once

#include "client/progress.h"
#include "client/results.h"
#include "client/session.h"
#include "client/staging.h"
#include "client/tracker.h"
#include "client/upload.h"

/* The patience for requests that the user is no longer waiting for. */
#define PARTING_US (5 * SECOND)

struct session {
    const struct session_options *options;
    struct job_file *file; /* NULL if the job was submitted by someone else */
    struct tracker tracker;
    struct pipeline pipeline;
    struct upload upload;
    struct progress_display progress_display;
    struct results *results;
    struct staging *staging; /* in place of the results, for a flow */
    struct outdir *outdir;   /* NULL if it writes nothing, and until it knows the job */
    struct buf *spec;        /* the file's */
    uint64_t spec_hash;
    struct job_status *submitted; /* stands in until there is news */
    struct pool pool;
    const char *obstacle; /* what holds up this turn, or NULL */
    int64_t opened_us;
    int64_t limit_us; /* on the job's active time; 0 for none */
    int64_t hole_us;  /* since when something that is due has been missing; 0 if nothing is */
    bool restarts;    /* until the folder is taken */
    bool is_scanned;  /* the folder is, for the tracker's plan */
    bool is_deferred; /* it follows the job as it was before this submission */
    bool has_paused, has_left;
};

enum turn { TURN_WAIT, TURN_HURRY, TURN_DONE, TURN_FAILED };

/* session.c */

/* Polls, and follows the job's spec. Opens the writers once the job may have the folder. */
bool session_refresh(struct session *session, enum session_goal goal, struct error *error);
/* Notes that something which is due cannot be had just now. Gives TURN_WAIT. */
enum turn session_on_hole(struct session *session);
/* Whether that has lasted so long that it is taken to be lost. */
bool session_is_lost(const struct session *session);
/* Tells the grid that all results are written. Gives TURN_DONE. */
enum turn session_sign_off(struct session *session);
/* Words the error for a job that failed or was cancelled. Gives TURN_FAILED. */
enum turn session_end_badly(const struct job_record *record, struct error *error);
/* Pauses the job if this is the node that was given it, and words the error. Gives false. */
bool session_end_interrupted(struct session *session, struct error *error);

/* session_folder.c */

struct folder_claim session_claim_for_file(const struct job_file *file,
                                           const struct session_options *options);
void session_close_writers(struct session *session);
/* Opens the results or the staging, unless it is too early for that. */
bool session_open_writers(struct session *session, enum session_goal goal, struct error *error);

/* session_submit.c */

/* Whether it writes the results of its own file, which must then be complete. */
bool session_is_submitter(const struct session *session);
/* For a submitter whose job has lost results, or was changed by someone who took it to be gone. */
bool session_submit_again(struct session *session, const char *why, struct error *error);

/* session_results.c: a simulation's turn */

/* TURN_DONE once every view and row that the grid has is written. */
enum turn session_catch_up(struct session *session, struct error *error);
enum turn session_write_results(struct session *session, enum session_goal goal, struct error *error);

/* session_flow.c */

enum turn session_take_flow_turn(struct session *session, enum session_goal goal, struct error *error);
