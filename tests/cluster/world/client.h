/* The user's side, with the requests of src/client, one at a time: it submits the job, supplies the input,
 * and fetches and checks every output in order, each once. */
#pragma once

#include "model/folder.h"
#include "world/network.h"

enum { CLIENT_VIEWS = 2 };

struct client {
    struct host host;
    struct world *world;
    const char *owner;
    struct workload *workload; /* what it wants in the end */
    struct workload *prelude;  /* the same with fewer steps, which it submits first; or NULL */
    int64_t min_nodes, priority;
    int64_t poll_gap_us;
    enum command_verb wish; /* pause, cancel, or resume, which is to let it run */
    bool only_fetches;      /* another's job, which it knows by its id */

    struct folder folder;
    struct submit submit;
    uint64_t tag;
    enum message_type asked; /* 0 while it rests */
    const char *asked_of;
    const char *root; /* as far as it knows */
    int64_t unanswered_since, submitted_at, hole_since;
    int64_t heard_at;    /* the latest news or acceptance */
    uint64_t heard_term; /* tells the root that gave it from any other */

    struct pool pool; /* of the news */
    const struct news *news;
    bool is_submitted, is_fresh, has_commanded;
    uint64_t job_key, dataset;
    int64_t id;
    bool is_finished; /* and the grid knows */

    struct array_key array; /* that it is fetching, or supplying */
    struct range missing;
    VEC(struct place) places;
    int64_t chunks_supplied;
    range_set quiet[CLIENT_VIEWS]; /* the steps at which each clocked view is not due */
    bool is_locating_quiet;
    size_t quiet_known; /* for so many views since the latest news */
};

/* With a new folder. */
void client_start(struct client *client);
void client_free(struct client *client);
/* As a user who stops the client and types the command again, now with its present workload. A folder that
 * this would cut short is left for a new one. */
void client_submit_again(struct client *client, bool restart);
/* As `gridctl fetch` of the other's job, into a new folder. */
void client_fetch(struct client *client, const struct client *submitter);
/* Whether it has heard from a root so lately that the root must count it as waiting. */
bool client_is_in_touch(const struct client *client);
/* Whether it waits for its job, and lacks this array of it. */
bool client_lacks(const struct client *client, struct array_key array);
