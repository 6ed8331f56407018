#include "control/progress.h"

#include "job/outputs.h"

struct progress *progress_set_find(const progress_set *set, uint64_t attempt, bool is_sample, int64_t number)
{
    for (size_t i = set->count; i-- > 0;)
        if (set->at[i].number == number && set->at[i].is_sample == is_sample && set->at[i].attempt == attempt)
            return &set->at[i];
    return NULL;
}

/* Every list of a sample has items of eight bytes. */
static void *appended(void *items, size_t *count, const void *more, size_t more_count)
{
    if (!more_count)
        return items;
    char *grown = mem_resize(items, *count + more_count, sizeof(int64_t));
    memcpy(grown + *count * sizeof(int64_t), more, more_count * sizeof(int64_t));
    *count += more_count;
    return grown;
}

static void add_sample(struct sample *sum, const struct sample *part, const struct job *job)
{
    size_t values = job ? job_reduction_count(job, NULL) : 0;
    if (!sum->words_count) {
        sum->words = appended(sum->words, &sum->words_count, part->words, part->words_count);
    } else if (sum->words_count == values * REDUCE_WORDS && part->words_count == sum->words_count) {
        for (size_t v = 0; v < values; v++)
            reduce_merge((struct reduction *)sum->words + v, job_reduction_op(job, NULL, v),
                         (const struct reduction *)part->words + v);
    }
    if (!sum->values_count)
        sum->values = appended(sum->values, &sum->values_count, part->values, part->values_count);
    if (!sum->scalars_count)
        sum->scalars = appended(sum->scalars, &sum->scalars_count, part->scalars, part->scalars_count);
    size_t probes = part->probe_slots_count == part->probe_values_count ? part->probe_slots_count : 0;
    sum->probe_slots = appended(sum->probe_slots, &sum->probe_slots_count, part->probe_slots, probes);
    sum->probe_values = appended(sum->probe_values, &sum->probe_values_count, part->probe_values, probes);
}

void progress_set_add(progress_set *set, const struct progress *progress, const struct job *job)
{
    struct progress *sum =
        job ? progress_set_find(set, progress->attempt, progress->is_sample, progress->number) : NULL;
    if (!sum) {
        vec_push(set, (struct progress){.attempt = progress->attempt,
                                        .is_sample = progress->is_sample,
                                        .number = progress->number});
        sum = vec_last(set);
    }
    sum->blocks += progress->blocks;
    sum->halo_bytes += progress->halo_bytes;
    add_sample(&sum->sample, &progress->sample, job);
    if (progress->marks_count && !sum->marks_count) {
        sum->marks_count = progress->marks_count;
        sum->marks = memcpy(mem_zeroed(sum->marks_count, sizeof *sum->marks), progress->marks,
                            sum->marks_count * sizeof *sum->marks);
    }
}

static void progress_free(struct progress *progress)
{
    free(progress->marks);
    free(progress->sample.words);
    free(progress->sample.values);
    free(progress->sample.scalars);
    free(progress->sample.probe_slots);
    free(progress->sample.probe_values);
}

void progress_set_settle_all(progress_set *set, const struct grant *(*grant_of)(const void *, uint64_t),
                             const void *context)
{
    size_t kept = 0;
    vec_each (progress, set) {
        const struct grant *grant = grant_of(context, progress->attempt);
        if (grant && progress->number >= (progress->is_sample ? grant->next_sample : grant->windows_done))
            set->at[kept++] = *progress;
        else
            progress_free(progress);
    }
    set->count = kept;
}

static const struct grant *only_grant(const void *grant, uint64_t attempt)
{
    return ((const struct grant *)grant)->attempt == attempt ? grant : NULL;
}

void progress_set_settle(progress_set *set, uint64_t attempt, int64_t windows_done, int64_t next_sample)
{
    progress_set_settle_all(
        set, only_grant,
        &(struct grant){.attempt = attempt, .windows_done = windows_done, .next_sample = next_sample});
}

void progress_set_free(progress_set *set)
{
    vec_each (progress, set)
        progress_free(progress);
    vec_free(set);
}

double sample_result(const struct sample *sample, const struct job *job, size_t reduction)
{
    if (reduction < sample->values_count)
        return sample->values[reduction];
    return reduction < sample->words_count / REDUCE_WORDS
               ? reduce_result((const struct reduction *)sample->words + reduction,
                               job_reduction_op(job, NULL, reduction))
               : 0;
}

void sample_read_monitor(const struct sample *sample, const struct job *job, double *columns)
{
    size_t values = job->monitor.values_count;
    for (size_t v = 0; v < values; v++)
        columns[v] = sample_result(sample, job, v);
    for (size_t s = 0; s < job_sampled_numbers(job); s++)
        columns[values + s] = s < sample->scalars_count ? sample->scalars[s] : 0;
}
