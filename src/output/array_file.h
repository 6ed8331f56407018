/* Writes a field, or a view of it, to a .npy file from patches that come in any order. */
#pragma once

#include "output/partial.h"
#include "output/patch.h"

/* Starts zeroed but for the first four members. Nothing is created before the first patch. */
struct array_file {
    const struct folder *folder;
    const struct job *job;
    struct job_view view;
    struct file_name name;
    struct partial partial;
};

/* The view that is all of a field. */
struct job_view array_whole_view(const struct job *job, int64_t field);
/* The cell that comes first in a view's file, and the way to the next, which is negative if it is reversed.
 */
struct array_axis {
    int64_t first, stride;
};
struct array_axis array_axis_of(const struct job_view *view, int64_t axis);
/* A patch_visitor, for an array_file. It passes over other fields. */
bool array_file_take(void *array_file, const struct patch *patch, struct error *error);
bool array_file_publish(struct array_file *file, struct error *error);
void array_file_discard(struct array_file *file);
