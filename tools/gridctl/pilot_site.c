#include "gridctl/pilot_site.h"

#include "cli/console.h"
#include "cli/plain.h"
#include "cluster/shell.h"
#include "os/clock.h"

#include <inttypes.h>

/* Each question costs the cluster's controller a scheduling pass. */
#define ESTIMATE_LIFE_US MINUTE
#define FIRST_RETRY_US (10 * SECOND)
#define LONGEST_RETRY_US (30 * MINUTE)
#define JOIN_TIMEOUT_US MINUTE
/* A transfer that takes longer is worth telling of. */
#define USUAL_DRAIN_US (5 * SECOND)
enum { MOST_DOUBLINGS = 8 };

static void print_event(const struct pilot_site *site, int64_t id, const char *event, const char *detail)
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

static struct tracked_pilot *track(struct pilot_site *site, struct pilot pilot)
{
    pilot.reason = NULL;
    vec_each (seen, &site->tracked) {
        if (seen->pilot.id == pilot.id) {
            seen->pilot = pilot;
            return seen;
        }
    }
    vec_push(&site->tracked, (struct tracked_pilot){.pilot = pilot});
    return vec_last(&site->tracked);
}

/* The id of the Slurm job that a node runs in; 0 unless it is a pilot of this site. */
static int64_t pilot_id(const struct pilot_site *site, const struct node_status *node)
{
    struct pool pool = {0};
    const char *prefix = slurm_node_prefix(site->slurm.site, &pool), *name = node->node.name;
    int64_t id = strncmp(name, prefix, strlen(prefix)) == 0 ? strtoll(name + strlen(prefix), NULL, 10) : 0;
    pool_free(&pool);
    return id;
}

static const struct node_status *find_node(const struct pilot_site *site, const struct status *status,
                                           int64_t id)
{
    for (size_t i = 0; status && i < status->nodes_count; i++)
        if (pilot_id(site, &status->nodes[i]) == id)
            return &status->nodes[i];
    return NULL;
}

void pilot_site_mark_nodes(const struct pilot_site *site, const struct status *status, struct map *nodes)
{
    for (size_t i = 0; i < status->nodes_count; i++)
        if (pilot_id(site, &status->nodes[i]))
            map_put(nodes, status->nodes[i].node.id, &status->nodes[i]);
}

bool pilot_site_has_withdrawn(const struct pilot_site *site, const struct node_status *node)
{
    int64_t id = pilot_id(site, node);
    vec_each (seen, &site->tracked)
        if (seen->pilot.id == id)
            return seen->withdrawn_at != 0;
    return false;
}

static const char *log_of(const struct pilot_site *site, int64_t id, struct pool *pool)
{
    return pool_format(pool, "see %s/pilot-%" PRId64 ".log there", slurm_folder(site->slurm.site), id);
}

static void watch_running(struct pilot_site *site, struct tracked_pilot *seen, const struct status *status,
                          struct pool *pool)
{
    const struct pilot *pilot = &seen->pilot;
    int64_t now = clock_now();
    if (!seen->started_at) {
        seen->started_at = seen->worked_at = now;
        print_event(site, pilot->id, "started",
                    pool_format(pool, "after %s in the queue", units_duration(pilot->waited_us).text));
    }
    const struct node_status *node = find_node(site, status, pilot->id);
    if (node && !seen->has_joined)
        site->failures = 0;
    seen->has_joined |= node != NULL;
    if (node && strcmp(node->state, "idle") != 0)
        seen->worked_at = now;
    if (node && seen->withdrawn_at && now - seen->withdrawn_at > USUAL_DRAIN_US &&
        !seen->was_reported_staying) {
        seen->was_reported_staying = true;
        print_event(
            site, pilot->id, "staying",
            pool_format(pool,
                        "until all that it holds is handed over; `gridctl drain %s` says what it waits for",
                        shell_word(node->node.name, pool)));
    }
    if (!seen->has_joined && !seen->was_reported && now - seen->started_at > JOIN_TIMEOUT_US) {
        seen->was_reported = true;
        print_event(site, pilot->id, "missing",
                    pool_format(pool, "as it has not joined; check slurm.join, and %s",
                                log_of(site, pilot->id, pool)));
    }
}

static bool is_listed(struct pilots listed, int64_t id)
{
    for (size_t i = 0; i < listed.count; i++)
        if (listed.at[i].id == id)
            return true;
    return false;
}

static void report_kept_folders(struct pilot_site *site, const struct slurm_listing *listing,
                                struct pool *pool)
{
    for (const int64_t *id = listing->kept; id < listing->kept + listing->kept_count; id++) {
        bool is_news = !is_listed(listing->pilots, *id);
        vec_each (told, &site->told_kept)
            is_news &= *told != *id;
        if (!is_news)
            continue;
        vec_push(&site->told_kept, *id);
        print_event(
            site, *id, "kept",
            pool_format(pool,
                        "as its state folder may hold the only copy of something; %s. To bring it back, run "
                        "there `gridnode --join MEMBER --key %s --devices none --state %s`, drain that node, "
                        "and delete the folder",
                        log_of(site, *id, pool), shell_word(site->key_to_return, pool),
                        shell_word(slurm_kept_folder(&site->slurm, *id, pool), pool)));
    }
}

static void forget_ended(struct pilot_site *site, struct pilots listed, struct pool *pool)
{
    const char *failure = NULL;
    for (size_t i = site->tracked.count; i-- > 0;) {
        struct tracked_pilot seen = site->tracked.at[i];
        if (is_listed(listed, seen.pilot.id))
            continue;
        vec_remove(&site->tracked, i);
        print_event(site, seen.pilot.id, "ended", "");
        if (!seen.has_joined && !seen.withdrawn_at)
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
    if (!site->estimated_at || now - site->estimated_at > ESTIMATE_LIFE_US) {
        if (!slurm_expect(&site->slurm, site->slurm.site->slurm->pilot_cores, &site->estimated_wait_us,
                          &error)) {
            back_off(site, error.text);
            return NEVER;
        }
        site->estimated_at = now;
    }
    return site->estimated_wait_us >= 0 ? site->estimated_wait_us : site->cost.queue_wait_us;
}

struct provision_site pilot_site_poll(struct pilot_site *site, const struct status *status, bool is_needed,
                                      struct pool *pool)
{
    struct provision_site view = {.site = site->slurm.site, .cost = &site->cost, .wait_us = NEVER};
    if (site->has_listed && !site->tracked.count && (!is_needed || clock_now() < site->retry_at))
        return view;
    struct slurm_listing listing;
    struct error error;
    if (!slurm_list(&site->slurm, pool, &listing, &error)) {
        if (clock_now() >= site->retry_at)
            back_off(site, error.text);
        return view;
    }
    site->has_listed = true;
    struct pilots listed = listing.pilots;
    forget_ended(site, listed, pool);
    if (!pilot_keys_follow(site->keys, &site->slurm, listed, &error))
        back_off(site, error.text);
    report_kept_folders(site, &listing, pool);
    bool *is_idle = pool_alloc(pool, listed.count, sizeof *is_idle);
    view.is_idle = is_idle;
    view.pilots.at = pool_alloc(pool, listed.count, sizeof *listed.at);
    for (const struct pilot *pilot = listed.at; pilot < listed.at + listed.count; pilot++) {
        struct tracked_pilot *seen = track(site, *pilot);
        if (pilot->is_running)
            watch_running(site, seen, status, pool);
        if (!pilot->is_running && !pilot->is_ending && !seen->was_reported &&
            strstr(pilot->reason, "Limit")) {
            seen->was_reported = true;
            print_event(site, pilot->id, "held", pool_format(pool, "for Slurm's reason %s", pilot->reason));
        }
        if (seen->withdrawn_at && pilot->is_running)
            view.leaving_cores += pilot->cores;
        if (seen->withdrawn_at || pilot->is_ending)
            continue;
        is_idle[view.pilots.count] = clock_now() - seen->worked_at >= site->idle_us;
        view.pilots.at[view.pilots.count++] = *pilot;
    }
    view.wait_us = is_needed ? expected_wait_us(site) : NEVER;
    return view;
}

/* A signal would make a member leave even if no disk took its copies, so Slurm hears only of the others. */
static bool withdraw(struct pilot_site *site, struct pilots pilots, const struct status *status,
                     const char *why)
{
    struct pool pool = {0};
    struct pilots outside = {.at = pool_alloc(&pool, pilots.count, sizeof *pilots.at)};
    for (const struct pilot *pilot = pilots.at; pilot < pilots.at + pilots.count; pilot++)
        if (!pilot->is_ending && !find_node(site, status, pilot->id))
            outside.at[outside.count++] = *pilot;
    struct error error;
    bool ok = !outside.count || slurm_withdraw(&site->slurm, outside, &error);
    if (!ok)
        console_say("%s: cannot withdraw pilots: %s", site->slurm.site->name, error.text);
    for (const struct pilot *pilot = pilots.at; pilot < pilots.at + pilots.count; pilot++) {
        bool is_outside = is_listed(outside, pilot->id);
        if (pilot->is_ending || (is_outside && !ok))
            continue;
        track(site, *pilot)->withdrawn_at = clock_now();
        const char *caveat = "; it cannot be drained now, so if it stores data it stays until its time is up";
        print_event(site, pilot->id, "withdrawn",
                    pool_format(&pool, "%s%s", why, is_outside && pilot->is_running ? caveat : ""));
    }
    pool_free(&pool);
    return ok;
}

void pilot_site_act(struct pilot_site *site, const struct provision_site *decision,
                    const struct status *status, struct words joins)
{
    const char *join = site->slurm.site->slurm->join;
    struct pool pool = {0};
    withdraw(site, decision->to_withdraw, status, "as there is no work for it");
    for (size_t i = 0; i < decision->to_submit.count; i++) {
        struct pilot pilot = decision->to_submit.at[i];
        struct error error;
        if (!slurm_submit(&site->slurm, join ? (struct words){.at = &join, .count = 1} : joins, &pilot,
                          &error)) {
            back_off(site, error.text);
            break;
        }
        track(site, pilot);
        if (!pilot_keys_give(site->keys, &site->slurm, pilot.id, &error))
            back_off(site, error.text);
        const char *when = pilot.after
                               ? pool_format(&pool, "to follow pilot %" PRId64, pilot.after)
                               : pool_format(&pool, "expected in %s", units_duration(decision->wait_us).text);
        print_event(site, pilot.id, "submitted",
                    pool_format(&pool, "with %" PRId64 " core%s, %s", pilot.cores,
                                pilot.cores == 1 ? "" : "s", when));
    }
    pool_free(&pool);
}

static struct cluster_pilot report_pilot(const struct tracked_pilot *seen, const char *prefix,
                                         struct pool *pool)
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
        .pilots = pool_alloc(pool, site->tracked.count, sizeof *cluster.pilots),
    };
    vec_each (seen, &site->tracked) {
        if (seen->withdrawn_at || seen->pilot.is_ending || seen->pilot.after)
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

bool pilot_site_withdraw_all(struct pilot_site *site, const struct status *status)
{
    struct pool pool = {0};
    struct slurm_listing listing;
    struct error error;
    site->retry_at = NEVER;
    bool ok = slurm_list(&site->slurm, &pool, &listing, &error);
    if (ok)
        report_kept_folders(site, &listing, &pool);
    else
        console_say("%s: %s", site->slurm.site->name, error.text);
    ok = ok && withdraw(site, listing.pilots, status, "as gridctl pilot ends");
    if (!ok)
        console_say("%s: to end what is left, drain the pilots that gridtop shows, and then run there: "
                    "scancel --name=%s",
                    site->slurm.site->name, site->slurm.job_name);
    if (ok && status && listing.pilots.count &&
        !(slurm_list(&site->slurm, &pool, &listing, &error) &&
          pilot_keys_follow(site->keys, &site->slurm, listing.pilots, &error)))
        console_say("%s: cannot end the pilots' keys: %s", site->slurm.site->name, error.text);
    pool_free(&pool);
    return ok;
}

void pilot_site_free(struct pilot_site *site)
{
    vec_free(&site->tracked);
    vec_free(&site->told_kept);
}
