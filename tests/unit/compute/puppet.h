/* A stand-in for the engine, which does in a real worker process whatever a test tells it. */
#pragma once

#include "handle.h"

/* As `step` of any command. The bulk is a text, but for ACT_INVERT; `steps` is a number. */
enum act {
    ACT_NOTHING,
    ACT_INVERT, /* answers with the bulk, each bit flipped */
    ACT_FAULT,  /* of kind `steps` */
    ACT_PID,
    ACT_PRINT_AND_RAISE,
    ACT_GET_ON, /* for ever, with signs of life */
    ACT_GARBLE,
    ACT_START_THREAD,
    /* These answer with errno in `updates`, or 0. */
    ACT_USE_DESCRIPTOR,
    ACT_READ,
    ACT_WRITE,
    ACT_CHMOD,
    ACT_RUN,
    ACT_REACH_PORT,
    ACT_REACH_SOCKET_FILE, /* `steps` is the socket's type */
    ACT_SIGNAL_PARENT,
    ACT_READ_PARENTS_LIMIT,
    ACT_MAKE_PARENT_OWNER,
};

#define PUPPET_DEVICE_NAME "puppet"
#define PUPPET_REPORT "stage update is not vectorised"

/* Sends WORK_LOAD, whose answer is still to be taken. */
struct worker *puppet_start(const char *cache_dir, const char *key_path);
int64_t puppet_act(struct worker *worker, enum act act, const char *text, int64_t number);
