#include "root/simulation/verdict.h"

#include "jobtable/transitions.h"
#include "proto/seat.h"
#include "root/state/bars.h"

#include <inttypes.h>

static bool is_present(const struct grid *grid, struct subdomain device)
{
    const struct node_report *node_report = grid_node_report(grid, device.node);
    return node_report && device.device >= 0 && (size_t)device.device < node_report->devices_count;
}

/* Any device of that node counts, as credits do not tell them apart. */
static bool credits(const struct job_record *record, const char *node)
{
    for (size_t i = 0; i < record->credits_count; i++)
        if (!strcmp(record->credits[i].name, node))
            return true;
    return false;
}

/* A job may have begun from the checkpoint of any other in its dataset. */
static bool has_credit_in(const struct grid *grid, uint64_t dataset, const struct node *node)
{
    job_list sharers = jobs_of_dataset(grid->jobs, dataset);
    vec_each (entry, &sharers)
        if (credits((*entry)->record, node->name))
            return true;
    return false;
}

static bool has_had_part(const struct balance *balance, uint64_t node)
{
    const struct grid *grid = balance->attempt->grid;
    return has_credit_in(grid, balance->attempt->entry->record->dataset,
                         graph_find(grid->peers->graph, node)) ||
           balance_uses(balance, node);
}

/* A seat's work since the last checkpoint has no credit yet. */
static bool has_worked_on(const struct grid *grid, const struct job_entry *entry, const struct node *node)
{
    return has_credit_in(grid, entry->record->dataset, node) ||
           (entry->activity.has_attempt && node_seat(node, entry->record->job_key).job_key);
}

/* A user's kernel can feign an error, and must not cost others their work. */
static bool is_in_doubt(const struct grid *grid, const struct job_entry *entry,
                        const struct job_record *finder, const struct node *node)
{
    const struct job_record *record = entry->record;
    return (job_state_is_active(record->state) || record->state == JOB_PAUSED) && !record->is_flow &&
           record->dataset != finder->dataset && (!entry->spec || job_is_audited(entry->spec->job)) &&
           (!finder->is_from_user || !strcmp(record->owner, finder->owner)) &&
           has_worked_on(grid, entry, node);
}

static void start_others_over(const struct attempt *attempt, const struct node *node, const char *device)
{
    struct grid *grid = attempt->grid;
    char *cause = mem_format("%s has worked on it, and computed wrongly in job %" PRId64
                             "; this job starts again from its input",
                             device, attempt->entry->record->id);
    id_list datasets = {0};
    vec_each (entry, &grid->jobs->all)
        if (is_in_doubt(grid, *entry, attempt->entry->record, node) &&
            !id_list_has(&datasets, (*entry)->record->dataset)) {
            vec_push(&datasets, (*entry)->record->dataset);
            outbox_log(grid->out, "job %" PRId64 ": %s", (*entry)->record->id, cause);
        }
    vec_each (dataset, &datasets)
        jobs_start_over(grid->jobs, *dataset, cause);
    vec_free(&datasets);
    free(cause);
}

/* A sample is a small part of a device's work, so one that errs now and then passes many audits. All that it
 * has ever computed is in doubt. */
struct sentence verdict_pass(const struct balance *balance, struct subdomain reporter,
                             const struct device_report *report)
{
    struct grid *grid = balance->attempt->grid;
    struct subdomain accused = report->fault == FAULT_UNSTEADY ? reporter : report->accused;
    bool is_known = is_present(grid, accused);
    struct pool pool = {0};
    const char *name =
        is_known ? bars_name_device(grid, accused.node, accused.device, &pool) : "a device that has left";
    struct sentence sentence;
    if (report->fault == FAULT_DISPUTE) {
        sentence.kind = SENTENCE_FAIL;
        sentence.cause = mem_format("%s and %s give different results after step %" PRId64
                                    ", and no third device could decide which is "
                                    "right. All results so far are discarded. Add a node, or take one of the "
                                    "two away, and submit the job "
                                    "again",
                                    bars_name_device(grid, reporter.node, reporter.device, &pool), name,
                                    report->steps.begin);
    } else {
        bool spoils = report->fault == FAULT_WRONG && (!is_known || has_had_part(balance, accused.node));
        sentence.kind = spoils ? SENTENCE_START_OVER : SENTENCE_ROLL_BACK;
        sentence.cause = mem_format("%s computed wrongly after step %" PRId64 "%s%s", name,
                                    report->steps.begin, is_known ? ", and is barred" : "",
                                    spoils ? "; the job starts again from its input" : "");
        if (is_known)
            bars_add(grid, accused.node, accused.device, balance->attempt->entry->record->id);
        if (is_known && report->fault == FAULT_WRONG)
            start_others_over(balance->attempt, graph_find(grid->peers->graph, accused.node), name);
    }
    outbox_log(grid->out, "job %" PRId64 ": %s", balance->attempt->entry->record->id, sentence.cause);
    pool_free(&pool);
    return sentence;
}
