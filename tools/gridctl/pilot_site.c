#include "pilot_site.h"

#include "client/console.h"
#include "client/plain.h"
#include "os/clock.h"

#include <inttypes.h>

/* Each question costs the cluster's controller a scheduling pass. */
#define QUOTE_LIFE_US MINUTE
#define FIRST_RETRY_US (10 * SECOND)
#define LONGEST_RETRY_US (30 * MINUTE)
#define JOIN_PATIENCE_US MINUTE
enum { MOST_DOUBLINGS = 8 };

static void tell(const struct pilot_site *site, int64_t id, const char *event, const char *detail)
{
    const char *name = site->slurm.site->name;
    console_say("%s: pilot %" PRId64 " %s%s%s", name, id, event, *detail ? ", " : "", detail);
    if (site->json) {
        json_t *line = json_pack("{so sI ss so}", "site", plain_json(name), "pilot", (json_int_t)id, "event",
                                 event, "detail", plain_json(detail));
        json_dumpf(line, stdout, JSON_COMPACT);
        json_decref(line);
        putchar('\n');
        fflush(stdout);
    }
}

static void back_off(struct pilot_site *site, const char *cause)
{
    int64_t pause_us = min64(FIRST_RETRY_US << min64(site->failures++, MOST_DOUBLINGS), LONGEST_RETRY_US);
    site->retry_at = clock_now() + pause_us;
    console_say("%s: no new pilots for %s, since %s", site->slurm.site->name, units_duration(pause_us).text,
                cause);
}

static struct sighting *note(struct pilot_site *site, struct pilot pilot)
{
    pilot.reason = NULL;
    vec_each (seen, &site->sightings) {
        if (seen->pilot.id == pilot.id) {
            seen->pilot = pilot;
            return seen;
        }
    }
    vec_push(&site->sightings, (struct sighting){pilot});
    return vec_last(&site->sightings);
}

/* The id of the Slurm job that a node runs in; 0 unless it is a pilot of this site. */
static int64_t pilot_id(const char *prefix, const struct node_status *node)
{
    size_t length = strlen(prefix);
    return strncmp(node->node.name, prefix, length) == 0 ? strtoll(node->node.name + length, NULL, 10) : 0;
}

void pilot_site_mark_nodes(const struct pilot_site *site, const struct status *status, struct map *nodes)
{
    struct pool pool = {0};
    const char *prefix = slurm_node_prefix(site->slurm.site, &pool);
    for (size_t i = 0; i < status->nodes_count; i++)
        if (pilot_id(prefix, &status->nodes[i]))
            map_put(nodes, status->nodes[i].node.id, &status->nodes[i]);
    pool_free(&pool);
}

static const char *log_of(const struct pilot_site *site, int64_t id, struct pool *pool)
{
    return pool_format(pool, "see %s/pilot-%" PRId64 ".log there", slurm_folder(site->slurm.site), id);
}

static void watch_running(struct pilot_site *site, struct sighting *seen, const struct status *status,
                          struct pool *pool)
{
    const struct pilot *pilot = &seen->pilot;
    int64_t now = clock_now();
    if (!seen->started_at) {
        seen->started_at = seen->worked_at = now;
        tell(site, pilot->id, "started",
             pool_format(pool, "after %s in the queue", units_duration(pilot->waited_us).text));
    }
    const char *prefix = slurm_node_prefix(site->slurm.site, pool);
    for (size_t i = 0; i < status->nodes_count; i++) {
        if (pilot_id(prefix, &status->nodes[i]) != pilot->id)
            continue;
        if (!seen->has_joined)
            site->failures = 0;
        seen->has_joined = true;
        if (strcmp(status->nodes[i].state, "idle") != 0)
            seen->worked_at = now;
    }
    if (!seen->has_joined && !seen->was_reported && now - seen->started_at > JOIN_PATIENCE_US) {
        seen->was_reported = true;
        tell(site, pilot->id, "missing",
             pool_format(pool, "as it has not joined; check slurm.join, and %s",
                         log_of(site, pilot->id, pool)));
    }
}

static void forget_ended(struct pilot_site *site, struct pilots listed, struct pool *pool)
{
    const char *failure = NULL;
    for (size_t i = site->sightings.count; i-- > 0;) {
        struct sighting seen = site->sightings.at[i];
        bool is_listed = false;
        for (size_t n = 0; n < listed.count; n++)
            is_listed |= listed.at[n].id == seen.pilot.id;
        if (is_listed)
            continue;
        vec_remove(&site->sightings, i);
        tell(site, seen.pilot.id, "ended", "");
        if (!seen.has_joined && !seen.is_withdrawn)
            failure =
                pool_format(pool, "a pilot ended without joining; %s", log_of(site, seen.pilot.id, pool));
    }
    if (failure)
        back_off(site, failure);
}

/* Slurm's estimate if it gives one, and else the queue's usual wait. */
static int64_t expected_wait_us(struct pilot_site *site)
{
    struct error error;
    int64_t now = clock_now();
    if (now < site->retry_at)
        return NEVER;
    if (!site->quoted_at || now - site->quoted_at > QUOTE_LIFE_US) {
        if (!slurm_expect(&site->slurm, site->slurm.site->slurm->pilot_cores, &site->quoted_wait_us,
                          &error)) {
            back_off(site, error.text);
            return NEVER;
        }
        site->quoted_at = now;
    }
    return site->quoted_wait_us >= 0 ? site->quoted_wait_us : site->cost.queue_wait_us;
}

struct fleet_site pilot_site_survey(struct pilot_site *site, const struct status *status, bool is_needed,
                                    struct pool *pool)
{
    struct fleet_site view = {site->slurm.site, &site->cost, .wait_us = NEVER};
    if (site->has_listed && !site->sightings.count && (!is_needed || clock_now() < site->retry_at))
        return view;
    struct pilots listed;
    struct error error;
    if (!slurm_list(&site->slurm, pool, &listed, &error)) {
        if (clock_now() >= site->retry_at)
            back_off(site, error.text);
        return view;
    }
    site->has_listed = true;
    forget_ended(site, listed, pool);
    bool *is_idle = pool_alloc(pool, listed.count, sizeof *is_idle);
    view.is_idle = is_idle;
    view.pilots.at = pool_alloc(pool, listed.count, sizeof *listed.at);
    for (const struct pilot *pilot = listed.at; pilot < listed.at + listed.count; pilot++) {
        struct sighting *seen = note(site, *pilot);
        if (pilot->is_running)
            watch_running(site, seen, status, pool);
        if (!pilot->is_running && !seen->was_reported && strstr(pilot->reason, "Limit")) {
            seen->was_reported = true;
            tell(site, pilot->id, "held", pool_format(pool, "for Slurm's reason %s", pilot->reason));
        }
        if (seen->is_withdrawn)
            continue;
        is_idle[view.pilots.count] = clock_now() - seen->worked_at >= site->idle_us;
        view.pilots.at[view.pilots.count++] = *pilot;
    }
    view.wait_us = is_needed ? expected_wait_us(site) : NEVER;
    return view;
}

static bool withdraw(struct pilot_site *site, struct pilots pilots, const char *why)
{
    struct error error;
    if (pilots.count && !slurm_withdraw(&site->slurm, pilots, &error)) {
        console_say("%s: cannot withdraw pilots: %s", site->slurm.site->name, error.text);
        return false;
    }
    for (size_t i = 0; i < pilots.count; i++) {
        note(site, pilots.at[i])->is_withdrawn = true;
        tell(site, pilots.at[i].id, "withdrawn", why);
    }
    return true;
}

void pilot_site_act(struct pilot_site *site, const struct fleet_site *decision, struct words joins)
{
    const char *join = site->slurm.site->slurm->join;
    struct pool pool = {0};
    withdraw(site, decision->to_withdraw, "as there is no work for it");
    for (size_t i = 0; i < decision->to_submit.count; i++) {
        struct pilot pilot = decision->to_submit.at[i];
        struct error error;
        if (!slurm_submit(&site->slurm, join ? (struct words){&join, 1} : joins, &pilot, &error)) {
            back_off(site, error.text);
            break;
        }
        note(site, pilot);
        const char *when = pilot.after
                               ? pool_format(&pool, "to follow pilot %" PRId64, pilot.after)
                               : pool_format(&pool, "expected in %s", units_duration(decision->wait_us).text);
        tell(site, pilot.id, "submitted",
             pool_format(&pool, "with %" PRId64 " core%s, %s", pilot.cores, pilot.cores == 1 ? "" : "s",
                         when));
    }
    pool_free(&pool);
}

static struct cluster_pilot report_pilot(const struct sighting *seen, const char *prefix, struct pool *pool)
{
    const struct pilot *pilot = &seen->pilot;
    return (struct cluster_pilot){
        .node = pool_format(pool, "%s%" PRId64, prefix, pilot->id),
        .cores = pilot->cores,
        .is_running = pilot->is_running,
        .waited_us = pilot->waited_us,
        .has_start = pilot->is_running || pilot->starts_in_us > 0,
        .starts_in_us = pilot->is_running ? seen->started_at - clock_now() : pilot->starts_in_us,
    };
}

/* A successor that waits for another pilot's end brings no more cores, and so is left out. */
struct cluster pilot_site_report(const struct pilot_site *site, struct pool *pool)
{
    const struct site *about = site->slurm.site;
    const char *prefix = slurm_node_prefix(about, pool);
    struct cluster cluster = {
        .zone = about->name,
        .speed = site->cost.speed,
        .bytes_per_second = site->cost.bytes_per_second,
        .queue_wait_us = site->cost.queue_wait_us,
        .runs_commands = about->slurm->allow_commands,
        .life_us = site_pilot_life_us(about),
        .spare_cores = clock_now() < site->retry_at ? 0 : site->cost.cores,
        .pilots = pool_alloc(pool, site->sightings.count, sizeof *cluster.pilots),
    };
    vec_each (seen, &site->sightings) {
        if (seen->is_withdrawn || seen->pilot.after)
            continue;
        cluster.pilots[cluster.pilots_count++] = report_pilot(seen, prefix, pool);
        cluster.spare_cores = max64(cluster.spare_cores - seen->pilot.cores, 0);
    }
    return cluster;
}

void pilot_site_learn(struct pilot_site *site, const struct cluster *answer)
{
    site->cost.speed = answer->speed;
    site->cost.bytes_per_second = answer->bytes_per_second;
    site->cost.queue_wait_us = answer->queue_wait_us;
}

bool pilot_site_withdraw_all(struct pilot_site *site)
{
    struct pool pool = {0};
    struct pilots pilots;
    struct error error;
    site->retry_at = NEVER;
    bool ok = slurm_list(&site->slurm, &pool, &pilots, &error);
    if (!ok)
        console_say("%s: %s", site->slurm.site->name, error.text);
    ok = ok && withdraw(site, pilots, "as gridctl pilot ends");
    if (!ok)
        console_say("%s: to end what is left, run there: scancel --name=%s", site->slurm.site->name,
                    site->slurm.job_name);
    pool_free(&pool);
    return ok;
}

void pilot_site_free(struct pilot_site *site)
{
    vec_free(&site->sightings);
}
