#include "root/queue/requests.h"

#include "jobtable/job_history.h"
#include "root/queue/model.h"

#include <inttypes.h>

enum { MOST_RESERVATIONS = 1000 };
/* The plan and the wall clock drift apart by a little between passes. */
#define SAME_MOMENT_US SECOND

/* Returns the id of a job whose deadline the plan would keep without this reservation, or 0. */
static int64_t find_endangered(const struct grid *grid, struct queue_model *model,
                               struct share_reservation wish)
{
    VEC(size_t) in_time = {0};
    for (size_t i = 0; i < model->entries.count; i++)
        if (model->entries.at[i]->record->terms.latest_start_ms &&
            !queue_is_late(grid, model->entries.at[i], model->grid.jobs.at[i].start))
            vec_push(&in_time, i);
    vec_push(&model->grid.reservations, wish);
    share_plan(&model->grid);
    int64_t id = 0;
    vec_each (i, &in_time)
        if (queue_is_late(grid, model->entries.at[*i], model->grid.jobs.at[*i].start))
            id = model->entries.at[*i]->record->id;
    vec_free(&in_time);
    return id;
}

static void reserve(struct queue *queue, struct reservation wish, struct queue_report *report)
{
    struct grid *grid = queue->grid;
    struct accounting *accounting = &grid->jobs->accounting;
    struct queue_model model;
    queue_model_make(&model, grid, queue->has_planned, NULL);
    share_plan(&model.grid);
    struct share_reservation wanted = queue_model_reservation(grid, &wish);
    wanted.from = max64(wanted.from, grid->out->now);
    int64_t start = share_reservation_start(&model.grid, wanted);
    if (start == wanted.from)
        report->endangered = find_endangered(grid, &model, wanted);
    else if (start != NEVER)
        report->earliest_ms = grid->out->wall_ms + divide_up(start - grid->out->now, MILLISECOND);
    queue_model_free(&model);
    if (start != wanted.from || report->endangered)
        return;
    wish.id = ++accounting->ledger.last_id;
    wish.cancelled = false;
    accounting_add_reservation(accounting, report->subject = wish);
    outbox_log(grid->out, "%s reserves %" PRId64 " cores, in %s", wish.owner, wish.cores,
               units_duration(start - grid->out->now).text);
    job_history_note_order(grid->jobs, "reserve",
                           "reservation %" PRId64 " gives %s %" PRId64 " core%s for %s, in %s", wish.id,
                           wish.owner, wish.cores, wish.cores > 1 ? "s" : "",
                           units_duration((wish.until_ms - wish.from_ms) * MILLISECOND).text,
                           units_duration(start - grid->out->now).text);
}

/* The most cores that the owner would have reserved at any moment of the wish. */
static int64_t reserved_with(const struct queue_ledger *ledger, const struct reservation *wish)
{
    struct profile profile = {0};
    profile_reset(&profile, 0);
    for (const struct reservation *other = ledger->reservations;
         other && other < ledger->reservations + ledger->reservations_count; other++) {
        int64_t from = max64(other->from_ms, wish->from_ms), until = min64(other->until_ms, wish->until_ms);
        if (!other->cancelled && from < until && !strcmp(other->owner, wish->owner))
            profile_release(&profile, from, other->cores, until - from);
    }
    int64_t most = 0;
    vec_each (step, &profile.steps)
        most = max64(most, step->free);
    profile_free(&profile);
    return most + wish->cores;
}

static bool check_limits(const struct accounting *accounting, const struct reservation *wish,
                         struct error *error)
{
    const struct queue_ledger *ledger = &accounting->ledger;
    const struct queue_rules *rules = &ledger->rules;
    int64_t most_cores = accounting_most_cores(accounting, wish->owner);
    if (rules->longest_reservation_us &&
        wish->until_ms - wish->from_ms > rules->longest_reservation_us / MILLISECOND)
        return error_set(error, EXIT_JOB_FAILED, "the queue's limit for a reservation is %s",
                         units_duration(rules->longest_reservation_us).text);
    if (most_cores && reserved_with(ledger, wish) > most_cores)
        return error_set(error, EXIT_JOB_FAILED,
                         "%s would have %" PRId64 " cores reserved at once, and may have %" PRId64,
                         wish->owner, reserved_with(ledger, wish), most_cores);
    return true;
}

static bool change_reservations(struct queue *queue, const struct queue_request *request,
                                struct queue_report *report, struct error *error)
{
    struct grid *grid = queue->grid;
    struct reservation *subject = &report->subject;
    struct accounting *accounting = &grid->jobs->accounting;
    const struct reservation *known = accounting_find_reservation(accounting, request->reserve.token);
    if (known) {
        *subject = *known;
    } else if (request->reserve.token) {
        if (!accounting_reservation_is_sane(&request->reserve) ||
            request->reserve.until_ms <= grid->out->wall_ms)
            return error_set(error, EXIT_BAD_INPUT,
                             "by the root's clock, that time has passed or is too far off");
        if (accounting->ledger.reservations_count >= MOST_RESERVATIONS)
            return error_set(error, EXIT_JOB_FAILED, "the grid holds %d reservations, which is its limit",
                             MOST_RESERVATIONS);
        if (!check_limits(accounting, &request->reserve, error))
            return false;
        reserve(queue, request->reserve, report);
    }
    /* Two trees that have merged may each have given out this id. */
    for (size_t i = 0; request->cancel && i < accounting->ledger.reservations_count; i++) {
        if (accounting->ledger.reservations[i].id == request->cancel) {
            if (!accounting->ledger.reservations[i].cancelled)
                job_history_note_order(grid->jobs, "reserve", "reservation %" PRId64 " of %s is cancelled",
                                       request->cancel, accounting->ledger.reservations[i].owner);
            accounting->ledger.reservations[i].cancelled = true;
            *subject = accounting->ledger.reservations[i];
        }
    }
    return !request->cancel || subject->id ||
           error_set(error, EXIT_BAD_INPUT,
                     "the grid has no reservation %" PRId64 "; `gridctl reserve` lists them",
                     request->cancel);
}

static void note_length(struct jobs *jobs, const char *option, int64_t old_us, int64_t us)
{
    if (us != old_us)
        job_history_note_order(jobs, "queue", "%s %s", option, us ? units_duration(us).text : "none");
}

static void note_rules(struct jobs *jobs, const struct queue_rules *old, const struct queue_rules *rules)
{
    if (rules->policy != old->policy)
        job_history_note_order(jobs, "queue", "--policy %s",
                               backfill_policy_name((enum backfill_policy)rules->policy));
    note_length(jobs, "--window", old->window_us, rules->window_us);
    note_length(jobs, "--turn", old->turn_us, rules->turn_us);
    note_length(jobs, "--max-reservation", old->longest_reservation_us, rules->longest_reservation_us);
    if (rules->most_cores != old->most_cores && rules->most_cores)
        job_history_note_order(jobs, "queue", "--max-cores %" PRId64, rules->most_cores);
    else if (rules->most_cores != old->most_cores)
        job_history_note_order(jobs, "queue", "--max-cores none");
}

static void set_shares(struct grid *grid, const struct account *wish)
{
    struct account *account = accounting_account(&grid->jobs->accounting, wish->owner);
    int64_t shares = clamp64(wish->shares, 1, LEDGER_MOST_SHARES);
    if (account->shares == shares)
        return;
    account->shares = shares;
    account->shares_set_ms = max64(account->shares_set_ms + 1, grid->out->wall_ms);
    job_history_note_order(grid->jobs, "queue", "--shares %s=%" PRId64, wish->owner, shares);
}

static void set_limit(struct grid *grid, const struct account *wish)
{
    struct account *account = accounting_account(&grid->jobs->accounting, wish->owner);
    int64_t cores = clamp64(wish->most_cores, LEDGER_NO_LIMIT, INT32_MAX);
    if (account->most_cores == cores)
        return;
    account->most_cores = cores;
    account->most_cores_set_ms = max64(account->most_cores_set_ms + 1, grid->out->wall_ms);
    if (cores > 0)
        job_history_note_order(grid->jobs, "queue", "--max-cores %s=%" PRId64, wish->owner, cores);
    else
        job_history_note_order(grid->jobs, "queue", "--max-cores %s=%s", wish->owner,
                               cores ? "none" : "default");
}

static bool change_rules(struct grid *grid, const struct queue_request *request, struct error *error)
{
    struct accounting *accounting = &grid->jobs->accounting;
    struct queue_rules rules = accounting->ledger.rules;
    rules.policy = request->sets_policy ? request->rules.policy : rules.policy;
    rules.window_us = request->rules.window_us ? request->rules.window_us : rules.window_us;
    rules.turn_us = request->rules.turn_us ? request->rules.turn_us : rules.turn_us;
    rules.most_cores =
        request->sets_most_cores ? clamp64(request->rules.most_cores, 0, INT32_MAX) : rules.most_cores;
    if (request->sets_longest_reservation)
        rules.longest_reservation_us = request->rules.longest_reservation_us;
    if (!accounting_rules_are_sane(&rules))
        return error_set(error, EXIT_BAD_INPUT,
                         "a window, a turn and the longest reservation are from a second to ten years long");
    if (memcmp(&rules, &accounting->ledger.rules, sizeof rules) != 0) {
        note_rules(grid->jobs, &accounting->ledger.rules, &rules);
        rules.set_ms = max64(rules.set_ms + 1, grid->out->wall_ms);
        accounting_set_rules(accounting, rules);
    }
    for (size_t i = 0; i < request->shares_count; i++)
        set_shares(grid, &request->shares[i]);
    for (size_t i = 0; i < request->limits_count; i++)
        set_limit(grid, &request->limits[i]);
    return true;
}

bool queue_answer(struct queue *queue, const struct queue_request *request, struct pool *pool,
                  struct queue_report *report, struct error *error)
{
    struct grid *grid = queue->grid;
    struct accounting *accounting = &grid->jobs->accounting;
    *report = (struct queue_report){.tag = request->tag};
    uint64_t before = codec_hash(&queue_ledger_codec, &accounting->ledger);
    if (!grid_has_all_reports(grid) || !change_reservations(queue, request, report, error) ||
        !change_rules(grid, request, error))
        return false;
    report->subject = *(struct reservation *)codec_clone(&reservation_codec, &report->subject, pool);
    bool asks_change = report->subject.id || request->sets_policy || request->rules.window_us ||
                       request->rules.turn_us || request->shares_count || request->sets_most_cores ||
                       request->sets_longest_reservation || request->limits_count;
    if (asks_change && codec_hash(&queue_ledger_codec, &accounting->ledger) != before) {
        accounting->ledger.stamp = max64(accounting->ledger.stamp + 1, grid->out->wall_ms);
        accounting_publish(accounting, grid->peers);
        grid_poke(grid);
    }
    report->rules = accounting_rules(accounting);
    report->standings = queue_standings(grid, pool, &report->standings_count);
    report->reservations =
        pool_alloc(pool, accounting->ledger.reservations_count, sizeof *report->reservations);
    for (size_t i = 0; i < accounting->ledger.reservations_count; i++)
        if (!accounting->ledger.reservations[i].cancelled &&
            accounting->ledger.reservations[i].until_ms > grid->out->wall_ms)
            report->reservations[report->reservations_count++] = accounting->ledger.reservations[i];
    return !asks_change || accounting_is_kept(accounting, grid->peers);
}

static const char *name_reservation(const struct grid *grid, const struct job_entry *entry, struct pool *pool)
{
    const struct queue_ledger *ledger = &grid->jobs->accounting.ledger;
    for (size_t i = 0; i < ledger->reservations_count; i++) {
        const struct reservation *reservation = &ledger->reservations[i];
        struct share_reservation times = queue_model_reservation(grid, reservation);
        bool begins = llabs(times.from - entry->queue_entry.start) < SAME_MOMENT_US &&
                      !strcmp(reservation->owner, entry->record->owner);
        if (!reservation->cancelled &&
            (begins || llabs(times.until - entry->queue_entry.start) < SAME_MOMENT_US))
            return pool_format(pool, "it waits for reservation %" PRId64 " to %s", reservation->id,
                               begins ? "begin" : "end");
    }
    return NULL;
}

static bool asks_for_more_than_cores(const struct job_needs *needs)
{
    return needs->gpus || needs->memory || (needs->zone && *needs->zone);
}

static const char *name_obstacle(const struct queue *queue, const struct job_entry *entry, struct pool *pool)
{
    const struct grid *grid = queue->grid;
    const struct queue_entry *queue_entry = &entry->queue_entry;
    if (queue_entry->is_stalled)
        return "it waits for more nodes or more memory";
    if (queue_entry->is_over_limit)
        return pool_format(pool, "it would take its owner past the limit of %" PRId64 " cores",
                           accounting_most_cores(&grid->jobs->accounting, entry->record->owner));
    if (queue_entry->start == NEVER && entry->spec && asks_for_more_than_cores(&entry->spec->job->needs))
        return "it waits for nodes that have what its `needs` ask for";
    if (queue_entry->start == NEVER)
        return *entry->record->terms.zone
                   ? pool_format(pool, "it waits for nodes in zone %s, or for another zone's offer",
                                 entry->record->terms.zone)
                   : pool_format(pool,
                                 "it waits for nodes; of the grid's %" PRId64
                                 " cores, too few are expected to be free for long enough",
                                 queue->cores);
    const char *reservation = name_reservation(grid, entry, pool);
    if (reservation)
        return reservation;
    vec_each (end, &queue->lease_ends)
        if (end->at == queue_entry->start)
            return pool_format(pool, "it waits for the cores of job %" PRId64, end->id);
    if (!queue->rival_id)
        return "it waits for desktops to be free";
    return queue_entry->is_leased
               ? "it waits for the jobs that are planned before it"
               : pool_format(pool, "it waits for its turn, after job %" PRId64, queue->rival_id);
}

void queue_explain(const struct queue *queue, const struct job_entry *entry, struct job_status *status,
                   struct pool *pool)
{
    const struct grid *grid = queue->grid;
    const struct job_record *record = entry->record;
    int64_t limit = entry->spec ? entry->spec->job->needs.time_us : 0;
    if (record->state == JOB_PAUSED && limit > 0 && record->time_used_us >= limit)
        status->record.reason = pool_format(
            pool, "it has had its time of %s; `gridctl resume %" PRId64 "` gives it as much again",
            units_duration(limit).text, record->id);
    if (!queue_holds(entry) || !entry->queue_entry.start || entry->queue_entry.cores ||
        entry->activity.has_coordinator || record->state == JOB_RUNNING)
        return;
    status->has_start = entry->queue_entry.start != NEVER;
    status->starts_in_us = status->has_start ? max64(entry->queue_entry.start - grid->out->now, 0) : 0;
    if (record->state == JOB_QUEUED)
        status->record.reason = name_obstacle(queue, entry, pool);
}
