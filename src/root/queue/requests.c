#include "jobtable/transitions.h"
#include "root/flow/flows.h"
#include "root/queue/queue.h"
#include "sched/batch/market.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_RESERVATIONS = 1000 };
/* The plan and the wall clock drift apart by a little between passes. */
#define SAME_MOMENT_US SECOND

static bool refuse_offer(const struct queue_model *model, struct offer offer, struct tender tender,
                         struct error *error)
{
    int64_t now = model->grid.now;
    bool has_time = tender.time != NEVER;
    if (offer.start == NEVER)
        return error_set(error, EXIT_BAD_INPUT,
                         "needs: the nodes that are here now are too few for this job, or leave too soon, so "
                         "no deadline or budget can be promised");
    if (!isfinite(offer.price) && isfinite(tender.budget))
        return error_set(error, EXIT_BAD_INPUT,
                         "needs: this grid has prices, so a budget needs cores and a time");
    if ((has_time ? offer.end : offer.start) > tender.deadline)
        return error_set(
            error, EXIT_BAD_INPUT,
            "needs: the deadline cannot be met; at best the job %s in %s. Ask for fewer cores or less time",
            has_time ? "ends" : "starts", units_duration((has_time ? offer.end : offer.start) - now).text);
    return error_set(
        error, EXIT_BAD_INPUT,
        "needs: no zone can do it %sfor a budget of %g; the earliest offer, to start in %s, costs %.2f",
        tender.deadline == NEVER ? "" : "in time ", tender.budget, units_duration(offer.start - now).text,
        offer.price);
}

/* The deadline is on the wall clock, and 0 if there is none. */
static struct tender make_tender(const struct root *root, const struct job_needs *needs, int64_t deadline_ms)
{
    return (struct tender){.time = needs->time_us > 0 ? needs->time_us : NEVER,
                           .deadline = deadline_ms ? queue_time_of(root, deadline_ms) : NEVER,
                           .budget = needs->budget > 0 ? needs->budget : INFINITY};
}

static int64_t time_ms(const struct job_needs *needs)
{
    return max64(needs->time_us, 0) / MILLISECOND;
}

static void accept_offer(const struct queue_model *model, struct offer offer, struct terms *terms,
                         struct pool *pool)
{
    terms->zone = offer.zone ? pool_text(pool, model->zones.at[offer.zone - 1]) : "";
    terms->price = isfinite(offer.price) ? offer.price : 0;
}

static bool find_offer(struct root *root, struct queue_model *model, const struct submit *submit,
                       struct terms *terms, struct pool *pool, struct error *error)
{
    const struct job_needs *needs = &(*vec_last(&model->entries))->spec->job->needs;
    int64_t cores = model->cores + flows_borrowable_cores(root->flows);
    if (needs->cores > cores)
        return error_set(error, EXIT_BAD_INPUT,
                         "needs: the job asks for %" PRId64 " cores, and the whole grid lends %" PRId64
                         ". Ask for fewer, or wait for more nodes with --min-nodes",
                         needs->cores, cores);
    struct tender tender = make_tender(root, needs, submit->deadline_ms);
    bool has_limits = tender.deadline != NEVER || isfinite(tender.budget);
    if (!has_limits && !market_has_prices(&model->grid))
        return true;
    struct offer offer;
    if (!market_choose(&model->grid, vec_last(&model->grid.jobs), tender, &offer))
        return !has_limits || refuse_offer(model, offer, tender, error);
    accept_offer(model, offer, terms, pool);
    if (submit->deadline_ms)
        terms->latest_start_ms = max64(submit->deadline_ms - time_ms(needs), 1);
    return true;
}

/* A late result is better than none, so a deadline that no zone can meet any more is set aside. */
void queue_offer_again(struct root *root, struct queue_model *model, struct share_job *job)
{
    struct job_entry *entry = queue_model_entry(model, job);
    const struct job_record *record = entry->record;
    const struct job_needs *needs = &entry->spec->job->needs;
    int64_t latest_start_ms = clamp64(record->terms.latest_start_ms, 0, NEVER / 2);
    struct offer offer;
    bool is_in_time =
        latest_start_ms &&
        market_choose(&model->grid, job, make_tender(root, needs, latest_start_ms + time_ms(needs)), &offer);
    if ((!is_in_time && !market_choose(&model->grid, job, make_tender(root, needs, 0), &offer)) ||
        offer.zone == job->zone)
        return;
    struct terms terms = record->terms;
    accept_offer(model, offer, &terms, &model->pool);
    job->zone = offer.zone;
    outbox_log(root->out, "zone %s cannot run job %" PRId64 " (%s) any more, so it goes to %s%s",
               record->terms.zone, record->id, record->name, offer.zone ? "zone " : "the whole grid",
               terms.zone);
    jobs_set_terms(root->jobs, entry, &terms);
}

bool queue_admit(struct root *root, const struct submit *submit, struct spec *spec, struct terms *terms,
                 struct pool *pool, struct error *error)
{
    const struct job_needs *needs = &spec->job->needs;
    *terms = (struct terms){.home = *submit->zone ? submit->zone : root->tree->self->zone, .zone = ""};
    /* The nodes that a job waits for cannot make offers yet. */
    if ((!needs->cores && !submit->deadline_ms && !needs->budget) ||
        submit->min_nodes > (int64_t)root->tree->graph->count)
        return true;
    struct job_record record = {.created = INT64_MAX,
                                .owner = submit->owner,
                                .priority = submit->priority,
                                .submitted = root->out->wall_ms,
                                .terms = *terms};
    struct job_entry newcomer = {.record = &record, .spec = spec};
    struct queue_model model;
    queue_model_make(&model, root, &newcomer);
    bool ok = find_offer(root, &model, submit, terms, pool, error);
    queue_model_free(&model);
    return ok;
}

/* Returns the id of a job whose deadline the plan would keep without this reservation, or 0. */
static int64_t find_endangered(const struct root *root, struct queue_model *model,
                               struct share_reservation wish)
{
    VEC(size_t) in_time = {0};
    for (size_t i = 0; i < model->entries.count; i++)
        if (model->entries.at[i]->record->terms.latest_start_ms &&
            !queue_is_late(root, model->entries.at[i], model->grid.jobs.at[i].start))
            vec_push(&in_time, i);
    vec_push(&model->grid.reservations, wish);
    share_plan(&model->grid);
    int64_t id = 0;
    vec_each (i, &in_time)
        if (queue_is_late(root, model->entries.at[*i], model->grid.jobs.at[*i].start))
            id = model->entries.at[*i]->record->id;
    vec_free(&in_time);
    return id;
}

static void reserve(struct root *root, struct reservation wish, struct queue_report *report)
{
    struct accounting *accounting = &root->jobs->accounting;
    struct queue_model model;
    queue_model_make(&model, root, NULL);
    share_plan(&model.grid);
    struct share_reservation wanted = queue_model_reservation(root, &wish);
    wanted.from = max64(wanted.from, root->out->now);
    int64_t start = share_reservation_start(&model.grid, wanted);
    if (start == wanted.from)
        report->endangered = find_endangered(root, &model, wanted);
    else if (start != NEVER)
        report->earliest_ms = root->out->wall_ms + divide_up(start - root->out->now, MILLISECOND);
    queue_model_free(&model);
    if (start != wanted.from || report->endangered)
        return;
    wish.id = ++accounting->ledger.last_id;
    wish.cancelled = false;
    accounting_add_reservation(accounting, report->subject = wish);
    outbox_log(root->out, "%s reserves %" PRId64 " cores, in %s", wish.owner, wish.cores,
               units_duration(start - root->out->now).text);
}

static bool change_reservations(struct root *root, const struct queue_request *request,
                                struct queue_report *report, struct error *error)
{
    struct reservation *subject = &report->subject;
    struct accounting *accounting = &root->jobs->accounting;
    const struct reservation *known = accounting_find_reservation(accounting, request->reserve.token);
    if (known) {
        *subject = *known;
    } else if (request->reserve.token) {
        if (!accounting_reservation_is_sane(&request->reserve) ||
            request->reserve.until_ms <= root->out->wall_ms)
            return error_set(error, EXIT_BAD_INPUT,
                             "by the root's clock, that time has passed or is too far off");
        if (accounting->ledger.reservations_count >= MOST_RESERVATIONS)
            return error_set(error, EXIT_JOB_FAILED, "the grid holds %d reservations, which is its limit",
                             MOST_RESERVATIONS);
        reserve(root, request->reserve, report);
    }
    /* Two trees that have merged may each have given out this id. */
    for (size_t i = 0; request->cancel && i < accounting->ledger.reservations_count; i++) {
        if (accounting->ledger.reservations[i].id == request->cancel) {
            accounting->ledger.reservations[i].cancelled = true;
            *subject = accounting->ledger.reservations[i];
        }
    }
    return !request->cancel || subject->id ||
           error_set(error, EXIT_BAD_INPUT,
                     "the grid has no reservation %" PRId64 "; `gridctl reserve` lists them",
                     request->cancel);
}

static bool change_rules(struct root *root, const struct queue_request *request, struct error *error)
{
    struct accounting *accounting = &root->jobs->accounting;
    struct queue_rules rules = accounting->ledger.rules;
    rules.policy = request->sets_policy ? request->rules.policy : rules.policy;
    rules.window_us = request->rules.window_us ? request->rules.window_us : rules.window_us;
    rules.turn_us = request->rules.turn_us ? request->rules.turn_us : rules.turn_us;
    if (!accounting_rules_are_sane(&rules))
        return error_set(error, EXIT_BAD_INPUT, "a window and a turn are from a second to ten years long");
    if (memcmp(&rules, &accounting->ledger.rules, sizeof rules) != 0) {
        rules.set_ms = max64(rules.set_ms + 1, root->out->wall_ms);
        accounting_set_rules(accounting, rules);
    }
    for (size_t i = 0; i < request->shares_count; i++) {
        struct account *account = accounting_account(accounting, request->shares[i].owner);
        int64_t shares = clamp64(request->shares[i].shares, 1, LEDGER_MOST_SHARES);
        if (account->shares != shares)
            account->shares_set_ms = max64(account->shares_set_ms + 1, root->out->wall_ms);
        account->shares = shares;
    }
    return true;
}

bool queue_answer(struct root *root, const struct queue_request *request, struct pool *pool,
                  struct queue_report *report, struct error *error)
{
    struct accounting *accounting = &root->jobs->accounting;
    *report = (struct queue_report){.tag = request->tag};
    uint64_t before = codec_hash(&queue_ledger_codec, &accounting->ledger);
    if (!root_has_all_reports(root) || !change_reservations(root, request, report, error) ||
        !change_rules(root, request, error))
        return false;
    report->subject = *(struct reservation *)codec_clone(&reservation_codec, &report->subject, pool);
    bool asks_change = report->subject.id || request->sets_policy || request->rules.window_us ||
                       request->rules.turn_us || request->shares_count;
    if (asks_change && codec_hash(&queue_ledger_codec, &accounting->ledger) != before) {
        accounting->ledger.stamp = max64(accounting->ledger.stamp + 1, root->out->wall_ms);
        accounting_publish(accounting, root->tree);
        root_poke(root);
    }
    report->rules = accounting_rules(accounting);
    report->standings = queue_standings(root, pool, &report->standings_count);
    report->reservations =
        pool_alloc(pool, accounting->ledger.reservations_count, sizeof *report->reservations);
    for (size_t i = 0; i < accounting->ledger.reservations_count; i++)
        if (!accounting->ledger.reservations[i].cancelled &&
            accounting->ledger.reservations[i].until_ms > root->out->wall_ms)
            report->reservations[report->reservations_count++] = accounting->ledger.reservations[i];
    return !asks_change || accounting->kept_stamp >= accounting->ledger.stamp || !root->tree->children.count;
}

static const char *name_reservation(const struct root *root, const struct job_entry *entry, struct pool *pool)
{
    const struct queue_ledger *ledger = &root->jobs->accounting.ledger;
    for (size_t i = 0; i < ledger->reservations_count; i++) {
        const struct reservation *reservation = &ledger->reservations[i];
        struct share_reservation times = queue_model_reservation(root, reservation);
        bool begins = llabs(times.from - entry->queue_entry.start) < SAME_MOMENT_US &&
                      !strcmp(reservation->owner, entry->record->owner);
        if (!reservation->cancelled &&
            (begins || llabs(times.until - entry->queue_entry.start) < SAME_MOMENT_US))
            return pool_format(pool, "it waits for reservation %" PRId64 " to %s", reservation->id,
                               begins ? "begin" : "end");
    }
    return NULL;
}

static const char *name_obstacle(const struct root *root, const struct job_entry *entry, struct pool *pool)
{
    const struct queue_entry *queue_entry = &entry->queue_entry;
    if (queue_entry->is_stalled)
        return "it waits for more nodes or more memory";
    if (queue_entry->start == NEVER)
        return *entry->record->terms.zone
                   ? pool_format(pool, "it waits for nodes in zone %s, or for another zone's offer",
                                 entry->record->terms.zone)
                   : pool_format(pool,
                                 "it waits for nodes; of the grid's %" PRId64
                                 " cores, too few are expected to be free for long enough",
                                 root->queue.cores);
    const char *reservation = name_reservation(root, entry, pool);
    if (reservation)
        return reservation;
    vec_each (end, &root->queue.lease_ends)
        if (end->at == queue_entry->start)
            return pool_format(pool, "it waits for the cores of job %" PRId64, end->id);
    if (!root->queue.rival_id)
        return "it waits for desktops to be free";
    return queue_entry->is_leased
               ? "it waits for the jobs that are planned before it"
               : pool_format(pool, "it waits for its turn, after job %" PRId64, root->queue.rival_id);
}

void queue_explain(const struct root *root, const struct job_entry *entry, struct job_status *status,
                   struct pool *pool)
{
    const struct job_record *record = entry->record;
    int64_t limit = entry->spec ? entry->spec->job->needs.time_us : 0;
    if (record->state == JOB_PAUSED && limit > 0 && record->time_used_us >= limit)
        status->record.reason = pool_format(
            pool, "it has had its time of %s; `gridctl resume %" PRId64 "` gives it as much again",
            units_duration(limit).text, record->id);
    if (!queue_holds(entry) || !entry->queue_entry.start || entry->queue_entry.cores ||
        root_coordinator(root, record->job_key))
        return;
    status->has_start = entry->queue_entry.start != NEVER;
    status->starts_in_us = status->has_start ? max64(entry->queue_entry.start - root->out->now, 0) : 0;
    if (record->state == JOB_QUEUED)
        status->record.reason = name_obstacle(root, entry, pool);
}
