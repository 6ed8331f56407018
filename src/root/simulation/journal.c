#include "root/simulation/journal.h"

#include "job/spread.h"

#include <assert.h>

enum { BIN_NUMBERS = 8 }; /* a bin on its way weighs about so many of a probe's numbers */
enum { WINDOW_NUMBERS = 1 << 16, MOST_UNSAVED_BYTES = 2 * CHUNK_BYTES };

/* Past the last step if there is none. */
static int64_t sample_after(const struct plan *plan, int64_t step)
{
    const struct job *job = plan->job;
    int64_t next = job->steps + 1;
    if (job->monitor.every && step < job->steps)
        next = min64(job->steps, next_multiple(step, job->monitor.every));
    for (size_t p = 0; p < job->probes_count; p++)
        next = min64(next, next_multiple(step, job->probes[p].every));
    return next;
}

void journal_free(struct journal_writer *journal)
{
    pool_free(&journal->pool);
    vec_free(&journal->rows);
    *journal = (struct journal_writer){0};
}

void journal_begin(struct journal_writer *journal, const struct plan *plan, int64_t step, int64_t now)
{
    journal_free(journal);
    *journal =
        (struct journal_writer){.plan = plan,
                                .next_sample = plan_sample_due(plan, step) ? step : sample_after(plan, step),
                                .written_to = step,
                                .written_at = now};
}

static void read_monitor(struct journal_writer *journal, const struct sample *sample, struct row *row)
{
    const struct job *job = journal->plan->job;
    size_t values = job->monitor.values_count;
    row->has_monitor = true;
    row->columns_count = job_column_count(job);
    row->columns = pool_alloc(&journal->pool, row->columns_count, sizeof *row->columns);
    sample_read_monitor(sample, job, row->columns);
    row->bins_count = job_reduction_count(job, NULL) - values;
    row->bins = pool_alloc(&journal->pool, row->bins_count, sizeof *row->bins);
    for (size_t n = 0; n < row->bins_count; n++)
        row->bins[n] = sample_result(sample, job, values + n);
    journal->until_is_met = job_until_is_met(job, row->step, row->columns);
    journal->until_step = row->step;
    struct condition until = job_until(&job->monitor);
    double excess =
        job->monitor.has_until ? row->columns[until.number] - condition_limit(until, row->columns) : 0;
    if (job->monitor.has_until && (uint64_t)until.number - values < job->scalars_count)
        approach_observe(&journal->approach, row->step, until.is_above ? -excess : excess);
}

struct probed_value {
    int64_t slot;
    double value;
};

static int by_slot(const void *a, const void *b)
{
    int64_t first = ((const struct probed_value *)a)->slot, second = ((const struct probed_value *)b)->slot;
    return (first > second) - (first < second);
}

/* A position that lies across a cut comes as its cells. They add up in the order in which a device adds them.
 */
static void read_probes(const struct job *job, const struct sample *sample, struct row *row)
{
    VEC(struct probed_value) cells = {0};
    for (size_t i = 0; i < sample->probe_slots_count; i++) {
        if ((uint64_t)sample->probe_slots[i] < row->probes_count)
            row->probes[sample->probe_slots[i]] = sample->probe_values[i];
        else if (sample->probe_slots[i] > 0)
            vec_push(&cells, (struct probed_value){sample->probe_slots[i] - (int64_t)row->probes_count,
                                                   sample->probe_values[i]});
    }
    if (!cells.count)
        return;
    qsort(cells.at, cells.count, sizeof *cells.at, by_slot);
    const struct probed_value *next = cells.at;
    int64_t first = 0, at[3];
    double *numbers = row->probes;
    for (const struct job_probe *probe = job->probes; probe < job->probes + job->probes_count; probe++) {
        int64_t components = job->fields[probe->field].components, each = probe_cells(probe, job);
        int64_t count = row->step % probe->every ? 0 : probe_positions(probe, job) * components;
        for (; next <= vec_last(&cells) && next->slot < first + count * each; next++) {
            int64_t cell = (next->slot - first) / components;
            numbers[cell / each * components + (next->slot - first) % components] +=
                probe_cell(probe, job, cell, at) * next->value;
        }
        first += count * each;
        numbers += count;
    }
    vec_free(&cells);
}

void journal_collect(struct journal_writer *journal, const progress_set *counts, uint64_t attempt)
{
    const struct plan *plan = journal->plan;
    for (;;) {
        const struct progress *progress = progress_set_find(counts, attempt, true, journal->next_sample);
        if (!progress || progress->blocks < plan->layout.blocks)
            return;
        assert(!journal->rows.count || vec_last(&journal->rows)->step < progress->number);
        struct row row = {.step = progress->number,
                          .probes_count = (size_t)plan_probe_numbers(plan, progress->number)};
        row.probes = pool_alloc(&journal->pool, row.probes_count, sizeof *row.probes);
        read_probes(plan->job, &progress->sample, &row);
        if (plan_monitor_due(plan, row.step))
            read_monitor(journal, &progress->sample, &row);
        vec_push(&journal->rows, row);
        journal->numbers += 1 + row.columns_count + row.bins_count + row.probes_count;
        journal->next_sample = sample_after(plan, row.step);
    }
}

bool journal_is_large(const struct journal_writer *journal)
{
    return journal->numbers * sizeof(double) >= CHUNK_BYTES;
}

int64_t journal_samples_per_window(const struct journal_writer *journal)
{
    const struct plan *plan = journal->plan;
    int64_t bins = (int64_t)(job_reduction_count(plan->job, NULL) - plan->job->monitor.values_count);
    return max64(WINDOW_NUMBERS / max64(plan_probe_numbers(plan, 0) + BIN_NUMBERS * bins, 1), 1);
}

bool journal_is_behind(const struct journal_writer *journal, const struct chunk_writer *chunk_writer)
{
    return chunk_writer->bytes > MOST_UNSAVED_BYTES &&
           chunk_writer_bytes_of(chunk_writer, journal->plan->journal_id) > MOST_UNSAVED_BYTES;
}

static void save_rows(const struct journal_writer *journal, struct chunk_writer *chunk_writer,
                      uint64_t job_key, struct array_key array, struct range steps, size_t first)
{
    struct journal rows = {.rows = first ? journal->rows.at + first : journal->rows.at,
                           .rows_count = journal->rows.count - first};
    struct buf *chunk = codec_encode(&journal_codec, &rows);
    chunk_writer_add(chunk_writer, job_key, array, steps, chunk, journal->plan->job->checkpoint_copies);
    buf_unref(chunk);
}

void journal_write(struct journal_writer *journal, struct chunk_writer *chunk_writer,
                   const struct job_record *record, int64_t step)
{
    const struct plan *plan = journal->plan;
    struct range steps = {journal->written_to, min64(journal->next_sample, step + 1)};
    if (journal->rows.count)
        steps.end = max64(steps.end, vec_last(&journal->rows)->step + 1);
    journal->written_at = chunk_writer->peers->out->now;
    if (!plan->journal_id || !range_length(steps))
        return;
    assert(steps.end <= plan->job->steps + 1);
    struct array_key array = {.dataset = record->dataset, .series = plan->journal_id};
    save_rows(journal, chunk_writer, record->job_key, array, steps, 0);
    array.step = plan->job->steps;
    if (job_has_extra_row(plan->job) && journal->rows.count && vec_last(&journal->rows)->step == array.step)
        save_rows(journal, chunk_writer, record->job_key, array, (struct range){array.step, array.step + 1},
                  journal->rows.count - 1);
    pool_free(&journal->pool);
    journal->rows.count = journal->numbers = 0;
    journal->written_to = steps.end;
}
