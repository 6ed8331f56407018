/* Answers `gridctl history`, `usage` and `log`, from the job table and the history. Both fail with no exit
 * code while this root is still catching up. The caller frees the frames. */
#pragma once

#include "root/state/grid.h"

/* Unless `reader` is NULL, only that owner's failures show their causes. */
bool history_answer_list(const struct grid *grid, const struct history_request *request, const char *reader,
                         struct history_part *part, frame_buffer *frames);
/* The log lives in the pool, and until the next step. */
bool history_answer_log(const struct grid *grid, const struct log_request *request, struct pool *pool,
                        struct job_log *log, frame_buffer *frames, struct error *error);
