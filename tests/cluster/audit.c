#include "member/internal.h"
#include "token.h"
#include "world.h"

#include <inttypes.h>

struct ledger {
    range_set blocks;
};

void audit_free(struct audit *audit)
{
    vec_each (ledger, &audit->ledgers) {
        vec_free(&(*ledger)->blocks);
        free(*ledger);
    }
    vec_free(&audit->ledgers);
    vec_free(&audit->whole);
    vec_free(&audit->committed);
    map_free(&audit->frames);
    map_free(&audit->checkpoints);
    map_free(&audit->settled);
}

static range_set *ledger_for(struct audit *audit, struct map *map, uint64_t key)
{
    struct ledger *ledger = map_get(map, key);
    if (!ledger) {
        ledger = mem_zeroed(1, sizeof *ledger);
        map_put(map, key, ledger);
        vec_push(&audit->ledgers, ledger);
    }
    return &ledger->blocks;
}

uint64_t audit_attempt(const struct machine *machine)
{
    return machine->member->run.shop.attempt;
}

const struct record *audit_record(const struct machine *machine)
{
    const struct member *member = machine->member;
    return member && member->run.jobs.all.count ? &member->run.jobs.all.at[0]->record : NULL;
}

const struct chart *audit_chart(const struct machine *machine)
{
    return machine->member && machine->member->tree.phase == TREE_MEMBER ? machine->member->tree.chart : NULL;
}

bool audit_is_root(const struct machine *machine)
{
    return machine->member && tree_is_root(&machine->member->tree);
}

static bool lists(const step_list *steps, int64_t step)
{
    for (size_t i = steps->count; i-- > 0;)
        if (steps->at[i] == step)
            return true;
    return false;
}

static bool is_whole(const struct world *world, const range_set *blocks)
{
    return range_set_reach(blocks, 0) >= world->workload.plan->layout.blocks;
}

void audit_member(struct machine *machine)
{
    struct world *world = machine->world;
    struct audit *audit = &world->audit;
    const struct record *record = audit_is_root(machine) ? audit_record(machine) : NULL;
    if (!record || record->checkpoint_step < 0 || lists(&audit->committed, record->checkpoint_step))
        return;
    world_trace(world, machine->host.name, "commits step %" PRId64, record->checkpoint_step);
    vec_push(&audit->committed, record->checkpoint_step);
    if (!lists(&audit->whole, record->checkpoint_step))
        world_fail(world, "%s commits the checkpoint of step %" PRId64 " before all of it is on disk",
                   machine->host.name, record->checkpoint_step);
}

void audit_log(struct machine *machine, const char *text)
{
    struct world *world = machine->world;
    bool drops = strstr(text, "lost ") == text;
    world->audit.drops += drops;
    world->audit.roots += strstr(text, " is now the root") || strstr(text, " is the root of a new tree");
    if (drops && !world->harm.any && !world->harm.leaves)
        world_fail(world, "nothing has gone wrong, yet %s says: %s", machine->host.name, text);
}

void audit_frame(const struct worker *worker, int64_t steps)
{
    struct world *world = worker->machine->world;
    struct audit *audit = &world->audit;
    audit->updates += (double)(worker->cells * steps);
    if (!worker->attempt)
        return;
    range_set *stepped =
        ledger_for(audit, &audit->frames, hash_pair(worker->attempt, (uint64_t)worker->step));
    vec_each (other, stepped)
        if (range_length(range_intersect(*other, worker->owned)))
            world_fail(world, "block %" PRId64 " has two owners at step %" PRId64 "; one is %s",
                       max64(other->begin, worker->owned.begin), worker->step, worker->machine->host.name);
    range_set_add(stepped, worker->owned);
}

void audit_put(struct machine *machine, const struct put *put, const struct buf *data)
{
    struct world *world = machine->world;
    struct object object = put->object;
    if (object.series != world->workload.plan->journal_id &&
        !token_is_chunk(data, object.series, object.step, put->blocks))
        world_fail(world, "%s stores a chunk under another's name", machine->host.name);
    if (object.series != SERIES_STATE)
        return;
    range_set *written = ledger_for(&world->audit, &world->audit.checkpoints, (uint64_t)object.step);
    range_set_add(written, put->blocks);
    if (is_whole(world, written) && !lists(&world->audit.whole, object.step))
        vec_push(&world->audit.whole, object.step);
}

static bool is_whole_on_disks(const struct world *world, struct object object)
{
    range_set blocks = {0};
    for (size_t i = 0; i < world->count; i++)
        disk_list(&world->machines[i].disk, object, &blocks);
    bool whole = is_whole(world, &blocks);
    vec_free(&blocks);
    return whole;
}

/* Damage can take a later checkpoint away after the root has decided, so then it need only have been whole.
 */
static bool has_successors(const struct world *world, struct object object, int wanted)
{
    const struct audit *audit = &world->audit;
    for (size_t i = audit->whole.count; wanted && i-- > 0;) {
        struct object later = {object.run, SERIES_STATE, audit->whole.at[i]};
        wanted -= later.step > object.step && (world->harm.damage || is_whole_on_disks(world, later));
    }
    return !wanted;
}

void audit_erase(struct machine *machine, struct object object)
{
    struct world *world = machine->world;
    const char *name = machine->host.name;
    if (world->detail >= DETAIL_PACKETS)
        world_trace(world, name, "erases series %" PRIx64 " at step %" PRId64, object.series, object.step);
    if (world->client.has_results)
        return;
    if (object.series == SERIES_STATE) {
        /* Where a holder may be out of reach, the root may take the second checkpoint for a broken one. */
        int kept = world->harm.any || world->harm.full_disk || world->harm.leaves ? 1 : 2;
        if (lists(&world->audit.committed, object.step) && !(world->harm.any && world->harm.full_disk) &&
            !has_successors(world, object, kept))
            world_fail(world, "%s deletes the checkpoint of step %" PRId64 " too early", name, object.step);
    } else if (object.series != SERIES_INPUT && !world->harm.full_disk) {
        world_fail(world, "%s deletes an output of step %" PRId64 " though no disk is full", name,
                   object.step);
    } else if (object.series != SERIES_INPUT && object.step >= client_fetched_to(&world->client) &&
               !world->harm.any) {
        world_fail(world, "%s deletes an output of step %" PRId64 " before it is fetched", name, object.step);
    }
}
