#include "root/queue/offers.h"

#include "jobtable/transitions.h"
#include "sched/batch/market.h"
#include "sched/batch/pick.h"

#include <inttypes.h>
#include <math.h>

static bool refuse_offer(const struct queue_model *model, struct offer offer, struct job_limits limits,
                         struct error *error)
{
    int64_t now = model->grid.now;
    bool has_time = limits.time != NEVER;
    if (offer.start == NEVER)
        return error_set(error, EXIT_BAD_INPUT,
                         "needs: the nodes that are here now are too few for this job, or leave too soon, so "
                         "no deadline or budget can be promised");
    if (!isfinite(offer.price) && isfinite(limits.budget))
        return error_set(error, EXIT_BAD_INPUT,
                         "needs: this grid has prices, so a budget needs cores and a time");
    if ((has_time ? offer.end : offer.start) > limits.deadline)
        return error_set(
            error, EXIT_BAD_INPUT,
            "needs: the deadline cannot be met; at best the job %s in %s. Ask for fewer cores or less time",
            has_time ? "ends" : "starts", units_duration((has_time ? offer.end : offer.start) - now).text);
    return error_set(
        error, EXIT_BAD_INPUT,
        "needs: no zone can do it %sfor a budget of %g; the earliest offer, to start in %s, costs %.2f",
        limits.deadline == NEVER ? "" : "in time ", limits.budget, units_duration(offer.start - now).text,
        offer.price);
}

/* The deadline is on the wall clock, and 0 if there is none. */
static struct job_limits limits_of(const struct grid *grid, const struct job_needs *needs,
                                   int64_t deadline_ms)
{
    return (struct job_limits){.time = needs->time_us > 0 ? needs->time_us : NEVER,
                               .deadline = deadline_ms ? grid_time_of(grid, deadline_ms) : NEVER,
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

static bool has_zone(const struct grid *grid, const char *zone)
{
    for (size_t i = 0; i < grid->peers->graph->count; i++)
        if (!strcmp(grid->peers->graph->nodes[i].zone, zone))
            return true;
    return false;
}

/* Of the zone, or with 0 of the grid. */
static struct amounts add_up(const struct queue_model *model, size_t zone)
{
    struct amounts lent = {0};
    for (size_t n = 0; n < model->nodes.count; n++) {
        const struct share_host *host = &model->grid.hosts.at[model->first_hosts.at[n]];
        if (zone && host->zone != zone)
            continue;
        lent.memory -= host->reserve;
        for (; host < model->grid.hosts.at + model->first_hosts.at[n + 1]; host++) {
            lent.cores += host->cores;
            lent.memory += host->memory;
            lent.gpus += host->gpus;
        }
    }
    return lent;
}

static bool refuse_amount(struct queue_model *model, const struct job_needs *needs, const char *asked,
                          const char *lent, struct error *error)
{
    return error_set(error, EXIT_BAD_INPUT,
                     "needs: the job asks for %s, and %s%s lends %s. Ask for less, or wait for more nodes "
                     "with --min-nodes",
                     asked, vec_last(&model->grid.jobs)->insists_on_zone ? "zone " : "the whole grid",
                     needs->zone ? needs->zone : "", lent);
}

static const char *count_of(struct pool *pool, int64_t count, const char *unit)
{
    return pool_format(pool, "%" PRId64 "%s%s", count, unit, *unit && count != 1 ? "s" : "");
}

/* Pilots may bring cores, memory and zones, but no GPUs. */
static bool check_amounts(const struct grid *grid, struct queue_model *model, int64_t borrowable_cores,
                          const struct job_needs *needs, struct error *error)
{
    const struct share_job *job = vec_last(&model->grid.jobs);
    struct amounts lent = add_up(model, job->insists_on_zone ? job->zone : 0);
    struct pool *pool = &model->pool;
    if (job->insists_on_zone && !borrowable_cores && !has_zone(grid, needs->zone))
        return error_set(error, EXIT_BAD_INPUT,
                         "needs: no node is in zone '%s'. `gridtop --once` lists the zones, and --min-nodes "
                         "waits for more nodes",
                         needs->zone);
    if (needs->cores > lent.cores + borrowable_cores)
        return refuse_amount(model, needs, count_of(pool, needs->cores, " core"),
                             count_of(pool, lent.cores + borrowable_cores, ""), error);
    if (needs->gpus > lent.gpus)
        return refuse_amount(model, needs, count_of(pool, needs->gpus, " GPU"), count_of(pool, lent.gpus, ""),
                             error);
    if (needs->memory > lent.memory && !borrowable_cores)
        return refuse_amount(model, needs, pool_format(pool, "%s of memory", units_size(needs->memory).text),
                             units_size(lent.memory).text, error);
    return true;
}

static bool find_offer(struct grid *grid, struct queue_model *model, int64_t borrowable_cores,
                       const struct submit *submit, struct terms *terms, struct pool *pool,
                       struct error *error)
{
    const struct job_needs *needs = &(*vec_last(&model->entries))->spec->job->needs;
    if (!check_amounts(grid, model, borrowable_cores, needs, error))
        return false;
    struct job_limits limits = limits_of(grid, needs, submit->deadline_ms);
    bool has_limits = limits.deadline != NEVER || isfinite(limits.budget);
    if (!has_limits && !market_has_prices(&model->grid))
        return true;
    struct offer offer;
    if (!market_choose(&model->grid, vec_last(&model->grid.jobs), limits, &offer))
        return !has_limits || refuse_offer(model, offer, limits, error);
    accept_offer(model, offer, terms, pool);
    if (submit->deadline_ms)
        terms->latest_start_ms = max64(submit->deadline_ms - time_ms(needs), 1);
    return true;
}

/* A late result is better than none, so a deadline that no zone can meet any more is set aside. */
void queue_offer_again(struct grid *grid, struct queue_model *model, struct share_job *job)
{
    struct job_entry *entry = queue_model_entry(model, job);
    const struct job_record *record = entry->record;
    const struct job_needs *needs = &entry->spec->job->needs;
    int64_t latest_start_ms = clamp64(record->terms.latest_start_ms, 0, NEVER / 2);
    struct offer offer;
    bool is_in_time =
        latest_start_ms &&
        market_choose(&model->grid, job, limits_of(grid, needs, latest_start_ms + time_ms(needs)), &offer);
    if ((!is_in_time && !market_choose(&model->grid, job, limits_of(grid, needs, 0), &offer)) ||
        offer.zone == job->zone)
        return;
    struct terms terms = record->terms;
    accept_offer(model, offer, &terms, &model->pool);
    job->zone = offer.zone;
    outbox_log(grid->out, "zone %s cannot run job %" PRId64 " (%s) any more, so it goes to %s%s",
               record->terms.zone, record->id, record->name, offer.zone ? "zone " : "the whole grid",
               terms.zone);
    jobs_set_terms(grid->jobs, entry, &terms);
}

bool queue_admit(struct grid *grid, bool has_planned, int64_t borrowable_cores, const struct submit *submit,
                 struct spec *spec, struct terms *terms, struct pool *pool, struct error *error)
{
    const struct job_needs *needs = &spec->job->needs;
    *terms = (struct terms){.home = *submit->zone ? submit->zone : grid->peers->self->zone,
                            .zone = needs->zone ? needs->zone : ""};
    int64_t most_cores = accounting_most_cores(&grid->jobs->accounting, submit->owner);
    if (most_cores && needs->cores > most_cores)
        return error_set(error, EXIT_BAD_INPUT,
                         "needs: the job asks for %" PRId64 " cores, and the queue's limit is %" PRId64
                         " for %s",
                         needs->cores, most_cores,
                         accounting_rules(&grid->jobs->accounting).most_cores == most_cores ? "each owner"
                                                                                            : submit->owner);
    /* The nodes that a job waits for cannot make offers yet. */
    if ((!needs->cores && !needs->gpus && !needs->memory && !*terms->zone && !submit->deadline_ms &&
         !needs->budget) ||
        submit->min_nodes > (int64_t)grid->peers->graph->count)
        return true;
    struct job_record record = {.created = INT64_MAX,
                                .owner = submit->owner,
                                .priority = submit->priority,
                                .submitted = grid->out->wall_ms,
                                .terms = *terms};
    struct job_entry newcomer = {.record = &record, .spec = spec};
    struct queue_model model;
    queue_model_make(&model, grid, has_planned, &newcomer);
    bool ok = find_offer(grid, &model, borrowable_cores, submit, terms, pool, error);
    queue_model_free(&model);
    return ok;
}
