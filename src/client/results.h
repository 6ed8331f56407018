/* Keeps an output folder up with its job: fetches what is due and not there yet, and writes it. */
#pragma once

#include "client/fetch.h"
#include "client/folder.h"

struct results;

/* The pipeline, the plan and the claim's path must outlast it. */
struct results *results_open(struct pipeline *pipeline, const struct folder_claim *claim,
                             const struct plan *plan, const struct record *record, struct error *error);
void results_close(struct results *results);

/* All views and rows before this step are on disk. */
int64_t results_reach(const struct results *results);
/* Writes views and rows from before `limit`. It returns after a short while, so that the grid hears of the
 * progress; results_reach tells whether there is more. What is missing before `lost_before` is left out. */
enum fetch_result results_advance(struct results *results, int64_t limit, int64_t lost_before,
                                  struct error *error);
/* Writes the fields of a checkpoint as snapshots, with their pictures. */
enum fetch_result results_write_checkpoint(struct results *results, int64_t step, struct error *error);
/* Brings the probes' arrays and the index up to date, for a job that has not reached its end. */
bool results_write_so_far(struct results *results, struct error *error);
/* Writes the fields of a job that is done, and all that depends on them; summary.json last. */
enum fetch_result results_finish(struct results *results, const struct record *record, struct error *error);
