#include "root/queue/model.h"

#include "root/queue/hosts.h"
#include "root/state/allocation.h"
#include "root/state/bars.h"
#include "root/state/stay.h"

#include <math.h>

enum { MOST_JOBS = 1 << 20 };

/* Blocks are whole, so a job needs a little more than its cells do. */
#define MEMORY_MARGIN 1.1
/* What it takes a node to compile a kernel and be worth a move; and how fast its blocks travel. */
#define LEAST_USEFUL_STAY_US (2 * MINUTE)
#define MOVE_BYTES_PER_US 20
/* A job that asks for cores but gives no time has them for this long, and then competes again. */
#define OPEN_LEASE_US DAY
/* More than any job gains by waiting. */
#define URGENT_PRIORITY 1e9
/* An owner who is a quarter of the grid under target gets twice the nodes for elastic jobs. */
#define WEIGHT_DOUBLINGS 4

bool queue_holds(const struct job_entry *entry)
{
    return entry->spec && job_state_is_active(entry->record->state) && !entry->record->pause_wanted &&
           (!entry->record->is_flow || entry->has_commands);
}

static size_t find_zone(const struct queue_model *model, const char *name)
{
    for (size_t i = 0; i < model->zones.count; i++)
        if (!strcmp(model->zones.at[i], name))
            return i + 1;
    return 0;
}

static size_t add_zone(struct queue_model *model, const char *name)
{
    if (!find_zone(model, name))
        vec_push(&model->zones, pool_text(&model->pool, name));
    model->grid.zones = model->zones.count;
    return find_zone(model, name);
}

static void add_node(struct queue_model *model, const struct grid *grid, const struct node *node)
{
    const struct node_report *node_report = grid_node_report(grid, node->id);
    if (!node_report || !node_report->devices_count || node_report->leaving || node->leaving)
        return;
    struct stay stay = stay_of(grid, node->id);
    struct share_host host = {.node = model->nodes.count + 1,
                              .power = stay_power(node_report),
                              .price = fmax(node_report->availability.price, 0) / HOUR,
                              .zone = add_zone(model, node->zone),
                              .from = stay.from,
                              .until = stay.until,
                              .runs_commands = node_report->command_cores > 0,
                              .lacks_sandbox = *node_report->sandbox_gap,
                              .is_server = !node_report->availability.is_desktop};
    size_t first = model->grid.hosts.count;
    hosts_add(&model->grid, &model->parts, node_report, host);
    for (size_t i = first; i < model->grid.hosts.count; i++) {
        const struct share_host *added = &model->grid.hosts.at[i];
        model->cores += added->cores;
        model->gpus += added->gpus;
        model->lasting_cores += host.from != NEVER && host.until == NEVER ? added->cores : 0;
        model->memory += added->memory;
    }
    model->memory -= model->grid.hosts.at[first].reserve;
    model->divisible_nodes += model->grid.hosts.at[first].reserve > 0;
    vec_push(&model->first_hosts, model->grid.hosts.count);
    vec_push(&model->nodes, node->id);
}

/* Barred nodes count only if there are no others, so that a job gets as far as saying why it cannot run. */
static void add_hosts(struct queue_model *model, const struct grid *grid)
{
    const struct graph *graph = grid->peers->graph;
    vec_push(&model->first_hosts, 0);
    for (int are_barred = 0; are_barred < 2 && !model->nodes.count; are_barred++)
        for (size_t i = 0; i < graph->count; i++)
            if (bars_cover(grid, graph->nodes[i].id) == are_barred)
                add_node(model, grid, &graph->nodes[i]);
}

struct standing *queue_standings(struct grid *grid, struct pool *pool, size_t *count)
{
    struct accounting *accounting = &grid->jobs->accounting;
    struct map competing = {0};
    vec_each (entry, &grid->jobs->all)
        if (queue_holds(*entry))
            map_put(&competing, hash_text(accounting_account(accounting, (*entry)->record->owner)->owner),
                    *entry);
    *count = accounting->ledger.accounts_count;
    struct standing *standings = pool_alloc(pool, *count, sizeof *standings);
    double shares = 0, used = 0;
    for (size_t i = 0; i < *count; i++) {
        const struct account *account = &accounting->ledger.accounts[i];
        struct standing *standing = &standings[i];
        *standing = (struct standing){.owner = pool_text(pool, account->owner),
                                      .shares = max64(account->shares, 1),
                                      .most_cores = accounting_most_cores(accounting, account->owner),
                                      .core_seconds =
                                          accounting_usage(accounting, account, grid->out->wall_ms) / 1000};
        if (!competing.count || map_get(&competing, hash_text(account->owner))) {
            shares += standing->target = (double)standing->shares;
            used += standing->share = standing->core_seconds;
        }
    }
    for (size_t i = 0; i < *count; i++) {
        standings[i].target /= shares;
        standings[i].share = used > 0 ? standings[i].share / used : 0;
    }
    map_free(&competing);
    return standings;
}

bool queue_is_late(const struct grid *grid, const struct job_entry *entry, int64_t start)
{
    int64_t latest_ms = entry->record->terms.latest_start_ms;
    return latest_ms && !entry->record->time_used_us && start > grid_time_of(grid, latest_ms);
}

/* An elastic job that has gone a whole window without a node claims one, as any other job would. */
static bool is_starving(const struct grid *grid, const struct job_entry *entry, int64_t waited)
{
    const struct queue_entry *queue_entry = &entry->queue_entry;
    return queue_entry->until > grid->out->now ? queue_entry->is_leased
                                               : waited > accounting_rules(&grid->jobs->accounting).window_us;
}

/* If no host has one, any will do, so that a job gets as far as saying why it cannot run. */
static bool has_sandbox(const struct queue_model *model)
{
    vec_each (host, &model->grid.hosts)
        if (!host->lacks_sandbox)
            return true;
    return false;
}

static void describe_needs(const struct queue_model *model, const struct grid *grid,
                           const struct job_entry *entry, struct share_job *job)
{
    const struct job_needs *needs = &entry->spec->job->needs;
    const struct plan *plan = entry->spec->plan;
    double memory = plan ? (double)plan->cells * (double)plan_memory_per_cell(plan) : 0;
    job->node_memory = plan ? plan_memory_per_device(plan) : 0;
    double usable =
        fmax((double)model->memory - (double)model->divisible_nodes * (double)job->node_memory, 0);
    int64_t asked = max64(min64(needs->memory, model->memory), entry->queue_entry.least_memory);
    job->memory = (int64_t)fmin(fmax(memory * MEMORY_MARGIN, (double)asked), usable);
    job->gpus = needs->gpus;
    job->memory = needs->memory > model->memory ? needs->memory : job->memory;
    job->is_stalled = memory > (double)model->memory || entry->queue_entry.stalled_until > grid->out->now ||
                      entry->record->min_nodes > (int64_t)grid->peers->graph->count;
    job->settle =
        LEAST_USEFUL_STAY_US + 2 * job->memory / max64((int64_t)model->nodes.count, 1) / MOVE_BYTES_PER_US;
    job->has_commands = entry->spec->flow != NULL;
    job->needs_sandbox = entry->record->is_from_user && has_sandbox(model);
    job->cores = clamp64(max64(needs->cores, needs->gpus > 0), 0, INT32_MAX);
    job->length = !job->cores ? accounting_rules(&grid->jobs->accounting).turn_us
                  : needs->time_us > 0
                      ? max64(min64(needs->time_us, NEVER / 4) - entry->record->time_used_us, 1)
                      : OPEN_LEASE_US;
    if (entry->queue_entry.cores && entry->activity.expected_end)
        job->expected_end =
            clamp64(entry->activity.expected_end, grid->out->now, grid->out->now + OPEN_LEASE_US);
}

/* No hosts are sought for a command that none of them could run. */
static void describe_command(const struct queue_model *model, const struct job_entry *entry,
                             struct share_job *job)
{
    const struct flow *flow = entry->spec->flow;
    if (!flow || !entry->next_command || entry->next_command > flow->tasks_count)
        return;
    const struct flow_task *task = &flow->tasks[entry->next_command - 1];
    struct share_command command = {.cores = task->cores,
                                    .memory = task->memory,
                                    .gpus = task->gpus,
                                    .zone = find_zone(model, task->zone)};
    for (size_t n = 0; n < model->nodes.count && (command.zone || !*task->zone); n++) {
        const struct share_host *first = &model->grid.hosts.at[model->first_hosts.at[n]];
        int64_t gpus = 0;
        for (size_t i = model->first_hosts.at[n]; command.gpus && i < model->first_hosts.at[n + 1]; i++)
            gpus += model->grid.hosts.at[i].gpus;
        if ((!job->zone || job->zone == first->zone) && share_is_present(&model->grid, first) &&
            share_command_fits(&command, first, first->node_cores, gpus)) {
            job->command = command;
            return;
        }
    }
}

struct owner_part {
    struct share_allowance allowance;
    struct standing standing;
    int64_t elastic_jobs;
};

static void add_job(struct queue_model *model, const struct grid *grid, struct job_entry *entry,
                    struct owner_part *owner)
{
    const struct job_record *record = entry->record;
    const struct queue_entry *queue_entry = &entry->queue_entry;
    struct fairshare_rules rules = accounting_fairshare(&grid->jobs->accounting);
    int64_t waited_ms = queue_entry->served_at
                            ? (grid->out->now - queue_entry->served_at) / MILLISECOND
                            : grid->out->wall_ms - clamp64(record->submitted, 0, grid->out->wall_ms);
    struct standing standing = owner->standing;
    struct share_job job = {
        .priority = fairshare_priority(&rules, (struct fairshare_standing){.target = standing.target,
                                                                           .share = standing.share,
                                                                           .priority = record->priority,
                                                                           .waited = waited_ms}),
        .weight = standing.target * exp2(WEIGHT_DOUBLINGS * (standing.target - standing.share)),
        /* Jobs from two grids may be of one age. */
        .arrival =
            clamp64(record->created, 0, NEVER / MOST_JOBS - 1) * MOST_JOBS + (int64_t)model->grid.jobs.count,
        .owner = hash_text(record->owner),
        .home = find_zone(model, record->terms.home),
        .zone = *record->terms.zone ? add_zone(model, record->terms.zone) : 0,
        .has_deadline = record->terms.latest_start_ms != 0,
        .useful_cores = queue_entry->useful_cores,
        .until = queue_entry->until,
        .resumes_at = queue_entry->resumes_at,
        .start = queue_entry->start ? queue_entry->start : NEVER,
    };
    job.priority += queue_entry->is_urgent ? URGENT_PRIORITY : 0;
    const char *zone = entry->spec->job->needs.zone;
    job.insists_on_zone = zone && *zone;
    job.zone = job.insists_on_zone ? add_zone(model, zone) : job.zone;
    owner->allowance.most = standing.most_cores;
    job.allowance = owner->allowance.most ? &owner->allowance : NULL;
    describe_needs(model, grid, entry, &job);
    describe_command(model, entry, &job);
    job.cores += !job.cores && is_starving(grid, entry, waited_ms * MILLISECOND);
    owner->elastic_jobs += !job.cores;
    vec_push(&model->grid.jobs, job);
    vec_push(&model->entries, entry);
}

static struct owner_part *find_owner(struct queue_model *model, struct map *owners, const char *name)
{
    if (!map_get(owners, hash_text(name)))
        map_put(owners, hash_text(name), pool_alloc(&model->pool, 1, sizeof(struct owner_part)));
    return map_get(owners, hash_text(name));
}

static void add_jobs(struct queue_model *model, struct grid *grid, struct job_entry *newcomer)
{
    struct map owners = {0};
    size_t count;
    /* The newcomer's owner competes too. */
    if (newcomer)
        vec_push(&grid->jobs->all, newcomer);
    const struct standing *standings = queue_standings(grid, &model->pool, &count);
    for (size_t i = 0; i < count; i++)
        find_owner(model, &owners, standings[i].owner)->standing = standings[i];
    vec_each (entry, &grid->jobs->all)
        if (queue_holds(*entry))
            add_job(model, grid, *entry, find_owner(model, &owners, (*entry)->record->owner));
    grid->jobs->all.count -= newcomer != NULL;
    vec_each (job, &model->grid.jobs)
        job->weight /=
            (double)max64(((const struct owner_part *)map_get(&owners, job->owner))->elastic_jobs, 1);
    map_free(&owners);
}

static void link_hosts(struct queue_model *model, const struct grid *grid, bool has_planned)
{
    struct map by_key = {0};
    for (size_t i = 0; i < model->entries.count; i++)
        map_put(&by_key, model->entries.at[i]->record->job_key, &model->grid.jobs.at[i]);
    for (size_t i = 0; i < model->nodes.count; i++) {
        size_t first = model->first_hosts.at[i], count = model->first_hosts.at[i + 1] - first;
        vec_each (seat, allocation_wanted(grid, model->nodes.at[i])) {
            struct share_job *job = map_get(&by_key, seat->job_key);
            if (!job)
                continue;
            hosts_link(&model->grid.hosts.at[first], &model->parts.at[first], count, *seat, job);
            job->until = has_planned ? job->until : grid->out->now + job->length;
        }
        hosts_mark_busy(&model->grid.hosts.at[first], count,
                        allocation_command_cores(grid, model->nodes.at[i]));
    }
    map_free(&by_key);
}

void queue_model_make(struct queue_model *model, struct grid *grid, bool has_planned,
                      struct job_entry *newcomer)
{
    const struct accounting *accounting = &grid->jobs->accounting;
    *model = (struct queue_model){
        .grid = {.policy = (enum backfill_policy)accounting_rules(accounting).policy, .now = grid->out->now}};
    add_hosts(model, grid);
    add_jobs(model, grid, newcomer);
    link_hosts(model, grid, has_planned);
    for (size_t i = 0; i < accounting->ledger.reservations_count; i++)
        if (!accounting->ledger.reservations[i].cancelled)
            vec_push(&model->grid.reservations,
                     queue_model_reservation(grid, &accounting->ledger.reservations[i]));
}

struct share_reservation queue_model_reservation(const struct grid *grid,
                                                 const struct reservation *reservation)
{
    return (struct share_reservation){.owner = hash_text(reservation->owner),
                                      .cores = reservation->cores,
                                      .from = grid_time_of(grid, reservation->from_ms),
                                      .until = grid_time_of(grid, reservation->until_ms)};
}

struct job_entry *queue_model_entry(const struct queue_model *model, const struct share_job *job)
{
    return model->entries.at[job - model->grid.jobs.at];
}

void queue_model_free(struct queue_model *model)
{
    share_free(&model->grid);
    pool_free(&model->pool);
    vec_free(&model->entries);
    vec_free(&model->nodes);
    vec_free(&model->parts);
    vec_free(&model->first_hosts);
    vec_free(&model->zones);
}
