#include "archive/history.h"

/* Each addition writes the whole page again. */
#define PAGE_BYTES (31 * KIB)
#define PUBLISH_GAP_US SECOND
/* Fetching rests for this long, and for this many times as long as the last page took, so that it takes a
 * small share of any link and disk. */
#define LEAST_REST_US (10 * MILLISECOND)
enum { REST_FACTOR = 4, MOST_WANTED = 1 << 17 };

void history_init(struct history *history, struct peers *peers)
{
    *history =
        (struct history){.peers = peers,
                         .publish_at = NEVER,
                         .shelves = {[SHELF_JOBS] = {.most_bytes = HISTORY_JOBS_BYTES, .is_indexed = true},
                                     [SHELF_EVENTS] = {.most_bytes = HISTORY_EVENTS_BYTES}}};
}

void history_free(struct history *history)
{
    for (int kind = 0; kind < SHELF_COUNT; kind++) {
        shelf_free(&history->shelves[kind]);
        vec_free(&history->drafts[kind].frames);
    }
    vec_free(&history->wanted);
}

static bool lacks(const struct history *history, const struct page_head *head)
{
    return head->id && head->shelf >= 0 && head->shelf < SHELF_COUNT && head->rank >= 0 &&
           head->rank < NEVER / 2 && shelf_lacks(&history->shelves[head->shelf], head);
}

/* Returns whether the history has grown by it. */
static bool keep(struct history *history, const struct page_end *end)
{
    struct shelf *shelf = lacks(history, &end->head) ? &history->shelves[end->head.shelf] : NULL;
    const struct page *page = shelf ? shelf_take(shelf, end) : NULL;
    if (!page)
        return false;
    page_store(page, history->peers->out);
    shelf_trim(shelf, history->peers->out);
    return true;
}

static void send_around(struct history *history, enum message_type type, const void *body, uint64_t except)
{
    struct packet packet = packet_make(type, body, NULL);
    if (history->peers->graph)
        peers_send_around(history->peers, &packet, except);
    packet_unref(&packet);
}

/* A new page comes after all others, whatever the clock says. */
static struct page_head open_page(struct history *history, enum shelf_kind kind)
{
    const struct shelf *shelf = &history->shelves[kind];
    const struct page *own = map_get(&shelf->by_id, history->drafts[kind].page);
    const struct page *newest = shelf->pages.count ? *vec_last(&shelf->pages) : NULL;
    if (own && own == newest && own->head.size < PAGE_BYTES)
        return own->head;
    struct outbox *out = history->peers->out;
    int64_t rank = clamp64(out->wall_ms, newest ? newest->head.rank + 1 : 0, NEVER / 2 - 1);
    history->drafts[kind].page = outbox_new_id(out);
    return (struct page_head){.id = history->drafts[kind].page, .shelf = kind, .rank = rank};
}

static void publish_draft(struct history *history, enum shelf_kind kind)
{
    struct bytes rest = frames_of(&history->drafts[kind].frames);
    while (rest.size) {
        struct page_end end = {.head = open_page(history, kind), .frames = {.data = rest.data}};
        for (struct frame frame; end.head.size < PAGE_BYTES && frames_next(&rest, &frame);) {
            end.frames.size += frame.whole.size;
            end.head.size += (int64_t)frame.whole.size;
        }
        if (keep(history, &end))
            send_around(history, MSG_PAGE_END, &end, 0);
    }
    vec_free(&history->drafts[kind].frames);
}

void history_publish(struct history *history)
{
    publish_draft(history, SHELF_JOBS);
    publish_draft(history, SHELF_EVENTS);
    history->publish_at = NEVER;
}

static void publish_soon(struct history *history)
{
    history->publish_at = min64(history->publish_at, history->peers->out->now + PUBLISH_GAP_US);
    outbox_wake(history->peers->out, history->publish_at);
}

void history_add_job(struct history *history, const struct past_job *job)
{
    frames_add(&history->drafts[SHELF_JOBS].frames, job->job_key, &past_job_codec, job);
    publish_soon(history);
}

void history_add_event(struct history *history, uint64_t job_key, const struct job_event *event)
{
    frames_add(&history->drafts[SHELF_EVENTS].frames, job_key, &job_event_codec, event);
    publish_soon(history);
}

const struct past_job *history_find_job(const struct history *history, uint64_t job_key, struct pool *pool)
{
    const struct page *page = map_get(&history->shelves[SHELF_JOBS].by_job, job_key);
    struct bytes rest = page ? frames_of(&page->frames) : (struct bytes){0}, found = {0};
    for (struct frame frame; frames_next(&rest, &frame);)
        found = frame.job_key == job_key ? frame.record : found;
    return found.size ? codec_decode(&past_job_codec, found.data, found.size, pool) : NULL;
}

bool history_is_complete(const struct history *history)
{
    return !history->wanted.count && !history->asked.holder;
}

void history_recall(struct history *history, const struct buf *note)
{
    struct pool pool = {0};
    const struct page_end *end = codec_decode(&page_end_codec, note->data, note->size, &pool);
    if (end && lacks(history, &end->head)) {
        shelf_take(&history->shelves[end->head.shelf], end);
        shelf_trim(&history->shelves[end->head.shelf], history->peers->out);
    }
    pool_free(&pool);
}

static uint64_t digest_of(const struct history *history)
{
    return history->shelves[SHELF_JOBS].digest ^ history->shelves[SHELF_EVENTS].digest;
}

/* The answer may have been lost with a stream. */
static void stop_waiting(struct history *history)
{
    if (history->asked.holder)
        vec_push(&history->wanted, history->asked);
    history->asked.holder = 0;
}

void history_greet(struct history *history, uint64_t neighbour)
{
    stop_waiting(history);
    if (digest_of(history))
        peers_send(history->peers, neighbour, MSG_PAGE_DIGEST, &(struct page_digest){digest_of(history)},
                   NULL);
}

/* Pages are fetched from the end of the list: the jobs before the events, and the newest first. */
static void send_list(struct history *history, uint64_t to, bool wants_answer)
{
    VEC(struct page_head) heads = {0};
    for (int kind = SHELF_COUNT; kind-- > 0;)
        vec_each (page, &history->shelves[kind].pages)
            vec_push(&heads, (*page)->head);
    peers_send(
        history->peers, to, MSG_PAGE_LIST,
        &(struct page_list){.heads = heads.at, .heads_count = heads.count, .wants_answer = wants_answer},
        NULL);
    vec_free(&heads);
}

static void want(struct history *history, const struct page_head *head, uint64_t holder)
{
    if (lacks(history, head) && history->wanted.count < MOST_WANTED)
        vec_push(&history->wanted, (struct wanted_page){.head = *head, .holder = holder});
}

static void on_list(struct history *history, uint64_t from, const struct page_list *list)
{
    for (size_t i = 0; i < list->heads_count; i++)
        want(history, &list->heads[i], from);
    if (list->wants_answer)
        send_list(history, from, false);
}

static void on_page_wanted(struct history *history, uint64_t from, const struct page_head *head)
{
    const struct page *page = head->shelf >= 0 && head->shelf < SHELF_COUNT
                                  ? map_get(&history->shelves[head->shelf].by_id, head->id)
                                  : NULL;
    struct buf *encoded = page ? page_encode(page) : NULL;
    peers_send(history->peers, from, MSG_PAGE, head, encoded);
    buf_unref(encoded);
}

static void on_page(struct history *history, uint64_t from, const struct page_head *head,
                    const struct buf *bulk)
{
    struct pool pool = {0};
    struct page_end *end = bulk ? codec_decode(&page_end_codec, bulk->data, bulk->size, &pool) : NULL;
    if (end && keep(history, end))
        send_around(history, MSG_PAGE_LIST, &(struct page_list){.heads = &end->head, .heads_count = 1}, from);
    pool_free(&pool);
    if (from != history->asked.holder || head->id != history->asked.head.id)
        return;
    int64_t now = history->peers->out->now;
    history->asked.holder = 0;
    history->ask_at = now + clamp64(REST_FACTOR * (now - history->asked_at), LEAST_REST_US, 10 * SECOND);
}

static void on_page_end(struct history *history, uint64_t from, const struct page_end *end)
{
    if (keep(history, end))
        send_around(history, MSG_PAGE_END, end, from);
    else
        want(history, &end->head, from);
}

bool history_on_packet(struct history *history, const struct packet *packet, const void *body)
{
    uint64_t from = packet->header.from;
    switch (packet->header.type) {
    case MSG_PAGE_END:
        on_page_end(history, from, body);
        return true;
    case MSG_PAGE_DIGEST:
        if (((const struct page_digest *)body)->digest != digest_of(history))
            send_list(history, from, true);
        return true;
    case MSG_PAGE_LIST:
        on_list(history, from, body);
        return true;
    case MSG_PAGE_WANTED:
        on_page_wanted(history, from, body);
        return true;
    case MSG_PAGE:
        on_page(history, from, body, packet->bulk);
        return true;
    default:
        return false;
    }
}

/* Whoever replaces a holder that has gone is a new neighbour, and tells what it has. */
static void fetch(struct history *history)
{
    struct peers *peers = history->peers;
    if (history->asked.holder && !graph_find(peers->graph, history->asked.holder))
        stop_waiting(history);
    while (!history->asked.holder && history->wanted.count) {
        struct wanted_page next = *vec_last(&history->wanted);
        if (graph_find(peers->graph, next.holder) && lacks(history, &next.head)) {
            if (!outbox_due(peers->out, history->ask_at))
                return;
            history->asked = next;
            history->asked_at = peers->out->now;
            peers_send(peers, next.holder, MSG_PAGE_WANTED, &next.head, NULL);
        }
        history->wanted.count--;
    }
}

void history_advance(struct history *history)
{
    struct peers *peers = history->peers;
    if (outbox_due(peers->out, history->publish_at))
        history_publish(history);
    if (peers->graph)
        fetch(history);
}
