/* What a client's output folder holds, as steps: the part of src/output/folder_scan.c that the grid hears of.
 */
#pragma once

#include "model/workload.h"
#include "proto/client.h"

enum { FOLDER_OUTPUTS = 4 };

struct written {
    int64_t from;
    int64_t next; /* the first step at which it is due, or for a clocked view may be, and lacking */
    int64_t end;  /* past the last that it has */
    bool has_begun;
};

/* Starts zeroed but for the identity. */
struct folder {
    uint64_t identity;
    uint64_t dataset;                       /* that it was last taken for */
    const struct workload *job;             /* whose outputs these are */
    struct written outputs[FOLDER_OUTPUTS]; /* as the job lists them */
    int64_t reach;                          /* the latest step of which it has anything */
    bool is_used, has_extra_row, has_results;
    bool has_had_results; /* perhaps of fewer steps */
    bool is_tainted;      /* it has been given cells that are wrong */
};

/* Keeps the outputs that the two jobs have in common. */
void folder_follow(struct folder *folder, const struct workload *job);
struct folder_state folder_describe(const struct folder *folder, struct pool *pool);
/* Lets outputs begin where the record says. */
void folder_take(struct folder *folder, const struct job_record *record);

/* The first step of which it lacks that output; past the job's steps if there is none. */
int64_t folder_lacks(const struct folder *folder, size_t output);
/* The same, of the monitor and the probes together; and of all. */
int64_t folder_lacks_row(const struct folder *folder);
int64_t folder_fetched_to(const struct folder *folder);

void folder_add_row(struct folder *folder, int64_t step);
/* Passes over the steps before `limit` at which the grid says that a clocked view is not due. */
void folder_skip(struct folder *folder, size_t view, const range_set *quiet, int64_t limit);
/* A view, or the final state. */
void folder_add_array(struct folder *folder, struct array_key array);
