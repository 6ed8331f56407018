/* A grid in one process: a few engines that share a job's blocks, driven as nodes would drive them. */
#pragma once

#include "compute/engine/verifier.h"
#include "job/footprint.h"
#include "job/parse/file.h"

enum { RIG_MOST_ENGINES = 4 };

struct rig {
    struct device_options options; /* may be set before rig_load */
    struct pool pool;
    struct job_file *file;
    const struct job *job;
    const struct plan *plan;
    const struct footprint *footprint;
    int count;
    struct engine *engines[RIG_MOST_ENGINES];
    struct verifier verifiers[RIG_MOST_ENGINES]; /* through which the commands go */
    struct range owned[RIG_MOST_ENGINES];
    int64_t step;
    int64_t constant_steps;     /* the longest frame since the last split */
    VEC(struct sample) samples; /* all that the engines have answered with since the last frame began */
    struct work_done done;      /* the last answer, or the first with a fault */
    const double *table;        /* if set before rig_load, table.npy holds these eight numbers */
    void (*on_halos)(struct rig *rig); /* if set, called when a deep frame has its halos */
};

/* Even rounds of a test use the CPU driver, odd ones the GPU driver. */
void rig_use_driver(int round);
/* The functions that return bool give false after a fault. The rig starts zeroed. */
/* A job may use plane.npy, with i + 4 j in the shape [4, 6], and box.npy, with 12 i + 4 j + k in [2, 3, 4].
 */
bool rig_load(struct rig *rig, const char *yaml, int count);
/* Gives the engines equal shares of the state at step 0. */
bool rig_init(struct rig *rig);
bool rig_start(struct rig *rig, const char *yaml, int count);
void rig_free(struct rig *rig);

bool rig_command(struct rig *rig, int engine, struct work work, struct bytes bulk, uint8_t *answer);
/* Moves blocks until engine n owns those from cuts[n] to cuts[n + 1]. */
bool rig_split(struct rig *rig, const int64_t *cuts);
bool rig_frame(struct rig *rig, int64_t steps);
bool rig_thin_frame(struct rig *rig, int64_t steps);
/* The engines' samples, merged. `values` gets the monitor's, and `probes` is indexed by slot. */
bool rig_sample(struct rig *rig, double *values, double *probes);
/* The same for a step that the last frame has passed. */
void rig_merge(struct rig *rig, int64_t step, double *values, double *probes);
/* The series' cells of one field, as [component][i][j][k]. */
double *rig_read(struct rig *rig, const struct series *series, size_t field);
double *rig_read_at(struct rig *rig, const struct series *series, size_t field, int64_t step);
