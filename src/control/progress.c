#include "control/progress.h"

struct tally *tally_set_find(const tally_set *set, uint64_t attempt, bool is_sample, int64_t number)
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
    size_t values = job ? job->monitor.values_count : 0;
    if (!sum->words_count) {
        sum->words = appended(sum->words, &sum->words_count, part->words, part->words_count);
    } else if (sum->words_count == values * REDUCE_WORDS && part->words_count == sum->words_count) {
        for (size_t v = 0; v < values; v++)
            reduce_merge((struct reduction *)sum->words + v, job->monitor.values[v].op,
                         (const struct reduction *)part->words + v);
    }
    if (!sum->scalars_count)
        sum->scalars = appended(sum->scalars, &sum->scalars_count, part->scalars, part->scalars_count);
    size_t probes = part->probe_slots_count == part->probe_values_count ? part->probe_slots_count : 0;
    sum->probe_slots = appended(sum->probe_slots, &sum->probe_slots_count, part->probe_slots, probes);
    sum->probe_values = appended(sum->probe_values, &sum->probe_values_count, part->probe_values, probes);
}

void tally_set_add(tally_set *set, const struct tally *tally, const struct job *job)
{
    struct tally *sum = job ? tally_set_find(set, tally->attempt, tally->is_sample, tally->number) : NULL;
    if (!sum) {
        vec_push(set, (struct tally){
                          .attempt = tally->attempt, .is_sample = tally->is_sample, .number = tally->number});
        sum = vec_last(set);
    }
    sum->blocks += tally->blocks;
    sum->halo_bytes += tally->halo_bytes;
    add_sample(&sum->sample, &tally->sample, job);
}

static void tally_free(struct tally *tally)
{
    free(tally->sample.words);
    free(tally->sample.scalars);
    free(tally->sample.probe_slots);
    free(tally->sample.probe_values);
}

void tally_set_settle(tally_set *set, uint64_t attempt, int64_t legs_done, int64_t next_sample)
{
    size_t kept = 0;
    vec_each (tally, set) {
        if (tally->attempt == attempt && tally->number >= (tally->is_sample ? next_sample : legs_done))
            set->at[kept++] = *tally;
        else
            tally_free(tally);
    }
    set->count = kept;
}

void tally_set_free(tally_set *set)
{
    vec_each (tally, set)
        tally_free(tally);
    vec_free(set);
}
