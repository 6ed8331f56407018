/* Admission: asks the zones for offers on a job with a deadline, a budget or a number of cores. */
#pragma once

#include "root/queue/model.h"

/* Fills in a new job's zones and price, or refuses it. `borrowable_cores` are those that pilots could still
 * bring. The texts live in the pool. */
bool queue_admit(struct grid *grid, bool has_planned, int64_t borrowable_cores, const struct submit *submit,
                 struct spec *spec, struct terms *terms, struct pool *pool, struct error *error);
/* Binds the job to the zone that now makes the best offer, if any is within its budget. */
void queue_offer_again(struct grid *grid, struct queue_model *model, struct share_job *job);
