/* The fields that follow a series in time. The frames of each are stored as one array, whose "blocks" run
 * through the job's blocks once for each frame.
 *
 * The state at a step always holds the frames that this step reads. A field that is interpolated has a
 * second, hidden field: even frames go to the first and odd ones to the second, so each is loaded once. */
#pragma once

#include "job/plan.h"

/* The frame that one of its two fields holds at a step. Past the series' end, the last stands in. */
int64_t forcing_frame_in(const struct job_forcing *forcing, bool is_second, int64_t step);
/* The one that takes a new frame at a step where any does. */
bool forcing_loads_second(const struct job_forcing *forcing, int64_t step);
/* The first step after this one at which any field takes a new frame; INT64_MAX if none ever does. */
int64_t forcing_next(const struct job *job, int64_t step);

/* The blocks of its array that are loaded on the way from one step to another. */
struct range forcing_blocks(const struct plan *plan, size_t forcing, struct range steps);
/* NULL if no series has that id. */
const struct job_forcing *forcing_find(const struct plan *plan, uint64_t id);
/* The first chunk of a range of the array, which is not empty. It has small frames, or part of a large one.
 */
struct range forcing_first_chunk(const struct plan *plan, const struct series *series, struct range blocks);
int64_t forcing_chunk_bytes(const struct plan *plan, const struct series *series, struct range blocks);
