#include "root/simulation/checkpoints.h"

#include "jobtable/transitions.h"
#include "predict/daly.h"
#include "root/state/stored.h"

#include <assert.h>
#include <math.h>

enum { LOST_TIMEOUTS = 3, NEAR_STEPS = 4 };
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
/* What a watcher may cost a job. The bytes are each device's: a screen that stays on must not wear disks out.
 */
#define WATCHED_LEAST_GAP_S 2.0
#define WATCHED_TIME_SHARE 0.01
#define WATCHED_BYTES_A_SECOND 2e6

void checkpoints_start(struct checkpoints *checkpoints)
{
    checkpoints->saving = checkpoints->reach = checkpoints->ready_to = -1;
    checkpoints->began_at = checkpoints->attempt->grid->out->now;
}

void checkpoints_end(struct checkpoints *checkpoints)
{
    checkpoints->saving = -1;
}

static double watched_interval_s(double cost_s, double device_bytes)
{
    return fmax(WATCHED_LEAST_GAP_S,
                fmax(cost_s / WATCHED_TIME_SHARE, device_bytes / WATCHED_BYTES_A_SECOND));
}

static int64_t interval_us(const struct checkpoints *checkpoints)
{
    const struct plan *plan = checkpoints->attempt->spec->plan;
    const struct job_record *record = checkpoints->attempt->entry->record;
    if (plan->job->checkpoint_every_us)
        return plan->job->checkpoint_every_us;
    double subdomains = (double)checkpoints->balance->assignment.subdomains_count,
           cost_s = checkpoints->cost_s;
    double device_bytes = (double)(plan->cells * plan->state.cell_bytes) / subdomains;
    if (!cost_s)
        cost_s = LEAST_COST_SHARE * device_bytes / DISK_BYTES_A_SECOND;
    /* A guess, which counts as one failure and gives way as real ones are seen. */
    double lifetime_s = fmax(NODE_LIFETIME_S / subdomains, LEAST_LIFETIME_S);
    double between_failures_s =
        (lifetime_s + (double)record->active_us / SECOND) / (double)(1 + record->rollbacks);
    double interval_s = daly_interval(fmax(cost_s, LEAST_COST_S), between_failures_s);
    if (checkpoints->attempt->grid->out->now < checkpoints->attempt->entry->watched_until)
        interval_s = fmin(interval_s, watched_interval_s(cost_s, device_bytes));
    return (int64_t)(interval_s * SECOND);
}

void checkpoints_give_up(struct checkpoints *checkpoints)
{
    checkpoints->saving = -1;
    checkpoints->began_at = checkpoints->attempt->grid->out->now - interval_us(checkpoints);
}

static int64_t due_in_us(const struct checkpoints *checkpoints)
{
    return checkpoints->began_at + interval_us(checkpoints) - checkpoints->attempt->grid->out->now;
}

bool checkpoints_are_due(const struct checkpoints *checkpoints)
{
    const struct attempt *attempt = checkpoints->attempt;
    return checkpoints->saving < 0 &&
           attempt->granted >
               max64(attempt->entry->record->checkpoint_step, attempt->spec->job->start.step) &&
           due_in_us(checkpoints) <= 0;
}

bool checkpoints_are_near(const struct checkpoints *checkpoints)
{
    return due_in_us(checkpoints) <= llround(NEAR_STEPS * checkpoints->attempt->step_us);
}

void checkpoints_on_save(struct checkpoints *checkpoints, struct window *window)
{
    const struct attempt *attempt = checkpoints->attempt;
    assert(window->from >= attempt->step && window->from <= attempt->granted);
    window->saves = true;
    checkpoints->saving = window->from;
    checkpoints->save_window = window->number;
    checkpoints->began_at = checkpoints->moved_at = attempt->grid->out->now;
    checkpoints->began_step = attempt->step;
    checkpoints->reached_at = 0;
    checkpoints->step_us_before = attempt->step_us;
}

static void commit(struct checkpoints *checkpoints, int64_t copies)
{
    const struct attempt *attempt = checkpoints->attempt;
    const struct plan *plan = attempt->spec->plan;
    assert(copies > 0 && checkpoints->saving >= 0 && checkpoints->saving <= attempt->step);
    double took_s = (double)(attempt->grid->out->now - checkpoints->reached_at) / SECOND;
    double stepped_s = (double)(attempt->window_done_at - checkpoints->began_at) / SECOND;
    double lost_s =
        stepped_s - checkpoints->step_us_before * (double)(attempt->step - checkpoints->began_step) / SECOND;
    double cost_s = fmax(lost_s, LEAST_COST_SHARE * took_s);
    checkpoints->cost_s = checkpoints->cost_s ? (checkpoints->cost_s + cost_s) / 2 : cost_s;
    jobs_add_costs(attempt->entry,
                   (struct traffic){.checkpoint = copies * plan->cells * plan->state.cell_bytes}, 0);
    balance_add_credits(checkpoints->balance, attempt->step);
    jobs_commit_checkpoint(attempt->grid->jobs, attempt->entry, checkpoints->saving);
    checkpoints->saving = -1;
}

const char *checkpoints_obstacle(const struct grid *grid)
{
    for (size_t i = 0; i < grid->peers->graph->count; i++) {
        const struct node_report *node_report = grid_node_report(grid, grid->peers->graph->nodes[i].id);
        if (node_report && *node_report->stuck)
            return node_report->stuck;
    }
    return NULL;
}

/* Whether what has not been stored since then never will be: the chunk went with a holder. */
static bool is_given_up(const struct checkpoints *checkpoints, int64_t since)
{
    const struct grid *grid = checkpoints->attempt->grid;
    return grid->out->now - max64(since, checkpoints->behind_at) >=
           LOST_TIMEOUTS * peers_timeout(grid->peers);
}

static void watch_save(struct checkpoints *checkpoints)
{
    const struct attempt *attempt = checkpoints->attempt;
    struct grid *grid = attempt->grid;
    struct replicas *replicas = stored_checkpoint(grid, attempt->entry, checkpoints->saving);
    int64_t copies = replicas_copies(replicas, spec_blocks(attempt->spec));
    int64_t wanted = stored_copies_wanted(grid, attempt->entry);
    if (!checkpoints->reached_at && attempt->step >= checkpoints->saving)
        checkpoints->reached_at = grid->out->now;
    if (attempt->windows_done <= checkpoints->save_window)
        checkpoints->moved_at = grid->out->now;
    else if (replicas)
        checkpoints->moved_at = max64(checkpoints->moved_at, replicas->changed_at);
    /* Another job may have stored it, and this one must get there all the same. */
    if (replicas && copies && min64(checkpoints->reach - 1, attempt->step) >= checkpoints->saving &&
        (copies >= wanted || outbox_due(grid->out, replicas->changed_at + SETTLED_US)))
        commit(checkpoints, min64(copies, wanted));
    else if (!copies && is_given_up(checkpoints, checkpoints->moved_at))
        checkpoints->saving = -1;
}

/* What a merge, a loss or a damaged disk has changed behind the attempt's back. */
static const char *look_around(struct checkpoints *checkpoints)
{
    const struct attempt *attempt = checkpoints->attempt;
    struct grid *grid = attempt->grid;
    const struct job_record *record = attempt->entry->record;
    for (size_t i = 0; i < grid->peers->graph->count; i++) {
        const struct node_report *node_report = grid_node_report(grid, grid->peers->graph->nodes[i].id);
        if (node_report && node_report->behind)
            checkpoints->behind_at = grid->out->now;
    }
    int64_t usable = stored_newest_usable(grid, attempt->entry);
    if (checkpoints->saving < 0 && usable != record->checkpoint_step && usable <= attempt->step) {
        if (usable < record->checkpoint_step)
            checkpoints->began_at = grid->out->now - interval_us(checkpoints);
        jobs_find_checkpoint(attempt->entry, usable);
    }
    if (usable > attempt->granted) {
        const char *cause = "a later checkpoint has turned up";
        jobs_report(grid->jobs, attempt->entry, JOB_RECOVERING, cause); /* which is no rollback to count */
        return cause;
    }
    bool has_lost_output = attempt->windows_done && checkpoints->ready_to <= attempt->step &&
                           is_given_up(checkpoints, checkpoints->ready_at);
    return has_lost_output ? "an output was lost before it was fetched" : NULL;
}

const char *checkpoints_advance(struct checkpoints *checkpoints)
{
    const struct attempt *attempt = checkpoints->attempt;
    struct grid *grid = attempt->grid;
    int64_t ready_to = stored_ready_to(grid, attempt->entry);
    /* Rows that the root has yet to write are not lost. */
    bool is_unwritten = (attempt->spec->plan->journal_id && ready_to >= attempt->journal.written_to) ||
                        ready_to >= quiet_unwritten_from(&attempt->quiet);
    if (ready_to != checkpoints->ready_to || ready_to > attempt->step || is_unwritten)
        checkpoints->ready_at = grid->out->now;
    checkpoints->ready_to = ready_to;
    checkpoints->reach = stored_outputs_reach(grid, attempt->entry);
    if (checkpoints->saving >= 0)
        watch_save(checkpoints);
    balance_release_former(checkpoints->balance, checkpoints->reach,
                           checkpoints->saving < 0 ? NEVER : checkpoints->save_window);
    bool looks = outbox_every(grid->out, &checkpoints->look_at, peers_scaled(grid->peers, LOOK_GAP_US));
    return looks ? look_around(checkpoints) : NULL;
}
