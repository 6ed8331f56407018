/* Decides what a submission does to the job table. It carries on the job of the same owner, name and numbers,
 * unless that would take something from another client. Otherwise it becomes a job of its own. */
#pragma once

#include "jobtable/clients.h"
#include "root/flow/flows.h"
#include "root/queue/queue.h"

struct submissions {
    const struct queue *queue;
    const struct flows *flows;
    struct clients clients;
    VEC(struct pending_submission) pending; /* oldest first */
};

void submissions_free(struct submissions *all);
/* Fails without setting the error when it must be repeated later. */
bool submissions_take(struct submissions *all, const struct submit *submit, struct buf *encoded,
                      struct pool *pool, struct submitted *answer, struct error *error);
/* Forgets the jobs that --restart has replaced with one that works. */
void submissions_discard_replaced(struct submissions *all);
