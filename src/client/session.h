/* A job's life as its user sees it: submit it, supply its input, show progress, write its results.
 * `gridnode JOB` and `gridctl` share this. Everything blocks, and reports on standard error. */
#pragma once

#include "client/options.h"
#include "job/parse/file.h"
#include "proto/client.h"

/* Refuses an output folder that cannot be written, or whose results the job would harm. Needs no grid. */
bool session_check_output(const struct job_file *file, const struct session_options *options,
                          struct error *error);
/* Prints the file's notes, submits the job, and returns once its results are written. It outlives the loss of
 * any member. */
bool session_run(struct job_file *file, const struct session_options *options, struct error *error);

/* The key's name; for the first key, the login name. */
const char *session_default_owner(const struct key *key, struct pool *pool);
const char *session_login_name(struct pool *pool);

/* The same in steps, for gridctl. The options and the file must outlast the session. */

struct session;

struct session *session_open(const struct session_options *options, struct error *error);
void session_close(struct session *session);
/* Either of these says which job the session is about. */
bool session_submit(struct session *session, struct job_file *file, struct error *error);
void session_attach(struct session *session, struct job_ref job);
bool session_follow(struct session *session, enum session_goal goal, struct error *error);
/* The job's latest status, valid until the next call; NULL before the first. */
const struct job_status *session_status(const struct session *session);
