/* The frames between a node and an executor: a setup, then orders, stops and outcomes. */
#pragma once

#include "compute/sandbox/sandbox.h"
#include "proto/packet.h"

#define EXECUTOR_NAME "gridnode-task"

enum { EXECUTOR_SOCKET = 3, EXECUTOR_SETUP = 0 /* the type of the first frame; the others are messages */ };

#define EXECUTOR_SETUP_FIELDS(X) \
    X(1, BYTES, key)             \
    X(2, TEXT, address)          \
    X(3, TEXT, folder)           \
    X(240, ONE, sandbox, sandbox_policy)
CODEC_STRUCT(executor_setup, EXECUTOR_SETUP_FIELDS);

/* Only a packet's type and body travel. Both block, and fail once the other side has gone. */
bool executor_write(int socket, const struct packet *packet);
bool executor_read(int socket, struct packet *packet);
