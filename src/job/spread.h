/* Positions between cells, for probes and sources. Each position is spread over a small box of cells, with
 * weights that are products of one for each axis. The submitter works those out, so all nodes have the same.
 */
#pragma once

#include "job/job.h"

enum interpolation { INTERPOLATION_LINEAR, INTERPOLATION_SINC };

/* Makes room for so many positions. */
struct job_spread spread_make(const struct job *job, enum interpolation kind, int64_t positions,
                              struct pool *pool);
/* `at` counts cells along one of the user's axes. Cells beyond an edge follow the field's rule, as if its
 * fixed numbers were 0. */
void spread_place(struct job_spread *spread, const struct job *job, const struct job_field *field,
                  int64_t position, int64_t axis, double at);
bool spread_is_valid(const struct job_spread *spread, const struct job *job);

int64_t spread_positions(const struct job_spread *spread, const struct job *job);
/* Of each position. */
int64_t spread_cells(const struct job_spread *spread, const struct job *job);
/* The cells are numbered through all positions. Returns the weight. */
double spread_cell(const struct job_spread *spread, const struct job *job, int64_t number, int64_t cell[3]);

/* These three serve probes of either kind. One of `points` has one cell for each position. */
int64_t probe_positions(const struct job_probe *probe, const struct job *job);
int64_t probe_cells(const struct job_probe *probe, const struct job *job);
double probe_cell(const struct job_probe *probe, const struct job *job, int64_t number, int64_t cell[3]);
