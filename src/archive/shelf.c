#include "archive/shelf.h"

#include <inttypes.h>

#define DISK_BLOCK_BYTES (4 * KIB)
#define NOTE_OVERHEAD_BYTES 128 /* the file's header and the page's head */

static int64_t bytes_taken(int64_t size)
{
    return size ? divide_up(size + NOTE_OVERHEAD_BYTES, DISK_BLOCK_BYTES) * DISK_BLOCK_BYTES : 0;
}

static uint64_t digest_of(const struct page_head *head)
{
    return head->size ? hash_pair(head->id, (uint64_t)head->size) : 0;
}

static void resize(struct shelf *shelf, struct page *page, int64_t size)
{
    shelf->bytes += bytes_taken(size) - bytes_taken(page->head.size);
    shelf->digest ^= digest_of(&page->head);
    page->head.size = size;
    shelf->digest ^= digest_of(&page->head);
}

static void free_page(struct page *page)
{
    vec_free(&page->frames);
    free(page);
}

void shelf_free(struct shelf *shelf)
{
    vec_each (page, &shelf->pages)
        free_page(*page);
    vec_free(&shelf->pages);
    map_free(&shelf->by_id);
    map_free(&shelf->by_job);
}

bool page_is_older(const struct page_head *a, const struct page_head *b)
{
    return a->rank != b->rank ? a->rank < b->rank : a->id < b->id;
}

bool shelf_lacks(const struct shelf *shelf, const struct page_head *head)
{
    const struct page *page = map_get(&shelf->by_id, head->id);
    if (head->size <= 0 || head->size > shelf->most_bytes / 2)
        return false;
    if (page)
        return page->head.size < head->size;
    return shelf->bytes + bytes_taken(head->size) <= shelf->most_bytes ||
           page_is_older(&shelf->pages.at[0]->head, head);
}

static struct page *add_page(struct shelf *shelf, const struct page_head *head)
{
    struct page *page = mem_zeroed(1, sizeof *page);
    page->head = (struct page_head){.id = head->id, .shelf = head->shelf, .rank = head->rank};
    size_t at = shelf->pages.count;
    while (at && page_is_older(head, &shelf->pages.at[at - 1]->head))
        at--;
    vec_insert(&shelf->pages, at, page);
    map_put(&shelf->by_id, head->id, page);
    return page;
}

static void index_frames(struct shelf *shelf, struct page *page, struct bytes frames)
{
    for (struct frame frame; shelf->is_indexed && frames_next(&frames, &frame);) {
        const struct page *other = map_get(&shelf->by_job, frame.job_key);
        if (!other || page_is_older(&other->head, &page->head))
            map_put(&shelf->by_job, frame.job_key, page);
    }
}

const struct page *shelf_take(struct shelf *shelf, const struct page_end *end)
{
    struct page *page = map_get(&shelf->by_id, end->head.id);
    size_t missing = (size_t)(end->head.size - (page ? page->head.size : 0));
    if (missing > end->frames.size)
        return NULL;
    struct bytes fresh = {end->frames.data + end->frames.size - missing, missing};
    if (!frames_are_whole(fresh))
        return NULL;
    page = page ? page : add_page(shelf, &end->head);
    frames_append(&page->frames, fresh);
    resize(shelf, page, end->head.size);
    index_frames(shelf, page, fresh);
    return page;
}

static void write_note(const struct page *page, struct outbox *out, struct buf *content)
{
    char name[32];
    snprintf(name, sizeof name, "history-%016" PRIx64, page->head.id);
    outbox_note(out, name, content);
}

void shelf_trim(struct shelf *shelf, struct outbox *out)
{
    while (shelf->bytes > shelf->most_bytes) {
        struct page *page = shelf->pages.at[0];
        struct bytes rest = frames_of(&page->frames);
        for (struct frame frame; frames_next(&rest, &frame);)
            if (map_get(&shelf->by_job, frame.job_key) == page)
                map_remove(&shelf->by_job, frame.job_key);
        write_note(page, out, NULL);
        resize(shelf, page, 0);
        map_remove(&shelf->by_id, page->head.id);
        vec_shift(&shelf->pages, 1);
        free_page(page);
    }
}

struct buf *page_encode(const struct page *page)
{
    return codec_encode(&page_end_codec,
                        &(struct page_end){.head = page->head, .frames = frames_of(&page->frames)});
}

void page_store(const struct page *page, struct outbox *out)
{
    struct buf *encoded = page_encode(page);
    write_note(page, out, encoded);
    buf_unref(encoded);
}
