/* `gridctl pilot`: round after round, compares the grid's work with the pilots in each cluster's queue. */
#include "base/random.h"
#include "cli/console.h"
#include "gridctl/commands.h"
#include "gridctl/pilot_site.h"
#include "job/text.h"
#include "os/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>

/* From a pilot's start until it can compute, with a kernel to compile. */
#define WARM_UP_US (15 * SECOND)
/* A root that misses our last report stops counting on the clusters by itself, a little later. */
#define LAST_REPORT_PATIENCE_US (2 * SECOND)
/* For the root to mark the last pilots as leaving; their hand-over needs nobody to wait for it. */
#define LAST_DRAIN_PATIENCE_US (10 * SECOND)
#define LAST_DRAIN_GAP_US (50 * MILLISECOND)
enum { MOST_JOINS = 3 };

struct harbour {
    struct common common;
    int64_t every_us, idle_us;
    struct pool pool;
    struct contact *contact;
    VEC(struct pilot_site) sites;
    struct map appetites; /* by spec hash; in the pool */
};

static const char *real_path(const char *path, struct pool *pool, struct error *error)
{
    char *real = pool_alloc(pool, PATH_MAX, 1);
    if (realpath(path, real))
        return real;
    error_format(error, EXIT_BAD_INPUT, "%s: %s", path, strerror(errno));
    return NULL;
}

/* A cluster that is reached without ssh is taken to share this machine's files. Any other gets a copy of the
 * key, unless it has one. */
static bool open_site(struct harbour *h, struct pilot_site *site, const char *key_file, const char *program,
                      struct error *error)
{
    struct slurm *slurm = &site->slurm;
    const struct site_slurm *s = slurm->site->slurm;
    char *key = text_read_file(key_file, &h->pool, error);
    if (!key)
        return false;
    key = text_trim(key);
    /* The same command again finds its pilots by this name. */
    uint64_t hash = hash_pair(hash_pair(hash_text(key), hash_text(h->common.grid ? h->common.grid : "")),
                              hash_text(slurm->site->name));
    slurm->job_name = pool_format(&h->pool, "gridnode-%08" PRIx32, (uint32_t)hash);
    slurm->gridnode = s->gridnode ? s->gridnode
                      : s->ssh    ? "gridnode"
                               : pool_format(&h->pool, "%s/gridnode", dirname(pool_text(&h->pool, program)));
    slurm->key_file = s->key ? s->key
                      : s->ssh
                          ? pool_format(&h->pool, "%s/%s.key", slurm_folder(slurm->site), slurm->job_name)
                          : key_file;
    if (!slurm_prepare(slurm, s->ssh && !s->key ? key : NULL, error)) {
        error->code = EXIT_BAD_INPUT;
        return error_prefix(error, "%s", slurm->site->name);
    }
    return true;
}

static bool read_sites(struct harbour *h, const char *path, struct error *error)
{
    struct sites sites;
    if (!sites_read(path, &h->pool, &sites, error))
        return false;
    for (size_t i = 0; i < sites.count; i++)
        if (sites.at[i].slurm)
            vec_push(&h->sites, (struct pilot_site){.slurm = {.site = &sites.at[i]},
                                                    .cost = sites.costs[i],
                                                    .json = h->common.json,
                                                    .idle_us = h->idle_us});
    return h->sites.count ||
           error_set(error, EXIT_BAD_INPUT,
                     "%s: no site has a 'slurm' key; add one, as in slurm: {partition: main}", path);
}

/* Tells the root what the queues are doing, and takes over the costs that it has learnt. */
static bool compare_notes(struct harbour *h, struct pool *pool, struct error *error)
{
    struct pilot_report report = {.round_us = h->every_us};
    report.clusters = pool_alloc(pool, h->sites.count, sizeof *report.clusters);
    vec_each (site, &h->sites)
        report.clusters[report.clusters_count++] = pilot_site_report(site, pool);
    const struct pilot_report *answer = contact_ask(
        h->contact, (struct request){.type = MSG_PILOT_REPORT, .body = &report, .answer = MSG_PILOT_REPORT},
        pool, error);
    for (size_t i = 0; answer && i < answer->clusters_count && i < h->sites.count; i++)
        pilot_site_learn(&h->sites.at[i], &answer->clusters[i]);
    return answer;
}

static bool open_harbour(struct harbour *h, const char *path, struct error *error)
{
    if (!read_sites(h, path, error))
        return false;
    int interrupt_fd = tool_interrupt_fd();
    h->contact = tool_connect(h->common.grid, h->common.key_file, error);
    if (!h->contact)
        return false;
    contact_watch(h->contact, interrupt_fd, -1);
    char *given = key_path(h->common.key_file);
    const char *key_file = real_path(given, &h->pool, error),
               *program = real_path("/proc/self/exe", &h->pool, error);
    free(given);
    /* The grid is asked first, so that a wrong key goes to no cluster. */
    if (!key_file || !program || !contact_status(h->contact, &h->pool, error))
        return false;
    vec_each (site, &h->sites)
        if (!open_site(h, site, key_file, program, error))
            return false;
    if (!compare_notes(h, &h->pool, error))
        return false;
    vec_each (site, &h->sites)
        console_say("%s: a queue wait of %s, %s and a speed of %.3g are expected; pilots are jobs named %s",
                    site->slurm.site->name, units_duration(site->cost.queue_wait_us).text,
                    units_rate(site->cost.bytes_per_second).text, site->cost.speed, site->slurm.job_name);
    return true;
}

static bool learn_appetite(struct harbour *h, const struct job_record *record, struct pool *pool,
                           struct error *error)
{
    struct buf *spec = NULL;
    struct poll poll = {.job.job_key = record->job_key};
    const struct news *news = contact_ask(
        h->contact,
        (struct request){.type = MSG_POLL, .body = &poll, .answer = MSG_NEWS, .answer_bulk = &spec}, pool,
        error);
    struct appetite appetite;
    if (news && spec && demand_appetite(spec->data, spec->size, &appetite, error))
        map_put(&h->appetites, news->job.record.spec_hash,
                pool_copy(&h->pool, &appetite, 1, sizeof appetite));
    buf_unref(spec);
    return news || error->code == EXIT_JOB_FAILED; /* the job was forgotten meanwhile */
}

/* Pilots join through members that will still be there when the queue lets them start. */
static struct words lasting_members(const struct status *status, struct pool *pool)
{
    struct words joins = {.at = pool_alloc(pool, MOST_JOINS, sizeof *joins.at)};
    for (size_t i = 0; i < status->nodes_count && joins.count < MOST_JOINS; i++)
        if (!status->nodes[i].node.transient)
            joins.at[joins.count++] = status->nodes[i].node.address;
    if (!joins.count)
        joins.at[joins.count++] = status->nodes[0].node.address;
    return joins;
}

/* The answer comes only once a node has left, which may take all of its time. So nobody waits for it, and the
 * next status shows whether the order arrived. Returns false while a withdrawn pilot is not yet leaving. */
static bool drain_withdrawn(struct harbour *h, const struct status *status)
{
    bool all_leave = true;
    for (size_t i = 0; i < status->nodes_count; i++) {
        const struct node_status *node = &status->nodes[i];
        vec_each (site, &h->sites) {
            if (!pilot_site_has_withdrawn(site, node))
                continue;
            struct command drain = {.verb = COMMAND_DRAIN, .node = node->node.name};
            contact_send(h->contact, status->nodes[0].node.address, LANE_CONTROL,
                         (struct request){.type = MSG_COMMAND, .body = &drain});
            all_leave &= node->node.leaving;
        }
    }
    return all_leave;
}

static bool run_round(struct harbour *h, struct pool *pool, struct error *error)
{
    const struct status *status = contact_status(h->contact, pool, error);
    if (!status || !status->from_root || !status->nodes_count)
        return status;
    for (size_t i = 0; i < status->jobs_count; i++) {
        const struct job_record *record = &status->jobs[i].record;
        if (job_state_is_active(record->state) && !map_get(&h->appetites, record->spec_hash) &&
            !learn_appetite(h, record, pool, error))
            return false;
    }
    struct map pilot_nodes = {0};
    vec_each (site, &h->sites)
        pilot_site_mark_nodes(site, status, &pilot_nodes);
    struct demand demand = demand_of(status, &h->appetites, &pilot_nodes);
    map_free(&pilot_nodes);

    struct fleet_site *views = pool_alloc(pool, h->sites.count, sizeof *views);
    for (size_t i = 0; i < h->sites.count; i++)
        views[i] = pilot_site_survey(&h->sites.at[i], status, demand.cores > 0 || demand.nodes > 0, pool);
    fleet_decide(views, h->sites.count, demand, h->every_us + WARM_UP_US, pool);
    for (size_t i = 0; i < h->sites.count; i++)
        pilot_site_act(&h->sites.at[i], &views[i], status, lasting_members(status, pool));
    drain_withdrawn(h, status);
    return compare_notes(h, pool, error);
}

static bool drain_last_pilots(struct harbour *h)
{
    struct error ignored;
    int64_t deadline = clock_now() + LAST_DRAIN_PATIENCE_US;
    do {
        const struct status *status = contact_status(h->contact, &h->pool, &ignored);
        if (status && drain_withdrawn(h, status))
            return true;
    } while (clock_now() < deadline && contact_sleep(h->contact, LAST_DRAIN_GAP_US, &ignored));
    console_say("the grid has not confirmed that the pilots leave; drain those that gridtop shows");
    return false;
}

/* Returns false if a pilot may not have been told to go. */
static bool withdraw_all(struct harbour *h)
{
    struct error ignored;
    contact_set_patience(h->contact, LAST_REPORT_PATIENCE_US);
    const struct status *status = contact_status(h->contact, &h->pool, &ignored);
    if (status && !status->from_root)
        status = NULL; /* only a root can drain */
    bool is_tidy = true;
    vec_each (site, &h->sites)
        is_tidy &= pilot_site_withdraw_all(site, status);
    if (!status)
        return is_tidy;
    compare_notes(h, &h->pool, &ignored);
    return drain_last_pilots(h) && is_tidy;
}

/* Ends only on a signal or when the grid is lost. */
static void keep_pilots(struct harbour *h, struct error *error)
{
    for (bool goes_on = true; goes_on;) {
        struct pool pool = {0};
        goes_on = run_round(h, &pool, error) && contact_sleep(h->contact, h->every_us, error);
        pool_free(&pool);
    }
    if (!withdraw_all(h) && error->code == EXIT_INTERRUPTED)
        error_format(error, EXIT_JOB_FAILED, "some pilots may be left in their queues");
}

int pilot_main(int argc, char **argv)
{
    struct harbour h = {.every_us = 15 * SECOND, .idle_us = MINUTE};
    const struct option_row rows[] = {
        {"--every", "DURATION", "how often to look at the grid and the queues; default 15s",
         .duration = &h.every_us, .low = 100 * MILLISECOND, .high = HOUR},
        {"--idle", "DURATION", "how long a pilot may be without work before it is withdrawn; default 1m",
         .duration = &h.idle_us, .high = DAY},
        COMMON_ROWS(h.common),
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
    if (open_harbour(&h, path, &error))
        keep_pilots(&h, &error);
    vec_each (site, &h.sites)
        pilot_site_free(site);
    vec_free(&h.sites);
    map_free(&h.appetites);
    contact_close(h.contact);
    pool_free(&h.pool);
    return console_fail(&error);
}
