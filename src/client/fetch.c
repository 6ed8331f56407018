#include "client/fetch.h"

#include "cli/console.h"
#include "job/outputs.h"
#include "os/clock.h"

/* Half an array is worth waiting this long for a holder to come back, or for the root to notice its loss. */
#define HOLE_WAIT_US (10 * SECOND)
#define RELOCATE_GAP_US (200 * MILLISECOND)

struct download;
/* FETCH_HOLE says that the chunk is not what was asked for. */
typedef enum fetch_result chunk_taker(struct download *download, struct range blocks, const struct buf *chunk,
                                      struct error *error);

struct download {
    struct pipeline *pipeline;
    struct array_key array;
    struct pool pool;
    struct located *located; /* a place that fails is emptied */
    range_set missing;
    int64_t chunk_blocks; /* 0: one chunk at a time, in order */
    int64_t taken_us;     /* when the latest chunk came; 0 before the first */
    chunk_taker *take;
    void *order;
};

static bool locate(struct download *download, struct error *error)
{
    struct locate body = {.array = download->array};
    pool_free(&download->pool);
    download->located = contact_ask(
        download->pipeline->contact,
        (struct request){.type = MSG_LOCATE, .body = &body, .answer = MSG_LOCATED}, &download->pool, error);
    return download->located;
}

static const struct place *best_place(const struct download *download, int64_t block)
{
    const struct place *best = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < download->located->places_count; i++) {
        const struct place *place = &download->located->places[i];
        size_t cost =
            range_has(place->blocks, block) ? pipeline_cost(download->pipeline, place->address) : SIZE_MAX;
        if (cost < least) {
            least = cost;
            best = place;
        }
    }
    return best;
}

/* The first missing blocks that no flight is expected to bring. */
static struct range first_unasked(const struct download *download)
{
    range_set asked = {0};
    vec_each (flight, &download->pipeline->flights)
        range_set_add(&asked, flight->blocks);
    struct range found = {0};
    for (size_t i = 0; i < download->missing.count && !range_length(found); i++)
        found = (struct range){range_set_reach(&asked, download->missing.at[i].begin),
                               download->missing.at[i].end};
    vec_free(&asked);
    return found;
}

static void ask_for_more(struct download *download)
{
    size_t depth = download->chunk_blocks ? PIPELINE_DEPTH : 1;
    while (download->pipeline->flights.count < depth) {
        struct range blocks = first_unasked(download);
        const struct place *place = range_length(blocks) ? best_place(download, blocks.begin) : NULL;
        if (!place)
            return;
        /* The chunk may end sooner than this; the rest is then asked for when it lands. */
        blocks.end = place->blocks.end;
        if (download->chunk_blocks)
            blocks.end = min64(blocks.end, next_multiple(blocks.begin, download->chunk_blocks));
        struct get body = {.array = download->array, .block = blocks.begin};
        pipeline_send(download->pipeline, place->address, blocks,
                      (struct request){.type = MSG_GET, .body = &body});
    }
}

static void strike_places(struct download *download, const struct landing *landing)
{
    for (size_t i = 0; i < download->located->places_count; i++) {
        struct place *place = &download->located->places[i];
        if (strcmp(place->address, landing->flight.address.text) != 0)
            continue;
        /* A member that merely lacks one chunk may have the only copy of the next. */
        if (!landing->answer.type)
            place->blocks = (struct range){0};
        else if (range_has(place->blocks, landing->flight.blocks.begin))
            place->blocks.begin = landing->flight.blocks.begin + 1;
    }
}

static bool take_landing(struct download *download, struct error *error)
{
    struct pool pool = {0};
    struct landing landing = {0};
    enum fetch_result result =
        pipeline_land(download->pipeline, &pool, &landing, error) ? FETCH_HOLE : FETCH_FAILED;
    const struct chunk *chunk = landing.answer.type == MSG_CHUNK ? landing.answer.body : NULL;
    if (chunk && range_has(chunk->blocks, landing.flight.blocks.begin))
        result = download->take(download, chunk->blocks, landing.answer.bulk, error);
    if (result == FETCH_DONE)
        download->taken_us = clock_now();
    else if (result == FETCH_HOLE)
        strike_places(download, &landing);
    buf_unref(landing.answer.bulk);
    pool_free(&pool);
    return result != FETCH_FAILED;
}

/* Takes all that it can from the places that it knows. */
static enum fetch_result drain_places(struct download *download, struct error *error)
{
    while (download->missing.count) {
        ask_for_more(download);
        if (!download->pipeline->flights.count)
            return FETCH_HOLE;
        if (!take_landing(download, error))
            return FETCH_FAILED;
    }
    return FETCH_DONE;
}

static enum fetch_result end_download(struct download *download, enum fetch_result result)
{
    vec_free(&download->pipeline->flights);
    vec_free(&download->missing);
    pool_free(&download->pool);
    return result;
}

static int64_t count_blocks(const range_set *set)
{
    int64_t count = 0;
    vec_each (range, set)
        count += range_length(*range);
    return count;
}

static enum fetch_result take_cells(struct download *download, struct range blocks, const struct buf *chunk,
                                    struct error *error)
{
    const struct array_order *order = download->order;
    const struct plan *plan = order->plan;
    if (blocks.begin < 0 || blocks.end > plan->layout.blocks ||
        (int64_t)buf_size(chunk) != plan_chunk_bytes(plan, order->series, blocks))
        return FETCH_HOLE;
    if (!chunk_unpack(plan, order->series, blocks, chunk, order->visit, order->context, error))
        return FETCH_FAILED;
    range_set_remove(&download->missing, blocks);
    if (order->title)
        console_progress(1 - (double)count_blocks(&download->missing) / (double)plan->layout.blocks,
                         order->title);
    return FETCH_DONE;
}

static void want_blocks(const struct array_order *order, range_set *wanted)
{
    const struct layout *layout = &order->plan->layout;
    if (!order->only) {
        range_set_add(wanted, (struct range){0, layout->blocks});
        return;
    }
    const int64_t *side = layout->block_shape, *low = order->only->low, *high = order->only->high;
    for (int64_t i = low[0]; i < high[0]; i = next_multiple(i, side[0])) {
        for (int64_t j = low[1]; j < high[1]; j = next_multiple(j, side[1])) {
            for (int64_t k = low[2]; k < high[2]; k = next_multiple(k, side[2])) {
                int64_t block = layout_block_at(layout, (int64_t[]){i, j, k});
                range_set_add(wanted, (struct range){block, block + 1});
            }
        }
    }
}

/* Whether every missing cell has a place. Blocks with no cell of the series need none. */
static bool places_suffice(struct download *download, const struct array_order *order)
{
    range_set holes = {0};
    vec_each (range, &download->missing)
        range_set_add(&holes, *range);
    for (size_t i = 0; i < download->located->places_count; i++)
        range_set_remove(&holes, download->located->places[i].blocks);
    bool suffice = true;
    vec_each (hole, &holes) {
        if (plan_chunk_bytes(order->plan, order->series, *hole) == order->series->head_bytes)
            range_set_remove(&download->missing, *hole);
        else
            suffice = false;
    }
    vec_free(&holes);
    return suffice;
}

enum fetch_result fetch_array(struct pipeline *pipeline, const struct array_order *order, struct error *error)
{
    struct download download = {
        .pipeline = pipeline,
        .array = {.dataset = order->dataset, .series = order->series->id, .step = order->step},
        .chunk_blocks = order->series->chunk_blocks,
        .take = take_cells,
        .order = (void *)order};
    want_blocks(order, &download.missing);
    while (locate(&download, error)) {
        enum fetch_result result =
            places_suffice(&download, order) ? drain_places(&download, error) : FETCH_HOLE;
        if (result != FETCH_HOLE || !download.taken_us || clock_now() > download.taken_us + HOLE_WAIT_US)
            return end_download(&download, result);
        if (!contact_sleep(pipeline->contact, RELOCATE_GAP_US, error))
            break;
    }
    return end_download(&download, FETCH_FAILED);
}

struct row_order {
    const struct plan *plan;
    struct range *steps;
    row_visitor *visit;
    void *context;
};

/* Moves on to the first step from this one on that has a row. */
static void want_rows_from(struct download *download, int64_t step)
{
    const struct row_order *order = download->order;
    while (step < order->steps->end && !plan_sample_due(order->plan, step))
        step = step < order->plan->job->steps ? plan_next_stop(order->plan, step) : order->steps->end;
    order->steps->begin = min64(step, order->steps->end);
    download->missing.count = 0;
    if (range_length(*order->steps))
        range_set_add(&download->missing, *order->steps);
}

static bool row_is_sound(const struct plan *plan, const struct row *row)
{
    size_t columns = plan->job->monitor.values_count + plan->job->scalars_count;
    return (int64_t)row->probes_count == plan_probe_numbers(plan, row->step) &&
           (!plan_monitor_due(plan, row->step) || (row->has_monitor && row->columns_count == columns));
}

static enum fetch_result take_rows(struct download *download, struct range steps, const struct buf *chunk,
                                   struct error *error)
{
    const struct row_order *order = download->order;
    struct pool pool = {0};
    const struct journal *journal =
        chunk ? codec_decode(&journal_codec, chunk->data, chunk->size, &pool) : NULL;
    enum fetch_result result = FETCH_HOLE;
    for (size_t i = 0; journal && i < journal->rows_count && result != FETCH_FAILED; i++) {
        const struct row *row = &journal->rows[i];
        bool is_next = row->step == order->steps->begin && row->step < order->steps->end;
        if (is_next && range_has(steps, row->step) && row_is_sound(order->plan, row)) {
            result = order->visit(order->context, row, error) ? FETCH_DONE : FETCH_FAILED;
            want_rows_from(download, row->step + (result == FETCH_DONE));
        }
    }
    pool_free(&pool);
    return result;
}

/* The first step after this one that has a place, or `limit`. */
static int64_t next_placed(const struct located *located, int64_t step, int64_t limit)
{
    for (size_t i = 0; i < located->places_count; i++)
        if (range_length(located->places[i].blocks) && located->places[i].blocks.begin > step)
            limit = min64(limit, located->places[i].blocks.begin);
    return limit;
}

static enum fetch_result fetch_journal(struct pipeline *pipeline, struct array_key array,
                                       struct row_order *order, int64_t *hole_end, struct error *error)
{
    struct range *steps = order->steps;
    struct download download = {.pipeline = pipeline, .array = array, .take = take_rows, .order = order};
    if (!range_length(*steps))
        return FETCH_DONE;
    want_rows_from(&download, array.series ? steps->begin : steps->end);
    if (download.missing.count && !locate(&download, error))
        return end_download(&download, FETCH_FAILED);
    enum fetch_result result = drain_places(&download, error);
    if (result == FETCH_HOLE && download.located)
        *hole_end = next_placed(download.located, steps->begin, steps->end);
    return end_download(&download, result);
}

enum fetch_result fetch_rows(struct pipeline *pipeline, const struct plan *plan,
                             const struct job_record *record, struct range *steps, int64_t *hole_end,
                             row_visitor *visit, void *context, struct error *error)
{
    struct row_order order = {.plan = plan, .steps = steps, .visit = visit, .context = context};
    struct array_key array = {.dataset = record->dataset, .series = plan->journal_id};
    int64_t end = steps->end;
    if (job_has_extra_row(plan->job) && !record->last_row_is_inline)
        steps->end = min64(end, plan->job->steps);
    enum fetch_result result = fetch_journal(pipeline, array, &order, hole_end, error);
    steps->end = end;
    array.step = plan->job->steps;
    return result == FETCH_DONE ? fetch_journal(pipeline, array, &order, hole_end, error) : result;
}

struct block_order {
    block_visitor *visit;
    void *context;
};

static enum fetch_result take_block(struct download *download, struct range blocks, const struct buf *chunk,
                                    struct error *error)
{
    const struct block_order *order = download->order;
    enum fetch_result result =
        range_length(blocks) == 1 ? order->visit(order->context, blocks.begin, chunk, error) : FETCH_HOLE;
    if (result == FETCH_DONE)
        range_set_remove(&download->missing, blocks);
    return result;
}

enum fetch_result fetch_blocks(struct pipeline *pipeline, struct array_key array, struct range blocks,
                               block_visitor *visit, void *context, struct error *error)
{
    struct download download = {.pipeline = pipeline,
                                .array = array,
                                .chunk_blocks = 1,
                                .take = take_block,
                                .order = &(struct block_order){.visit = visit, .context = context}};
    range_set_add(&download.missing, blocks);
    return end_download(&download, locate(&download, error) ? drain_places(&download, error) : FETCH_FAILED);
}
