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

void outcome_log_free(struct outcome_log *outcomes)
{
    vec_each (reading, &outcomes->readings)
        chunk_reader_free(reading->reader);
    vec_free(&outcomes->readings);
    vec_free(&outcomes->unsaved);
    vec_free(&outcomes->unread);
    vec_free(&outcomes->writing);
    vec_free(&outcomes->obsolete);
    map_free(&outcomes->pages);
    map_free(&outcomes->by_key);
    map_free(&outcomes->by_name);
    map_free(&outcomes->ended_at);
    pool_free(&outcomes->pool);
}

static struct array_key page_array(const struct outcome_log *outcomes, int64_t step)
{
    return (struct array_key){.dataset = outcomes->job_key, .series = SERIES_OUTCOME_LOG, .step = step};
}

static bool is_page(const struct outcome_log *outcomes, struct array_key array)
{
    return array.dataset == outcomes->job_key && array.series == SERIES_OUTCOME_LOG;
}

const struct task_outcome *outcome_log_find(const struct outcome_log *outcomes, uint64_t key)
{
    return map_get(&outcomes->by_key, key);
}

const struct task_outcome *outcome_log_find_name(const struct outcome_log *outcomes, const char *name)
{
    return map_get(&outcomes->by_name, hash_text(name));
}

static void index_outcome(struct outcome_log *outcomes, const struct task_outcome *outcome)
{
    const struct task_outcome *namesake = map_get(&outcomes->by_name, outcome->name_hash);
    map_put(&outcomes->by_key, outcome->mark.key, (void *)outcome);
    if (outcome->verdict == VERDICT_DONE && (!namesake || namesake->stamp_ms <= outcome->stamp_ms))
        map_put(&outcomes->by_name, outcome->name_hash, (void *)outcome);
}

const struct task_outcome *outcome_log_add(struct outcome_log *outcomes, const struct task_outcome *outcome)
{
    const struct task_outcome *copy = codec_clone(&task_outcome_codec, outcome, &outcomes->pool);
    index_outcome(outcomes, copy);
    vec_push(&outcomes->unsaved, copy);
    return copy;
}

void outcome_log_note_end(struct outcome_log *outcomes, uint64_t key)
{
    int64_t *now = &outcomes->grid->out->now;
    map_put(&outcomes->ended_at, key, pool_copy(&outcomes->pool, now, 1, sizeof *now));
}

bool outcome_log_is_fresh(const struct outcome_log *outcomes, const struct task_outcome *outcome)
{
    const struct peers *peers = outcomes->grid->peers;
    const int64_t *ended_at = map_get(&outcomes->ended_at, outcome->mark.key);
    return ended_at && peers->out->now < *ended_at + peers_timeout(peers) &&
           graph_find_name(peers->graph, outcome->node);
}

void outcome_log_keep_only(struct outcome_log *outcomes, const outcome_list *kept)
{
    vec_each (replicas, &outcomes->grid->catalog.all)
        if (is_page(outcomes, (*replicas)->array))
            vec_push(&outcomes->obsolete, (*replicas)->array);
    map_free(&outcomes->by_key);
    outcomes->unsaved.count = 0;
    vec_each (outcome, kept) {
        index_outcome(outcomes, *outcome);
        vec_push(&outcomes->unsaved, *outcome);
    }
}

/* No answer is awaited: the catalog shows the page once it is stored, and the collector adds missing copies.
 */
static void write_page(struct outcome_log *outcomes)
{
    struct peers *peers = outcomes->grid->peers;
    struct outcome_log_page page = {.outcomes_count =
                                        (size_t)min64((int64_t)outcomes->unsaved.count, PAGE_OUTCOMES)};
    page.outcomes = mem_zeroed(page.outcomes_count, sizeof *page.outcomes);
    for (size_t i = 0; i < page.outcomes_count; i++)
        page.outcomes[i] = *outcomes->unsaved.at[i];
    vec_shift(&outcomes->unsaved, page.outcomes_count);
    struct buf *encoded = codec_encode(&outcome_log_page_codec, &page);
    struct put put = {.tag = outbox_new_id(peers->out),
                      .array = page_array(outcomes, (int64_t)(outbox_new_id(peers->out) >> 1)),
                      .blocks = PAGE_BLOCKS};
    const struct node *buddy = buddy_choose(peers->graph, peers->self, &(id_list){0});
    peers_send(peers, peers->id, MSG_PUT, &put, encoded);
    if (buddy)
        peers_send(peers, buddy->id, MSG_PUT, &put, encoded);
    map_put(&outcomes->pages, (uint64_t)put.array.step, outcomes);
    vec_push(&outcomes->writing, put.array.step);
    outcomes->written_at = peers->out->now;
    outcomes->save_at = peers->out->now + SAVE_GAP_US;
    buf_unref(encoded);
    free(page.outcomes);
}

static void confirm_pages(struct outcome_log *outcomes)
{
    struct grid *grid = outcomes->grid;
    for (size_t i = outcomes->writing.count; i-- > 0;)
        if (catalog_find(&grid->catalog, page_array(outcomes, outcomes->writing.at[i])))
            vec_remove(&outcomes->writing, i);
    /* Full disks took none of them, so the old pages are still needed. */
    if (outcomes->writing.count && outbox_due(grid->out, outcomes->written_at + peers_timeout(grid->peers)))
        outcomes->writing.count = outcomes->obsolete.count = 0;
    if (outcomes->obsolete.count && !outcomes->writing.count && !outcomes->unsaved.count) {
        peers_send(grid->peers, grid->peers->id, MSG_DISCARD,
                   &(struct erase){.arrays = outcomes->obsolete.at, .arrays_count = outcomes->obsolete.count},
                   NULL);
        outcomes->obsolete.count = 0;
    }
}

bool outcome_log_flush(struct outcome_log *outcomes)
{
    while (outcomes->unsaved.count)
        write_page(outcomes);
    confirm_pages(outcomes);
    return !outcomes->writing.count;
}

static void take_page(struct outcome_log *outcomes, const struct buf *data)
{
    const struct outcome_log_page *page =
        data ? codec_decode(&outcome_log_page_codec, data->data, data->size, &outcomes->pool) : NULL;
    for (size_t i = 0; page && i < page->outcomes_count; i++) {
        const struct task_outcome *known = outcome_log_find(outcomes, page->outcomes[i].mark.key);
        if (!known || known->stamp_ms < page->outcomes[i].stamp_ms) {
            index_outcome(outcomes, &page->outcomes[i]);
            outcomes->has_news = true;
        }
    }
}

void outcome_log_on_chunk(struct outcome_log *outcomes, const struct chunk *chunk, struct buf *data)
{
    vec_each (reading, &outcomes->readings)
        chunk_reader_on_chunk(reading->reader, chunk, data);
    if (outcomes->readings.count)
        grid_poke(outcomes->grid);
}

/* Pages turn up later too, with a node that returns or a tree that merges. */
static void look_for_pages(struct outcome_log *outcomes)
{
    struct grid *grid = outcomes->grid;
    if (outcomes->has_looked && (outcomes->changes_seen == grid->catalog.changes ||
                                 !outbox_due(grid->out, outcomes->looked_at + LOOK_GAP_US)))
        return;
    outcomes->has_looked = true;
    outcomes->looked_at = grid->out->now;
    outcomes->changes_seen = grid->catalog.changes;
    vec_each (replicas, &grid->catalog.all) {
        struct array_key array = (*replicas)->array;
        if (is_page(outcomes, array) && !map_get(&outcomes->pages, (uint64_t)array.step)) {
            map_put(&outcomes->pages, (uint64_t)array.step, outcomes);
            vec_push(&outcomes->unread, array.step);
        }
    }
}

static void start_reading(struct outcome_log *outcomes, int64_t step)
{
    struct grid *grid = outcomes->grid;
    struct pool pool = {0};
    struct array_key array = page_array(outcomes, step);
    size_t count;
    const struct place *places =
        replicas_places(catalog_find(&grid->catalog, array), PAGE_BLOCKS, grid->peers->graph, &pool, &count);
    vec_push(
        &outcomes->readings,
        (struct outcome_log_reading){
            .step = step, .reader = chunk_reader_start(grid->peers, array, PAGE_BLOCKS, 1, places, count)});
    pool_free(&pool);
}

static void read_pages(struct outcome_log *outcomes)
{
    while (outcomes->unread.count && outcomes->readings.count < PAGES_READ_AT_ONCE)
        start_reading(outcomes, outcomes->unread.at[--outcomes->unread.count]);
    for (size_t i = outcomes->readings.count; i-- > 0;) {
        struct outcome_log_reading reading = outcomes->readings.at[i];
        struct chunk_piece piece;
        enum read_result news = chunk_reader_next(reading.reader, &piece);
        if (news == READ_WAITING)
            continue;
        if (news == READ_PIECE) {
            take_page(outcomes, piece.data);
            buf_unref(piece.data);
        } else {
            map_remove(&outcomes->pages, (uint64_t)reading.step);
        }
        chunk_reader_free(reading.reader);
        vec_remove(&outcomes->readings, i);
        grid_poke(outcomes->grid);
    }
}

void outcome_log_advance(struct outcome_log *outcomes)
{
    look_for_pages(outcomes);
    read_pages(outcomes);
    if (outcomes->unsaved.count && outbox_due(outcomes->grid->out, outcomes->save_at))
        outcome_log_flush(outcomes);
    confirm_pages(outcomes);
}

bool outcome_log_is_read(const struct outcome_log *outcomes)
{
    return outcomes->has_looked && !outcomes->unread.count && !outcomes->readings.count;
}
