/* What a client knows of one job, kept fresh by polling: its latest news, its spec and its plan. */
#pragma once

#include "client/contact.h"
#include "job/plan.h"

/* Starts zeroed but for the contact, and `poll.job`. */
struct tracker {
    struct contact *contact;
    struct poll poll; /* the next request */
    const struct news *news;
    const struct plan *plan;
    const struct flow *flow; /* NULL for a simulation; else the plan is only its outline */
    struct pool news_pool, plan_pool;
    struct buf *next_spec; /* one that the grid has sent and that the plan does not follow yet */
    bool has_left;         /* the root has been told that this client goes, or cannot be */
};

/* Spares the grid from sending a spec that the client has. */
void tracker_offer_spec(struct tracker *tracker, struct buf *spec);
/* Replaces the news. A failure keeps the old ones. */
bool tracker_poll(struct tracker *tracker, struct error *error);
/* Replaces the plan if there is a `next_spec`. The caller first lets go of all that points at the old one. */
bool tracker_replan(struct tracker *tracker, struct error *error);
/* Tells the root, once, that this client goes. Or the next command on this job would wait until the root has
 * given the client up. */
void tracker_leave(struct tracker *tracker, int64_t patience_us);
void tracker_free(struct tracker *tracker);
