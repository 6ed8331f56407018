/* Stands between a worker's commands and its engine. With `verify: full` it gives each command to a twin of
 * the engine too, and lets no answer out unless both agree. Commands that are aside go to a third engine. */
#pragma once

#include "compute/engine/engine.h"

/* Starts zeroed but for the first engine, which stays the caller's. */
struct verifier {
    struct engine *first;
    struct engine *twin;
    struct engine *aside; /* from its first command on */
    bool has_no_aside;    /* it could not be loaded */
    bool is_unsteady;     /* until WORK_OWN */
    int64_t unsteady_step;
};

/* As engine_run. */
void verifier_run(struct verifier *verifier, const struct work *work, struct bytes bulk, uint8_t *answer,
                  struct pool *pool, struct work_done *done);
void verifier_free(struct verifier *verifier);
