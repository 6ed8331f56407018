/* The history, which every member keeps: the jobs that were forgotten, and the events of all jobs. What a
 * root adds goes from neighbour to neighbour. New neighbours compare digests, and each then fetches the pages
 * that it lacks, one at a time and in the background. */
#pragma once

#include "archive/shelf.h"
#include "tree/peers.h"

#define HISTORY_JOBS_BYTES (32 * MIB)
#define HISTORY_EVENTS_BYTES (16 * MIB)

struct wanted_page {
    struct page_head head;
    uint64_t holder;
};

struct history {
    struct peers *peers;
    struct shelf shelves[SHELF_COUNT];
    struct {
        uint64_t page; /* that this process adds to, or 0 */
        frame_buffer frames;
    } drafts[SHELF_COUNT];
    int64_t publish_at;

    VEC(struct wanted_page) wanted;
    struct wanted_page asked; /* its holder is 0 unless an answer is awaited */
    int64_t asked_at, ask_at;
};

void history_init(struct history *history, struct peers *peers);
void history_free(struct history *history);

/* Both are published within a second. */
void history_add_job(struct history *history, const struct past_job *job);
void history_add_event(struct history *history, uint64_t job_key, const struct job_event *event);
/* Stores and sends what was added, now. */
void history_publish(struct history *history);

/* A forgotten job, in the pool; NULL if the history lacks it. */
const struct past_job *history_find_job(const struct history *history, uint64_t job_key, struct pool *pool);
/* Whether it has all that its neighbours have told it of. */
bool history_is_complete(const struct history *history);

/* A note from the state folder. */
void history_recall(struct history *history, const struct buf *note);
void history_greet(struct history *history, uint64_t neighbour);
/* False for a packet that is not about the history. */
bool history_on_packet(struct history *history, const struct packet *packet, const void *body);
void history_advance(struct history *history);
