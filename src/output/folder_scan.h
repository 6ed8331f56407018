/* What an output folder holds of a job, and whether the job may use it. It only reads. */
#pragma once

#include "output/manifest.h"

/* A command that wants a folder. */
struct folder_claim {
    const char *path;
    const struct job *job;
    const struct flow *flow; /* NULL for a simulation */
    uint64_t spec_hash;
    const uint64_t *input_stamps; /* of files that are never deleted */
    size_t input_stamps_count;
    bool restart; /* delete earlier results */
};

/* Starts zeroed. It does not point into the claim. */
struct folder_scan {
    struct manifest old, new;
    struct map inputs;
    bool starts_over; /* by --restart */
    bool carries_on;  /* the folder's results are this job's */
    bool is_complete; /* for this very command */
    path_list files;  /* that either manifest covers, but for inputs */
    path_list stale;  /* those of them that are no part of this job's results */
    struct outputs outputs;
    int64_t *held;          /* for each output: the first step that it lacks; -1 if it has not begun */
    int64_t reach;          /* the latest step of which anything was written */
    int64_t until_unmet_to; /* as in folder_state */
    struct pool pool;
};

/* Replaces an earlier scan. Fails with EXIT_BAD_INPUT if the job would harm what the folder holds. */
bool folder_scan_make(struct folder_scan *found, const struct folder *folder,
                      const struct folder_claim *claim, struct error *error);
void folder_scan_free(struct folder_scan *found);

bool folder_scan_is_input(const struct folder_scan *found, const struct folder *folder, const char *path);
/* Declares an output's files stale. */
void folder_scan_discard(struct folder_scan *found, const struct job *job, size_t output);
/* Words the refusal of a job that ends at this step, before the folder's reach. Gives false. */
bool folder_scan_refuse_end(const struct folder_scan *found, const struct folder *folder, int64_t step,
                            struct error *error);
