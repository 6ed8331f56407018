/* What `gridctl pilot` keeps for one cluster between its rounds: the pilots that it has seen, the costs that
 * the grid has learnt, and when to try again after a failure. It tells the user of each change. */
#pragma once

#include "cluster/provision.h"
#include "gridctl/pilot_keys.h"
#include "proto/clusters.h"

struct tracked_pilot {
    struct pilot pilot;            /* as it was last listed or submitted, without its reason */
    int64_t started_at, worked_at; /* 0 until it is seen to run */
    int64_t withdrawn_at;          /* or 0 */
    bool has_joined, was_reported, was_reported_staying;
};

struct pilot_site {
    struct slurm slurm;
    struct dag_site cost; /* from the sites file, until the grid has said what it has learnt */
    struct key_office *keys;
    const char *key_to_return; /* for the command that brings a kept state folder back */
    bool json;
    int64_t idle_us; /* after which a pilot without work may be withdrawn */

    VEC(struct tracked_pilot) tracked;
    VEC(int64_t) told_kept;                  /* the pilots whose state folders the user knows of */
    int64_t estimated_wait_us, estimated_at; /* from sbatch --test-only */
    int64_t failures, retry_at;
    bool has_listed;
};

/* Adds the ids of this site's pilots in the grid to the map. */
void pilot_site_mark_nodes(const struct pilot_site *site, const struct status *status, struct map *nodes);
/* Asks Slurm, unless there is nothing to ask about. If it fails, the site looks empty and closed. */
struct provision_site pilot_site_poll(struct pilot_site *site, const struct status *status, bool is_needed,
                                      struct pool *pool);
/* A pilot that is a member of the grid is only noted as withdrawn: the caller drains it. */
void pilot_site_act(struct pilot_site *site, const struct provision_site *decision,
                    const struct status *status, struct words joins);
bool pilot_site_has_withdrawn(const struct pilot_site *site, const struct node_status *node);
/* For the root, as of the latest poll and what was done since. It lives in the pool. */
struct cluster pilot_site_report(const struct pilot_site *site, struct pool *pool);
void pilot_site_learn(struct pilot_site *site, const struct cluster *answer);
/* Also closes the site for good. The status is NULL if no root answers. */
bool pilot_site_withdraw_all(struct pilot_site *site, const struct status *status);
void pilot_site_free(struct pilot_site *site);
