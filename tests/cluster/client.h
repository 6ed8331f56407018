/* The user's side, with the requests of src/client, one at a time: it submits the job, supplies the input,
 * and fetches and checks every output in order, each once. */
#pragma once

#include "audit.h"
#include "network.h"
#include "workload.h"

enum { CLIENT_VIEWS = 2 };

struct client {
    struct host host;
    struct world *world;
    struct workload workload;
    struct job_audit audit;
    int64_t min_nodes, priority;
    int64_t poll_gap_us;
    enum command_verb wish; /* pause, cancel, or resume, which is to let it run */

    uint64_t token, tag;
    enum message_type asked; /* 0 while it rests */
    const char *asked_of;
    const char *root; /* as far as it knows */
    int64_t unanswered_since;

    struct pool pool; /* of the news */
    const struct news *news;
    bool is_submitted, is_fresh, has_commanded;
    bool has_raised_steps;
    uint64_t run;
    int64_t next_row, next_view[CLIENT_VIEWS]; /* the steps of the first that it lacks */
    bool has_results;
    bool is_finished; /* and the grid knows */

    struct object object; /* that it is fetching, or supplying */
    struct range missing;
    VEC(struct place) places;
};

void client_start(struct client *client);
void client_free(struct client *client);
/* As a user who types the same command again, now with all the steps. */
void client_submit_again(struct client *client);
/* It has all views and rows before this step. */
int64_t client_fetched_to(const struct client *client);
