#include "model/folder.h"

static int64_t first_due(const struct output *output, int64_t from)
{
    return divide_up(max64(from, output->kind == OUTPUT_VIEW), output->every) * output->every;
}

void folder_follow(struct folder *folder, const struct workload *job)
{
    struct folder old = *folder;
    folder->job = job;
    folder->is_used = old.job;
    folder->has_results = folder->has_extra_row = false;
    for (size_t i = 0; i < job->outputs.count; i++) {
        folder->outputs[i] = (struct written){.next = first_due(&job->outputs.at[i], 0)};
        for (size_t j = 0; old.job && j < old.job->outputs.count; j++) {
            if (old.job->outputs.at[j].id != job->outputs.at[i].id)
                continue;
            folder->outputs[i] = old.outputs[j];
            folder->has_extra_row |= job->outputs.at[i].kind == OUTPUT_MONITOR && old.has_extra_row &&
                                     old.job->recipe.steps == job->recipe.steps;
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
            folder->outputs[i] = (struct written){
                .from = from, .next = first_due(output, from), .has_begun = output->kind == OUTPUT_VIEW};
    }
}

int64_t folder_lacks(const struct folder *folder, size_t output)
{
    const struct written *written = &folder->outputs[output];
    int64_t steps = folder->job->recipe.steps;
    bool lacks_last = folder->job->outputs.at[output].kind == OUTPUT_MONITOR && !folder->has_extra_row &&
                      job_has_extra_row(folder->job->plan->job) && written->from <= steps;
    return min64(written->next, steps + !lacks_last);
}

int64_t folder_lacks_row(const struct folder *folder)
{
    int64_t step = folder->job->recipe.steps + 1;
    for (size_t i = 0; i < folder->job->outputs.count; i++)
        step = folder->job->outputs.at[i].kind == OUTPUT_VIEW ? step : min64(step, folder_lacks(folder, i));
    return step;
}

int64_t folder_fetched_to(const struct folder *folder)
{
    int64_t step = folder->job->recipe.steps + 1;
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
    written->next += step == written->next ? folder->job->outputs.at[output].every : 0;
    written->has_begun = true;
}

void folder_add_row(struct folder *folder, int64_t step)
{
    for (size_t i = 0; i < folder->job->outputs.count; i++)
        if (folder->job->outputs.at[i].kind != OUTPUT_VIEW)
            add(folder, i, step);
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
