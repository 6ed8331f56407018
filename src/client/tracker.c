#include "client/tracker.h"

#include "base/random.h"

void tracker_offer_spec(struct tracker *tracker, struct buf *spec)
{
    buf_unref(tracker->next_spec);
    tracker->next_spec = buf_ref(spec);
    tracker->poll.spec_hash = hash_bytes(spec->data, spec->size);
}

bool tracker_poll(struct tracker *tracker, struct error *error)
{
    struct pool pool = {0};
    struct buf *spec = NULL;
    struct request request = {
        .type = MSG_POLL, .body = &tracker->poll, .answer = MSG_NEWS, .answer_bulk = &spec};
    const struct news *news = contact_ask(tracker->contact, request, &pool, error);
    if (!news) {
        pool_free(&pool);
        return false;
    }
    pool_free(&tracker->news_pool);
    tracker->news_pool = pool;
    tracker->news = news;
    tracker->poll.job.job_key = news->job.record.job_key;
    if (buf_size(spec)) {
        tracker_offer_spec(tracker, spec);
        tracker->poll.spec_hash = news->job.record.spec_hash;
    }
    buf_unref(spec);
    for (size_t i = 0; i < news->members_count; i++)
        contact_learn(tracker->contact, news->members[i]);
    return true;
}

bool tracker_replan(struct tracker *tracker, struct error *error)
{
    struct buf *spec = tracker->next_spec;
    if (!spec)
        return true;
    tracker->next_spec = NULL;
    pool_free(&tracker->plan_pool);
    tracker->plan = plan_decode(spec, &tracker->plan_pool, &tracker->flow, error);
    buf_unref(spec);
    return tracker->plan || error_prefix(error, "this program cannot read the job that the grid has");
}

void tracker_leave(struct tracker *tracker, int64_t patience_us)
{
    struct error ignored;
    contact_keep_polling(tracker->contact, NULL);
    contact_set_patience(tracker->contact, patience_us);
    tracker->poll.is_last = true;
    if (!tracker->has_left && tracker->poll.client && tracker->poll.job.job_key)
        tracker_poll(tracker, &ignored);
    tracker->has_left = true;
}

void tracker_free(struct tracker *tracker)
{
    pool_free(&tracker->news_pool);
    pool_free(&tracker->plan_pool);
    buf_unref(tracker->next_spec);
    *tracker = (struct tracker){.contact = tracker->contact};
}
