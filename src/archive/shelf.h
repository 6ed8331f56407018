/* The pages of one kind, in memory and on disk, within a bound: the oldest go first. Only the process that
 * began a page adds to it, so of two copies the longer is right, and any two shelves can be merged. */
#pragma once

#include "archive/frames.h"
#include "base/map.h"
#include "proto/outbox.h"

struct page {
    struct page_head head;
    frame_buffer frames;
};

/* Starts zeroed but for the first two. */
struct shelf {
    int64_t most_bytes;
    bool is_indexed;
    VEC(struct page *) pages; /* oldest first */
    struct map by_id;
    struct map by_job; /* if indexed: the page that got the job's latest frame */
    int64_t bytes;     /* as the disk counts them */
    uint64_t digest;   /* of all heads; 0 if there are none */
};

void shelf_free(struct shelf *shelf);
bool page_is_older(const struct page_head *a, const struct page_head *b);
/* False if the shelf has that much of the page, or has no room for one so old. */
bool shelf_lacks(const struct shelf *shelf, const struct page_head *head);
/* For a page that it lacks. Returns NULL if the frames are malformed, or begin beyond what it has. */
const struct page *shelf_take(struct shelf *shelf, const struct page_end *end);
/* Deletes the pages that are beyond the bound. */
void shelf_trim(struct shelf *shelf, struct outbox *out);

/* As a `page_end` with all frames. */
struct buf *page_encode(const struct page *page);
void page_store(const struct page *page, struct outbox *out);
