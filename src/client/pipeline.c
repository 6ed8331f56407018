#include "client/pipeline.h"

#include "os/clock.h"

#include <assert.h>
#include <stdio.h>

enum { MOST_DOUBTED = 64 };

#define CHUNK_WAIT_US (4 * SECOND)
#define MOST_EXTRA_WAIT_US (2 * MINUTE)

static size_t find_doubted(const struct pipeline *pipeline, const char *address)
{
    size_t i = 0;
    while (i < pipeline->doubted.count && strcmp(pipeline->doubted.at[i].text, address) != 0)
        i++;
    return i;
}

static void set_doubt(struct pipeline *pipeline, struct address address, bool is_doubted)
{
    size_t index = find_doubted(pipeline, address.text);
    if (index < pipeline->doubted.count)
        vec_remove(&pipeline->doubted, index);
    if (pipeline->doubted.count == MOST_DOUBTED)
        vec_shift(&pipeline->doubted, 1);
    if (is_doubted)
        vec_push(&pipeline->doubted, address);
}

size_t pipeline_cost(const struct pipeline *pipeline, const char *address)
{
    size_t cost = find_doubted(pipeline, address) < pipeline->doubted.count ? PIPELINE_DEPTH : 0;
    vec_each (flight, &pipeline->flights)
        cost += strcmp(flight->address.text, address) == 0;
    return cost;
}

void pipeline_send(struct pipeline *pipeline, const char *address, struct range blocks,
                   struct request request)
{
    struct flight flight = {.tag = contact_send(pipeline->contact, address, LANE_BULK, request),
                            .address = address_of(address),
                            .blocks = blocks,
                            .since_us = clock_now()};
    vec_push(&pipeline->flights, flight);
}

/* A member answers in order, so each answer restarts the clock of its other flights. */
static void mark_member(struct pipeline *pipeline, const char *address, bool is_lost)
{
    vec_each (flight, &pipeline->flights) {
        if (strcmp(flight->address.text, address) == 0) {
            flight->is_lost |= is_lost;
            flight->since_us = clock_now();
        }
    }
}

static bool land(struct pipeline *pipeline, const struct flight *flight, struct contact_event answer,
                 struct landing *landing)
{
    *landing = (struct landing){.flight = *flight, .answer = answer};
    vec_remove(&pipeline->flights, (size_t)(flight - pipeline->flights.at));
    mark_member(pipeline, landing->flight.address.text, false);
    set_doubt(pipeline, landing->flight.address, !answer.type);
    if (!answer.type)
        pipeline->unreached = landing->flight.address;
    else if (!strcmp(pipeline->unreached.text, landing->flight.address.text))
        pipeline->unreached = (struct address){0};
    return true;
}

bool pipeline_land(struct pipeline *pipeline, struct pool *pool, struct landing *landing, struct error *error)
{
    assert(pipeline->flights.count && pipeline->flights.at);
    for (;;) {
        const struct flight *oldest = pipeline->flights.at;
        vec_each (flight, &pipeline->flights) {
            if (flight->is_lost)
                return land(pipeline, flight, (struct contact_event){.kind = CONTACT_DOWN}, landing);
            oldest = flight->since_us < oldest->since_us ? flight : oldest;
        }
        struct contact_event event;
        int64_t deadline_us = oldest->since_us + CHUNK_WAIT_US + pipeline->extra_wait_us;
        if (!contact_next(pipeline->contact, deadline_us, pool, &event, error))
            return false;
        if (event.kind == CONTACT_TIMEOUT) {
            pipeline->extra_wait_us = min64(pipeline->extra_wait_us * 3 / 2 + SECOND, MOST_EXTRA_WAIT_US);
            contact_hang_up(pipeline->contact, oldest->address.text);
            mark_member(pipeline, oldest->address.text, true);
        } else if (event.kind != CONTACT_ANSWER) {
            mark_member(pipeline, event.address, true);
        } else {
            vec_each (flight, &pipeline->flights)
                if (flight->tag == event.tag)
                    return land(pipeline, flight, event, landing);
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
    vec_free(&pipeline->flights);
    vec_free(&pipeline->doubted);
}
