#include "gridctl/topology/grid.h"

#include "base/units.h"
#include "cli/describe.h"
#include "cli/plain.h"
#include "cli/table.h"
#include "gridctl/topology/bottleneck.h"
#include "gridctl/topology/dot.h"
#include "job/text.h"

#include <inttypes.h>

enum { NAME_COLUMNS = 20 };

struct grid_report {
    const struct status *status;
    const struct plan *plan; /* NULL with no job */
    double measured_step_us; /* 0 unless that job is running */
    struct analysis analysis;
};

/* Leaves the report without a plan if no simulation runs. */
static bool take_running_job(struct contact *contact, struct grid_report *report, struct pool *pool,
                             struct error *error)
{
    for (size_t i = 0; !report->plan && i < report->status->jobs_count; i++) {
        const struct job_status *job = &report->status->jobs[i];
        if (job->record.state != JOB_RUNNING || job->cells_per_second <= 0)
            continue;
        struct buf *spec = NULL;
        struct request request = {.type = MSG_POLL,
                                  .body = &(struct poll){.job.job_key = job->record.job_key},
                                  .answer = MSG_NEWS,
                                  .answer_bulk = &spec};
        if (!contact_ask(contact, request, pool, error))
            return error_prefix(error, "cannot read the running job, so name a file with --job");
        const struct job *decoded = spec ? job_decode(spec->data, spec->size, pool, error) : NULL;
        buf_unref(spec);
        if (!decoded)
            return error_set(error, EXIT_NO_GRID, "cannot read the running job; name its file with --job");
        report->plan = plan_make(decoded, pool);
        report->measured_step_us = (double)report->plan->cells / job->cells_per_second * SECOND;
    }
    return true;
}

// clang-format off
static json_t *job_json(const struct grid_report *report)
{
    const struct analysis *analysis = &report->analysis;
    json_t *upgrades = json_array();
    for (size_t i = 0; i < analysis->upgrades_count; i++)
        json_array_append_new(upgrades, json_pack("{so so}",
            "change", plain_json(analysis->upgrades[i].text),
            "step_seconds", describe_measured(analysis->upgrades[i].step_us / SECOND)));
    return json_pack("{so so so so so}",
        "name", plain_json(report->plan->job->name),
        "step_seconds", describe_measured(analysis->step_us / SECOND),
        "measured_step_seconds", describe_measured(report->measured_step_us / SECOND),
        "efficiency", describe_measured(analysis->efficiency),
        "remedies", upgrades);
}

static void print_json(const struct grid_report *report)
{
    const struct status *status = report->status;
    const struct analysis *analysis = &report->analysis;
    json_t *links = json_array(), *zones = json_array();
    for (const struct node_status *node = status->nodes; node < status->nodes + status->nodes_count; node++)
        json_array_append_new(links, json_pack("{so so so so so so}",
            "node", plain_json(node->node.name),
            "zone", plain_json(node->node.zone),
            "weight", describe_number(node->node.weight),
            "bytes_per_second", describe_measured(node->link_rate),
            "delay_us", describe_measured((double)node->link_delay_us),
            "load", describe_number(node->link_load)));
    for (const struct zone_links *zone = analysis->zones; zone < analysis->zones + analysis->zones_count; zone++)
        json_array_append_new(zones, json_pack("{so sI so so so}",
            "name", plain_json(zone->name),
            "nodes", (json_int_t)zone->nodes,
            "weight", describe_number(zone->weight),
            "slowest_bytes_per_second", describe_measured(zone->slowest_rate),
            "greatest_delay_us", describe_measured((double)zone->greatest_delay_us)));
    describe_print(json_pack("{so so so so}",
        "links", links,
        "zones", zones,
        "bottleneck", analysis->bottleneck ? plain_json(analysis->bottleneck->node.name) : json_null(),
        "job", analysis->step_us > 0 ? job_json(report) : json_null()));
}
// clang-format on

static const char *plain(const char *text, struct pool *pool)
{
    char *copy = pool_text(pool, text);
    text_make_plain(copy, '?');
    return copy;
}

static struct phrase known_delay(int64_t us)
{
    return us > 0 ? units_delay((double)us) : (struct phrase){"-"};
}

static void print_links(const struct grid_report *report, struct pool *pool)
{
    const struct status *status = report->status;
    const struct analysis *analysis = &report->analysis;
    struct table table = {.pool = pool, .is_unicode = true};
    puts("\nNODE                 ZONE                   WEIGHT    LINK RATE     DELAY  LOAD");
    for (const struct node_status *node = status->nodes; node < status->nodes + status->nodes_count; node++) {
        table_add(&table, STYLE_PLAIN, NAME_COLUMNS, "%s", node->node.name);
        table_add(&table, STYLE_PLAIN, NAME_COLUMNS, "%s", node->node.zone);
        table_add(&table, STYLE_PLAIN, 0, "%8s %12s %9s %4.0f%%", units_count(node->node.weight).text,
                  units_rate(node->link_rate).text, known_delay(node->link_delay_us).text,
                  100 * node->link_load);
        table_print(table_end_line(&table), stdout);
    }
    puts("\nZONE                 NODES   WEIGHT SLOWEST LINK MOST DELAY");
    for (const struct zone_links *zone = analysis->zones; zone < analysis->zones + analysis->zones_count;
         zone++) {
        table_add(&table, STYLE_PLAIN, NAME_COLUMNS, "%s", zone->name);
        table_add(&table, STYLE_PLAIN, 0, "%5" PRId64 " %8s %12s %10s", zone->nodes,
                  units_count(zone->weight).text, units_rate(zone->slowest_rate).text,
                  known_delay(zone->greatest_delay_us).text);
        table_print(table_end_line(&table), stdout);
    }
}

static void print_prediction(const struct grid_report *report, struct pool *pool)
{
    const struct analysis *analysis = &report->analysis;
    printf("%s: a step should take %s, at %.0f%% efficiency", plain(report->plan->job->name, pool),
           units_delay(analysis->step_us).text, 100 * analysis->efficiency);
    if (report->measured_step_us > 0)
        printf("; it takes %s", units_delay(report->measured_step_us).text);
    if (analysis->bottleneck)
        printf(".\nThe bottleneck is the link to %s.\n", plain(analysis->bottleneck->node.name, pool));
    else
        puts(".\nNo measured link holds it back.");
    for (size_t i = 0; i < analysis->upgrades_count; i++)
        printf("%s %s: %s a step.\n", i ? "Then" : "What would help most is",
               plain(analysis->upgrades[i].text, pool), units_delay(analysis->upgrades[i].step_us).text);
}

static void print_text(const struct grid_report *report, bool explains, struct pool *pool)
{
    const struct node_status *slowest = report->analysis.bottleneck;
    if (report->analysis.step_us > 0)
        print_prediction(report, pool);
    else if (report->plan)
        puts("No node lends a device now, so nothing can be predicted.");
    else if (slowest)
        printf("The slowest link is the one to %s. Give --job to see whether that matters.\n",
               plain(slowest->node.name, pool));
    else
        puts("No link's rate is known yet: they are measured while a job runs on several nodes.");
    if (explains)
        print_links(report, pool);
    else
        puts("Add --explain for each node's link and each zone.");
}

bool topology_report_grid(const struct common *common, struct grid_query query, struct error *error)
{
    struct pool pool = {0};
    struct contact *contact = tool_connect(common->grid, common->key_file, error);
    struct grid_report report = {.status = contact ? contact_status(contact, &pool, error) : NULL,
                                 .plan = query.plan};
    bool ok =
        report.status &&
        (report.status->from_root ||
         error_set(error, EXIT_NO_GRID, "the root, which knows the links, does not answer; try again")) &&
        (query.draws || take_running_job(contact, &report, &pool, error));
    contact_close(contact);
    if (ok && query.draws) {
        dot_print_grid(report.status);
    } else if (ok) {
        report.analysis = bottleneck_analyse(report.status, report.plan, query.speed, &pool);
        if (common->json)
            print_json(&report);
        else
            print_text(&report, query.explains, &pool);
    }
    pool_free(&pool);
    return ok;
}
