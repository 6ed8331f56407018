/* Reads a job file, with its kernel, tables and points, into a checked job; and reads its input arrays. */
#pragma once

#include "job/reader/contents.h"

/* `settings` are the KEY=VALUE of --set. Every input file is read through once, in pieces, so that a
 * value that does not fit is refused now. Cheap checks come first. */
struct job_file *job_file_read(const char *path, const char *const *settings, size_t settings_count,
                               struct error *error);
void job_file_free(struct job_file *file);
/* The spec of the job or the flow, as the grid takes it. */
struct buf *job_file_encode(const struct job_file *file);

/* Reads a box of a field of the plan's input, in the field's type: each component in turn, in C order.
 * Fails if the file has changed since job_file_read. */
bool job_file_read_box(struct job_file *file, size_t field, struct box box, void *out, struct error *error);
/* The same, of one frame of a field that follows a series. */
bool job_file_read_frame(struct job_file *file, size_t field, int64_t frame, struct box box, void *out,
                         struct error *error);
