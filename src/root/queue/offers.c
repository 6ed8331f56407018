#include "root/queue/offers.h"

#include "jobtable/transitions.h"
#include "sched/batch/market.h"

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

static bool find_offer(struct grid *grid, struct queue_model *model, int64_t borrowable_cores,
                       const struct submit *submit, struct terms *terms, struct pool *pool,
                       struct error *error)
{
    const struct job_needs *needs = &(*vec_last(&model->entries))->spec->job->needs;
    int64_t cores = model->cores + borrowable_cores;
    if (needs->cores > cores)
        return error_set(error, EXIT_BAD_INPUT,
                         "needs: the job asks for %" PRId64 " cores, and the whole grid lends %" PRId64
                         ". Ask for fewer, or wait for more nodes with --min-nodes",
                         needs->cores, cores);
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
    *terms = (struct terms){.home = *submit->zone ? submit->zone : grid->peers->self->zone, .zone = ""};
    /* The nodes that a job waits for cannot make offers yet. */
    if ((!needs->cores && !submit->deadline_ms && !needs->budget) ||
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
