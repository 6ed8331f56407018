/* The clients that wait for jobs, as the root knows them. A client counts while it keeps polling. The record
 * names one of them, so that a new root gives it time to come back. */
#pragma once

#include "jobtable/jobs.h"

/* Starts zeroed but for the table. */
struct clients {
    struct jobs *jobs;
    VEC(struct waiter) waiters;
};

enum client_wait { CLIENT_WAIT_NONE, CLIENT_WAIT_UNKNOWN, CLIENT_WAIT_CERTAIN };

void clients_free(struct clients *clients);
/* Call it when records have come from peers. */
void clients_follow_table(struct clients *clients);
/* Gives up those that have fallen silent. */
void clients_advance(struct clients *clients);

/* A client waits for one job at a time. */
void clients_on_submit(struct clients *clients, struct job_entry *entry, uint64_t client);
/* Also notes what all clients of the job have fetched. The job must have its spec. */
void clients_on_poll(struct clients *clients, struct job_entry *entry, const struct poll *poll);
/* Whether any but this one waits for the job. One that was killed looks the same as one that waits, until it
 * has either polled after `since` or been given up. */
enum client_wait clients_waiting(const struct clients *clients, const struct job_entry *entry,
                                 uint64_t except, int64_t since);
