#include "job/forcing.h"

int64_t forcing_frame_in(const struct job_forcing *forcing, bool is_second, int64_t step)
{
    int64_t frame = step / forcing->every;
    return min64(frame + (forcing->second && frame % 2 != is_second), forcing->frames - 1);
}

bool forcing_loads_second(const struct job_forcing *forcing, int64_t step)
{
    return forcing->second && step / forcing->every % 2 == 0;
}

int64_t forcing_next(const struct job *job, int64_t step)
{
    int64_t next = INT64_MAX;
    for (size_t n = 0; n < job->forcings_count; n++)
        next = min64(next, next_multiple(step, job->forcings[n].every));
    return next;
}

struct range forcing_blocks(const struct plan *plan, size_t forcing, struct range steps)
{
    const struct job_forcing *about = &plan->job->forcings[forcing];
    int64_t first = next_multiple(steps.begin, about->every), last = steps.end - steps.end % about->every;
    if (first > last)
        return (struct range){0};
    return (struct range){
        forcing_frame_in(about, forcing_loads_second(about, first), first) * plan->layout.blocks,
        (forcing_frame_in(about, forcing_loads_second(about, last), last) + 1) * plan->layout.blocks};
}

const struct job_forcing *forcing_find(const struct plan *plan, uint64_t id)
{
    return id >= SERIES_FORCING && id - SERIES_FORCING < plan->job->forcings_count
               ? &plan->job->forcings[id - SERIES_FORCING]
               : NULL;
}

struct range forcing_first_chunk(const struct plan *plan, const struct series *series, struct range blocks)
{
    int64_t each = plan->layout.blocks;
    if (series->chunk_blocks < each)
        blocks.end = min64(blocks.end, next_multiple(blocks.begin, each));
    return plan_first_chunk(series, blocks);
}

static int64_t cells_before(const struct plan *plan, int64_t block)
{
    int64_t each = plan->layout.blocks;
    return block / each * plan->cells + layout_cells(&plan->layout, (struct range){0, block % each});
}

int64_t forcing_chunk_bytes(const struct plan *plan, const struct series *series, struct range blocks)
{
    return (cells_before(plan, blocks.end) - cells_before(plan, blocks.begin)) * series->cell_bytes;
}
