#include "root/queue/queue.h"
#include "root/simulation/coordinator.h"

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

int64_t queue_time_of(const struct root *root, int64_t ms)
{
    return root->out->now + (clamp64(ms, 0, LEDGER_LATEST_MS) - root->out->wall_ms) * MILLISECOND;
}

/* A change that is overdue is still expected at any moment. */
static int64_t expected_at(const struct root *root, int64_t ms)
{
    return ms ? max64(queue_time_of(root, ms), root->out->now + MINUTE) : NEVER;
}

struct stay queue_stay(const struct root *root, uint64_t node)
{
    const struct node_report *node_report = root_node_report(root, node);
    int64_t changes = expected_at(root, node_report->availability.changes_ms);
    int64_t changes_back = max64(expected_at(root, node_report->availability.changes_back_ms), changes);
    struct stay stay = *node_report->away
                           ? (struct stay){.from = changes, .until = changes_back, .back_at = NEVER}
                           : (struct stay){.from = root->out->now, .until = changes, .back_at = changes_back};
    int64_t leaves = max64(root_leave_time(root, node), root->out->now + 1);
    return leaves <= stay.until ? (struct stay){.from = stay.from, .until = leaves, .back_at = NEVER} : stay;
}

static double power_of(const struct node_report *node_report)
{
    double power = 0;
    for (size_t d = 0; d < node_report->devices_count; d++)
        power += fmax(node_report->devices[d].nominal, 0);
    return power * fmin(fmax(1 - node_report->availability.slowdown, 0), 1);
}

double queue_free_power(const struct root *root, uint64_t node)
{
    const struct node_report *node_report = root_node_report(root, node);
    if (!node_report || node_report->leaving)
        return 0;
    struct stay stay = queue_stay(root, node);
    return power_of(node_report) * (double)max64(min64(stay.until, root->out->now + HOUR) - stay.from, 0) /
           HOUR;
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

/* A node with nothing but GPUs counts as one core. */
static void add_host(struct queue_model *model, const struct root *root, const struct node *node)
{
    const struct node_report *node_report = root_node_report(root, node->id);
    if (!node_report || !node_report->devices_count || node_report->leaving || node->leaving)
        return;
    struct stay stay = queue_stay(root, node->id);
    struct share_host host = {.power = power_of(node_report),
                              .price = fmax(node_report->availability.price, 0) / HOUR,
                              .zone = add_zone(model, node->zone),
                              .from = stay.from,
                              .until = stay.until,
                              .runs_commands = node_report->command_cores > 0,
                              .is_server = !node_report->availability.is_desktop};
    for (size_t d = 0; d < node_report->devices_count && d < GRID_MAX_DEVICES; d++) {
        host.cores += clamp64(node_report->devices[d].threads, 0, INT32_MAX);
        host.memory +=
            clamp64(node_report->devices[d].memory, 0, INT64_MAX / GRID_MAX_NODES / GRID_MAX_DEVICES / 2);
    }
    host.cores = max64(host.cores, 1);
    model->cores += host.cores;
    model->lasting_cores += host.from != NEVER && host.until == NEVER ? host.cores : 0;
    model->memory += host.memory;
    vec_push(&model->grid.hosts, host);
    vec_push(&model->nodes, node->id);
}

struct standing *queue_standings(struct root *root, struct pool *pool, size_t *count)
{
    struct accounting *accounting = &root->jobs->accounting;
    struct map competing = {0};
    vec_each (entry, &root->jobs->all)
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
                                      .core_seconds =
                                          accounting_usage(accounting, account, root->out->wall_ms) / 1000};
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

bool queue_is_late(const struct root *root, const struct job_entry *entry, int64_t start)
{
    int64_t latest_ms = entry->record->terms.latest_start_ms;
    return latest_ms && !entry->record->time_used_us && start > queue_time_of(root, latest_ms);
}

/* An elastic job that has gone a whole window without a node parts one, as any other job would. */
static bool is_starving(const struct root *root, const struct job_entry *entry, int64_t waited)
{
    const struct queue_entry *queue_entry = &entry->queue_entry;
    return queue_entry->until > root->out->now ? queue_entry->is_leased
                                               : waited > accounting_rules(&root->jobs->accounting).window_us;
}

static void describe_needs(const struct queue_model *model, const struct root *root,
                           const struct job_entry *entry, struct share_job *job)
{
    const struct job_needs *needs = &entry->spec->job->needs;
    const struct plan *plan = entry->spec->plan;
    double memory = plan ? (double)plan->cells * (double)plan_memory_per_cell(plan) : 0;
    job->memory = (int64_t)fmin(memory * MEMORY_MARGIN, (double)model->memory);
    job->is_stalled = memory > (double)model->memory || entry->queue_entry.stalled_until > root->out->now ||
                      entry->record->min_nodes > (int64_t)root->tree->graph->count;
    job->settle =
        LEAST_USEFUL_STAY_US + 2 * job->memory / max64((int64_t)model->nodes.count, 1) / MOVE_BYTES_PER_US;
    job->has_commands = entry->spec->flow != NULL;
    job->cores = clamp64(needs->cores, 0, INT32_MAX);
    job->length = !job->cores ? accounting_rules(&root->jobs->accounting).turn_us
                  : needs->time_us > 0
                      ? max64(min64(needs->time_us, NEVER / 4) - entry->record->time_used_us, 1)
                      : OPEN_LEASE_US;
    const struct coordinator *coordinator = job->cores && needs->time_us <= 0 && entry->queue_entry.cores
                                                ? root_coordinator(root, entry->record->job_key)
                                                : NULL;
    struct eta eta;
    if (coordinator && coordinator->attempt && coordinator_predict(coordinator, &eta))
        job->expected_end =
            root->out->now + (int64_t)(fmin(eta.high, (double)OPEN_LEASE_US / SECOND) * SECOND);
}

struct owner_part {
    struct standing standing;
    int64_t elastic_jobs;
};

static void add_job(struct queue_model *model, const struct root *root, struct job_entry *entry,
                    struct owner_part *owner)
{
    const struct job_record *record = entry->record;
    const struct queue_entry *queue_entry = &entry->queue_entry;
    struct fairshare_rules rules = accounting_fairshare(&root->jobs->accounting);
    int64_t waited_ms = queue_entry->served_at
                            ? (root->out->now - queue_entry->served_at) / MILLISECOND
                            : root->out->wall_ms - clamp64(record->submitted, 0, root->out->wall_ms);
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
    describe_needs(model, root, entry, &job);
    job.cores += !job.cores && is_starving(root, entry, waited_ms * MILLISECOND);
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

static void add_jobs(struct queue_model *model, struct root *root, struct job_entry *newcomer)
{
    struct map owners = {0};
    size_t count;
    /* The newcomer's owner competes too. */
    if (newcomer)
        vec_push(&root->jobs->all, newcomer);
    const struct standing *standings = queue_standings(root, &model->pool, &count);
    for (size_t i = 0; i < count; i++)
        find_owner(model, &owners, standings[i].owner)->standing = standings[i];
    vec_each (entry, &root->jobs->all)
        if (queue_holds(*entry))
            add_job(model, root, *entry, find_owner(model, &owners, (*entry)->record->owner));
    root->jobs->all.count -= newcomer != NULL;
    vec_each (job, &model->grid.jobs)
        job->weight /=
            (double)max64(((const struct owner_part *)map_get(&owners, job->owner))->elastic_jobs, 1);
    map_free(&owners);
}

static void link_hosts(struct queue_model *model, const struct root *root)
{
    struct map by_key = {0};
    for (size_t i = 0; i < model->entries.count; i++)
        map_put(&by_key, model->entries.at[i]->record->job_key, &model->grid.jobs.at[i]);
    for (size_t i = 0; i < model->nodes.count; i++) {
        uint64_t job_key = root_allocated(root, model->nodes.at[i]);
        struct share_job *job = model->grid.hosts.at[i].was = job_key ? map_get(&by_key, job_key) : NULL;
        /* A new root takes the jobs that run as it finds them. */
        if (job && !root->queue.has_planned)
            job->until = root->out->now + job->length;
    }
    map_free(&by_key);
}

void queue_model_make(struct queue_model *model, struct root *root, struct job_entry *newcomer)
{
    const struct accounting *accounting = &root->jobs->accounting;
    *model = (struct queue_model){
        .grid = {.policy = (enum backfill_policy)accounting_rules(accounting).policy, .now = root->out->now}};
    for (size_t i = 0; i < root->tree->graph->count; i++)
        add_host(model, root, &root->tree->graph->nodes[i]);
    add_jobs(model, root, newcomer);
    link_hosts(model, root);
    for (size_t i = 0; i < accounting->ledger.reservations_count; i++)
        if (!accounting->ledger.reservations[i].cancelled)
            vec_push(&model->grid.reservations,
                     queue_model_reservation(root, &accounting->ledger.reservations[i]));
}

struct share_reservation queue_model_reservation(const struct root *root,
                                                 const struct reservation *reservation)
{
    return (struct share_reservation){.owner = hash_text(reservation->owner),
                                      .cores = reservation->cores,
                                      .from = queue_time_of(root, reservation->from_ms),
                                      .until = queue_time_of(root, reservation->until_ms)};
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
    vec_free(&model->zones);
}
