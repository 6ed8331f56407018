#include "root/flow/outcome_log.h"

#include "replica/buddy.h"
#include "replica/chunk_reader.h"

enum { PAGE_OUTCOMES = 2048, PAGES_READ_AT_ONCE = 32 };
/* What a root's death can cost, unless the nodes that ran the tasks still remember them. */
#define SAVE_GAP_US (250 * MILLISECOND)
#define LOOK_GAP_US (100 * MILLISECOND)

static const struct range PAGE_BLOCKS = {0, 1};

struct outcome_log_reading {
    int64_t step;
    struct chunk_reader *reader;
};

void outcome_log_free(struct outcome_log *outcome_log)
{
    vec_each (reading, &outcome_log->readings)
        chunk_reader_free(reading->reader);
    vec_free(&outcome_log->readings);
    vec_free(&outcome_log->unsaved);
    vec_free(&outcome_log->unread);
    vec_free(&outcome_log->writing);
    vec_free(&outcome_log->obsolete);
    map_free(&outcome_log->pages);
    map_free(&outcome_log->by_key);
    map_free(&outcome_log->by_name);
    map_free(&outcome_log->ended_at);
    pool_free(&outcome_log->pool);
}

static struct array_key page_array(const struct outcome_log *outcome_log, int64_t step)
{
    return (struct array_key){.dataset = outcome_log->job_key, .series = SERIES_OUTCOME_LOG, .step = step};
}

static bool is_page(const struct outcome_log *outcome_log, struct array_key array)
{
    return array.dataset == outcome_log->job_key && array.series == SERIES_OUTCOME_LOG;
}

const struct task_outcome *outcome_log_find(const struct outcome_log *outcome_log, uint64_t key)
{
    return map_get(&outcome_log->by_key, key);
}

const struct task_outcome *outcome_log_find_name(const struct outcome_log *outcome_log, const char *name)
{
    return map_get(&outcome_log->by_name, hash_text(name));
}

static void index_outcome(struct outcome_log *outcome_log, const struct task_outcome *outcome)
{
    const struct task_outcome *namesake = map_get(&outcome_log->by_name, outcome->name_hash);
    map_put(&outcome_log->by_key, outcome->mark.key, (void *)outcome);
    if (outcome->verdict == VERDICT_DONE && (!namesake || namesake->stamp_ms <= outcome->stamp_ms))
        map_put(&outcome_log->by_name, outcome->name_hash, (void *)outcome);
}

const struct task_outcome *outcome_log_add(struct outcome_log *outcome_log,
                                           const struct task_outcome *outcome)
{
    const struct task_outcome *copy = codec_clone(&task_outcome_codec, outcome, &outcome_log->pool);
    index_outcome(outcome_log, copy);
    vec_push(&outcome_log->unsaved, copy);
    return copy;
}

void outcome_log_note_end(struct outcome_log *outcome_log, uint64_t key)
{
    int64_t *now = &outcome_log->grid->out->now;
    map_put(&outcome_log->ended_at, key, pool_copy(&outcome_log->pool, now, 1, sizeof *now));
}

bool outcome_log_is_fresh(const struct outcome_log *outcome_log, const struct task_outcome *outcome)
{
    const struct peers *peers = outcome_log->grid->peers;
    const int64_t *ended_at = map_get(&outcome_log->ended_at, outcome->mark.key);
    return ended_at && peers->out->now < *ended_at + peers_timeout(peers) &&
           graph_find_name(peers->graph, outcome->node);
}

void outcome_log_keep_only(struct outcome_log *outcome_log, const outcome_list *kept)
{
    vec_each (replicas, &outcome_log->grid->catalog.all)
        if (is_page(outcome_log, (*replicas)->array))
            vec_push(&outcome_log->obsolete, (*replicas)->array);
    map_free(&outcome_log->by_key);
    outcome_log->unsaved.count = 0;
    vec_each (outcome, kept) {
        index_outcome(outcome_log, *outcome);
        vec_push(&outcome_log->unsaved, *outcome);
    }
}

/* No answer is awaited: the catalog shows the page once it is stored, and the collector adds missing copies.
 */
static void write_page(struct outcome_log *outcome_log)
{
    struct peers *peers = outcome_log->grid->peers;
    struct outcome_log_page page = {.outcomes_count =
                                        (size_t)min64((int64_t)outcome_log->unsaved.count, PAGE_OUTCOMES)};
    page.outcomes = mem_zeroed(page.outcomes_count, sizeof *page.outcomes);
    for (size_t i = 0; i < page.outcomes_count; i++)
        page.outcomes[i] = *outcome_log->unsaved.at[i];
    vec_shift(&outcome_log->unsaved, page.outcomes_count);
    struct buf *encoded = codec_encode(&outcome_log_page_codec, &page);
    struct put put = {.tag = outbox_new_id(peers->out),
                      .array = page_array(outcome_log, (int64_t)(outbox_new_id(peers->out) >> 1)),
                      .blocks = PAGE_BLOCKS};
    const struct node *buddy = buddy_choose(peers->graph, peers->self, &(id_list){0});
    peers_send(peers, peers->id, MSG_PUT, &put, encoded);
    if (buddy)
        peers_send(peers, buddy->id, MSG_PUT, &put, encoded);
    map_put(&outcome_log->pages, (uint64_t)put.array.step, outcome_log);
    vec_push(&outcome_log->writing, put.array.step);
    outcome_log->written_at = peers->out->now;
    outcome_log->save_at = peers->out->now + SAVE_GAP_US;
    buf_unref(encoded);
    free(page.outcomes);
}

static void confirm_pages(struct outcome_log *outcome_log)
{
    struct grid *grid = outcome_log->grid;
    for (size_t i = outcome_log->writing.count; i-- > 0;)
        if (catalog_find(&grid->catalog, page_array(outcome_log, outcome_log->writing.at[i])))
            vec_remove(&outcome_log->writing, i);
    /* Full disks took none of them, so the old pages are still needed. */
    if (outcome_log->writing.count &&
        outbox_due(grid->out, outcome_log->written_at + peers_timeout(grid->peers)))
        outcome_log->writing.count = outcome_log->obsolete.count = 0;
    if (outcome_log->obsolete.count && !outcome_log->writing.count && !outcome_log->unsaved.count) {
        peers_send(
            grid->peers, grid->peers->id, MSG_DISCARD,
            &(struct erase){.arrays = outcome_log->obsolete.at, .arrays_count = outcome_log->obsolete.count},
            NULL);
        outcome_log->obsolete.count = 0;
    }
}

bool outcome_log_flush(struct outcome_log *outcome_log)
{
    while (outcome_log->unsaved.count)
        write_page(outcome_log);
    confirm_pages(outcome_log);
    return !outcome_log->writing.count;
}

static void take_page(struct outcome_log *outcome_log, const struct buf *data)
{
    const struct outcome_log_page *page =
        data ? codec_decode(&outcome_log_page_codec, data->data, data->size, &outcome_log->pool) : NULL;
    for (size_t i = 0; page && i < page->outcomes_count; i++) {
        const struct task_outcome *known = outcome_log_find(outcome_log, page->outcomes[i].mark.key);
        if (!known || known->stamp_ms < page->outcomes[i].stamp_ms) {
            index_outcome(outcome_log, &page->outcomes[i]);
            outcome_log->has_news = true;
        }
    }
}

void outcome_log_on_chunk(struct outcome_log *outcome_log, const struct chunk *chunk, struct buf *data)
{
    vec_each (reading, &outcome_log->readings)
        chunk_reader_on_chunk(reading->reader, chunk, data);
    if (outcome_log->readings.count)
        grid_poke(outcome_log->grid);
}

/* Pages turn up later too, with a node that returns or a tree that merges. */
static void look_for_pages(struct outcome_log *outcome_log)
{
    struct grid *grid = outcome_log->grid;
    if (outcome_log->has_looked && (outcome_log->changes_seen == grid->catalog.changes ||
                                    !outbox_due(grid->out, outcome_log->looked_at + LOOK_GAP_US)))
        return;
    outcome_log->has_looked = true;
    outcome_log->looked_at = grid->out->now;
    outcome_log->changes_seen = grid->catalog.changes;
    vec_each (replicas, &grid->catalog.all) {
        struct array_key array = (*replicas)->array;
        if (is_page(outcome_log, array) && !map_get(&outcome_log->pages, (uint64_t)array.step)) {
            map_put(&outcome_log->pages, (uint64_t)array.step, outcome_log);
            vec_push(&outcome_log->unread, array.step);
        }
    }
}

static void start_reading(struct outcome_log *outcome_log, int64_t step)
{
    struct grid *grid = outcome_log->grid;
    struct pool pool = {0};
    struct array_key array = page_array(outcome_log, step);
    size_t count;
    const struct place *places =
        replicas_places(catalog_find(&grid->catalog, array), PAGE_BLOCKS, grid->peers->graph, &pool, &count);
    vec_push(
        &outcome_log->readings,
        (struct outcome_log_reading){
            .step = step, .reader = chunk_reader_start(grid->peers, array, PAGE_BLOCKS, 1, places, count)});
    pool_free(&pool);
}

static void read_pages(struct outcome_log *outcome_log)
{
    while (outcome_log->unread.count && outcome_log->readings.count < PAGES_READ_AT_ONCE)
        start_reading(outcome_log, outcome_log->unread.at[--outcome_log->unread.count]);
    for (size_t i = outcome_log->readings.count; i-- > 0;) {
        struct outcome_log_reading reading = outcome_log->readings.at[i];
        struct chunk_piece piece;
        enum read_result news = chunk_reader_next(reading.reader, &piece);
        if (news == READ_WAITING)
            continue;
        if (news == READ_PIECE) {
            take_page(outcome_log, piece.data);
            buf_unref(piece.data);
        } else {
            map_remove(&outcome_log->pages, (uint64_t)reading.step);
        }
        chunk_reader_free(reading.reader);
        vec_remove(&outcome_log->readings, i);
        grid_poke(outcome_log->grid);
    }
}

void outcome_log_advance(struct outcome_log *outcome_log)
{
    look_for_pages(outcome_log);
    read_pages(outcome_log);
    if (outcome_log->unsaved.count && outbox_due(outcome_log->grid->out, outcome_log->save_at))
        outcome_log_flush(outcome_log);
    confirm_pages(outcome_log);
}

bool outcome_log_is_read(const struct outcome_log *outcome_log)
{
    return outcome_log->has_looked && !outcome_log->unread.count && !outcome_log->readings.count;
}
