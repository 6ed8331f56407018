/* What users ask of the queue: reservations, its rules, and what a job waits for. */
#pragma once

#include "root/queue/queue.h"

/* Fails without setting the error when it must be repeated later. */
bool queue_answer(struct queue *queue, const struct queue_request *request, struct pool *pool,
                  struct queue_report *report, struct error *error);
/* Adds the planned start, and the reason. */
void queue_explain(const struct queue *queue, const struct job_entry *entry, struct job_status *status,
                   struct pool *pool);
