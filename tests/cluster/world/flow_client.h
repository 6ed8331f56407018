/* The user of a flow, with the requests of src/client/staging.c: it submits the flow, sends the files that
 * the grid lacks, and fetches each task's outputs. It runs the flow again until all that can succeed has. */
#pragma once

#include "model/flow_workload.h"
#include "world/caller.h"

enum delivery { DELIVERY_NONE, DELIVERY_DONE, DELIVERY_FAILED };

/* What lasts for one command. */
struct flow_session {
    struct submit submit;
    const struct job_record *record; /* the latest; NULL before the first poll */
    uint64_t job_key;                /* 0 until the submission is taken */
    int64_t submitted_at, unknown_since, hole_since;
    int64_t stopped_since; /* paused or cancelled, as far as it knows; else 0 */
    struct flow_poll poll;
    const struct flow_news *news;
    size_t next_wanted, next_end, next_file; /* within the news */
    int64_t sent_at[RECIPE_SOURCES];
    enum delivery deliveries[RECIPE_TASKS];
};

struct flow_client {
    struct caller caller;
    const char *owner;
    const struct flow_workload *workload; /* NULL before its first command */
    enum command_verb wish;               /* pause, cancel, or resume, which is to let it run */
    uint64_t identity;                    /* of its output folder */
    struct map written;                   /* the contents that the folder has had, by hash */
    struct flow_session session;
    struct pool pool; /* of the record and the news */
    bool is_finished;
};

void flow_client_init(struct flow_client *client, struct world *world, size_t index);
void flow_client_free(struct flow_client *client);
/* As a user who stops the client, if one runs, and types the command again. */
void flow_client_submit(struct flow_client *client, const struct flow_workload *workload, bool restart);
void flow_client_lose_folder(struct flow_client *client);
