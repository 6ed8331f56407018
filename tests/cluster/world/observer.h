/* What the simulated world reports as it runs. The audit listens, and the world need not know of it. */
#pragma once

#include "proto/outbox.h"
#include "proto/tasks.h"

struct client;
struct executor;
struct flow_client;
struct machine;
struct worker;

struct observer {
    /* After each step of a member, before its actions. */
    void (*on_step)(struct machine *machine);
    void (*on_action)(struct machine *machine, const struct action *action);
    /* When a client has decided what to submit. */
    void (*on_submission)(const struct client *client, bool restart);
    /* When a client is told of the job that it submitted. */
    void (*on_record)(const struct client *client, const struct job_record *record);
    /* When a client has written its job's final state. */
    void (*on_results)(const struct client *client);
    /* When a client has fetched all that a job has left whose loop ran out. */
    void (*on_failure)(const struct client *client);
    void (*on_frame)(const struct worker *worker, int64_t steps);
    void (*on_put)(struct machine *machine, const struct put *put, const struct buf *data);
    /* Before the array is deleted. */
    void (*on_erase)(struct machine *machine, struct array_key array);
    void (*on_flow_submission)(const struct flow_client *client);
    void (*on_task_start)(const struct executor *executor);
    /* Before the member hears of the outcome. */
    void (*on_task_end)(const struct executor *executor);
    /* When a client has written a task's files. */
    void (*on_delivery)(const struct flow_client *client, const struct task_end *end);
    /* When a client takes its flow for done or failed. */
    void (*on_flow_end)(const struct flow_client *client);
    void (*free)(struct observer *observer);
};
