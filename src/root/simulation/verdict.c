#include "root/simulation/verdict.h"

#include "root/state/bars.h"

#include <inttypes.h>

static bool is_present(const struct grid *grid, struct subdomain device)
{
    const struct node_report *node_report = grid_node_report(grid, device.node);
    return node_report && device.device >= 0 && (size_t)device.device < node_report->devices_count;
}

/* Any device of that node counts, as credits do not tell them apart. */
static bool has_had_part(const struct balance *balance, uint64_t node)
{
    const struct grid *grid = balance->attempt->grid;
    const char *name = graph_find(grid->peers->graph, node)->name;
    job_list sharers = jobs_of_dataset(grid->jobs, balance->attempt->entry->record->dataset);
    vec_each (entry, &sharers)
        for (size_t i = 0; i < (*entry)->record->credits_count; i++)
            if (!strcmp((*entry)->record->credits[i].name, name))
                return true;
    return balance_uses(balance, node);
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
    }
    outbox_log(grid->out, "job %" PRId64 ": %s", balance->attempt->entry->record->id, sentence.cause);
    pool_free(&pool);
    return sentence;
}
