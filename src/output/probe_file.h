/* A probe's array. Its samples gather in a hidden file that outlasts the client, and are copied to the real
 * name when the job ends or stops. Sample n is always the nth that is due from the job's first step on. Those
 * before the step `from` are NaN, so a probe that begins late in an integer field is f64, which holds every
 * integer exactly. */
#pragma once

#include "output/folder.h"

/* Whether the array has the type and shape that were written, or is absent. */
bool probe_file_is_sound(const struct folder *folder, const struct job *job, const struct job_probe *probe,
                         int64_t from);
/* Of the samples that the folder holds; -1 if there is none. */
int64_t probe_file_last_step(const struct folder *folder, const struct job *job,
                             const struct job_probe *probe, int64_t from);

struct probe_file;

/* Takes up the samples that an earlier client left. */
struct probe_file *probe_file_open(const struct folder *folder, const struct job *job,
                                   const struct job_probe *probe, int64_t from, struct error *error);
void probe_file_close(struct probe_file *file);

/* It has all samples before this step. */
int64_t probe_file_reach(const struct probe_file *file);
/* Takes its share of a row's numbers if it is due, and moves `*numbers` past them. Samples that were skipped
 * become NaN. An array of integers ends before them. */
bool probe_file_add(struct probe_file *file, int64_t step, const double **numbers, struct error *error);
bool probe_file_flush(struct probe_file *file, struct error *error);
/* Writes the samples under the real name. After `is_final`, it may only be closed. */
bool probe_file_publish(struct probe_file *file, bool is_final, struct error *error);
