#include "node/member/internal.h"
#include "world/world.h"

#include <assert.h>

enum { MOST_SPINS = 1000 };
#define WALL_EPOCH_MS 1700000000000

struct held_event {
    struct event event; /* its texts are constants, or a host's address */
    struct packet packet;
    int64_t worker_serial;
};

static void drop_held(struct machine *machine)
{
    vec_each (held, &machine->held)
        packet_unref(&held->packet);
    vec_free(&machine->held);
}

static void end_process(struct machine *machine)
{
    member_free(machine->member);
    machine->member = NULL;
    machine->is_paused = machine->is_leaving = false;
    drop_held(machine);
    for (size_t i = 0; i < MACHINE_WORKERS; i++)
        worker_stop(&machine->workers[i]);
}

void machine_free(struct machine *machine)
{
    end_process(machine);
    executors_free(machine);
    disk_free(&machine->disk);
}

void machine_add_device(struct machine *machine, double speed)
{
    size_t index = machine->devices_count++;
    machine->devices[index] = (struct device){.index = (int64_t)index,
                                              .identity = index + 1,
                                              .name = "cpu",
                                              .threads = 1,
                                              .memory = 1024 * GIB,
                                              .nominal = speed};
    machine->workers[index] = (struct worker){.machine = machine, .device = index, .speed = speed};
}

bool machine_lives(const struct machine *machine, int64_t life)
{
    return machine->member && machine->host.life == life;
}

struct worker *machine_worker(struct machine *machine, size_t number)
{
    size_t index = number / GRID_MAX_DEVICES * MACHINE_DEVICES + number % GRID_MAX_DEVICES;
    assert(index < MACHINE_WORKERS);
    return &machine->workers[index];
}

uint64_t machine_attempt(const struct machine *machine, size_t worker)
{
    return tenants_stepper(&machine->member->runtime.tenants, worker)->context->attempt;
}

/* A worker that has a part of a device has that part of its speed. */
static void start_worker(struct machine *machine, size_t number)
{
    struct worker *worker = machine_worker(machine, number);
    const struct worker *whole = &machine->workers[number % GRID_MAX_DEVICES];
    double threads = (double)max64(member_device(machine->member, number)->threads, 1);
    worker->machine = machine;
    worker->device = number;
    worker->speed = whole->speed * (threads / (double)max64(machine->devices[whole->device].threads, 1));
    worker->noise = whole->noise;
    worker_start(worker);
}

const struct job_record *machine_record(const struct machine *machine, uint64_t job_key)
{
    const struct job_entry *entry =
        machine->member ? jobs_find(&machine->member->runtime.jobs, job_key) : NULL;
    return entry ? entry->record : NULL;
}

bool machine_has_job(const struct machine *machine, uint64_t job_key)
{
    const struct job_entry *entry =
        machine->member ? jobs_find(&machine->member->runtime.jobs, job_key) : NULL;
    return entry && (entry->spec || entry->record->state == JOB_FORGOTTEN);
}

const struct graph *machine_graph(const struct machine *machine)
{
    return machine->member && machine->member->tree.phase == TREE_MEMBER ? machine->member->tree.peers.graph
                                                                         : NULL;
}

bool machine_is_root(const struct machine *machine)
{
    return machine->member && peers_is_root(&machine->member->tree.peers);
}

static void halt(struct machine *machine, bool is_orderly)
{
    end_process(machine);
    executors_kill(machine);
    network_close(&machine->world->network, &machine->host, is_orderly);
    disk_close(&machine->disk, machine->host.is_powered_off);
}

static void on_exit_action(struct machine *machine, const struct action *action)
{
    struct world *world = machine->world;
    world_trace(world, machine->host.name, "exits with %d %s", action->exit_code, action->text);
    if (!machine->is_leaving && !(action->exit_code == EXIT_NO_GRID && world->injected.any))
        world_fail(world, "%s exits unasked: %s", machine->host.name, action->text);
    halt(machine, true);
    if (machine->restart_us)
        machine_start_after(machine, machine->restart_us);
}

static void act(struct machine *machine, const struct action *action)
{
    struct world *world = machine->world;
    struct worker *worker = machine_worker(machine, action->device);
    world->observer->on_action(machine, action);
    switch (action->kind) {
    case ACTION_SEND:
        network_send(&world->network, &machine->host, action->text, &action->packet);
        break;
    case ACTION_REPLY:
        network_reply(&world->network, &machine->host, action->route, &action->packet);
        break;
    case ACTION_HANG_UP:
        network_hang_up(&world->network, &machine->host, action->text);
        break;
    case ACTION_STORE:
        disk_ask(&machine->disk, &action->packet);
        break;
    case ACTION_WORKER_START:
        start_worker(machine, action->device);
        break;
    case ACTION_WORKER_SEND:
        worker_send(worker, &action->packet);
        break;
    case ACTION_WORKER_YIELD:
        worker->has_yielded = true;
        break;
    case ACTION_WORKER_STOP:
        worker_stop(worker);
        break;
    case ACTION_TASK:
        executors_send(machine, &action->packet);
        break;
    case ACTION_LOG:
        world_trace(world, machine->host.name, "%s", action->text);
        break;
    case ACTION_EXIT:
        on_exit_action(machine, action);
        break;
    }
}

int64_t machine_wall_ms(const struct machine *machine)
{
    return WALL_EPOCH_MS + machine->world->agenda.now / MILLISECOND + machine->wall_offset_ms;
}

static void tick(void *subject, int64_t at);

static void arm(struct machine *machine)
{
    struct agenda *agenda = &machine->world->agenda;
    if (machine->deadline >= machine->tick_at)
        return;
    machine->tick_at = machine->deadline;
    agenda_after(agenda, machine->deadline - agenda->now, tick, machine, machine->deadline);
}

static void step(struct machine *machine, const struct event *event)
{
    struct world *world = machine->world;
    int64_t now = world->agenda.now;
    world->events++;
    /* A half hour is counted only if it was watched from the one before. */
    if (machine->learns_no_habits)
        machine->member->runtime.availability_model.habits.slot = 0;
    machine->deadline = member_step(machine->member, event, now, machine_wall_ms(machine));
    machine->spins = machine->deadline <= now ? machine->spins + (event->kind == EVENT_TICK) : 0;
    if (machine->spins > MOST_SPINS)
        world_fail(world, "%s spins: it always wants to run again at once", machine->host.name);
    world->observer->on_step(machine);
    struct outbox *out = member_outbox(machine->member);
    for (size_t i = 0; machine->member && i < out->actions.count; i++)
        act(machine, &out->actions.at[i]);
    if (machine->member) {
        outbox_clear(out);
        arm(machine);
    }
}

static void tick(void *subject, int64_t at)
{
    struct machine *machine = subject;
    if (at != machine->tick_at)
        return;
    machine->tick_at = NEVER;
    if (!machine->member || machine->is_paused)
        return;
    if (machine->deadline <= machine->world->agenda.now)
        step(machine, &(struct event){.kind = EVENT_TICK});
    else
        arm(machine);
}

void machine_tell(struct machine *machine, const struct event *event)
{
    if (machine->is_paused) {
        struct held_event held = {.event = *event,
                                  .worker_serial = machine_worker(machine, event->device)->serial};
        if (event->packet)
            held.packet = packet_ref(event->packet);
        vec_push(&machine->held, held);
    } else if (machine->member) {
        step(machine, event);
    }
}

/* As in src/net: a caller whose key is unknown shows its certificates, and its packet is lost. */
static bool introduce(struct machine *machine, const struct event *event)
{
    const struct world *world = machine->world;
    if (!machine->member || !event->route || event->key <= KEY_ID_FIRST ||
        keyring_certificate(member_keyring(machine->member), event->key))
        return false;
    const struct machine *caller = world->machines;
    while (caller->host.key != event->key)
        caller++;
    struct pool pool = {0};
    struct key_list chain = key_chain(caller->key, &pool);
    struct packet packet = packet_make(MSG_INTRODUCE, &chain, NULL);
    machine_tell(machine, &(struct event){.kind = EVENT_PACKET, .packet = &packet, .route = event->route});
    packet_unref(&packet);
    pool_free(&pool);
    return true;
}

static void receive(struct host *host, const struct event *event)
{
    if (!introduce((struct machine *)host, event))
        machine_tell((struct machine *)host, event);
}

void machine_start(struct machine *machine)
{
    struct world *world = machine->world;
    struct host *host = &machine->host;
    if (machine->member || machine->is_retired)
        return;
    world_trace(world, host->name, "starts");
    struct node self = {.name = host->name,
                        .address = host->address,
                        .zone = machine->zone,
                        .host = hash_text(host->name),
                        .transient = machine->is_desktop,
                        .version = GRID_VERSION};
    struct member_options options = {
        .tree = {.self = self,
                 .seeds = &machine->seed,
                 .seeds_count = machine->seed != NULL,
                 .fanout = world->fanout,
                 .timeout_us = world->timeout_us},
        .key = machine->key,
        .devices = machine->devices,
        .devices_count = machine->devices_count,
        .command_cores = machine->command_cores,
        .suspend_us = machine->suspend_us,
        .sandbox_gap = machine->sandbox_gap,
        .confines_all = machine->confines_all,
        .seed = random_next(&world->random),
        .is_desktop = machine->is_desktop,
        .splits_among_all = world->splits_among_all,
        .price = machine->price,
    };
    machine->member = member_create(&options, world->agenda.now);
    machine->tick_at = NEVER;
    host->receive = receive;
    host->life++;
    host->is_listening = true;
    if (host->is_powered_off)
        network_retry(&world->network);
    host->is_powered_off = false;
    if (machine->has_desktop_user)
        machine_set_desktop_user(machine, true);
    disk_open(&machine->disk);
}

static void start_later(void *machine, int64_t life)
{
    if (((struct machine *)machine)->host.life == life)
        machine_start(machine);
}

void machine_start_after(struct machine *machine, int64_t delay_us)
{
    agenda_after(&machine->world->agenda, delay_us, start_later, machine, machine->host.life);
}

void machine_crash(struct machine *machine)
{
    if (!machine->member)
        return;
    world_trace(machine->world, machine->host.name, machine->host.is_powered_off ? "loses power" : "crashes");
    machine->world->injected.any = true;
    halt(machine, false);
}

void machine_cut_power(struct machine *machine)
{
    machine->host.is_powered_off = true;
    machine_crash(machine);
}

void machine_pause(struct machine *machine)
{
    world_trace(machine->world, machine->host.name, "is paused");
    machine->world->injected.any = true;
    machine->is_paused = machine->member != NULL;
}

void machine_resume(struct machine *machine)
{
    if (!machine->is_paused)
        return;
    world_trace(machine->world, machine->host.name, "goes on");
    machine->is_paused = false;
    if (world_chance(machine->world, 0.5))
        step(machine, &(struct event){.kind = EVENT_TICK});
    for (size_t i = 0; i < machine->held.count; i++) {
        struct held_event held = machine->held.at[i];
        bool is_workers = held.event.kind == EVENT_WORKER || held.event.kind == EVENT_WORKER_DIED;
        held.event.packet = &held.packet;
        if (!is_workers || held.worker_serial == machine_worker(machine, held.event.device)->serial)
            step(machine, &held.event);
    }
    drop_held(machine);
    if (machine->member)
        arm(machine);
}

void machine_leave(struct machine *machine)
{
    if (!machine->member || machine->is_leaving)
        return;
    world_trace(machine->world, machine->host.name, "is told to leave");
    machine->is_leaving = machine->world->injected.leaves = true;
    machine_tell(machine, &(struct event){.kind = EVENT_LEAVE});
}

void machine_set_desktop_user(struct machine *machine, bool is_here)
{
    world_trace(machine->world, machine->host.name, is_here ? "has a desktop user" : "is idle");
    machine->has_desktop_user = is_here;
    machine_tell(machine,
                 &(struct event){.kind = EVENT_DESKTOP_USER, .text = is_here ? "someone is typing" : NULL});
}
