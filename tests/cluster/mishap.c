#include "mishap.h"

#include <inttypes.h>

#define ROOMY_BYTES (1024 * GIB)

enum cut_kind { BOTH_WAYS, OUTWARDS, INWARDS, CALLS };

struct blow {
    struct world *world;
    struct machine *victim;
    int64_t lasts_us;
    int number;
};

static struct machine *anyone(struct world *world)
{
    return &world->machines[world_between(world, 0, (int64_t)world->count - 1)];
}

static void end_with(const struct blow *blow, agenda_call *call, void *subject, int64_t detail)
{
    agenda_after(&blow->world->agenda, blow->lasts_us, call, subject, detail);
}

static void crash(const struct blow *blow)
{
    machine_crash(blow->victim);
    machine_start_after(blow->victim, blow->lasts_us);
}

static void cut_power(const struct blow *blow)
{
    machine_cut_power(blow->victim);
    machine_start_after(blow->victim, blow->lasts_us);
}

/* Deals the same blow to the victim and to a random share of the others, or to all. */
static void strike_many(const struct blow *blow, void (*deal)(const struct blow *))
{
    struct world *world = blow->world;
    double share = world_chance(world, 0.3) ? 1 : random_unit(&world->random);
    for (struct machine *machine = world->machines; machine < world->machines + world->count; machine++)
        if (machine == blow->victim || world_chance(world, share))
            deal(&(struct blow){.world = world,
                                .victim = machine,
                                .lasts_us = blow->lasts_us + world_between(world, 0, world->timeout_us)});
}

static void black_out(const struct blow *blow)
{
    strike_many(blow, cut_power);
}

static void resume(void *machine, int64_t detail)
{
    (void)detail;
    machine_resume(machine);
}

static void freeze(const struct blow *blow)
{
    machine_pause(blow->victim);
    end_with(blow, resume, blow->victim, 0);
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
static void partition(const struct blow *blow)
{
    static const char *const NAMES[] = {"both ways", "outwards", "inwards", "for calls"};
    struct world *world = blow->world;
    enum cut_kind kind = world_chance(world, 0.4) ? BOTH_WAYS : world_between(world, OUTWARDS, CALLS);
    uint64_t out = (uint64_t)1 << (2 * blow->number % 62), in = out << 1;
    double share = world_chance(world, 0.5) ? 0 : random_unit(&world->random);
    bool is_from_one = world_chance(world, 0.25);
    const struct machine *other = anyone(world);
    world_trace(world, "net", "cut %" PRIx64 " %s, from %s", out | in, NAMES[kind],
                is_from_one ? other->host.name : "the rest");
    for (struct machine *machine = world->machines; machine < world->machines + world->count; machine++) {
        struct host *host = &machine->host;
        if (machine == blow->victim || (machine != other && world_chance(world, share))) {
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
    end_with(blow, mend, world, (int64_t)(out | in));
}

static void calm(void *world, int64_t detail)
{
    (void)detail;
    ((struct world *)world)->network.mischief = 0;
}

static void storm(const struct blow *blow)
{
    blow->world->network.mischief = (double)world_spread(blow->world, 1, 40) / 100;
    end_with(blow, calm, blow->world, 0);
}

static void reset(const struct blow *blow)
{
    network_reset(&blow->world->network, &blow->victim->host);
}

static void damage(const struct blow *blow)
{
    for (int64_t files = world_spread(blow->world, 1, 8); files > 0; files--)
        disk_damage(world_chance(blow->world, 0.5) ? &blow->victim->disk : &anyone(blow->world)->disk);
}

static void replace_machine(const struct blow *blow)
{
    cut_power(blow);
    disk_wipe(&blow->victim->disk);
}

static void make_room(void *disk, int64_t detail)
{
    (void)detail;
    disk_set_limit(disk, ROOMY_BYTES);
}

static void fill_disk(const struct blow *blow)
{
    struct disk *disk = &blow->victim->disk;
    disk_set_limit(disk, disk->used_bytes + world_between(blow->world, 0, disk->used_bytes / 2));
    end_with(blow, make_room, disk, 0);
}

static void fill_disks(const struct blow *blow)
{
    strike_many(blow, fill_disk);
}

static void jump_clock(const struct blow *blow)
{
    blow->victim->wall_offset_ms = world_between(blow->world, -30 * DAY, 30 * DAY) / MILLISECOND;
}

static void break_worker(const struct blow *blow)
{
    struct world *world = blow->world;
    if (!blow->victim->devices_count)
        return;
    struct worker *worker =
        &blow->victim->workers[world_between(world, 0, (int64_t)blow->victim->devices_count - 1)];
    world->harm.worker_crashes++;
    if (world_chance(world, 0.2))
        worker->is_hung = worker->is_on;
    else
        worker_crash(worker);
}

static void leave(const struct blow *blow)
{
    const struct world *world = blow->world;
    bool another_stays = false;
    for (const struct machine *other = world->machines; other < world->machines + world->count; other++)
        another_stays |= other != blow->victim && !other->is_leaving && audit_graph(other);
    blow->world->harm.absence |= !another_stays;
    blow->victim->restart_us = blow->lasts_us;
    machine_leave(blow->victim);
}

static void leave_together(const struct blow *blow)
{
    strike_many(blow, leave);
}

static void send_desktop_user_away(void *machine, int64_t detail)
{
    (void)detail;
    machine_set_desktop_user(machine, false);
}

static void bring_desktop_user(const struct blow *blow)
{
    machine_set_desktop_user(blow->victim, true);
    end_with(blow, send_desktop_user_away, blow->victim, 0);
}

static void bring_desktop_users(const struct blow *blow)
{
    strike_many(blow, bring_desktop_user);
}

static void resume_job(void *client, int64_t detail)
{
    (void)detail;
    ((struct client *)client)->wish = COMMAND_RESUME;
}

static struct client *any_client(struct world *world)
{
    struct client *client = &world->clients[world_between(world, 0, (int64_t)world->clients_count - 1)];
    return client->workload ? client : world->clients;
}

static void stop_job(const struct blow *blow, enum command_verb verb)
{
    struct client *client = any_client(blow->world);
    client->wish = verb;
    end_with(blow, resume_job, client, 0);
}

static void pause_job(const struct blow *blow)
{
    stop_job(blow, COMMAND_PAUSE);
}

static void cancel_job(const struct blow *blow)
{
    stop_job(blow, COMMAND_CANCEL);
}

static void submit_again(const struct blow *blow)
{
    client_submit_again(any_client(blow->world), false);
}

static void change_speed(const struct blow *blow)
{
    for (size_t i = 0; i < blow->victim->devices_count; i++)
        blow->victim->workers[i].speed =
            blow->victim->devices[i].nominal * (double)world_spread(blow->world, 25, 400) / 100;
}

static const struct {
    const char *name;
    void (*deal)(const struct blow *blow);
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
    {"an owner", bring_desktop_user, true},
    {"many owners", bring_desktop_users, true},
    {"a pause of the job", pause_job, true},
    {"the same command again", submit_again, true},
    {"a change of speed", change_speed, true},
};

uint32_t mishap_draw_kinds(struct world *world, bool planned_only)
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

void mishap_strike(struct world *world, uint32_t kinds, int number)
{
    int64_t kind;
    do
        kind = world_between(world, 0, COUNT_OF(KINDS) - 1);
    while (!(kinds >> kind & 1));
    struct machine *root = world_chance(world, 0.3) ? world_root(world) : NULL;
    struct blow blow = {.world = world, .victim = root ? root : anyone(world), .number = number};
    blow.lasts_us = world_chance(world, 0.3)
                        ? world_spread(world, MILLISECOND, world->timeout_us)
                        : world_between(world, world->timeout_us / 2, 6 * world->timeout_us);
    world_trace(world, blow.victim->host.name, "== %s, for %s", KINDS[kind].name,
                units_duration(blow.lasts_us).text);
    world->harm.any |= !KINDS[kind].is_planned;
    KINDS[kind].deal(&blow);
}

/* Whether the grid can do without it for good. */
static bool is_dispensable(const struct machine *machine)
{
    const struct world *world = machine->world;
    bool is_needed = machine == world->machines || world->clients->min_nodes || world->has_tight_memory;
    for (size_t i = 0; i < world->count; i++)
        is_needed |= world->machines[i].seed == machine->host.address;
    return !is_needed;
}

void mishap_heal(struct world *world, bool buries)
{
    mend(world, -1);
    calm(world, 0);
    for (size_t i = 0; i < world->clients_count; i++)
        resume_job(&world->clients[i], 0);
    for (struct machine *machine = world->machines; machine < world->machines + world->count; machine++) {
        make_room(&machine->disk, 0);
        machine_resume(machine);
        if (machine->has_owner)
            machine_set_desktop_user(machine, false);
        machine->restart_us = MILLISECOND;
        machine->is_buried = buries && !machine->member && is_dispensable(machine);
        machine_start(machine);
    }
}
