#include "node/member/internal.h"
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
    vec_each (dataset, &audit->all_datasets) {
        vec_free(&(*dataset)->whole);
        vec_free(&(*dataset)->committed);
        map_free(&(*dataset)->checkpoints);
    }
    vec_free(&audit->all_datasets);
    map_free(&audit->datasets);
    map_free(&audit->job_keys);
    map_free(&audit->ids);
    map_free(&audit->requests);
    pool_free(&audit->pool);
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
    return machine->member->runtime.context.attempt;
}

const struct job_record *audit_record(const struct machine *machine, const struct client *client)
{
    const struct job_entry *entry =
        machine->member ? jobs_find(&machine->member->runtime.jobs, client->job_key) : NULL;
    return entry ? entry->record : NULL;
}

const struct dataset_audit *audit_dataset(const struct client *client)
{
    static const struct dataset_audit none;
    const struct dataset_audit *dataset = map_get(&client->world->audit.datasets, client->dataset);
    return dataset ? dataset : &none;
}

const struct graph *audit_graph(const struct machine *machine)
{
    return machine->member && machine->member->tree.phase == TREE_MEMBER ? machine->member->tree.peers.graph
                                                                         : NULL;
}

bool audit_is_root(const struct machine *machine)
{
    return machine->member && peers_is_root(&machine->member->tree.peers);
}

static bool lists(const step_list *steps, int64_t step)
{
    for (size_t i = steps->count; i-- > 0;)
        if (steps->at[i] == step)
            return true;
    return false;
}

static bool is_whole(const struct dataset_audit *dataset, const range_set *blocks)
{
    return range_set_reach(blocks, 0) >= dataset->job->plan->layout.blocks;
}

enum request_kind { ASKED_FOR_SPEC, ASKED_FOR_NUMBERS, ASKED_TO_RESTART, ASKED_TO_EDIT };

static uint64_t request_key(const char *owner, enum request_kind kind, uint64_t hash)
{
    return hash_pair(hash_pair(hash_text(owner), kind), hash);
}

void audit_submission(const struct client *client, bool restart)
{
    struct map *requests = &client->world->audit.requests;
    const struct workload *job = client->folder.job;
    const struct workload *before =
        map_get(requests, request_key(client->owner, ASKED_FOR_NUMBERS, job->identity));
    map_put(requests, request_key(client->owner, ASKED_FOR_NUMBERS, job->identity), (void *)job);
    map_put(requests, request_key(client->owner, ASKED_FOR_SPEC, job->spec_hash), requests);
    if (restart)
        map_put(requests, request_key(client->owner, ASKED_TO_RESTART, job->identity), requests);
    if (before && !outputs_equal(before->outputs, job->outputs))
        map_put(requests, request_key(client->owner, ASKED_TO_EDIT, job->identity), requests);
}

bool audit_has_edited(const struct client *client)
{
    return map_get(&client->world->audit.requests,
                   request_key(client->owner, ASKED_TO_EDIT, client->workload->identity));
}

/* A job keeps its names, and only its device changes or discards it. */
static void audit_job(struct world *world, const struct job_record *record)
{
    struct audit *audit = &world->audit;
    struct job_record *first = map_get(&audit->job_keys, record->job_key);
    if (!first) {
        first = codec_clone(&job_record_codec, record, &audit->pool);
        map_put(&audit->job_keys, record->job_key, first);
        if (map_get(&audit->ids, (uint64_t)record->id))
            world_fail(world, "two jobs have the id %" PRId64, record->id);
        map_put(&audit->ids, (uint64_t)record->id, first);
    }
    if (first->id != record->id || first->identity != record->identity ||
        strcmp(first->owner, record->owner) != 0)
        world_fail(world, "job %" PRId64 " has become another", first->id);
    if (!map_get(&audit->requests, request_key(record->owner, ASKED_FOR_SPEC, record->spec_hash)))
        world_fail(world, "job %" PRId64 " has a spec that its owner never gave", record->id);
    if (record->state == JOB_FORGOTTEN &&
        !map_get(&audit->requests, request_key(record->owner, ASKED_TO_RESTART, record->identity)))
        world_fail(world, "job %" PRId64 " is discarded, though its owner restarted nothing", record->id);
}

static void audit_commit(struct machine *root, const struct job_record *record)
{
    struct world *world = root->world;
    struct dataset_audit *dataset = map_get(&world->audit.datasets, record->dataset);
    if (!dataset) {
        dataset = pool_alloc(&world->audit.pool, 1, sizeof *dataset);
        dataset->job = map_get(&world->workloads.by_identity, record->identity);
        map_put(&world->audit.datasets, record->dataset, dataset);
        vec_push(&world->audit.all_datasets, dataset);
    }
    if (dataset->job->identity != record->identity)
        world_fail(world, "job %" PRId64 " shares the data of other numbers", record->id);
    int64_t step = record->checkpoint_step;
    if (step < 0 || lists(&dataset->committed, step))
        return;
    world_trace(world, root->host.name, "commits step %" PRId64 " for job %" PRId64, step, record->id);
    vec_push(&dataset->committed, step);
    if (!lists(&dataset->whole, step))
        world_fail(world, "%s commits the checkpoint of step %" PRId64 " before all of it is on disk",
                   root->host.name, step);
}

void audit_member(struct machine *machine)
{
    if (!audit_is_root(machine))
        return;
    vec_each (entry, &machine->member->runtime.jobs.all) {
        audit_job(machine->world, (*entry)->record);
        audit_commit(machine, (*entry)->record);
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
    *worker->job->updates += (double)(worker->cells * steps);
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
    struct array_key array = put->array;
    struct dataset_audit *dataset = map_get(&world->audit.datasets, array.dataset);
    bool is_rows = array.series != SERIES_STATE && array.series != SERIES_INPUT && !token_read(data);
    if (!dataset || (!is_rows && !token_is_chunk(data, dataset->job, array, put->blocks)))
        world_fail(world, "%s stores a chunk under another's name", machine->host.name);
    if (!dataset || array.series != SERIES_STATE)
        return;
    range_set *written = ledger_for(&world->audit, &dataset->checkpoints, (uint64_t)array.step);
    range_set_add(written, put->blocks);
    if (is_whole(dataset, written) && !lists(&dataset->whole, array.step))
        vec_push(&dataset->whole, array.step);
}

static bool is_whole_on_disks(const struct world *world, const struct dataset_audit *dataset,
                              struct array_key array)
{
    range_set blocks = {0};
    for (size_t i = 0; i < world->count; i++)
        disk_list(&world->machines[i].disk, array, &blocks);
    bool whole = is_whole(dataset, &blocks);
    vec_free(&blocks);
    return whole;
}

/* Two later checkpoints must be whole. Once machines come and go, the root may rightly take the second for
 * a broken one; and damage can take one away after the root has decided. */
static bool is_superseded(const struct world *world, const struct dataset_audit *dataset,
                          struct array_key array)
{
    const struct harm *harm = &world->harm;
    int wanted = harm->any || harm->leaves ? 1 : 2;
    for (size_t i = dataset->whole.count; wanted && i-- > 0;) {
        struct array_key later = {
            .dataset = array.dataset, .series = SERIES_STATE, .step = dataset->whole.at[i]};
        wanted -= later.step > array.step && (harm->damage || is_whole_on_disks(world, dataset, later));
    }
    return !wanted;
}

/* The root may have decided on a deletion before a client came, or while it could not hear it. */
static void audit_erase_among_users(struct machine *machine, struct array_key array)
{
    struct world *world = machine->world;
    for (const struct client *client = world->clients; client < world->clients + world->clients_count;
         client++)
        if (!world->harm.any && client_lacks(client, array) &&
            world->agenda.now > client->submitted_at + SECOND)
            world_fail(world, "%s deletes an array of step %" PRId64 " that %s waits for", machine->host.name,
                       array.step, client->host.name);
}

void audit_erase(struct machine *machine, struct array_key array)
{
    struct world *world = machine->world;
    const struct dataset_audit *dataset = map_get(&world->audit.datasets, array.dataset);
    const char *name = machine->host.name;
    if (world->detail >= DETAIL_PACKETS)
        world_trace(world, name, "erases series %" PRIx64 " at step %" PRId64, array.series, array.step);
    /* A full disk may take anything that can be computed again. */
    if (world->harm.full_disk || array.series == SERIES_INPUT)
        return;
    if (world->harm.edits) {
        audit_erase_among_users(machine, array);
        return;
    }
    for (const struct client *client = world->clients; client < world->clients + world->clients_count;
         client++)
        if (client->dataset == array.dataset && client->folder.has_had_results)
            return;
    if (array.series != SERIES_STATE)
        world_fail(world, "%s deletes an output of step %" PRId64 " though no disk is full", name,
                   array.step);
    else if (lists(&dataset->committed, array.step) && !is_superseded(world, dataset, array))
        world_fail(world, "%s deletes the checkpoint of step %" PRId64 " too early", name, array.step);
}
