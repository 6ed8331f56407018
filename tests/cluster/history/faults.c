#include "history/faults.h"

#include <inttypes.h>

#define ROOMY_BYTES (1024 * GIB)

enum cut_kind { BOTH_WAYS, OUTWARDS, INWARDS, CALLS };

struct fault {
    struct world *world;
    struct machine *victim;
    int64_t lasts_us;
    int number;
};

static struct machine *anyone(struct world *world)
{
    return &world->machines[world_between(world, 0, (int64_t)world->count - 1)];
}

static void end_with(const struct fault *fault, agenda_call *call, void *subject, int64_t detail)
{
    agenda_after(&fault->world->agenda, fault->lasts_us, call, subject, detail);
}

static void crash(const struct fault *fault)
{
    machine_crash(fault->victim);
    machine_start_after(fault->victim, fault->lasts_us);
}

static void cut_power(const struct fault *fault)
{
    machine_cut_power(fault->victim);
    machine_start_after(fault->victim, fault->lasts_us);
}

/* Injects the same fault into the victim and a random share of the others, or all. */
static void inject_into_many(const struct fault *fault, void (*inject)(const struct fault *))
{
    struct world *world = fault->world;
    double share = world_chance(world, 0.3) ? 1 : random_unit(&world->random);
    for (struct machine *machine = world->machines; machine < world->machines + world->count; machine++)
        if (machine == fault->victim || world_chance(world, share))
            inject(&(struct fault){.world = world,
                                   .victim = machine,
                                   .lasts_us = fault->lasts_us + world_between(world, 0, world->timeout_us)});
}

static void black_out(const struct fault *fault)
{
    inject_into_many(fault, cut_power);
}

static void resume(void *machine, int64_t detail)
{
    (void)detail;
    machine_resume(machine);
}

static void freeze(const struct fault *fault)
{
    machine_pause(fault->victim);
    end_with(fault, resume, fault->victim, 0);
}

static void mend(void *subject, int64_t cuts)
{
    struct world *world = subject;
    world_trace(world, "net", "mends cuts %" PRIx64, (uint64_t)cuts);
    for (size_t i = 0; i < world->count; i++) {
        struct host *host = &world->machines[i].host;
        host->mute &= ~(uint64_t)cuts;
        host->deaf &= ~(uint64_t)cuts;
        host->barred &= ~(uint64_t)cuts;
        host->walled &= ~(uint64_t)cuts;
    }
    network_retry(&world->network);
}

/* Between the victim's side and the other, which is everyone else or one machine. A two-way cut takes two
 * bits. The client reaches both sides. */
static void partition(const struct fault *fault)
{
    static const char *const NAMES[] = {"both ways", "outwards", "inwards", "for calls"};
    struct world *world = fault->world;
    enum cut_kind kind = world_chance(world, 0.4) ? BOTH_WAYS : world_between(world, OUTWARDS, CALLS);
    uint64_t out = (uint64_t)1 << (2 * fault->number % 62), in = out << 1;
    double share = world_chance(world, 0.5) ? 0 : random_unit(&world->random);
    bool is_from_one = world_chance(world, 0.25);
    const struct machine *other = anyone(world);
    world->injected.partition = true;
    world_trace(world, "net", "cut %" PRIx64 " %s, from %s", out | in, NAMES[kind],
                is_from_one ? other->host.name : "the rest");
    for (struct machine *machine = world->machines; machine < world->machines + world->count; machine++) {
        struct host *host = &machine->host;
        if (machine == fault->victim || (machine != other && world_chance(world, share))) {
            world_trace(world, host->name, "is inside the cut");
            host->mute |= kind == BOTH_WAYS || kind == OUTWARDS ? out : 0;
            host->deaf |= kind == BOTH_WAYS || kind == INWARDS ? in : 0;
            host->walled |= kind == CALLS ? in : 0;
        } else if (!is_from_one || machine == other) {
            host->deaf |= out;
            host->mute |= in;
            host->barred |= in;
        }
    }
    end_with(fault, mend, world, (int64_t)(out | in));
}

static void calm(void *world, int64_t detail)
{
    (void)detail;
    ((struct world *)world)->network.packet_fault_rate = 0;
}

static void storm(const struct fault *fault)
{
    fault->world->network.packet_fault_rate = (double)world_spread(fault->world, 1, 40) / 100;
    end_with(fault, calm, fault->world, 0);
}

static void reset(const struct fault *fault)
{
    network_reset(&fault->world->network, &fault->victim->host);
}

static void damage(const struct fault *fault)
{
    for (int64_t files = world_spread(fault->world, 1, 8); files > 0; files--)
        disk_damage(world_chance(fault->world, 0.5) ? &fault->victim->disk : &anyone(fault->world)->disk);
}

static void replace_machine(const struct fault *fault)
{
    cut_power(fault);
    disk_wipe(&fault->victim->disk);
}

static void make_room(void *disk, int64_t detail)
{
    (void)detail;
    disk_set_limit(disk, ROOMY_BYTES);
}

static void fill_disk(const struct fault *fault)
{
    struct disk *disk = &fault->victim->disk;
    disk_set_limit(disk, disk->used_bytes + world_between(fault->world, 0, disk->used_bytes / 2));
    end_with(fault, make_room, disk, 0);
}

static void fill_disks(const struct fault *fault)
{
    inject_into_many(fault, fill_disk);
}

static void jump_clock(const struct fault *fault)
{
    fault->world->injected.clock_jump = true;
    fault->victim->wall_offset_ms = world_between(fault->world, -30 * DAY, 30 * DAY) / MILLISECOND;
}

static void break_worker(const struct fault *fault)
{
    struct world *world = fault->world;
    if (!fault->victim->devices_count)
        return;
    struct worker *worker =
        &fault->victim->workers[world_between(world, 0, (int64_t)fault->victim->devices_count - 1)];
    for (size_t w = MACHINE_DEVICES; w < MACHINE_WORKERS; w++)
        if (fault->victim->workers[w].is_on && (!worker->is_on || world_chance(world, 0.5)))
            worker = &fault->victim->workers[w];
    world->injected.worker_crashes++;
    if (world_chance(world, 0.2))
        worker->is_hung = worker->is_on;
    else
        worker_crash(worker);
}

static void leave(const struct fault *fault)
{
    const struct world *world = fault->world;
    bool another_stays = false;
    for (const struct machine *other = world->machines; other < world->machines + world->count; other++)
        another_stays |=
            other != fault->victim && !other->is_leaving && machine_graph(other) && !other->host.firewall;
    fault->world->injected.absence |= !another_stays;
    fault->victim->restart_us = fault->lasts_us;
    machine_leave(fault->victim);
}

static void leave_together(const struct fault *fault)
{
    inject_into_many(fault, leave);
}

static void send_desktop_user_away(void *machine, int64_t detail)
{
    (void)detail;
    machine_set_desktop_user(machine, false);
}

static void bring_desktop_user(const struct fault *fault)
{
    machine_set_desktop_user(fault->victim, true);
    end_with(fault, send_desktop_user_away, fault->victim, 0);
}

static void bring_desktop_users(const struct fault *fault)
{
    inject_into_many(fault, bring_desktop_user);
}

static void resume_job(void *wish, int64_t detail)
{
    (void)detail;
    *(enum command_verb *)wish = COMMAND_RESUME;
}

static struct client *any_client(struct world *world)
{
    struct client *client = &world->clients[world_between(world, 0, (int64_t)world->clients_count - 1)];
    return client->workload ? client : world->clients;
}

/* NULL if the fault is for a simulation. */
static struct flow_client *any_flow_client(struct world *world)
{
    if (!world->flow_clients_count || world_chance(world, 0.3))
        return NULL;
    struct flow_client *client =
        &world->flow_clients[world_between(world, 0, (int64_t)world->flow_clients_count - 1)];
    return client->workload ? client : NULL;
}

static void stop_job(const struct fault *fault, enum command_verb verb)
{
    struct flow_client *flow = any_flow_client(fault->world);
    enum command_verb *wish = flow ? &flow->wish : &any_client(fault->world)->wish;
    *wish = verb;
    end_with(fault, resume_job, wish, 0);
}

static void pause_job(const struct fault *fault)
{
    stop_job(fault, COMMAND_PAUSE);
}

static void cancel_job(const struct fault *fault)
{
    stop_job(fault, COMMAND_CANCEL);
}

static void submit_again(const struct fault *fault)
{
    struct flow_client *flow = any_flow_client(fault->world);
    if (flow)
        flow_client_submit(flow, flow->workload, false);
    else
        client_submit_again(any_client(fault->world), false);
}

static void change_speed(const struct fault *fault)
{
    for (size_t i = 0; i < fault->victim->devices_count; i++)
        fault->victim->workers[i].speed =
            fault->victim->devices[i].nominal * (double)world_spread(fault->world, 25, 400) / 100;
}

static const struct {
    const char *name;
    void (*inject)(const struct fault *fault);
    bool is_planned; /* the grid must then drop no node and redo no step */
} KINDS[] = {
    {"a crash", crash},
    {"a power cut", cut_power},
    {"a blackout", black_out},
    {"a freeze", freeze},
    {"a partition", partition},
    {"a partition", partition},
    {"a storm of lost, late and doubled packets", storm},
    {"a reset of connections", reset},
    {"damaged files", damage},
    {"a new disk", replace_machine},
    {"a full disk", fill_disk},
    {"full disks", fill_disks},
    {"a broken worker", break_worker},
    {"a cancelled job", cancel_job},
    {"a clock jump", jump_clock, true},
    {"a leave", leave, true},
    {"many leaves", leave_together, true},
    {"a desktop user", bring_desktop_user, true},
    {"many desktop users", bring_desktop_users, true},
    {"a pause of the job", pause_job, true},
    {"the same command again", submit_again, true},
    {"a change of speed", change_speed, true},
};

uint32_t faults_draw_kinds(struct world *world, bool planned_only)
{
    uint32_t kinds = 0;
    for (int64_t wanted = world_spread(world, 2, 12); wanted > 0;) {
        int64_t kind = world_between(world, 0, COUNT_OF(KINDS) - 1);
        if (KINDS[kind].is_planned || !planned_only) {
            kinds |= 1U << kind;
            wanted--;
        }
    }
    return kinds;
}

void faults_inject(struct world *world, uint32_t kinds, int number)
{
    int64_t kind;
    do
        kind = world_between(world, 0, COUNT_OF(KINDS) - 1);
    while (!(kinds >> kind & 1));
    struct machine *root = world_chance(world, 0.3) ? world_root(world) : NULL;
    struct fault fault = {.world = world, .victim = root ? root : anyone(world), .number = number};
    fault.lasts_us = world_chance(world, 0.3)
                         ? world_spread(world, MILLISECOND, world->timeout_us)
                         : world_between(world, world->timeout_us / 2, 6 * world->timeout_us);
    world_trace(world, fault.victim->host.name, "== %s, for %s", KINDS[kind].name,
                units_duration(fault.lasts_us).text);
    world->injected.any |= !KINDS[kind].is_planned;
    KINDS[kind].inject(&fault);
}

bool faults_can_spare(const struct machine *machine)
{
    const struct world *world = machine->world;
    const struct worker *defective = world->injected.defective;
    /* It takes two others to outvote a device that always errs alike. */
    ptrdiff_t least = !defective ? 1 : defective->defect.errs_alike ? 3 : 2;
    bool is_needed =
        machine - world->machines < least || world->clients->min_nodes || world->has_tight_memory;
    for (size_t i = 0; i < world->count; i++)
        is_needed |= world->machines[i].seed == machine->host.address;
    return !is_needed;
}

void faults_heal(struct world *world, bool retires)
{
    mend(world, -1);
    calm(world, 0);
    for (size_t i = 0; i < world->clients_count; i++)
        world->clients[i].wish = COMMAND_RESUME;
    for (size_t i = 0; i < world->flow_clients_count; i++)
        world->flow_clients[i].wish = COMMAND_RESUME;
    for (struct machine *machine = world->machines; machine < world->machines + world->count; machine++) {
        make_room(&machine->disk, 0);
        machine_resume(machine);
        if (machine->has_desktop_user)
            machine_set_desktop_user(machine, false);
        machine->restart_us = MILLISECOND;
        machine->is_retired = retires && !machine->member && faults_can_spare(machine);
        machine_start(machine);
    }
}
