/* What must hold of flows: which tasks may start, and what their clients may be given. */
#pragma once

#include "world/world.h"

/* Starts zeroed. */
struct flow_audit {
    struct pool pool;
    struct map attempts;                           /* by job key and computation: how they have ended */
    VEC(const struct flow_workload *) submissions; /* of all flows, in order */
    int64_t upsets;                                /* lost nodes and new roots; the caller counts them */
};

void flow_audit_free(struct flow_audit *audit);

void flow_audit_submission(struct flow_audit *audit, const struct flow_client *client);
void flow_audit_task_start(struct flow_audit *audit, const struct executor *executor);
void flow_audit_task_end(struct flow_audit *audit, const struct executor *executor);
void flow_audit_delivery(struct flow_audit *audit, const struct flow_client *client,
                         const struct task_end *end);
/* When a client takes its flow for done or failed. */
void flow_audit_end(const struct flow_client *client);
