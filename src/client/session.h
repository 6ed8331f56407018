/* A job's life as its user sees it: submit it, supply its input, show progress, write its results.
 * `gridnode JOB` and `gridctl` share this. Everything blocks, and reports on standard error. */
#pragma once

#include "job/parse/file.h"
#include "net/key.h"
#include "proto/client.h"

struct session_options {
    const struct key *key;
    const char *grid;       /* any member, as the user wrote it */
    const char *output_dir; /* NULL: the job file's choice, or NAME.out */
    const char *owner;      /* NULL: the user's login name */
    int64_t priority;
    int64_t min_nodes;
    /* The flow's task that the job is, or NULL. The session fails once the job is past its time limit. */
    const struct flow_task *task;
    uint64_t flow; /* with a task: its flow's run */
    bool restart;
    bool writes_nothing; /* it will only be followed until it is supplied */
    /* The member at `grid` is this process: wait for it without limit, and pause the job on an interrupt. */
    bool is_own_node;
    uint64_t origin; /* with is_own_node: the identity of its state folder */
    /* Becomes readable when the user interrupts; -1 for none. The session then ends with EXIT_INTERRUPTED. */
    int interrupt_fd;
    /* Becomes readable when the session must end at once, pausing nothing; -1 for none. */
    int abandon_fd;
};

/* Refuses an output folder that cannot be written, or whose results the job would harm. Needs no grid. */
bool session_check_output(const struct job_file *file, const struct session_options *options,
                          struct error *error);
/* Prints the file's notes, submits the job, and returns once its results are written. It outlives the loss of
 * any member. */
bool session_run(struct job_file *file, const struct session_options *options, struct error *error);

const char *session_login_name(struct pool *pool);

/* The same in steps, for gridctl. The options and the file must outlast the session. */

struct session;

enum session_goal {
    SESSION_UNTIL_SUPPLIED, /* the grid has the input, and needs no client to run the job */
    SESSION_UNTIL_CURRENT,  /* the results that there are so far are written */
    SESSION_UNTIL_ENDED,
};

struct session *session_open(const struct session_options *options, struct error *error);
void session_close(struct session *session);
/* Either of these says which job the session is about. */
bool session_submit(struct session *session, struct job_file *file, struct error *error);
void session_attach(struct session *session, struct job_ref job);
bool session_follow(struct session *session, enum session_goal goal, struct error *error);
/* The latest word on the job, valid until the next call; NULL before the first. */
const struct job_status *session_status(const struct session *session);
