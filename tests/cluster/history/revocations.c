#include "history/revocations.h"

#include "history/faults.h"
#include "node/member/internal.h"
#include "world/caller.h"

#define RETRY_GAP_US (50 * MILLISECOND)

struct revocations {
    struct caller admin;
    struct key first;
    struct machine *victim; /* NULL if none can be spared; the key is then nobody's */
    uint64_t id;
    struct key_statement statements[2];
    bool is_confirmed;
};

static struct key *make_key(struct revocations *revocations, const char *name)
{
    struct world *world = revocations->admin.world;
    struct key *key = pool_alloc(&world->pool, 1, sizeof *key);
    uint64_t secret[KEY_BYTES / sizeof(uint64_t)] = {random_next(&world->random)};
    struct error error;
    if (!key_make(&revocations->first, (struct key_terms){.name = name, .role = KEY_MACHINE},
                  (const uint8_t *)secret, key, &error))
        world_fail(world, "%s", error.text);
    return key;
}

struct revocations *revocations_create(struct world *world)
{
    struct revocations *revocations = pool_alloc(&world->pool, 1, sizeof *revocations);
    caller_init(&revocations->admin, world, world->machines->host.address);
    strcpy(revocations->admin.host.name, "admin");
    strcpy(revocations->admin.host.address, "admin:1");
    network_add(&world->network, &revocations->admin.host);
    for (struct machine *machine = world->machines; machine < world->machines + world->count; machine++) {
        machine->key =
            world_chance(world, 0.8) ? make_key(revocations, machine->host.name) : &revocations->first;
        machine->host.key = key_holder(machine->key, &world->pool).id;
    }
    world->injected.any = true;
    return revocations;
}

static void ask(struct caller *admin);

static void on_reply(struct caller *admin, struct reply reply)
{
    struct revocations *revocations = (struct revocations *)admin;
    revocations->is_confirmed = reply.type == MSG_KEY_REPORT;
    if (revocations->is_confirmed)
        world_trace(admin->world, "admin", "== has revoked the key");
    else
        caller_sleep(admin, RETRY_GAP_US, ask);
}

static void ask(struct caller *admin)
{
    struct revocations *revocations = (struct revocations *)admin;
    struct key_list request = {.statements = revocations->statements,
                               .statements_count = COUNT_OF(revocations->statements)};
    caller_ask_root(admin, MSG_KEY_REQUEST, &request, NULL, on_reply);
}

void revocations_schedule(struct revocations *revocations, int64_t within_us)
{
    struct world *world = revocations->admin.world;
    struct machine *victim = &world->machines[world_between(world, 1, (int64_t)world->count - 1)];
    if (victim->host.key != KEY_ID_FIRST && faults_can_spare(victim))
        revocations->victim = victim;
    const struct key *key = revocations->victim ? victim->key : make_key(revocations, "nobody");
    struct keyring ring = key_ring(key);
    revocations->id = key_holder(key, &world->pool).id;
    revocations->statements[0] = key_chain(key, &world->pool).statements[0];
    revocations->statements[1] = key_revoke(&revocations->first, &ring.entries.at[0]->terms, 0, &world->pool);
    world_trace(world, "admin", "will revoke the key of %s", ring.entries.at[0]->terms.name);
    keyring_free(&ring);
    caller_sleep(&revocations->admin, world_between(world, 0, within_us), ask);
}

struct tally {
    int knowing, unknowing, starting;
};

static struct tally count_machines(const struct revocations *revocations)
{
    const struct world *world = revocations->admin.world;
    struct tally tally = {0};
    for (const struct machine *at = world->machines; at < world->machines + world->count; at++) {
        if (at == revocations->victim || (at->is_retired && !at->member))
            continue;
        if (!machine_graph(at))
            tally.starting++;
        else if (keyring_bars(member_keyring(at->member), revocations->id, machine_wall_ms(at)))
            tally.knowing++;
        else
            tally.unknowing++;
    }
    return tally;
}

static bool may_be_lost(const struct revocations *revocations)
{
    const struct world *world = revocations->admin.world;
    bool may = world->injected.damage;
    for (const struct machine *at = world->machines; at < world->machines + world->count; at++)
        may |= at->is_retired && at != revocations->victim;
    return may;
}

static bool is_settled(const struct revocations *revocations)
{
    struct tally tally = count_machines(revocations);
    if (!revocations->is_confirmed || tally.starting)
        return false;
    return tally.knowing ? !tally.unknowing && !(revocations->victim && revocations->victim->member)
                         : may_be_lost(revocations);
}

void revocations_demand(struct revocations *revocations, int64_t patience_us)
{
    struct world *world = revocations->admin.world;
    if (revocations->victim)
        revocations->victim->is_retired = true;
    for (int64_t left_us = patience_us; !is_settled(revocations) && !*world->violation; left_us -= SECOND) {
        struct tally tally = count_machines(revocations);
        if (left_us <= 0)
            world_fail(world, "a revocation does not take effect: %d machines know of it, and %d do not",
                       tally.knowing, tally.unknowing);
        world_run(world, SECOND, NULL);
    }
}
