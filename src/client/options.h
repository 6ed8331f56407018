/* What the caller of a session asks of it. */
#pragma once

#include "job/flow.h"
#include "net/key.h"

struct session_options {
    const struct key *key;
    const char *grid;       /* any member, as the user wrote it */
    const char *output_dir; /* NULL: the job file's choice, or NAME.out */
    const char *owner;      /* NULL: session_default_owner */
    int64_t priority;
    int64_t min_nodes;
    /* The flow's task that the job is, or NULL. The session fails once the job is past its time limit. */
    const struct flow_task *task;
    uint64_t flow; /* with a task: its flow's job key */
    bool restart;
    bool writes_nothing; /* it will only be followed until it is supplied */
    /* The member at `grid` is this process: wait for it without limit, and pause the job on an interrupt. */
    bool is_own_node;
    uint64_t origin; /* with is_own_node: the identity of its state folder */
    /* Becomes readable when the user interrupts; -1 for none. The session then ends with EXIT_INTERRUPTED. */
    int interrupt_fd;
    /* Becomes readable when the session must end at once, pausing nothing; -1 for none. */
    int abandon_fd;
    const char *key_file; /* as the user wrote it, or NULL; only for messages */
};

struct grid_words {
    char text[ERROR_TEXT_BYTES];
};

/* The options that a gridctl command in a message needs to reach the same grid, each after a space.
 * `output_dir` may be NULL. */
struct grid_words session_grid_words(const struct session_options *options, const char *output_dir);

enum session_goal {
    SESSION_UNTIL_SUPPLIED, /* the grid has the input, and needs no client to run the job */
    SESSION_UNTIL_CURRENT,  /* the results that there are so far are written */
    SESSION_UNTIL_ENDED,
};
