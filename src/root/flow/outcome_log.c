#include "root/flow/outcome_log.h"

#include "replica/buddy.h"
#include "replica/chunk_reader.h"

enum { PAGE_OUTCOMES = 2048, PAGES_READ_AT_ONCE = 32 };
/* What a root's death can cost, unless the nodes that ran the tasks still remember them. */
#define SAVE_GAP_US (250 * MILLISECOND)
#define LOOK_GAP_US (100 * MILLISECOND)

static const struct range PAGE_BLOCKS = {0, 1};

struct logbook_reading {
    int64_t step;
    struct fetch *fetch;
};

void logbook_free(struct logbook *logbook)
{
    vec_each (reading, &logbook->readings)
        fetch_free(reading->fetch);
    vec_free(&logbook->readings);
    vec_free(&logbook->unsaved);
    vec_free(&logbook->unread);
    vec_free(&logbook->writing);
    vec_free(&logbook->obsolete);
    map_free(&logbook->pages);
    map_free(&logbook->by_key);
    map_free(&logbook->by_name);
    pool_free(&logbook->pool);
}

static struct object page_object(const struct logbook *logbook, int64_t step)
{
    return (struct object){.run = logbook->run, .series = SERIES_LOGBOOK, .step = step};
}

static bool is_page(const struct logbook *logbook, struct object object)
{
    return object.run == logbook->run && object.series == SERIES_LOGBOOK;
}

const struct task_outcome *logbook_find(const struct logbook *logbook, uint64_t key)
{
    return map_get(&logbook->by_key, key);
}

const struct task_outcome *logbook_find_name(const struct logbook *logbook, const char *name)
{
    return map_get(&logbook->by_name, hash_text(name));
}

static void index_outcome(struct logbook *logbook, const struct task_outcome *outcome)
{
    const struct task_outcome *namesake = map_get(&logbook->by_name, outcome->name_hash);
    map_put(&logbook->by_key, outcome->mark.key, (void *)outcome);
    if (outcome->verdict == VERDICT_DONE && (!namesake || namesake->stamp_ms <= outcome->stamp_ms))
        map_put(&logbook->by_name, outcome->name_hash, (void *)outcome);
}

const struct task_outcome *logbook_add(struct logbook *logbook, const struct task_outcome *outcome)
{
    const struct task_outcome *copy = codec_clone(&task_outcome_codec, outcome, &logbook->pool);
    index_outcome(logbook, copy);
    vec_push(&logbook->unsaved, copy);
    return copy;
}

void logbook_keep_only(struct logbook *logbook, const outcome_list *kept)
{
    vec_each (stock, &logbook->root->catalog.all)
        if (is_page(logbook, (*stock)->object))
            vec_push(&logbook->obsolete, (*stock)->object);
    map_free(&logbook->by_key);
    logbook->unsaved.count = 0;
    vec_each (outcome, kept) {
        index_outcome(logbook, *outcome);
        vec_push(&logbook->unsaved, *outcome);
    }
}

/* No answer is awaited: the catalog shows the page once it is stored, and the keeper adds missing copies. */
static void write_page(struct logbook *logbook)
{
    struct tree *tree = logbook->root->tree;
    struct logbook_page page = {.outcomes_count =
                                    (size_t)min64((int64_t)logbook->unsaved.count, PAGE_OUTCOMES)};
    page.outcomes = mem_zeroed(page.outcomes_count, sizeof *page.outcomes);
    for (size_t i = 0; i < page.outcomes_count; i++)
        page.outcomes[i] = *logbook->unsaved.at[i];
    vec_shift(&logbook->unsaved, page.outcomes_count);
    struct buf *encoded = codec_encode(&logbook_page_codec, &page);
    struct put put = {.tag = outbox_new_id(tree->out),
                      .object = page_object(logbook, (int64_t)(outbox_new_id(tree->out) >> 1)),
                      .blocks = PAGE_BLOCKS};
    const struct node *buddy = buddy_choose(tree->chart, tree->self, &(id_list){0});
    tree_send(tree, tree->id, MSG_PUT, &put, encoded);
    if (buddy)
        tree_send(tree, buddy->id, MSG_PUT, &put, encoded);
    map_put(&logbook->pages, (uint64_t)put.object.step, logbook);
    vec_push(&logbook->writing, put.object.step);
    logbook->written_at = tree->out->now;
    logbook->save_at = tree->out->now + SAVE_GAP_US;
    buf_unref(encoded);
    free(page.outcomes);
}

static void confirm_pages(struct logbook *logbook)
{
    struct root *root = logbook->root;
    for (size_t i = logbook->writing.count; i-- > 0;)
        if (catalog_find(&root->catalog, page_object(logbook, logbook->writing.at[i])))
            vec_remove(&logbook->writing, i);
    /* Full disks took none of them, so the old pages are still needed. */
    if (logbook->writing.count && outbox_due(root->out, logbook->written_at + tree_timeout(root->tree)))
        logbook->writing.count = logbook->obsolete.count = 0;
    if (logbook->obsolete.count && !logbook->writing.count && !logbook->unsaved.count) {
        tree_send(root->tree, root->tree->id, MSG_DISCARD,
                  &(struct erase){.objects = logbook->obsolete.at, .objects_count = logbook->obsolete.count},
                  NULL);
        logbook->obsolete.count = 0;
    }
}

bool logbook_flush(struct logbook *logbook)
{
    while (logbook->unsaved.count)
        write_page(logbook);
    confirm_pages(logbook);
    return !logbook->writing.count;
}

static void take_page(struct logbook *logbook, const struct buf *data)
{
    const struct logbook_page *page =
        data ? codec_decode(&logbook_page_codec, data->data, data->size, &logbook->pool) : NULL;
    for (size_t i = 0; page && i < page->outcomes_count; i++) {
        const struct task_outcome *known = logbook_find(logbook, page->outcomes[i].mark.key);
        if (!known || known->stamp_ms < page->outcomes[i].stamp_ms) {
            index_outcome(logbook, &page->outcomes[i]);
            logbook->has_news = true;
        }
    }
}

void logbook_on_chunk(struct logbook *logbook, const struct chunk *chunk, struct buf *data)
{
    vec_each (reading, &logbook->readings)
        fetch_on_chunk(reading->fetch, chunk, data);
    if (logbook->readings.count)
        root_poke(logbook->root);
}

/* Pages turn up later too, with a node that returns or a tree that merges. */
static void look_for_pages(struct logbook *logbook)
{
    struct root *root = logbook->root;
    if (logbook->has_looked && (logbook->changes_seen == root->catalog.changes ||
                                !outbox_due(root->out, logbook->looked_at + LOOK_GAP_US)))
        return;
    logbook->has_looked = true;
    logbook->looked_at = root->out->now;
    logbook->changes_seen = root->catalog.changes;
    vec_each (stock, &root->catalog.all) {
        struct object object = (*stock)->object;
        if (is_page(logbook, object) && !map_get(&logbook->pages, (uint64_t)object.step)) {
            map_put(&logbook->pages, (uint64_t)object.step, logbook);
            vec_push(&logbook->unread, object.step);
        }
    }
}

static void start_reading(struct logbook *logbook, int64_t step)
{
    struct root *root = logbook->root;
    struct pool pool = {0};
    struct object object = page_object(logbook, step);
    size_t count;
    const struct place *places =
        stock_places(catalog_find(&root->catalog, object), PAGE_BLOCKS, root->tree->chart, &pool, &count);
    vec_push(&logbook->readings,
             (struct logbook_reading){
                 .step = step, .fetch = fetch_start(root->tree, object, PAGE_BLOCKS, 1, places, count)});
    pool_free(&pool);
}

static void read_pages(struct logbook *logbook)
{
    while (logbook->unread.count && logbook->readings.count < PAGES_READ_AT_ONCE)
        start_reading(logbook, logbook->unread.at[--logbook->unread.count]);
    for (size_t i = logbook->readings.count; i-- > 0;) {
        struct logbook_reading reading = logbook->readings.at[i];
        struct fetched piece;
        enum fetch_news news = fetch_next(reading.fetch, &piece);
        if (news == FETCH_WAITING)
            continue;
        if (news == FETCH_PIECE) {
            take_page(logbook, piece.data);
            buf_unref(piece.data);
        } else {
            map_remove(&logbook->pages, (uint64_t)reading.step);
        }
        fetch_free(reading.fetch);
        vec_remove(&logbook->readings, i);
        root_poke(logbook->root);
    }
}

void logbook_advance(struct logbook *logbook)
{
    look_for_pages(logbook);
    read_pages(logbook);
    if (logbook->unsaved.count && outbox_due(logbook->root->out, logbook->save_at))
        logbook_flush(logbook);
    confirm_pages(logbook);
}

bool logbook_is_read(const struct logbook *logbook)
{
    return logbook->has_looked && !logbook->unread.count && !logbook->readings.count;
}
