#include "root/simulation/brake.h"

#include "control/orders.h"

#define OVERDUE_US (500 * MILLISECOND)
#define LEAST_HOLD_UP_US (5 * SECOND)
#define RESTORE_US_PER_BYTE 0.02

void brake_truncate(struct attempt *attempt, struct checkpoints *checkpoints, int64_t step)
{
    vec_each (window, &attempt->windows) {
        window->saves &= window->from <= step;
        window->from = min64(window->from, step);
        window->to = min64(window->to, step);
    }
    if (checkpoints->saving > step)
        checkpoints_give_up(checkpoints);
    balance_on_truncation(checkpoints->balance, step);
    attempt->granted = min64(attempt->granted, step);
    attempt->brake = 0;
    attempt->has_new_windows = true;
}

/* Those that hold blocks, and during a move also those that held them. */
static const struct subdomain *holder(const struct balance *balance, size_t index)
{
    const struct assignment *assignment = &balance->assignment;
    if (index < assignment->subdomains_count)
        return &assignment->subdomains[index];
    index -= assignment->subdomains_count;
    return balance_is_moving(balance) && index < assignment->before_count ? &assignment->before[index] : NULL;
}

static bool has_staller(const struct balance *balance)
{
    const struct subdomain *subdomain;
    for (size_t i = 0; (subdomain = holder(balance, i)); i++) {
        const struct device_report *report = devices_find_report(balance->attempt, subdomain);
        if (report && report->stall_us)
            return true;
    }
    return false;
}

/* The farthest step that any device has gone to; -1 until all have said. */
static int64_t farthest_step(const struct attempt *attempt, const struct balance *balance)
{
    int64_t step = attempt->step;
    const struct subdomain *subdomain;
    for (size_t i = 0; (subdomain = holder(balance, i)); i++) {
        const struct device_report *report = devices_find_report(attempt, subdomain);
        if (!report || report->brake != attempt->brake)
            return -1;
        step = max64(step, report->reached);
    }
    return min64(step, attempt->granted);
}

bool brake_advance(struct brake *brake, struct attempt *attempt, struct checkpoints *checkpoints)
{
    struct grid *grid = attempt->grid;
    const struct balance *balance = checkpoints->balance;
    if (attempt->brake) {
        int64_t step = farthest_step(attempt, balance);
        if (step >= 0)
            brake_truncate(attempt, checkpoints, brake->braked_to = step);
        return step >= 0;
    }
    if (attempt->windows_done && attempt->granted > attempt->step && attempt->granted != brake->braked_to &&
        balance->assignment.subdomains_count + balance->credited_count > 1 && has_staller(balance) &&
        outbox_due(grid->out, attempt->window_done_at + OVERDUE_US)) {
        attempt->brake = (int64_t)(outbox_new_id(grid->out) >> 1 | 1);
        attempt->has_new_windows = true;
    }
    return false;
}

/* If the next device stalls at the same step, the kernel is to blame, and another rollback would not help. */
const struct node *brake_find_hopeless(struct brake *brake, const struct attempt *attempt,
                                       const struct balance *balance)
{
    const struct job_record *record = attempt->entry->record;
    const struct plan *plan = attempt->spec->plan;
    struct outbox *out = attempt->grid->out;
    if (!attempt->windows_done || !attempt->windows.count || attempt->step < brake->given_up_at ||
        !has_staller(balance))
        return NULL;
    int64_t unsaved_steps = attempt->step - max64(record->checkpoint_step, plan->job->start.step);
    double cost_us = jobs_mean_step_us(attempt->entry) * (double)unsaved_steps +
                     RESTORE_US_PER_BYTE * (double)(plan->cells * plan->state.cell_bytes) /
                         (double)balance->assignment.subdomains_count;
    if (!outbox_due(out, attempt->window_done_at + max64((int64_t)cost_us, LEAST_HOLD_UP_US)) ||
        !outbox_every(out, &brake->look_at, SECOND))
        return NULL;
    const struct node *staller = balance_find_staller(balance);
    bool is_confirmed = staller && brake->suspected_after == attempt->window_done_at;
    brake->suspected_after = staller ? attempt->window_done_at : 0;
    brake->given_up_at = is_confirmed ? attempt->granted + 1 : brake->given_up_at;
    return is_confirmed ? staller : NULL;
}
