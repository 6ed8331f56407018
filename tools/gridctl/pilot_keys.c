#include "gridctl/pilot_keys.h"

#include "os/clock.h"

#include <inttypes.h>

/* Nobody knows yet when the pilot will start, and we may not be there to see it. */
#define LONGEST_WAIT_US (7 * DAY)
/* Slurm lets a job overrun a little, and clocks differ. */
#define GRACE_US (5 * MINUTE)

static int64_t wall_ms(void)
{
    return clock_wall() / MILLISECOND;
}

bool pilot_keys_give(struct key_office *office, const struct slurm *slurm, int64_t pilot, struct error *error)
{
    if (slurm->site->slurm->key)
        return true;
    struct pool pool = {0};
    struct key key;
    const char *name = pool_format(&pool, "%s-%" PRId64, slurm->job_name, pilot);
    int64_t life_us = LONGEST_WAIT_US + slurm->site->slurm->time_us;
    bool ok = key_office_make(office, name, KEY_MACHINE, life_us, &key, error) &&
              key_office_register(office, &key, error) &&
              slurm_put_key(slurm, pilot, key_text(&key, &pool), error);
    pool_free(&pool);
    return ok;
}

/* 0 unless it is the key of a pilot there. */
static int64_t pilot_of(const struct slurm *slurm, const struct keyring_entry *entry)
{
    const char *rest = text_after(entry->terms.name, slurm->job_name);
    return rest && *rest == '-' ? strtoll(rest + 1, NULL, 10) : 0;
}

/* The `gridctl pilot` that submitted it may have been killed just then. One that was revoked gets no other.
 */
static bool awaits_key(const struct key_office *office, const struct slurm *slurm, const struct pilot *pilot)
{
    vec_each (entry, &office->ring.entries)
        if (pilot_of(slurm, *entry) == pilot->id)
            return false;
    return !pilot->is_running && !pilot->is_ending;
}

static bool limit(struct key_office *office, const struct slurm *slurm, const struct keyring_entry *key,
                  struct pilots listed, struct error *error)
{
    int64_t id = pilot_of(slurm, key);
    if (!id || (key->revocation && !key->revocation->terms.from_ms))
        return true;
    for (const struct pilot *pilot = listed.at; pilot < listed.at + listed.count; pilot++)
        if (pilot->id == id)
            return !pilot->is_running || pilot->ends_in_us == NEVER || key->revocation ||
                   key_office_revoke(office, key, wall_ms() + (pilot->ends_in_us + GRACE_US) / MILLISECOND,
                                     error);
    return key_office_revoke(office, key, 0, error) && slurm_delete_key(slurm, id, error);
}

bool pilot_keys_follow(struct key_office *office, const struct slurm *slurm, struct pilots listed,
                       struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < listed.count; i++)
        ok = !awaits_key(office, slurm, &listed.at[i]) ||
             pilot_keys_give(office, slurm, listed.at[i].id, error);
    for (size_t i = 0; ok && i < office->ring.entries.count; i++)
        ok = limit(office, slurm, office->ring.entries.at[i], listed, error);
    return ok;
}
