/* Seats: how jobs divide a node. Its first CPU device, the main one, is divided by threads, and each thread
 * brings an equal part of that device's memory. Any other device goes to one job. The root and the node work
 * out from these functions alike what a seat comes to. */
#pragma once

#include "proto/orders.h"

/* For each worker: its compiler's peak, and later itself and the chunks in flight. A device's `memory` is
 * what is left beside one worker. */
#define WORKER_RESERVE_BYTES (150 * MIB)
enum { SEAT_MOST_THREADS = 1024 }; /* only a job that has the whole node uses more */

typedef VEC(struct seat) seat_list;

/* A job's seat in the graph; with a job_key of 0 if it has none. */
struct seat node_seat(const struct node *node, uint64_t job_key);
/* Appends all of them. */
void node_list_seats(const struct node *node, seat_list *seats);
/* NULL if the job has none. */
struct seat *seats_find(const seat_list *seats, uint64_t job_key);

bool seat_equal(struct seat a, struct seat b);
bool seat_is_empty(struct seat seat);
/* What both have, for the job of the first. */
struct seat seat_intersect(struct seat a, struct seat b);

/* The main device's position; the count if there is none. */
size_t seat_main_device(const struct device *devices, size_t count);
/* A device's, as the queue counts them. */
int64_t seat_threads_of(const struct device *device);
/* What comes with each thread of the main device, before a worker's reserve is taken off. */
int64_t seat_thread_memory(const struct device *main);
bool seat_has_device(struct seat seat, const struct device *devices, size_t count, size_t position);
/* The device with the threads, memory and speed that the seat has of it. */
struct device seat_device(struct seat seat, const struct device *devices, size_t count, size_t position);

/* Its threads; or its GPUs, on a node that has nothing else. */
int64_t seat_cores(struct seat seat, const struct node_report *node);
/* A bit for each, by position. */
uint64_t seat_gpus(struct seat seat, const struct node_report *node);

/* What commands have, or hold. */
struct command_room {
    int64_t cores, memory;
    uint64_t gpus;
};

/* As large a part of the node's as the seat has of its cores. */
struct command_room seat_command_room(struct seat seat, const struct node_report *node);
