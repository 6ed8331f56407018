#include "model/folder.h"

static bool is_clocked(const struct workload *job, size_t output)
{
    return job->outputs.at[output].kind == OUTPUT_VIEW && job->plan->job->views[output].clock;
}

static int64_t first_due(const struct workload *job, size_t output, int64_t from)
{
    int64_t start = job->recipe.start_step, every = job->outputs.at[output].every, step = max64(from, start);
    if (job->outputs.at[output].kind != OUTPUT_VIEW)
        return divide_up(step, every) * every;
    while (!workload_view_is_due(job, output, step) && !(is_clocked(job, output) && step > start))
        step++;
    return step;
}

void folder_follow(struct folder *folder, const struct workload *job)
{
    struct folder old = *folder;
    folder->job = job;
    folder->is_used = old.job;
    folder->has_results = folder->has_extra_row = false;
    for (size_t i = 0; i < job->outputs.count; i++) {
        folder->outputs[i] = (struct written){.next = first_due(job, i, 0)};
        for (size_t j = 0; old.job && j < old.job->outputs.count; j++) {
            if (old.job->outputs.at[j].id != job->outputs.at[i].id)
                continue;
            folder->outputs[i] = old.outputs[j];
            if (is_clocked(job, i) && !old.has_results) /* no file shows a quiet step */
                folder->outputs[i].next = first_due(job, i, max64(old.outputs[j].from, old.outputs[j].end));
            folder->has_extra_row |= job->outputs.at[i].kind == OUTPUT_MONITOR && old.has_extra_row &&
                                     old.job->plan->job->steps == job->plan->job->steps;
        }
    }
}

struct folder_state folder_describe(const struct folder *folder, struct pool *pool)
{
    const struct workload *job = folder->job;
    struct folder_state state = {.is_used = folder->is_used,
                                 .dataset = folder->dataset,
                                 .held = pool_alloc(pool, FOLDER_OUTPUTS, sizeof *state.held)};
    for (size_t i = 0; i < job->outputs.count; i++) {
        if (!folder->outputs[i].has_begun)
            continue;
        state.held[state.held_count++] =
            (struct output_mark){.output = job->outputs.at[i].id, .step = folder_lacks(folder, i)};
        if (job->outputs.at[i].kind == OUTPUT_MONITOR && !folder->outputs[i].from)
            state.until_unmet_to = min64(folder_lacks(folder, i), job->last_step);
    }
    return state;
}

void folder_take(struct folder *folder, const struct job_record *record)
{
    folder->dataset = record->dataset;
    for (size_t i = 0; i < folder->job->outputs.count; i++) {
        const struct output *output = &folder->job->outputs.at[i];
        int64_t from = record_output_from(record, output->id);
        if (!folder->outputs[i].has_begun || folder_lacks(folder, i) < from)
            folder->outputs[i] = (struct written){.from = from,
                                                  .next = first_due(folder->job, i, from),
                                                  .has_begun = output->kind == OUTPUT_VIEW};
    }
}

int64_t folder_lacks(const struct folder *folder, size_t output)
{
    const struct written *written = &folder->outputs[output];
    int64_t steps = folder->job->plan->job->steps;
    bool lacks_last = folder->job->outputs.at[output].kind == OUTPUT_MONITOR && !folder->has_extra_row &&
                      job_has_extra_row(folder->job->plan->job) && written->from <= steps;
    return min64(written->next, steps + !lacks_last);
}

int64_t folder_lacks_row(const struct folder *folder)
{
    int64_t step = folder->job->plan->job->steps + 1;
    for (size_t i = 0; i < folder->job->outputs.count; i++)
        step = folder->job->outputs.at[i].kind == OUTPUT_VIEW ? step : min64(step, folder_lacks(folder, i));
    return step;
}

int64_t folder_fetched_to(const struct folder *folder)
{
    int64_t step = folder->job->plan->job->steps + 1;
    for (size_t i = 0; i < folder->job->outputs.count; i++)
        step = min64(step, folder_lacks(folder, i));
    return step;
}

static void add(struct folder *folder, size_t output, int64_t step)
{
    struct written *written = &folder->outputs[output];
    if (step != folder_lacks(folder, output))
        return;
    folder->reach = max64(folder->reach, step);
    folder->has_extra_row |= step != written->next;
    written->next = step == written->next ? first_due(folder->job, output, step + 1) : written->next;
    written->end = step + 1;
    written->has_begun = true;
}

void folder_add_row(struct folder *folder, int64_t step)
{
    for (size_t i = 0; i < folder->job->outputs.count; i++)
        if (folder->job->outputs.at[i].kind != OUTPUT_VIEW)
            add(folder, i, step);
}

void folder_skip(struct folder *folder, size_t view, const range_set *quiet, int64_t limit)
{
    struct written *written = &folder->outputs[view];
    written->next = max64(written->next, min64(range_set_reach(quiet, written->next), limit));
}

void folder_add_array(struct folder *folder, struct array_key array)
{
    const struct workload *job = folder->job;
    folder->has_results |= array.series == SERIES_STATE;
    folder->has_had_results |= folder->has_results;
    folder->reach = max64(folder->reach, array.step);
    for (size_t v = 0; v < job->plan->job->views_count; v++)
        if (job->plan->views[v].id == array.series)
            add(folder, v, array.step);
}
