/* Gives each pilot a machine key of its own, and ends the key with the pilot. Keys are named after their
 * Slurm jobs, so a later `gridctl pilot` finds them too. */
#pragma once

#include "client/keys.h"
#include "cluster/slurm.h"

/* Unless the site names a key of its own. */
bool pilot_keys_give(struct key_office *office, const struct slurm *slurm, int64_t pilot,
                     struct error *error);
/* Gives the keys that are missing, limits those of running pilots to their time, and revokes and deletes
 * those of pilots that are gone. `listed` is all that the cluster has. */
bool pilot_keys_follow(struct key_office *office, const struct slurm *slurm, struct pilots listed,
                       struct error *error);
