/* A test's blocking handle on a worker. Linking this makes the test program able to serve as one. */
#pragma once

#include "scratch.h"

#include "compute/worker/one_shot.h"

/* Takes over the bulk. */
void handle_send(struct worker *worker, struct work work, struct buf *bulk);
/* The packet is zeroed if the worker died. */
struct packet handle_next(struct worker *worker, struct error *error);
/* Skips signs of life, and fails the test if the worker dies. The answer is valid until the test ends. */
const struct work_done *handle_answer(struct worker *worker, struct buf **bulk);
