/* Lossless compression of field data on its way to a peer: LZ4, after the values' bytes have been sorted by
 * their place in the value. It is used only where a sample shows that it pays. */
#pragma once

#include "base/buf.h"

#include <stdbool.h>

/* NULL if the data should go as it is. On a link that `is_tight`, a smaller gain is worth the time. */
struct buf *compression_try(const struct buf *data, bool is_tight);
/* NULL if the bytes are malformed. */
struct buf *compression_undo(const struct buf *compressed);
