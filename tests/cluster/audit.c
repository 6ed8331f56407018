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
    map_free(&audit->frames);
    map_free(&audit->clients);
    map_free(&audit->settled);
}

void job_audit_free(struct job_audit *audit)
{
    vec_free(&audit->whole);
    vec_free(&audit->committed);
    map_free(&audit->checkpoints);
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

const struct record *audit_record(const struct machine *machine, const struct client *client)
{
    for (size_t i = 0; machine->member && i < machine->member->run.jobs.all.count; i++) {
        const struct record *record = &machine->member->run.jobs.all.at[i]->record;
        if (workload_has_spec(&client->workload, record->spec_hash))
            return record;
    }
    return NULL;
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

static bool is_whole(const struct client *client, const range_set *blocks)
{
    return range_set_reach(blocks, 0) >= client->workload.plan->layout.blocks;
}

static void audit_commit(struct machine *root, struct client *client, int64_t step)
{
    if (step < 0 || lists(&client->audit.committed, step))
        return;
    world_trace(root->world, root->host.name, "commits step %" PRId64 " for %s", step, client->host.name);
    vec_push(&client->audit.committed, step);
    if (!lists(&client->audit.whole, step))
        world_fail(root->world, "%s commits the checkpoint of step %" PRId64 " before all of it is on disk",
                   root->host.name, step);
}

void audit_member(struct machine *machine)
{
    struct world *world = machine->world;
    for (size_t i = 0; audit_is_root(machine) && i < world->clients_count; i++) {
        const struct record *record = audit_record(machine, &world->clients[i]);
        if (record) {
            map_put(&world->audit.clients, record->run, &world->clients[i]);
            audit_commit(machine, &world->clients[i], record->checkpoint_step);
        }
    }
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
    worker->client->audit.updates += (double)(worker->cells * steps);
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
    struct client *client = map_get(&world->audit.clients, object.run);
    if (!client || (object.series != client->workload.plan->journal_id &&
                    !token_is_chunk(data, &client->workload, object, put->blocks)))
        world_fail(world, "%s stores a chunk under another's name", machine->host.name);
    if (!client || object.series != SERIES_STATE)
        return;
    range_set *written = ledger_for(&world->audit, &client->audit.checkpoints, (uint64_t)object.step);
    range_set_add(written, put->blocks);
    if (is_whole(client, written) && !lists(&client->audit.whole, object.step))
        vec_push(&client->audit.whole, object.step);
}

static bool is_whole_on_disks(const struct client *client, struct object object)
{
    range_set blocks = {0};
    for (size_t i = 0; i < client->world->count; i++)
        disk_list(&client->world->machines[i].disk, object, &blocks);
    bool whole = is_whole(client, &blocks);
    vec_free(&blocks);
    return whole;
}

/* Two later checkpoints must be whole. Once machines come and go, the root may rightly take the second for
 * a broken one; and damage can take one away after the root has decided. */
static bool is_superseded(const struct client *client, struct object object)
{
    const struct harm *harm = &client->world->harm;
    int wanted = harm->any || harm->leaves ? 1 : 2;
    for (size_t i = client->audit.whole.count; wanted && i-- > 0;) {
        struct object later = {object.run, SERIES_STATE, client->audit.whole.at[i]};
        wanted -= later.step > object.step && (harm->damage || is_whole_on_disks(client, later));
    }
    return !wanted;
}

void audit_erase(struct machine *machine, struct object object)
{
    struct world *world = machine->world;
    const struct client *client = map_get(&world->audit.clients, object.run);
    const char *name = machine->host.name;
    if (world->detail >= DETAIL_PACKETS)
        world_trace(world, name, "erases series %" PRIx64 " at step %" PRId64, object.series, object.step);
    /* A full disk may take anything that can be computed again. */
    if (client->has_results || world->harm.full_disk || object.series == SERIES_INPUT)
        return;
    if (object.series != SERIES_STATE)
        world_fail(world, "%s deletes an output of step %" PRId64 " though no disk is full", name,
                   object.step);
    else if (lists(&client->audit.committed, object.step) && !is_superseded(client, object))
        world_fail(world, "%s deletes the checkpoint of step %" PRId64 " too early", name, object.step);
}
