#include "root/queue/hosts.h"

static int64_t memory_of(const struct device *device)
{
    return clamp64(device->memory, 0, INT64_MAX / GRID_MAX_NODES / GRID_MAX_DEVICES / 4);
}

static void add_threads(struct share_grid *grid, seat_list *parts, const struct device *main,
                        struct share_host host)
{
    int64_t threads = seat_threads_of(main);
    host.cores = 1;
    host.memory = threads > 1 ? seat_thread_memory(main) : memory_of(main);
    host.reserve = threads > 1 ? WORKER_RESERVE_BYTES : 0;
    for (int64_t thread = 0; thread < threads; thread++) {
        vec_push(&grid->hosts, host);
        vec_push(parts, (struct seat){.threads = 1});
    }
}

void hosts_add(struct share_grid *grid, seat_list *parts, const struct node_report *node,
               struct share_host model)
{
    const struct seat whole = {.is_whole = true};
    size_t first = grid->hosts.count, main = seat_main_device(node->devices, node->devices_count);
    model.node_cores = seat_cores(whole, node);
    model.command_cores = seat_command_room(whole, node).cores;
    model.command_memory = seat_command_room(whole, node).memory;
    model.power /= (double)model.node_cores;
    if (main < node->devices_count)
        add_threads(grid, parts, &node->devices[main], model);
    size_t threads = grid->hosts.count - first, gpus = 0;
    for (size_t d = 0; d < node->devices_count; d++) {
        const struct device *device = &node->devices[d];
        if (d == main)
            continue;
        bool is_attached = device->is_gpu && threads;
        if (!is_attached) {
            model.cores = max64(seat_threads_of(device), 1);
            vec_push(&grid->hosts, model);
            vec_push(parts, (struct seat){0});
        }
        size_t index = is_attached ? first + threads - 1 - gpus++ % threads : grid->hosts.count - 1;
        grid->hosts.at[index].memory += memory_of(device);
        grid->hosts.at[index].gpus += device->is_gpu;
        parts->at[index].devices |= UINT64_C(1) << d;
    }
}

void hosts_link(struct share_host *hosts, const struct seat *parts, size_t count, struct seat seat,
                struct share_job *job)
{
    for (size_t i = 0; i < count; i++) {
        if (seat.is_whole || seat.devices & parts[i].devices) {
            hosts[i].was = job;
            seat.threads -= parts[i].threads;
        }
    }
    for (size_t i = 0; i < count && seat.threads > 0; i++) {
        if (!hosts[i].was && !parts[i].devices) {
            hosts[i].was = job;
            seat.threads--;
        }
    }
}

void hosts_mark_busy(struct share_host *hosts, size_t count, int64_t command_cores)
{
    int64_t cores = divide_up(command_cores * hosts->node_cores, max64(hosts->command_cores, 1));
    for (struct share_host *host = hosts; host < hosts + count && cores > 0; host++) {
        host->is_busy = host->was && host->was->has_commands;
        cores -= host->is_busy ? host->cores : 0;
    }
}

void hosts_add_to_seat(seat_list *seats, uint64_t job_key, struct seat part)
{
    struct seat *seat = seats_find(seats, job_key);
    if (!seat) {
        vec_push(seats, (struct seat){.job_key = job_key});
        seat = vec_last(seats);
    }
    seat->threads += part.threads;
    seat->devices |= part.devices;
}
