/* The jobs that a node steps. Each is a tenant, with a stepper and a worker of its own for each device of its
 * seat. The first tenant is always there, for a job that has the whole node. */
#pragma once

#include "node/member/memory.h"
#include "step/stepper.h"

struct tenant {
    struct seat seat; /* its job_key is 0 while it is vacant */
    struct step_context context;
    bool is_confined;
    struct device devices[GRID_MAX_DEVICES];
    struct stepper steppers[GRID_MAX_DEVICES];
};

struct tenants {
    VEC(struct tenant *) all; /* never shrinks, so a worker's number keeps its meaning */
    size_t devices_count;
    struct budget budget;
    struct mailbox mailbox;
    bool confines_all;
    const char *sandbox_gap;
    const struct jobs *jobs;
    const struct order_table *order_table;
};

/* The caller has set the jobs and the order table. The struct must not move afterwards. */
void tenants_init(struct tenants *tenants, struct step_context context, const struct device *devices,
                  size_t count);
void tenants_free(struct tenants *tenants);

/* After a new graph, order or spec: brings the steppers to the jobs that this node serves. */
void tenants_follow_orders(struct tenants *tenants);
void tenants_set_away(struct tenants *tenants, bool is_away);
void tenants_advance(struct tenants *tenants);

/* By its worker's number. */
struct stepper *tenants_stepper(const struct tenants *tenants, size_t worker);
void tenants_on_evidence(struct tenants *tenants, const struct packet *packet,
                         const struct evidence *evidence);
void tenants_on_opinion(struct tenants *tenants, const struct opinion *opinion);
void tenants_on_chunk(struct tenants *tenants, const struct chunk *chunk, struct buf *data);

/* Of the blocks that its devices hold. */
int64_t tenants_state_bytes(const struct tenants *tenants);
/* The owner of a tenant's job, if that is confined; else NULL. */
const char *tenants_guest(const struct tenants *tenants, const struct step_context *context);
bool tenants_serve_any(const struct tenants *tenants);
bool tenants_hold_blocks(const struct tenants *tenants);
/* Whether any device's report has changed since the last call. */
bool tenants_take_news(struct tenants *tenants);
/* Fills in the devices and their reports, which live in the pool and until the next step. */
void tenants_report(const struct tenants *tenants, struct node_report *report, struct pool *pool);
