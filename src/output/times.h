/* The simulated time of each step that a folder has a file of. If a scalar is the time, times.csv keeps them.
 */
#pragma once

#include "base/map.h"
#include "output/folder.h"

#define FOLDER_TIMES "times.csv"

struct times {
    const struct folder *folder;
    const struct job *job;
    struct map by_step;
    struct pool pool;
    int64_t size; /* of the file, without a torn row */
};

void times_read(struct times *times, const struct folder *folder, const struct job *job);
void times_free(struct times *times);
/* Before the step's files appear. It does nothing unless a scalar is the time. */
bool times_add(struct times *times, int64_t step, double time, struct error *error);
/* Leaves the rows of this last step and of the folder's files, in order. So earlier ends leave no trace. */
bool times_tidy(struct times *times, int64_t last_step, struct error *error);
/* A job with no time counts steps. False if it is unknown. */
bool times_find(const struct times *times, int64_t step, double *time);
