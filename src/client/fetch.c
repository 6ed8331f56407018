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
    void *wanted;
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

/* The first missing blocks that no pending request is expected to bring. */
static struct range first_unasked(const struct download *download)
{
    range_set asked = {0};
    vec_each (sent, &download->pipeline->pending)
        range_set_add(&asked, sent->blocks);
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
    while (download->pipeline->pending.count < depth) {
        struct range blocks = first_unasked(download);
        const struct place *place = range_length(blocks) ? best_place(download, blocks.begin) : NULL;
        if (!place)
            return;
        /* The chunk may end sooner than this; the rest is then asked for when it comes. */
        blocks.end = place->blocks.end;
        if (download->chunk_blocks)
            blocks.end = min64(blocks.end, next_multiple(blocks.begin, download->chunk_blocks));
        struct get body = {.array = download->array, .block = blocks.begin};
        pipeline_send(download->pipeline, place->address, blocks,
                      (struct request){.type = MSG_GET, .body = &body});
    }
}

static void exclude_places(struct download *download, const struct pipeline_reply *reply)
{
    for (size_t i = 0; i < download->located->places_count; i++) {
        struct place *place = &download->located->places[i];
        if (strcmp(place->address, reply->sent.address.text) != 0)
            continue;
        /* A member that merely lacks one chunk may have the only copy of the next. */
        if (!reply->answer.type)
            place->blocks = (struct range){0};
        else if (range_has(place->blocks, reply->sent.blocks.begin))
            place->blocks.begin = reply->sent.blocks.begin + 1;
    }
}

static bool take_reply(struct download *download, struct error *error)
{
    struct pool pool = {0};
    struct pipeline_reply reply = {0};
    enum fetch_result result =
        pipeline_receive(download->pipeline, &pool, &reply, error) ? FETCH_HOLE : FETCH_FAILED;
    const struct chunk *chunk = reply.answer.type == MSG_CHUNK ? reply.answer.body : NULL;
    if (chunk && range_has(chunk->blocks, reply.sent.blocks.begin))
        result = download->take(download, chunk->blocks, reply.answer.bulk, error);
    if (result == FETCH_DONE)
        download->taken_us = clock_now();
    else if (result == FETCH_HOLE)
        exclude_places(download, &reply);
    buf_unref(reply.answer.bulk);
    pool_free(&pool);
    return result != FETCH_FAILED;
}

/* Takes all that it can from the places that it knows. */
static enum fetch_result drain_places(struct download *download, struct error *error)
{
    while (download->missing.count) {
        ask_for_more(download);
        if (!download->pipeline->pending.count)
            return FETCH_HOLE;
        if (!take_reply(download, error))
            return FETCH_FAILED;
    }
    return FETCH_DONE;
}

static enum fetch_result end_download(struct download *download, enum fetch_result result)
{
    vec_free(&download->pipeline->pending);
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
    const struct array_request *wanted = download->wanted;
    const struct plan *plan = wanted->plan;
    if (blocks.begin < 0 || blocks.end > plan->layout.blocks ||
        (int64_t)buf_size(chunk) != plan_chunk_bytes(plan, wanted->series, blocks))
        return FETCH_HOLE;
    if (!patch_unpack_chunk(plan, wanted->series, blocks, chunk, wanted->visit, wanted->context, error))
        return FETCH_FAILED;
    if (wanted->head && wanted->series->head_bytes)
        memcpy(wanted->head, chunk->data, (size_t)wanted->series->head_bytes);
    range_set_remove(&download->missing, blocks);
    if (wanted->title)
        console_progress(1 - (double)count_blocks(&download->missing) / (double)plan->layout.blocks,
                         wanted->title);
    return FETCH_DONE;
}

static void want_blocks(const struct array_request *wanted, range_set *blocks)
{
    const struct layout *layout = &wanted->plan->layout;
    if (!wanted->only) {
        range_set_add(blocks, (struct range){0, layout->blocks});
        return;
    }
    const int64_t *side = layout->block_shape, *low = wanted->only->low, *high = wanted->only->high;
    for (int64_t i = low[0]; i < high[0]; i = next_multiple(i, side[0])) {
        for (int64_t j = low[1]; j < high[1]; j = next_multiple(j, side[1])) {
            for (int64_t k = low[2]; k < high[2]; k = next_multiple(k, side[2])) {
                int64_t block = layout_block_at(layout, (int64_t[]){i, j, k});
                range_set_add(blocks, (struct range){block, block + 1});
            }
        }
    }
}

/* Whether every missing cell has a place. Blocks with no cell of the series need none. */
static bool places_suffice(struct download *download, const struct array_request *wanted)
{
    range_set holes = {0};
    vec_each (range, &download->missing)
        range_set_add(&holes, *range);
    for (size_t i = 0; i < download->located->places_count; i++)
        range_set_remove(&holes, download->located->places[i].blocks);
    bool suffice = true;
    vec_each (hole, &holes) {
        if (plan_chunk_bytes(wanted->plan, wanted->series, *hole) == wanted->series->head_bytes)
            range_set_remove(&download->missing, *hole);
        else
            suffice = false;
    }
    vec_free(&holes);
    return suffice;
}

enum fetch_result fetch_array(struct pipeline *pipeline, const struct array_request *wanted,
                              struct error *error)
{
    struct download download = {
        .pipeline = pipeline,
        .array = {.dataset = wanted->dataset, .series = wanted->series->id, .step = wanted->step},
        .chunk_blocks = wanted->series->chunk_blocks,
        .take = take_cells,
        .wanted = (void *)wanted};
    want_blocks(wanted, &download.missing);
    while (locate(&download, error)) {
        enum fetch_result result =
            places_suffice(&download, wanted) ? drain_places(&download, error) : FETCH_HOLE;
        if (result != FETCH_HOLE || !download.taken_us || clock_now() > download.taken_us + HOLE_WAIT_US)
            return end_download(&download, result);
        if (!contact_sleep(pipeline->contact, RELOCATE_GAP_US, error))
            break;
    }
    return end_download(&download, FETCH_FAILED);
}

bool fetch_coverage(struct pipeline *pipeline, struct array_key array, range_set *blocks, struct error *error)
{
    struct download download = {.pipeline = pipeline, .array = array};
    bool ok = locate(&download, error);
    for (size_t i = 0; ok && i < download.located->places_count; i++)
        range_set_add(blocks, download.located->places[i].blocks);
    pool_free(&download.pool);
    return ok;
}

struct row_request {
    const struct plan *plan;
    struct range *steps;
    row_visitor *visit;
    void *context;
};

/* Moves on to the first step from this one on that has a row. */
static void want_rows_from(struct download *download, int64_t step)
{
    const struct row_request *wanted = download->wanted;
    while (step < wanted->steps->end && !plan_sample_due(wanted->plan, step))
        step = step < wanted->plan->job->steps ? plan_next_stop(wanted->plan, step) : wanted->steps->end;
    wanted->steps->begin = min64(step, wanted->steps->end);
    download->missing.count = 0;
    if (range_length(*wanted->steps))
        range_set_add(&download->missing, *wanted->steps);
}

static bool row_is_sound(const struct plan *plan, const struct row *row)
{
    size_t bins = job_reduction_count(plan->job, NULL) - plan->job->monitor.values_count;
    return (int64_t)row->probes_count == plan_probe_numbers(plan, row->step) &&
           (!plan_monitor_due(plan, row->step) ||
            (row->has_monitor && row->columns_count == job_column_count(plan->job) &&
             row->bins_count == bins));
}

static enum fetch_result take_rows(struct download *download, struct range steps, const struct buf *chunk,
                                   struct error *error)
{
    const struct row_request *wanted = download->wanted;
    struct pool pool = {0};
    const struct journal *journal =
        chunk ? codec_decode(&journal_codec, chunk->data, chunk->size, &pool) : NULL;
    enum fetch_result result = FETCH_HOLE;
    for (size_t i = 0; journal && i < journal->rows_count && result != FETCH_FAILED; i++) {
        const struct row *row = &journal->rows[i];
        bool is_next = row->step == wanted->steps->begin && row->step < wanted->steps->end;
        if (is_next && range_has(steps, row->step) && row_is_sound(wanted->plan, row)) {
            result = wanted->visit(wanted->context, row, error) ? FETCH_DONE : FETCH_FAILED;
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
                                       struct row_request *wanted, int64_t *hole_end, struct error *error)
{
    struct range *steps = wanted->steps;
    struct download download = {.pipeline = pipeline, .array = array, .take = take_rows, .wanted = wanted};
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
    struct row_request wanted = {.plan = plan, .steps = steps, .visit = visit, .context = context};
    struct array_key array = {.dataset = record->dataset, .series = plan->journal_id};
    int64_t end = steps->end;
    if (job_has_extra_row(plan->job) && !record->last_row_is_inline)
        steps->end = min64(end, plan->job->steps);
    enum fetch_result result = fetch_journal(pipeline, array, &wanted, hole_end, error);
    steps->end = end;
    array.step = plan->job->steps;
    return result == FETCH_DONE ? fetch_journal(pipeline, array, &wanted, hole_end, error) : result;
}

struct block_request {
    block_visitor *visit;
    void *context;
};

static enum fetch_result take_block(struct download *download, struct range blocks, const struct buf *chunk,
                                    struct error *error)
{
    const struct block_request *wanted = download->wanted;
    enum fetch_result result =
        range_length(blocks) == 1 ? wanted->visit(wanted->context, blocks.begin, chunk, error) : FETCH_HOLE;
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
                                .wanted = &(struct block_request){.visit = visit, .context = context}};
    range_set_add(&download.missing, blocks);
    return end_download(&download, locate(&download, error) ? drain_places(&download, error) : FETCH_FAILED);
}
