/* What `gridctl pilot` says to Slurm, as shell scripts, and how it reads the answers. */
#pragma once

#include "cluster/sites.h"

/* One of our jobs in a cluster's queue. Times are spans, since the cluster's clock need not agree with ours.
 */
struct pilot {
    int64_t id, cores;
    bool is_running;
    int64_t after;        /* the pilot whose end it waits for, or 0 */
    int64_t waited_us;    /* in the queue, since nothing else held it back */
    int64_t starts_in_us; /* as Slurm expects; -1 if it does not say */
    int64_t ends_in_us;   /* of a running pilot: until its time limit */
    const char *reason;   /* why it waits */
    bool is_ending;       /* Slurm has signalled it, and waits for its processes */
};

struct pilots {
    struct pilot *at;
    size_t count;
};

struct slurm_listing {
    struct pilots pilots; /* that wait, run or are ending */
    const int64_t *kept;  /* the ids of the pilots, running or gone, that have a state folder */
    size_t kept_count;
};

struct slurm {
    const struct site *site;
    const char *job_name; /* of all our pilots there, and of nobody else's */
    const char *gridnode;
};

/* A pilot's node has this name, followed by its job's id. */
const char *slurm_node_prefix(const struct site *site, struct pool *pool);
const char *slurm_folder(const struct site *site);
/* Where a pilot leaves a state folder that may be needed. It is a link to the one on the compute node if that
 * could not be copied. */
const char *slurm_kept_folder(const struct slurm *slurm, int64_t id, struct pool *pool);

/* Checks that the program is there, and the site's own key if it names one. */
bool slurm_prepare(const struct slurm *slurm, struct error *error);
/* The file in which a pilot expects its key, unless the site names one. */
bool slurm_put_key(const struct slurm *slurm, int64_t id, const char *key, struct error *error);
bool slurm_delete_key(const struct slurm *slurm, int64_t id, struct error *error);
/* The listing lives in the pool. */
bool slurm_list(const struct slurm *slurm, struct pool *pool, struct slurm_listing *listing,
                struct error *error);
/* Asks when a new pilot would start; -1 if Slurm does not say. Fails if Slurm would refuse it. */
bool slurm_expect(const struct slurm *slurm, int64_t cores, int64_t *starts_in_us, struct error *error);
/* Takes `cores` and `after` from the pilot, and fills in its id. */
bool slurm_submit(const struct slurm *slurm, struct words joins, struct pilot *pilot, struct error *error);
/* Cancels those that wait. Those that run leave if they store no chunk; any other has to be drained. */
bool slurm_withdraw(const struct slurm *slurm, struct pilots pilots, struct error *error);
