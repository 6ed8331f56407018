#include "audit/audit.h"

#include "audit/seat_audit.h"
#include "model/fake_data.h"
#include "node/member/internal.h"

#include <inttypes.h>

struct block_set {
    range_set blocks;
};

static void audit_free(struct observer *observer)
{
    struct audit *audit = (struct audit *)observer;
    vec_each (set, &audit->block_sets) {
        vec_free(&(*set)->blocks);
        free(*set);
    }
    vec_free(&audit->block_sets);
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
    map_free(&audit->epochs);
    flow_audit_free(&audit->flows);
    free(audit);
}

static range_set *block_set_for(struct audit *audit, struct map *map, uint64_t key)
{
    struct block_set *set = map_get(map, key);
    if (!set) {
        set = mem_zeroed(1, sizeof *set);
        map_put(map, key, set);
        vec_push(&audit->block_sets, set);
    }
    return &set->blocks;
}

const struct dataset_audit *audit_dataset(const struct client *client)
{
    static const struct dataset_audit none;
    const struct dataset_audit *dataset = map_get(&audit_of(client->world)->datasets, client->dataset);
    return dataset ? dataset : &none;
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

static void audit_submission(const struct client *client, bool restart)
{
    struct map *requests = &audit_of(client->world)->requests;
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

/* Whether its owner has submitted these numbers with different outputs. */
static bool has_edited(const struct client *client)
{
    return map_get(&audit_of(client->world)->requests,
                   request_key(client->owner, ASKED_TO_EDIT, client->workload->identity));
}

static void audit_record(const struct client *client, const struct job_record *record)
{
    struct world *world = client->world;
    const struct workload *job = client->folder.job;
    if (record->job_key != client->job_key || record->id != client->id ||
        strcmp(record->owner, client->owner) != 0)
        world_fail(world, "%s is given another job", client->host.name);
    if (record->state == JOB_DONE && record->step != job->last_step)
        world_fail(world, "the job ends at step %" PRId64 ", not %" PRId64, record->step, job->last_step);
    bool is_dispute = world->injected.defective && strstr(record->reason, "no third device");
    bool has_run_out = job->runs_out && !strcmp(record->reason, UNMET_TEXT);
    if (record->state == JOB_DONE && job->runs_out)
        world_fail(world, "the job is done, though its loop runs out");
    if (record->state == JOB_FAILED && world->injected.worker_crashes < 2 && !is_dispute && !has_run_out)
        world_fail(world, "the job fails: %s", record->reason);
    if (record->late_count && !has_edited(client))
        world_fail(world, "an output of %s begins late, though its owner never changed any",
                   client->host.name);
}

/* A job that was audited by samples may end before its device is caught. */
static void audit_results(const struct client *client)
{
    struct world *world = client->world;
    if (!client->folder.is_tainted)
        return;
    if (client->folder.job->recipe.verify == VERIFY_FULL && !world->injected.defective->defect.errs_alike &&
        !world->injected.edits)
        world_fail(world, "%s has wrong results, though all was computed twice", client->host.name);
    if (audit_of(world)->barred_for == client->id)
        world_fail(world, "%s has wrong results, though the device was caught", client->host.name);
}

static void audit_failure(const struct client *client)
{
    const struct job_record *record = &client->news->job.record;
    int64_t last = client->folder.job->last_step;
    if (record->step != last || record->checkpoint_step != last)
        world_fail(client->world, "the job fails without its state of step %" PRId64, last);
    if (!client->world->injected.any && folder_fetched_to(&client->folder) <= last)
        world_fail(client->world, "the job fails without its outputs up to step %" PRId64, last);
}

static void audit_bars(struct world *world, const struct queue_ledger *ledger)
{
    const struct worker *defective = world->injected.defective;
    for (const struct bar *bar = ledger->bars; bar && bar < ledger->bars + ledger->bars_count; bar++) {
        if (!defective || !defective->defect.errors ||
            strcmp(bar->node, defective->machine->host.name) != 0 ||
            bar->device != (int64_t)defective->device)
            world_fail(world, "device %" PRId64 " of %s is barred, though it is sound", bar->device,
                       bar->node);
        if (!audit_of(world)->barred_for)
            audit_of(world)->barred_for = bar->job_id;
    }
}

/* A job keeps its names, and only its owner changes or discards it. */
static void audit_job(struct world *world, const struct job_record *record)
{
    struct audit *audit = audit_of(world);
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
    struct dataset_audit *dataset = map_get(&audit_of(world)->datasets, record->dataset);
    if (!dataset) {
        dataset = pool_alloc(&audit_of(world)->pool, 1, sizeof *dataset);
        dataset->job = map_get(&world->workloads.by_identity, record->identity);
        map_put(&audit_of(world)->datasets, record->dataset, dataset);
        vec_push(&audit_of(world)->all_datasets, dataset);
    }
    if (dataset->job->identity != record->identity)
        world_fail(world, "job %" PRId64 " shares the data of other numbers", record->id);
    for (size_t i = 0; i < record->spoiled_count; i++) {
        struct dataset_audit *spoiled = map_get(&audit_of(world)->datasets, record->spoiled[i]);
        if (!world->injected.defective)
            world_fail(world, "job %" PRId64 " starts over, though all devices are sound", record->id);
        spoiled->is_spoiled = true;
    }
    int64_t step = record->checkpoint_step;
    if (step < 0 || lists(&dataset->committed, step))
        return;
    world_trace(world, root->host.name, "commits step %" PRId64 " for job %" PRId64, step, record->id);
    vec_push(&dataset->committed, step);
    if (!lists(&dataset->whole, step))
        world_fail(world, "%s commits the checkpoint of step %" PRId64 " before all of it is on disk",
                   root->host.name, step);
}

static void audit_member(struct machine *machine)
{
    seat_audit_on_step(machine);
    if (!machine_is_root(machine))
        return;
    struct audit *audit = audit_of(machine->world);
    map_put(&audit->epochs, machine_graph(machine)->epoch, audit);
    audit->roots = (int64_t)audit->epochs.count;
    audit_bars(machine->world, &machine->member->runtime.jobs.accounting.ledger);
    vec_each (entry, &machine->member->runtime.jobs.all) {
        audit_job(machine->world, (*entry)->record);
        if (!(*entry)->record->is_flow)
            audit_commit(machine, (*entry)->record);
    }
}

static void audit_action(struct machine *machine, const struct action *action)
{
    struct world *world = machine->world;
    audit_of(world)->drops += action->is_node_loss;
    if (action->is_node_loss && !world->injected.any && !world->injected.leaves)
        world_fail(world, "nothing has gone wrong, yet %s says: %s", machine->host.name, action->text);
}

static void audit_frame(const struct worker *worker, int64_t steps)
{
    struct world *world = worker->machine->world;
    struct audit *audit = audit_of(world);
    *worker->job->updates += (double)(worker->cells * steps);
    if (!worker->attempt)
        return;
    range_set *stepped =
        block_set_for(audit, &audit->frames, hash_pair(worker->attempt, (uint64_t)worker->step));
    vec_each (other, stepped)
        if (range_length(range_intersect(*other, worker->owned)))
            world_fail(world, "block %" PRId64 " is in two subdomains at step %" PRId64 "; one is on %s",
                       max64(other->begin, worker->owned.begin), worker->step, worker->machine->host.name);
    range_set_add(stepped, worker->owned);
}

/* A flow's dataset has its job key. */
static bool is_of_flow(const struct world *world, struct array_key array)
{
    const struct job_record *record = map_get(&audit_of(world)->job_keys, array.dataset);
    return record && record->is_flow;
}

static void audit_put(struct machine *machine, const struct put *put, const struct buf *data)
{
    struct world *world = machine->world;
    struct array_key array = put->array;
    if (is_of_flow(world, array)) {
        if (array.series != SERIES_OUTCOME_LOG && !fake_data_is_piece(data, array, put->blocks))
            world_fail(world, "%s stores a piece of a file under another's name", machine->host.name);
        return;
    }
    struct dataset_audit *dataset = map_get(&audit_of(world)->datasets, array.dataset);
    bool is_rows = array.series != SERIES_STATE && array.series != SERIES_INPUT &&
                   !series_is_forcing(array.series) && !fake_data_read(data);
    if (!dataset || (!is_rows && !fake_data_is_chunk(data, dataset->job, array, put->blocks)))
        world_fail(world, "%s stores a chunk under another's name", machine->host.name);
    if (!dataset || array.series != SERIES_STATE)
        return;
    range_set *written = block_set_for(audit_of(world), &dataset->checkpoints, (uint64_t)array.step);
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
    const struct injected *injected = &world->injected;
    int wanted = injected->any || injected->leaves ? 1 : 2;
    for (size_t i = dataset->whole.count; wanted && i-- > 0;) {
        struct array_key later = {
            .dataset = array.dataset, .series = SERIES_STATE, .step = dataset->whole.at[i]};
        wanted -= later.step > array.step && (injected->damage || is_whole_on_disks(world, dataset, later));
    }
    return !wanted;
}

/* The root may have decided on a deletion before a client came, or while it could not hear it. */
static void audit_erase_among_users(struct machine *machine, struct array_key array)
{
    struct world *world = machine->world;
    for (const struct client *client = world->clients; client < world->clients + world->clients_count;
         client++)
        if (!world->injected.any && (!world->injected.leaves || client_is_in_touch(client)) &&
            client_lacks(client, array) && world->agenda.now > client->submitted_at + SECOND)
            world_fail(world, "%s deletes an array of step %" PRId64 " that %s waits for", machine->host.name,
                       array.step, client->host.name);
}

static void audit_erase(struct machine *machine, struct array_key array)
{
    struct world *world = machine->world;
    const struct dataset_audit *dataset = map_get(&audit_of(world)->datasets, array.dataset);
    const char *name = machine->host.name;
    if (world->detail >= DETAIL_PACKETS)
        world_trace(world, name, "erases series %" PRIx64 " at step %" PRId64, array.series, array.step);
    /* A full disk may take anything that can be computed again. A flow's file that goes too early shows as a
     * task that runs again. */
    if (world->injected.full_disk || array.series == SERIES_INPUT || is_of_flow(world, array) ||
        dataset->is_spoiled)
        return;
    if (world->injected.edits) {
        audit_erase_among_users(machine, array);
        return;
    }
    for (const struct client *client = world->clients; client < world->clients + world->clients_count;
         client++)
        if (client->dataset == array.dataset && client->folder.has_had_results)
            return;
    if (array.series != SERIES_STATE)
        world_fail(world, "%s deletes a series or an output of step %" PRId64 " though no disk is full", name,
                   array.step);
    else if (lists(&dataset->committed, array.step) && !is_superseded(world, dataset, array))
        world_fail(world, "%s deletes the checkpoint of step %" PRId64 " too early", name, array.step);
}

static void audit_flow_submission(const struct flow_client *client)
{
    struct audit *audit = audit_of(client->caller.world);
    map_put(&audit->requests, request_key(client->owner, ASKED_FOR_SPEC, client->workload->spec_hash), audit);
    if (client->session.submit.restart)
        map_put(&audit->requests, request_key(client->owner, ASKED_TO_RESTART, client->workload->identity),
                audit);
    flow_audit_submission(&audit->flows, client);
}

static void audit_task_start(const struct executor *executor)
{
    struct audit *audit = audit_of(executor->machine->world);
    audit->flows.upsets = audit->drops + audit->roots;
    flow_audit_task_start(&audit->flows, executor);
}

static void audit_task_end(const struct executor *executor)
{
    flow_audit_task_end(&audit_of(executor->machine->world)->flows, executor);
}

static void audit_delivery(const struct flow_client *client, const struct task_end *end)
{
    flow_audit_delivery(&audit_of(client->caller.world)->flows, client, end);
}

struct observer *audit_create(void)
{
    struct audit *audit = mem_zeroed(1, sizeof *audit);
    audit->observer = (struct observer){.on_step = audit_member,
                                        .on_action = audit_action,
                                        .on_submission = audit_submission,
                                        .on_record = audit_record,
                                        .on_results = audit_results,
                                        .on_failure = audit_failure,
                                        .on_frame = audit_frame,
                                        .on_put = audit_put,
                                        .on_erase = audit_erase,
                                        .on_flow_submission = audit_flow_submission,
                                        .on_task_start = audit_task_start,
                                        .on_task_end = audit_task_end,
                                        .on_delivery = audit_delivery,
                                        .on_flow_end = flow_audit_end,
                                        .free = audit_free};
    return &audit->observer;
}
