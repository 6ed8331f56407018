#include "client/pipeline.h"

#include "os/clock.h"

#include <assert.h>
#include <stdio.h>

enum { MOST_UNRELIABLE = 64 };

#define CHUNK_WAIT_US (4 * SECOND)
#define MOST_EXTRA_WAIT_US (2 * MINUTE)

static size_t find_unreliable(const struct pipeline *pipeline, const char *address)
{
    size_t i = 0;
    while (i < pipeline->unreliable.count && strcmp(pipeline->unreliable.at[i].text, address) != 0)
        i++;
    return i;
}

static void set_unreliable(struct pipeline *pipeline, struct address address, bool is_unreliable)
{
    size_t index = find_unreliable(pipeline, address.text);
    if (index < pipeline->unreliable.count)
        vec_remove(&pipeline->unreliable, index);
    if (pipeline->unreliable.count == MOST_UNRELIABLE)
        vec_shift(&pipeline->unreliable, 1);
    if (is_unreliable)
        vec_push(&pipeline->unreliable, address);
}

size_t pipeline_cost(const struct pipeline *pipeline, const char *address)
{
    size_t cost = find_unreliable(pipeline, address) < pipeline->unreliable.count ? PIPELINE_DEPTH : 0;
    vec_each (sent, &pipeline->pending)
        cost += strcmp(sent->address.text, address) == 0;
    return cost;
}

void pipeline_send(struct pipeline *pipeline, const char *address, struct range blocks,
                   struct request request)
{
    struct pipeline_request sent = {.tag = contact_send(pipeline->contact, address, LANE_BULK, request),
                                    .address = address_of(address),
                                    .blocks = blocks,
                                    .since_us = clock_now()};
    vec_push(&pipeline->pending, sent);
}

/* A member answers in order, so each answer restarts the clock of its other requests. */
static void mark_member(struct pipeline *pipeline, const char *address)
{
    vec_each (sent, &pipeline->pending)
        if (strcmp(sent->address.text, address) == 0)
            sent->since_us = clock_now();
}

/* With a connection go the requests that its member was to relay. */
static void lose_connection(struct pipeline *pipeline, const char *address)
{
    struct plain_address dialled = relay_plain_address(address);
    vec_each (sent, &pipeline->pending)
        sent->is_lost |= !strcmp(relay_plain_address(sent->address.text).text, dialled.text);
}

static bool complete(struct pipeline *pipeline, const struct pipeline_request *sent,
                     struct contact_event answer, struct pipeline_reply *reply)
{
    *reply = (struct pipeline_reply){.sent = *sent, .answer = answer};
    vec_remove(&pipeline->pending, (size_t)(sent - pipeline->pending.at));
    mark_member(pipeline, reply->sent.address.text);
    set_unreliable(pipeline, reply->sent.address, !answer.type);
    if (!answer.type)
        pipeline->unreached = reply->sent.address;
    else if (!strcmp(pipeline->unreached.text, reply->sent.address.text))
        pipeline->unreached = (struct address){0};
    return true;
}

bool pipeline_receive(struct pipeline *pipeline, struct pool *pool, struct pipeline_reply *reply,
                      struct error *error)
{
    assert(pipeline->pending.count && pipeline->pending.at);
    for (;;) {
        const struct pipeline_request *oldest = pipeline->pending.at;
        vec_each (sent, &pipeline->pending) {
            if (sent->is_lost)
                return complete(pipeline, sent, (struct contact_event){.kind = CONTACT_DOWN}, reply);
            oldest = sent->since_us < oldest->since_us ? sent : oldest;
        }
        struct contact_event event;
        int64_t deadline_us = oldest->since_us + CHUNK_WAIT_US + pipeline->extra_wait_us;
        if (!contact_next(pipeline->contact, deadline_us, pool, &event, error))
            return false;
        if (event.kind == CONTACT_TIMEOUT) {
            pipeline->extra_wait_us = min64(pipeline->extra_wait_us * 3 / 2 + SECOND, MOST_EXTRA_WAIT_US);
            contact_hang_up(pipeline->contact, oldest->address.text);
            lose_connection(pipeline, oldest->address.text);
        } else if (event.kind != CONTACT_ANSWER) {
            lose_connection(pipeline, event.address);
        } else {
            vec_each (sent, &pipeline->pending)
                if (sent->tag == event.tag)
                    return complete(pipeline, sent, event, reply);
            buf_unref(event.bulk);
        }
    }
}

const char *pipeline_obstacle(struct pipeline *pipeline)
{
    if (!*pipeline->unreached.text)
        return "waiting for results whose holders are away or cannot be reached from here";
    snprintf(
        pipeline->obstacle, sizeof pipeline->obstacle,
        "waiting for results whose holders are away or cannot be reached from here, such as the member at %s",
        pipeline->unreached.text);
    return pipeline->obstacle;
}

void pipeline_free(struct pipeline *pipeline)
{
    vec_free(&pipeline->pending);
    vec_free(&pipeline->unreliable);
}
