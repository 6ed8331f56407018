#include "proto/seat.h"

/* So that the memory of a whole grid adds up. */
#define MOST_DEVICE_BYTES (INT64_MAX / GRID_MAX_NODES / GRID_MAX_DEVICES / 4)

struct seat node_seat(const struct node *node, uint64_t job_key)
{
    if (job_key && node->job_key == job_key)
        return (struct seat){.job_key = job_key, .is_whole = true};
    for (size_t i = 0; i < node->seats_count; i++)
        if (node->seats[i].job_key == job_key)
            return node->seats[i];
    return (struct seat){0};
}

void node_list_seats(const struct node *node, seat_list *seats)
{
    if (node->job_key) {
        vec_push(seats, node_seat(node, node->job_key));
        return;
    }
    for (size_t i = 0; i < node->seats_count && i < SEAT_MOST_THREADS + GRID_MAX_DEVICES; i++) {
        struct seat seat = node->seats[i];
        if (seat.job_key && !seat.is_whole && seat.threads >= 0 && seat.threads <= SEAT_MOST_THREADS &&
            !seats_find(seats, seat.job_key))
            vec_push(seats, seat);
    }
}

struct seat *seats_find(const seat_list *seats, uint64_t job_key)
{
    vec_each (seat, seats)
        if (seat->job_key == job_key)
            return seat;
    return NULL;
}

bool seat_equal(struct seat a, struct seat b)
{
    return a.job_key == b.job_key && a.is_whole == b.is_whole && a.threads == b.threads &&
           a.devices == b.devices;
}

bool seat_is_empty(struct seat seat)
{
    return !seat.is_whole && !seat.threads && !seat.devices;
}

struct seat seat_intersect(struct seat a, struct seat b)
{
    b.job_key = a.job_key;
    if (a.is_whole || b.is_whole)
        return a.is_whole ? b : a;
    return (struct seat){
        .job_key = a.job_key, .threads = min64(a.threads, b.threads), .devices = a.devices & b.devices};
}

size_t seat_main_device(const struct device *devices, size_t count)
{
    size_t position = 0;
    while (position < count && !seat_threads_of(&devices[position]))
        position++;
    return position;
}

int64_t seat_threads_of(const struct device *device)
{
    return device->is_gpu ? 0 : clamp64(device->threads, 1, SEAT_MOST_THREADS);
}

int64_t seat_thread_memory(const struct device *main)
{
    return divide_up(clamp64(main->memory, 0, MOST_DEVICE_BYTES) + WORKER_RESERVE_BYTES,
                     max64(seat_threads_of(main), 1));
}

bool seat_has_device(struct seat seat, const struct device *devices, size_t count, size_t position)
{
    if (seat.is_whole)
        return true;
    if (position == seat_main_device(devices, count))
        return seat.threads > 0;
    return position < GRID_MAX_DEVICES && seat.devices >> position & 1;
}

struct device seat_device(struct seat seat, const struct device *devices, size_t count, size_t position)
{
    struct device device = devices[position];
    if (!seat_has_device(seat, devices, count, position)) {
        device.threads = device.memory = 0;
        device.nominal = 0;
    } else if (!seat.is_whole && position == seat_main_device(devices, count)) {
        int64_t all = seat_threads_of(&device), threads = min64(seat.threads, all);
        device.memory = min64(threads * seat_thread_memory(&device) - WORKER_RESERVE_BYTES, device.memory);
        device.nominal *= (double)threads / (double)all;
        device.threads = threads;
    }
    return device;
}

uint64_t seat_gpus(struct seat seat, const struct node_report *node)
{
    uint64_t gpus = 0;
    for (size_t d = 0; d < node->devices_count && d < GRID_MAX_DEVICES; d++)
        gpus |= (uint64_t)node->devices[d].is_gpu << d;
    return seat.is_whole ? gpus : gpus & seat.devices;
}

int64_t seat_cores(struct seat seat, const struct node_report *node)
{
    if (seat_main_device(node->devices, node->devices_count) == node->devices_count)
        return __builtin_popcountll(seat_gpus(seat, node));
    int64_t cores = 0;
    for (size_t d = 0; d < node->devices_count; d++) {
        struct device device = seat_device(seat, node->devices, node->devices_count, d);
        cores += seat_has_device(seat, node->devices, node->devices_count, d) ? seat_threads_of(&device) : 0;
    }
    return cores;
}

struct command_room seat_command_room(struct seat seat, const struct node_report *node)
{
    struct command_room room = {.cores = clamp64(node->command_cores, 0, INT32_MAX),
                                .memory = clamp64(node->memory, 0, MOST_DEVICE_BYTES),
                                .gpus = seat_gpus(seat, node)};
    if (seat.is_whole)
        return room;
    int64_t cores = seat_cores(seat, node), all = max64(seat_cores((struct seat){.is_whole = true}, node), 1);
    room.cores = room.cores * cores / all;
    room.memory = room.memory * cores / all;
    return room;
}
