/* `gridctl pilot`: round after round, compares the grid's work with the pilots in each cluster's queue. */
#include "base/random.h"
#include "cli/console.h"
#include "gridctl/commands.h"
#include "gridctl/pilot_site.h"
#include "os/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>

/* From a pilot's start until it can compute, with a kernel to compile. */
#define WARM_UP_US (15 * SECOND)
/* A root that misses our last report stops counting on the clusters by itself, a little later. */
#define LAST_REPORT_TIMEOUT_US (2 * SECOND)
/* For the root to mark the last pilots as leaving; their transfer needs nobody to wait for it. */
#define LAST_DRAIN_TIMEOUT_US (10 * SECOND)
#define KEYS_TIMEOUT_US (10 * SECOND)
#define LAST_DRAIN_GAP_US (50 * MILLISECOND)
enum { MOST_JOINS = 3 };

struct pilot_manager {
    struct common common;
    int64_t every_us, idle_us;
    struct pool pool;
    struct key key;
    struct contact *contact;
    struct key_office keys; /* with a contact of its own, whose waits must not use an interrupt up */
    VEC(struct pilot_site) sites;
    struct map job_sizes; /* by spec hash; in the pool */
};

static const char *real_path(const char *path, struct pool *pool, struct error *error)
{
    char *real = pool_alloc(pool, PATH_MAX, 1);
    if (realpath(path, real))
        return real;
    error_format(error, EXIT_BAD_INPUT, "%s: %s", path, strerror(errno));
    return NULL;
}

/* A cluster that is reached without ssh is taken to share this machine's files. */
static bool open_site(struct pilot_manager *manager, struct pilot_site *site, const char *key_file,
                      const char *program, struct error *error)
{
    struct slurm *slurm = &site->slurm;
    const struct site_slurm *s = slurm->site->slurm;
    const char *key = key_text(&manager->key, &manager->pool);
    /* The same command again finds its pilots by this name. */
    uint64_t hash =
        hash_pair(hash_pair(hash_text(key), hash_text(manager->common.grid ? manager->common.grid : "")),
                  hash_text(slurm->site->name));
    slurm->job_name = pool_format(&manager->pool, "gridnode-%08" PRIx32, (uint32_t)hash);
    slurm->gridnode =
        s->gridnode ? s->gridnode
        : s->ssh    ? "gridnode"
                    : pool_format(&manager->pool, "%s/gridnode", dirname(pool_text(&manager->pool, program)));
    site->keys = &manager->keys;
    site->key_to_return = s->key ? s->key : s->ssh ? "MACHINE-KEY" : key_file;
    if (!slurm_prepare(slurm, error)) {
        error->code = EXIT_BAD_INPUT;
        return error_prefix(error, "%s", slurm->site->name);
    }
    return true;
}

static bool read_sites(struct pilot_manager *manager, const char *path, struct error *error)
{
    struct sites sites;
    if (!sites_read(path, &manager->pool, &sites, error))
        return false;
    for (size_t i = 0; i < sites.count; i++)
        if (sites.at[i].slurm)
            vec_push(&manager->sites, (struct pilot_site){.slurm = {.site = &sites.at[i]},
                                                          .cost = sites.costs[i],
                                                          .json = manager->common.json,
                                                          .idle_us = manager->idle_us});
    return manager->sites.count ||
           error_set(error, EXIT_BAD_INPUT,
                     "%s: no site has a 'slurm' key; add one, as in slurm: {partition: main}", path);
}

/* Tells the root what the queues are doing, and takes over the costs that it has learnt. */
static bool exchange_reports(struct pilot_manager *manager, struct pool *pool, struct error *error)
{
    struct pilot_report report = {.round_us = manager->every_us};
    report.clusters = pool_alloc(pool, manager->sites.count, sizeof *report.clusters);
    vec_each (site, &manager->sites)
        report.clusters[report.clusters_count++] = pilot_site_report(site, pool);
    const struct pilot_report *answer = contact_ask(
        manager->contact,
        (struct request){.type = MSG_PILOT_REPORT, .body = &report, .answer = MSG_PILOT_REPORT}, pool, error);
    for (size_t i = 0; answer && i < answer->clusters_count && i < manager->sites.count; i++)
        pilot_site_learn(&manager->sites.at[i], &answer->clusters[i]);
    return answer;
}

static bool open_keys(struct pilot_manager *manager, struct error *error)
{
    struct contact *contact = contact_open(contact_member(manager->contact), &manager->key, error);
    if (contact)
        contact_set_patience(contact, KEYS_TIMEOUT_US);
    return contact && key_office_open(&manager->keys, contact, &manager->key, error);
}

static bool open_manager(struct pilot_manager *manager, const char *path, struct error *error)
{
    if (!read_sites(manager, path, error))
        return false;
    int interrupt_fd = tool_interrupt_fd();
    if (tool_read_key(manager->common.key_file, &manager->key, error))
        manager->contact = contact_open(manager->common.grid, &manager->key, error);
    if (!manager->contact)
        return false;
    contact_watch(manager->contact, interrupt_fd, -1);
    char *given = key_path(manager->common.key_file);
    const char *key_file = real_path(given, &manager->pool, error),
               *program = real_path("/proc/self/exe", &manager->pool, error);
    free(given);
    if (!key_file || !program || !contact_status(manager->contact, &manager->pool, error) ||
        !open_keys(manager, error))
        return false;
    vec_each (site, &manager->sites)
        if (!open_site(manager, site, key_file, program, error))
            return false;
    if (!exchange_reports(manager, &manager->pool, error))
        return false;
    vec_each (site, &manager->sites)
        console_say("%s: a queue wait of %s, %s and a speed of %.3g are expected; pilots are jobs named %s",
                    site->slurm.site->name, units_duration(site->cost.queue_wait_us).text,
                    units_rate(site->cost.bytes_per_second).text, site->cost.speed, site->slurm.job_name);
    return true;
}

static bool fetch_job_size(struct pilot_manager *manager, const struct job_record *record, struct pool *pool,
                           struct error *error)
{
    struct buf *spec = NULL;
    struct poll poll = {.job.job_key = record->job_key};
    const struct news *news = contact_ask(
        manager->contact,
        (struct request){.type = MSG_POLL, .body = &poll, .answer = MSG_NEWS, .answer_bulk = &spec}, pool,
        error);
    struct job_size job_size;
    if (news && spec && demand_job_size(spec->data, spec->size, &job_size, error))
        map_put(&manager->job_sizes, news->job.record.spec_hash,
                pool_copy(&manager->pool, &job_size, 1, sizeof job_size));
    buf_unref(spec);
    return news || error->code == EXIT_JOB_FAILED; /* the job was forgotten meanwhile */
}

/* Pilots join through members that will still be there when the queue lets them start. */
static struct words lasting_members(const struct status *status, struct pool *pool)
{
    struct words joins = {.at = pool_alloc(pool, MOST_JOINS, sizeof *joins.at)};
    for (size_t i = 0; i < status->nodes_count && joins.count < MOST_JOINS; i++)
        if (!status->nodes[i].node.transient && !relay_is_hidden(status->nodes[i].node.address))
            joins.at[joins.count++] = status->nodes[i].node.address;
    if (!joins.count)
        joins.at[joins.count++] = status->nodes[0].node.address;
    return joins;
}

/* The answer comes only once a node has left, which may take all of its time. So nobody waits for it, and the
 * next status shows whether the order arrived. Returns false while a withdrawn pilot is not yet leaving. */
static bool drain_withdrawn(struct pilot_manager *manager, const struct status *status)
{
    bool all_leave = true;
    for (size_t i = 0; i < status->nodes_count; i++) {
        const struct node_status *node = &status->nodes[i];
        vec_each (site, &manager->sites) {
            if (!pilot_site_has_withdrawn(site, node))
                continue;
            struct command drain = {.verb = COMMAND_DRAIN, .node = node->node.name, .user = "gridctl pilot"};
            contact_send(manager->contact, status->nodes[0].node.address, LANE_CONTROL,
                         (struct request){.type = MSG_COMMAND, .body = &drain});
            all_leave &= node->node.leaving;
        }
    }
    return all_leave;
}

static bool run_round(struct pilot_manager *manager, struct pool *pool, struct error *error)
{
    const struct status *status = contact_status(manager->contact, pool, error);
    if (!status || !status->from_root || !status->nodes_count)
        return status;
    for (size_t i = 0; i < status->jobs_count; i++) {
        const struct job_record *record = &status->jobs[i].record;
        if (job_state_is_active(record->state) && !map_get(&manager->job_sizes, record->spec_hash) &&
            !fetch_job_size(manager, record, pool, error))
            return false;
    }
    contact_learn(manager->keys.contact, status->nodes[0].node.address);
    struct map pilot_nodes = {0};
    vec_each (site, &manager->sites)
        pilot_site_mark_nodes(site, status, &pilot_nodes);
    struct demand demand = demand_of(status, &manager->job_sizes, &pilot_nodes);
    map_free(&pilot_nodes);

    struct provision_site *views = pool_alloc(pool, manager->sites.count, sizeof *views);
    for (size_t i = 0; i < manager->sites.count; i++)
        views[i] = pilot_site_poll(&manager->sites.at[i], status, demand.cores > 0 || demand.nodes > 0, pool);
    provision_decide(views, manager->sites.count, demand, manager->every_us + WARM_UP_US, pool);
    for (size_t i = 0; i < manager->sites.count; i++)
        pilot_site_act(&manager->sites.at[i], &views[i], status, lasting_members(status, pool));
    drain_withdrawn(manager, status);
    return exchange_reports(manager, pool, error);
}

static bool drain_last_pilots(struct pilot_manager *manager)
{
    struct error ignored;
    int64_t deadline = clock_now() + LAST_DRAIN_TIMEOUT_US;
    do {
        const struct status *status = contact_status(manager->contact, &manager->pool, &ignored);
        if (status && drain_withdrawn(manager, status))
            return true;
    } while (clock_now() < deadline && contact_sleep(manager->contact, LAST_DRAIN_GAP_US, &ignored));
    console_say("the grid has not confirmed that the pilots leave; drain those that gridtop shows");
    return false;
}

/* Returns false if a pilot may not have been told to go. */
static bool withdraw_all(struct pilot_manager *manager)
{
    struct error ignored;
    contact_set_patience(manager->contact, LAST_REPORT_TIMEOUT_US);
    const struct status *status = contact_status(manager->contact, &manager->pool, &ignored);
    if (status && !status->from_root)
        status = NULL; /* only a root can drain */
    bool all_withdrawn = true;
    vec_each (site, &manager->sites)
        all_withdrawn &= pilot_site_withdraw_all(site, status);
    if (!status)
        return all_withdrawn;
    exchange_reports(manager, &manager->pool, &ignored);
    return drain_last_pilots(manager) && all_withdrawn;
}

/* Ends only on a signal or when the grid is lost. */
static void keep_pilots(struct pilot_manager *manager, struct error *error)
{
    for (bool goes_on = true; goes_on;) {
        struct pool pool = {0};
        goes_on =
            run_round(manager, &pool, error) && contact_sleep(manager->contact, manager->every_us, error);
        pool_free(&pool);
    }
    if (!withdraw_all(manager) && error->code == EXIT_INTERRUPTED)
        error_format(error, EXIT_JOB_FAILED, "some pilots may be left in their queues");
}

int pilot_main(int argc, char **argv)
{
    struct pilot_manager manager = {.every_us = 15 * SECOND, .idle_us = MINUTE};
    const struct option_row rows[] = {
        {"--every", "DURATION", "how often to look at the grid and the queues; default 15s",
         .duration = &manager.every_us, .low = 100 * MILLISECOND, .high = HOUR},
        {"--idle", "DURATION", "how long a pilot may be without work before it is withdrawn; default 1m",
         .duration = &manager.idle_us, .high = DAY},
        COMMON_ROWS(manager.common),
    };
    const struct usage usage = {
        .program = "gridctl pilot",
        .operands = "SITES",
        .about = "Keeps Slurm jobs that join the grid queued on the clusters of a sites file, while "
                 "there is work for them. Ctrl-C withdraws them all.",
        .least_operands = 1,
        .most_operands = 1,
        .rows = rows,
        .rows_count = COUNT_OF(rows)};
    const char *path = NULL;
    int exit_code;
    if (!options_read(&usage, argc, argv, &path, &exit_code))
        return exit_code;
    struct error error;
    if (open_manager(&manager, path, &error))
        keep_pilots(&manager, &error);
    vec_each (site, &manager.sites)
        pilot_site_free(site);
    vec_free(&manager.sites);
    map_free(&manager.job_sizes);
    key_office_keep_ring(&manager.keys, manager.common.key_file, &(struct error){0});
    key_office_close(&manager.keys);
    contact_close(manager.keys.contact);
    contact_close(manager.contact);
    pool_free(&manager.pool);
    return console_fail(&error);
}
