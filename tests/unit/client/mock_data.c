#include "mock_data.h"

#include "base/random.h"
#include "mock.h"

double mock_value(size_t field, int64_t component, const int64_t cell[3], int64_t step)
{
    int64_t place[] = {(int64_t)field, component, cell[0], cell[1], cell[2], step};
    return (double)(hash_bytes(place, sizeof place) % 127);
}

double mock_column(size_t column, int64_t step)
{
    return (double)(step + 1) / (double)(3 + 4 * column) * 1e-7;
}

static uint8_t *fill(uint8_t *to, const struct job *job, size_t field, const struct slice *slice,
                     struct box box, int64_t step)
{
    int64_t type = job->fields[field].type, cells = box_cells(box);
    for (int64_t n = 0; n < cells * job->fields[field].components; n++, to += type_bytes(type)) {
        int64_t cell[3], rest = n;
        for (int axis = 2; axis >= 0; axis--) {
            int64_t side = box.high[axis] - box.low[axis];
            cell[axis] = slice->start[axis] + (box.low[axis] + rest % side) * slice->stride[axis];
            rest /= side;
        }
        type_store(type, mock_value(field, rest, cell, step), to);
    }
    return to;
}

struct buf *mock_chunk(const struct plan *plan, const struct series *series, struct range blocks,
                       int64_t step)
{
    struct buf *chunk = buf_new((size_t)plan_chunk_bytes(plan, series, blocks));
    memset(chunk->data, 0xee, chunk->size);
    uint8_t *to = chunk->data + series->head_bytes;
    for (int64_t block = blocks.begin; block < blocks.end; block++) {
        struct box box = slice_within(&series->slice, layout_block(&plan->layout, block));
        for (size_t field = 0; field < plan->job->fields_count; field++)
            if (series->fields[field])
                to = fill(to, plan->job, field, &series->slice, box, step);
    }
    return chunk;
}

static struct row make_row(const struct plan *plan, int64_t step, struct pool *pool)
{
    const struct job *job = plan->job;
    size_t columns = job->monitor.values_count + job->scalars_count;
    struct row row = {step, job->monitor.every > 0, pool_alloc(pool, columns, sizeof(double)), columns,
                      .probes = pool_alloc(pool, (size_t)plan_probe_numbers(plan, step), sizeof(double))};
    for (size_t c = 0; c < columns; c++)
        row.columns[c] = mock_column(c, step);
    for (const struct job_probe *probe = job->probes; probe < job->probes + job->probes_count; probe++)
        for (size_t p = 0; step % probe->every == 0 && p < probe->points_count; p += 3)
            for (int64_t c = 0; c < job->fields[probe->field].components; c++)
                row.probes[row.probes_count++] = mock_value((size_t)probe->field, c, &probe->points[p], step);
    return row;
}

/* Every step gets a row, as if each had once been the last: readers must skip those that are not due. */
struct buf *mock_journal(const struct plan *plan, struct range steps)
{
    struct pool pool = {0};
    struct journal journal = {pool_alloc(&pool, (size_t)range_length(steps), sizeof(struct row))};
    for (int64_t step = steps.begin; step < steps.end; step++)
        journal.rows[journal.rows_count++] = make_row(plan, step, &pool);
    struct buf *chunk = codec_encode(&journal_codec, &journal);
    pool_free(&pool);
    return chunk;
}
