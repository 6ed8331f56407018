#include "step/loader.h"

#include "job/forcing.h"
#include "step/lifecycle.h"

static void give(struct stepper *stepper, struct work work, struct chunk_piece piece)
{
    work.blocks = piece.blocks;
    work.chunk = piece.chunk;
    lifecycle_command(
        stepper,
        &(struct operation){.kind = OPERATION_PLAIN, .work = work, .bytes = (int64_t)buf_size(piece.data)},
        piece.data);
}

static void drop_reader(struct stepper *stepper)
{
    chunk_reader_free(stepper->reader);
    stepper->reader = NULL;
}

static bool conclude(struct stepper *stepper, const struct work *work, enum read_result news)
{
    if (news == READ_DONE) {
        drop_reader(stepper);
        stepper->script.next++;
    } else if (news == READ_FAILED) {
        lifecycle_halt(stepper, FAULT_NO_DATA, work_steps(work), "a stored chunk is damaged or gone");
    }
    return news == READ_PIECE || news == READ_DONE;
}

static bool restore(struct stepper *stepper, struct work work)
{
    const struct assignment *assignment = &stepper->context->orders->assignment;
    const struct plan *plan = stepper->script.plan;
    bool is_input = assignment->start.series == SERIES_INPUT;
    work.op = is_input ? WORK_INIT : WORK_IMPORT;
    if (is_input && !plan->input.cell_bytes) {
        give(stepper, work, (struct chunk_piece){.blocks = work.blocks});
        return conclude(stepper, &work, READ_DONE);
    }
    if (!stepper->reader)
        stepper->reader = chunk_reader_start(stepper->context->peers, assignment->start, work.blocks,
                                             (is_input ? &plan->input : &plan->state)->chunk_blocks,
                                             assignment->sources, assignment->sources_count);
    struct chunk_piece piece;
    enum read_result news = chunk_reader_next(stepper->reader, &piece);
    if (news == READ_PIECE) {
        give(stepper, work, piece);
        buf_unref(piece.data);
    }
    return conclude(stepper, &work, news);
}

static bool force(struct stepper *stepper, struct work work)
{
    const struct grant *grant = &stepper->context->orders->grant;
    const struct plan *plan = stepper->script.plan;
    size_t number = work.series - SERIES_FORCING;
    while (stepper->shared_chunks.count <= number)
        vec_push(&stepper->shared_chunks, (struct chunk_piece){0});
    struct chunk_piece *kept = &stepper->shared_chunks.at[number], piece;
    if (!stepper->reader && range_equal(range_intersect(kept->chunk, work.blocks), work.blocks)) {
        kept->blocks = work.blocks;
        give(stepper, work, *kept);
        return conclude(stepper, &work, READ_DONE);
    }
    struct frame_sources sources =
        number < grant->forcings_count ? grant->forcings[number] : (struct frame_sources){0};
    struct array_key array = {.dataset = sources.dataset, .series = work.series};
    if (!stepper->reader) {
        stepper->reader_serial = grant->serial;
        stepper->reader =
            chunk_reader_start(stepper->context->peers, array, work.blocks,
                               plan->forcings[number].chunk_blocks, sources.places, sources.places_count);
    }
    enum read_result news = chunk_reader_next(stepper->reader, &piece);
    if (news == READ_PIECE) {
        give(stepper, work, piece);
        bool has_more_frames = piece.chunk.end > next_multiple(work.blocks.begin, plan->layout.blocks);
        buf_unref(has_more_frames ? kept->data : piece.data);
        *kept = has_more_frames ? piece : *kept;
    }
    /* A node that has left has handed its chunks on, and a later grant says to whom. */
    if (news == READ_FAILED && stepper->reader_serial != grant->serial) {
        stepper->reader_serial = grant->serial;
        chunk_reader_retry(stepper->reader, array, sources.places, sources.places_count);
        return true;
    }
    return conclude(stepper, &work, news);
}

bool loader_advance(struct stepper *stepper, const struct operation *operation)
{
    return (operation->kind == OPERATION_RESTORE ? restore : force)(stepper, operation->work);
}
