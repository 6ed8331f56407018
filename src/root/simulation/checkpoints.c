/* When to save, and when a save counts. The root judges by the holders' reports alone. */
#include "predict/daly.h"
#include "root/simulation/coordinator.h"
#include "root/state/stored.h"

#include <assert.h>
#include <math.h>

enum { LOST_TIMEOUTS = 3 };
/* With fewer copies than wanted, a checkpoint counts once no more have come for this long. */
#define SETTLED_US SECOND
#define LOOK_GAP_US (250 * MILLISECOND)
/* What stands in until it is measured. */
#define NODE_LIFETIME_S (7.0 * 24 * 3600)
#define LEAST_LIFETIME_S 3600.0
#define DISK_BYTES_A_SECOND 100e6
/* Saving runs in the background, but is taken to cost at least this share of the time that it lasts. */
#define LEAST_COST_SHARE 0.1
#define LEAST_COST_S 0.02

void checkpoints_start(struct coordinator *coordinator)
{
    struct checkpoints *checkpoints = &coordinator->checkpoints;
    checkpoints->saving = checkpoints->reach = checkpoints->ready_to = -1;
    checkpoints->began_at = coordinator->root->out->now;
}

static int64_t interval_us(const struct coordinator *coordinator)
{
    const struct plan *plan = coordinator->spec->plan;
    const struct job_record *record = coordinator->entry->record;
    if (plan->job->checkpoint_every_us)
        return plan->job->checkpoint_every_us;
    double subdomains = (double)coordinator->assignment.subdomains_count,
           cost_s = coordinator->checkpoints.cost_s;
    if (!cost_s)
        cost_s = LEAST_COST_SHARE * (double)(plan->cells * plan->state.cell_bytes) / subdomains /
                 DISK_BYTES_A_SECOND;
    /* A guess, which counts as one failure and gives way as real ones are seen. */
    double lifetime_s = fmax(NODE_LIFETIME_S / subdomains, LEAST_LIFETIME_S);
    double between_failures_s =
        (lifetime_s + (double)record->active_us / SECOND) / (double)(1 + record->rollbacks);
    return (int64_t)(daly_interval(fmax(cost_s, LEAST_COST_S), between_failures_s) * SECOND);
}

bool checkpoints_are_due(const struct coordinator *coordinator)
{
    const struct checkpoints *checkpoints = &coordinator->checkpoints;
    return checkpoints->saving < 0 &&
           coordinator->granted > max64(coordinator->entry->record->checkpoint_step, 0) &&
           coordinator->root->out->now - checkpoints->began_at >= interval_us(coordinator);
}

void checkpoints_on_save(struct coordinator *coordinator, struct window *window)
{
    struct checkpoints *checkpoints = &coordinator->checkpoints;
    assert(window->from >= coordinator->step && window->from <= coordinator->granted);
    window->saves = true;
    checkpoints->saving = window->from;
    checkpoints->save_window = window->number;
    checkpoints->began_at = checkpoints->moved_at = coordinator->root->out->now;
    checkpoints->began_step = coordinator->step;
    checkpoints->step_us_before = coordinator->step_us;
}

static void commit(struct coordinator *coordinator, int64_t copies)
{
    struct checkpoints *checkpoints = &coordinator->checkpoints;
    const struct plan *plan = coordinator->spec->plan;
    assert(copies > 0 && checkpoints->saving >= 0 && checkpoints->saving <= coordinator->step);
    double took_s = (double)(coordinator->root->out->now - checkpoints->began_at) / SECOND;
    double stepped_s = (double)(coordinator->window_done_at - checkpoints->began_at) / SECOND;
    double lost_s = stepped_s - checkpoints->step_us_before *
                                    (double)(coordinator->step - checkpoints->began_step) / SECOND;
    double cost_s = fmax(lost_s, LEAST_COST_SHARE * took_s);
    checkpoints->cost_s = checkpoints->cost_s ? (checkpoints->cost_s + cost_s) / 2 : cost_s;
    jobs_add_costs(coordinator->entry,
                   (struct traffic){.checkpoint = copies * plan->cells * plan->state.cell_bytes}, 0);
    credits_add(coordinator, coordinator->step);
    jobs_commit_checkpoint(coordinator->root->jobs, coordinator->entry, checkpoints->saving);
    checkpoints->saving = -1;
}

const char *checkpoints_obstacle(const struct coordinator *coordinator)
{
    const struct root *root = coordinator->root;
    for (size_t i = 0; i < root->tree->graph->count; i++) {
        const struct node_report *node_report = root_node_report(root, root->tree->graph->nodes[i].id);
        if (node_report && *node_report->stuck)
            return node_report->stuck;
    }
    return NULL;
}

/* Whether what has not been stored since then never will be: the chunk went with a holder. */
static bool is_given_up(const struct coordinator *coordinator, int64_t since)
{
    const struct root *root = coordinator->root;
    return root->out->now - max64(since, coordinator->checkpoints.behind_at) >=
           LOST_TIMEOUTS * tree_timeout(root->tree);
}

static void watch_save(struct coordinator *coordinator)
{
    struct checkpoints *checkpoints = &coordinator->checkpoints;
    struct root *root = coordinator->root;
    struct replicas *replicas = stored_checkpoint(root, coordinator->entry, checkpoints->saving);
    int64_t copies = replicas_copies(replicas, spec_blocks(coordinator->spec));
    int64_t wanted = stored_copies_wanted(root, coordinator->entry);
    if (coordinator->windows_done <= checkpoints->save_window)
        checkpoints->moved_at = root->out->now;
    else if (replicas)
        checkpoints->moved_at = max64(checkpoints->moved_at, replicas->changed_at);
    /* Another job may have stored it, and this one must get there all the same. */
    if (replicas && copies && min64(checkpoints->reach - 1, coordinator->step) >= checkpoints->saving &&
        (copies >= wanted || outbox_due(root->out, replicas->changed_at + SETTLED_US)))
        commit(coordinator, min64(copies, wanted));
    else if (!copies && is_given_up(coordinator, checkpoints->moved_at))
        checkpoints->saving = -1;
}

static void let_former_subdomains_go(struct coordinator *coordinator)
{
    const struct checkpoints *checkpoints = &coordinator->checkpoints;
    for (size_t i = coordinator->balance.former.count; i-- > 0;) {
        const struct former_subdomain *former = &coordinator->balance.former.at[i];
        const struct node_report *node_report = root_node_report(coordinator->root, former->node);
        bool is_saved = checkpoints->reach > former->step &&
                        (checkpoints->saving < 0 || checkpoints->save_window > former->window);
        /* Full disks must not keep a machine that has to go. */
        if (coordinator->windows_done > former->window && (is_saved || !node_report || *node_report->stuck))
            vec_remove(&coordinator->balance.former, i);
    }
}

/* What a merge, a loss or a damaged disk has changed behind the attempt's back. */
static void look_around(struct coordinator *coordinator)
{
    struct checkpoints *checkpoints = &coordinator->checkpoints;
    struct root *root = coordinator->root;
    const struct job_record *record = coordinator->entry->record;
    for (size_t i = 0; i < root->tree->graph->count; i++) {
        const struct node_report *node_report = root_node_report(root, root->tree->graph->nodes[i].id);
        if (node_report && node_report->behind)
            checkpoints->behind_at = root->out->now;
    }
    int64_t usable = stored_newest_usable(root, coordinator->entry);
    if (checkpoints->saving < 0 && usable != record->checkpoint_step && usable <= coordinator->step) {
        if (usable < record->checkpoint_step)
            checkpoints->began_at = root->out->now - interval_us(coordinator);
        jobs_find_checkpoint(coordinator->entry, usable);
    }
    if (usable > coordinator->granted) {
        const char *cause = "a later checkpoint has turned up";
        jobs_report(root->jobs, coordinator->entry, JOB_RECOVERING,
                    cause); /* which is no rollback to count */
        coordinator_roll_back(coordinator, cause);
    } else if (coordinator->windows_done && checkpoints->ready_to <= coordinator->step &&
               is_given_up(coordinator, checkpoints->ready_at)) {
        coordinator_roll_back(coordinator, "an output was lost before it was fetched");
    }
}

void checkpoints_advance(struct coordinator *coordinator)
{
    struct checkpoints *checkpoints = &coordinator->checkpoints;
    struct root *root = coordinator->root;
    int64_t ready_to = stored_ready_to(root, coordinator->entry);
    /* Rows that the root has yet to write are not lost. */
    bool is_unwritten = coordinator->spec->plan->journal_id && ready_to >= coordinator->journal.written_to;
    if (ready_to != checkpoints->ready_to || ready_to > coordinator->step || is_unwritten)
        checkpoints->ready_at = root->out->now;
    checkpoints->ready_to = ready_to;
    checkpoints->reach = stored_outputs_reach(root, coordinator->entry);
    if (checkpoints->saving >= 0)
        watch_save(coordinator);
    let_former_subdomains_go(coordinator);
    if (outbox_every(root->out, &checkpoints->look_at, tree_scaled(root->tree, LOOK_GAP_US)))
        look_around(coordinator);
}
