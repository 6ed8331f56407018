/* Keeps an output folder up with its job: fetches what is due and not there yet, and writes it. */
#pragma once

#include "client/fetch.h"
#include "output/outdir.h"

struct results;

/* The folder must be taken. It, the pipeline and the plan must outlast the results. */
struct results *results_open(struct pipeline *pipeline, struct outdir *outdir, const struct plan *plan,
                             struct error *error);
void results_close(struct results *results);

/* All views and rows before this step are on disk. */
int64_t results_reach(const struct results *results);
/* Writes views and rows from before `limit`. It returns after a short while, so that the grid hears of the
 * progress; results_reach tells whether there is more. What is missing before `lost_before` is left out. */
enum fetch_result results_advance(struct results *results, const struct job_record *record, int64_t limit,
                                  int64_t lost_before, struct error *error);
/* Whether anything was left out. */
bool results_have_gaps(const struct results *results);
/* Writes the fields of the job's newest checkpoint as snapshots, with their pictures. */
enum fetch_result results_write_checkpoint(struct results *results, const struct job_record *record,
                                           struct error *error);
/* Brings the probes' arrays and the index up to date, for a job that has not reached its end. */
bool results_write_so_far(struct results *results, struct error *error);
/* Writes the fields of a job that is done, and all that depends on them; then summary.json, unless there are
 * gaps. */
enum fetch_result results_finish(struct results *results, const struct job_record *record,
                                 struct error *error);
