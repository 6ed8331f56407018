#include "compute/codegen/constants.h"

#include "job/spread.h"

enum { SLOT_BYTES = 8, FILTER_BITS_PER_SHARE = 16, LEAST_FILTER_BITS = 1 << 12 };

static int64_t end_of_params(const struct model *model)
{
    return model->table_offsets[model->job->tables_count] +
           (int64_t)(1 + model->job->params_count) * SLOT_BYTES;
}

struct source_place constants_place(const struct model *model, size_t source)
{
    const struct job *job = model->job;
    const struct job_source *about = &job->sources[source];
    struct source_place place = {
        .shares = source ? constants_place(model, source - 1).end : end_of_params(model),
        .count = spread_positions(&about->spread, job) * spread_cells(&about->spread, job),
        .filter_bits = LEAST_FILTER_BITS};
    while (place.filter_bits < FILTER_BITS_PER_SHARE * place.count)
        place.filter_bits *= 2;
    place.filter = place.shares + place.count * (int64_t)sizeof(struct gn_share);
    place.signal = place.filter + place.filter_bits / 8;
    place.end = next_multiple(place.signal + (int64_t)about->signal.size, SLOT_BYTES);
    return place;
}

static int by_cell(const void *a, const void *b)
{
    const struct gn_share *first = a, *second = b;
    if (first->cell != second->cell)
        return first->cell < second->cell ? -1 : 1;
    return (first->number > second->number) - (first->number < second->number);
}

static void write_source(const struct model *model, size_t source, uint8_t *buffer)
{
    const struct job *job = model->job;
    const struct job_source *about = &job->sources[source];
    struct source_place place = constants_place(model, source);
    struct gn_share *shares = (struct gn_share *)(buffer + place.shares);
    int64_t shape[3], cell[3], turned[3];
    model_turn(model, job->shape, shape);
    for (int64_t n = 0; n < place.count; n++) {
        double weight = spread_cell(&about->spread, job, n, cell);
        model_turn(model, cell, turned);
        shares[n] =
            (struct gn_share){.cell = (turned[0] * shape[1] + turned[1]) * shape[2] + turned[2],
                              .number = (uint32_t)n,
                              .column = (uint32_t)(n / spread_cells(&about->spread, job) % about->columns)};
        type_store(job->fields[about->field].type, weight, &shares[n].weight);
        uint32_t bit = gn_filter_bit(shares[n].cell, place.filter_bits);
        buffer[place.filter + bit / 8] |= (uint8_t)(1 << bit % 8);
    }
    qsort(shares, (size_t)place.count, sizeof *shares, by_cell);
    memcpy(buffer + place.signal, about->signal.data, about->signal.size);
}

uint8_t *constants_make(const struct model *model, int64_t *bytes)
{
    const struct job *job = model->job;
    const int64_t *offsets = model->table_offsets;
    *bytes = job->sources_count ? constants_place(model, job->sources_count - 1).end : end_of_params(model);
    uint8_t *buffer = mem_zeroed((size_t)*bytes, 1);
    for (size_t t = 0; t < job->tables_count; t++)
        memcpy(buffer + offsets[t], job->tables[t].entries.data, job->tables[t].entries.size);
    uint8_t *params = mempcpy(buffer + offsets[job->tables_count], &job->seed, SLOT_BYTES);
    for (size_t n = 0; n < job->params_count; n++)
        type_store(job->params[n].type, job->params[n].value, params + n * SLOT_BYTES);
    for (size_t n = 0; n < job->sources_count; n++)
        write_source(model, n, buffer);
    return buffer;
}
