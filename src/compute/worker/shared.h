/* Memory that a node shares with one worker: a file in RAM, handed out as buffers. The node alone allocates,
 * so a command's bulk is copied once and an answer never. */
#pragma once

#include "base/buf.h"
#include "compute/worker/channel.h"

struct shared;

/* These two give NULL and set errno on failure. `device_bytes` is the device's memory, or 0 if unknown. */
struct shared *shared_create(int64_t device_bytes);
/* Any thread may drop the buffer, also after shared_close. The size must be above 0. */
struct buf *shared_take(struct shared *shared, size_t size);
/* Frees the memory that no buffer uses; the rest follows with its buffers. Accepts NULL. */
void shared_close(struct shared *shared);

int shared_fd(const struct shared *shared);
/* Of a buffer from shared_take; empty for NULL. */
struct span shared_span(const struct buf *buf);
