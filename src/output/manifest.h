/* The hidden file that says whose results an output folder holds, and how each was defined:
 *
 *   {"format": 2, "name": TEXT, "identity": HASH, "spec": HASH, "dataset": HASH, "step": N,
 *    "files": {NAME or PATTERN: {"definition": HASH, "every": N, "cadence": HASH, "from": N}},
 *    "monitor": {"bytes": N, "hash": HASH}, "contents": {...}}
 *
 * "monitor" is a checksum of the first bytes of monitor.csv. "contents" is only for other readers; see
 * output/contents.h. Both may be absent.
 * Format 1 has no "spec", "dataset" or "step", and each of its "files" is just the definition. */
#pragma once

#include "base/map.h"
#include "job/flow.h"
#include "job/outputs.h"
#include "output/folder.h"

enum { MANIFEST_FORMAT = 2, MANIFEST_FROM_UNKNOWN = -1 };

/* Definitions that are not hashes. */
enum {
    DEFINED_BY_JOB,  /* the job's identity says all */
    DEFINED_BY_TASK, /* a flow's output or log */
    DEFINED_WITH_GAP /* it lacks samples that were lost, so no later client adds to it */
};

struct manifest_entry {
    const char *name;
    uint64_t definition; /* files that agree in this and in name hold the same numbers */
    int64_t every;       /* 0 if it is not due at any step; format 1 does not say */
    int64_t from;        /* the output began at this step */
    uint64_t cadence;    /* of a view that goes by the time, or has the first step too; else 0 */
};

/* Starts zeroed. */
struct manifest {
    int64_t format; /* 0: there is none */
    const char *name;
    uint64_t identity, spec_hash;
    uint64_t dataset; /* that the results last came from; 0 if that is unknown */
    int64_t step;     /* of the final fields, if there are any */
    struct checksum monitor;
    json_t *contents; /* of a simulation that was described; else NULL */
    VEC(struct manifest_entry *) entries;
    struct map by_name;
    struct pool pool;
};

/* `flow` is NULL for a simulation. */
void manifest_describe(struct manifest *manifest, const struct job *job, const struct flow *flow);
/* Format 1 says less, and is completed from the job that is about to use the folder. */
void manifest_read(struct manifest *manifest, const struct folder *folder, const struct job *job,
                   const struct flow *flow);
bool manifest_write(const struct manifest *manifest, const struct folder *folder, struct error *error);
void manifest_free(struct manifest *manifest);

/* The entry that covers a file, or NULL. */
struct manifest_entry *manifest_find(const struct manifest *manifest, const char *path);
/* The name of an output's entry. A probe has a second one, for its hidden file. */
struct file_name manifest_name_of(const struct job *job, const struct output *output);
