/* Between nodes and the scheduler's hosts. Each thread of a node's main device is a host, and so is each
 * other CPU device. GPUs come with the last threads, or are hosts of one core where there are none. */
#pragma once

#include "proto/seat.h"
#include "sched/batch/model.h"

/* Appends the node's hosts, which are otherwise like the model, and to `parts` what each stands for. */
void hosts_add(struct share_grid *grid, seat_list *parts, const struct node_report *node,
               struct share_host model);
/* Marks those of one node's hosts that make up the seat as having served the job so far. */
void hosts_link(struct share_host *hosts, const struct seat *parts, size_t count, struct seat seat,
                struct share_job *job);
/* Marks as many of the hosts that flows have as their running commands fill. */
void hosts_mark_busy(struct share_host *hosts, size_t count, int64_t command_cores);
/* Adds a host to the job's seat. */
void hosts_add_to_seat(seat_list *seats, uint64_t job_key, struct seat part);
