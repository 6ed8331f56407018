#include "root/flow/schedule.h"

#include "root/flow/horizon.h"
#include "sched/dag/plan.h"

#include <math.h>

/* The planner sees only so much of the horizon. The other tasks follow by urgency, in any zone. */
enum { MOST_PLANNED = 500, MOST_TASK_SITES = 16000, MOST_PLANNED_INPUTS = 20000 };
#define REPLAN_GAP_US (2 * SECOND)
#define RESEAT_GAP_US (200 * MILLISECOND)
/* A smaller change in when a pilot is due is not worth a new plan. */
#define ARRIVAL_GRAIN_US (30 * SECOND)
#define LONGEST_FLOW_US 1e18

/* Simulations take turns on the whole grid, which the plan has as a site of its own with one core. */
enum { GRID_SITE = 0 };

struct zone {
    const char *name;
    int64_t most_cores, most_joined_cores; /* of one node */
    int64_t longest_stay_us;
    VEC(struct dag_hold) holds;
};

struct planning {
    const struct estimates *estimates;
    const struct task_table *table;
    const struct slots *slots;
    int64_t now;
    struct pool pool;
    VEC(struct zone) zones; /* as the sites */
    VEC(struct dag_site) sites;
    VEC(struct dag_task) tasks;
    VEC(struct dag_file) files;
    VEC(int64_t) planned;      /* the flow's index of each task */
    size_t *task_of, *file_of; /* the other way, plus 1 */
    struct dag_copy *ends;     /* of the tasks that run */
    int64_t busy_us;           /* until the last of those ends */
};

static uint64_t hash_grid(const struct estimates *estimates, const struct slots *slots)
{
    uint64_t hash = (uint64_t)(estimates->costs.zones->upsets + estimates->sweeps_measured);
    for (const struct slot *slot = slots->at; slot < slots->at + slots->count; slot++)
        hash += slot->whole.cores ? hash_pair(slot->node->id, (uint64_t)slot->whole.cores) : 0;
    vec_each (arrival, &slots->arrivals)
        hash += hash_pair(hash_text(arrival->zone) + (uint64_t)arrival->cores,
                          (uint64_t)(arrival->due_at / ARRIVAL_GRAIN_US));
    return hash;
}

static bool is_due(struct schedule *schedule, const struct estimates *estimates, const struct slots *slots)
{
    const struct task_table *table = estimates->table;
    struct outbox *out = table->grid->out;
    if (!schedule->bookings)
        return true;
    schedule->is_outdated = schedule->grid_hash != hash_grid(estimates, slots);
    if (schedule->is_outdated)
        return outbox_due(out, schedule->made_at + RESEAT_GAP_US);
    return (schedule->done != table->counts[TASK_DONE] || out->now > schedule->end_at) &&
           outbox_due(out, schedule->made_at + REPLAN_GAP_US);
}

/* GRID_SITE for a zone that runs no commands. */
static size_t find_site(const struct planning *planning, const char *zone)
{
    for (size_t site = GRID_SITE + 1; site < planning->zones.count; site++)
        if (!strcmp(planning->zones.at[site].name, zone))
            return site;
    return GRID_SITE;
}

/* Nodes that have joined have no queue left to wait in, so the wait is not the site's but each arrival's. */
static size_t add_site(struct planning *planning, const char *zone)
{
    struct dag_site site = estimates_site(planning->estimates, zone);
    site.queue_wait_us = 0;
    vec_push(&planning->zones, (struct zone){.name = zone});
    vec_push(&planning->sites, site);
    return planning->sites.count - 1;
}

static struct zone *add_cores(struct planning *planning, const char *name, int64_t cores, int64_t stay_us)
{
    size_t site = find_site(planning, name);
    if (site == GRID_SITE)
        site = add_site(planning, name);
    struct zone *zone = &planning->zones.at[site];
    planning->sites.at[site].cores += cores;
    zone->most_cores = max64(zone->most_cores, cores);
    zone->longest_stay_us = max64(zone->longest_stay_us, stay_us);
    return zone;
}

static void add_sites(struct planning *planning)
{
    add_site(planning, "");
    planning->sites.at[GRID_SITE].cores = 1;
    for (const struct slot *slot = planning->slots->at; slot < planning->slots->at + planning->slots->count;
         slot++) {
        if (!slot->whole.cores)
            continue;
        int64_t stay_us = grid_leave_time(planning->table->grid, slot->node->id) - planning->now;
        struct zone *zone = add_cores(planning, slot->node->zone, slot->whole.cores, stay_us);
        zone->most_joined_cores = zone->most_cores;
    }
    vec_each (arrival, &planning->slots->arrivals) {
        struct zone *zone = add_cores(planning, arrival->zone, arrival->cores, arrival->life_us);
        vec_push(&zone->holds, (struct dag_hold){.from_us = 0,
                                                 .until_us = arrival_wait_us(arrival, planning->now),
                                                 .cores = arrival->cores});
    }
}

/* A task that has outrun its estimate is given a quarter as long again. */
static void add_holds(struct planning *planning)
{
    const struct task_table *table = planning->table;
    int64_t grid_free_us = 0;
    vec_each (attempt, table->attempts) {
        const struct node *node = graph_find(table->grid->peers->graph, attempt->node);
        int64_t task = attempt->mark.job_key == table->outcome_log->job_key
                           ? task_table_find(table, attempt->mark.key)
                           : -1;
        size_t site = node && attempt->mark.cores ? find_site(planning, node->zone) : GRID_SITE;
        if (task < 0 || (attempt->mark.cores && site == GRID_SITE))
            continue;
        int64_t run_us = estimates_run_us(planning->estimates, task, planning->zones.at[site].name);
        int64_t spent_us = planning->now - attempt->began_at, from_us = site == GRID_SITE ? grid_free_us : 0;
        int64_t end_us = from_us ? from_us + run_us : max64(run_us - spent_us, spent_us / 4 + 1);
        grid_free_us = site == GRID_SITE ? end_us : grid_free_us;
        vec_push(&planning->zones.at[site].holds, (struct dag_hold){.from_us = from_us,
                                                                    .until_us = end_us,
                                                                    .cores = max64(attempt->mark.cores, 1)});
        planning->ends[task] = (struct dag_copy){.site = site, .ready_us = end_us};
        planning->busy_us = max64(planning->busy_us, end_us);
    }
    for (size_t site = 0; site < planning->sites.count; site++) {
        planning->sites.at[site].holds = planning->zones.at[site].holds.at;
        planning->sites.at[site].holds_count = planning->zones.at[site].holds.count;
    }
}

static struct dag_file stored_file(struct planning *planning, int64_t index)
{
    struct holders holders = task_table_holders(planning->table, index);
    struct dag_copy *copies = pool_alloc(&planning->pool, holders.count, sizeof *copies);
    for (size_t i = 0; i < holders.count; i++)
        copies[i].site = find_site(planning, holders.at[i]->zone);
    return (struct dag_file){
        .bytes = holders.bytes, .maker = DAG_NO_TASK, .copies = copies, .copies_count = holders.count};
}

/* A file that is not made yet is taken to be as large as in its maker's last run. */
static int64_t expected_bytes(const struct task_table *table, int64_t file)
{
    const struct flow_task *maker = &table->flow->tasks[table->flow->files[file].maker];
    const struct task_outcome *earlier = outcome_log_find_name(table->outcome_log, maker->name);
    for (size_t i = 0; earlier && i < earlier->outputs_count && i < maker->outputs_count; i++)
        if (maker->outputs[i] == file)
            return clamp64(earlier->outputs[i].size, 0, BLOB_MAX_BYTES);
    return 0;
}

static size_t add_file(struct planning *planning, int64_t index)
{
    const struct task_table *table = planning->table;
    int64_t maker = table->flow->files[index].maker;
    if (planning->file_of[index])
        return planning->file_of[index] - 1;
    struct dag_file file;
    if (table->blobs[index])
        file = stored_file(planning, index);
    else if (planning->task_of[maker])
        file = (struct dag_file){.bytes = expected_bytes(table, index),
                                 .maker = (int64_t)planning->task_of[maker] - 1};
    else
        file = (struct dag_file){.bytes = expected_bytes(table, index),
                                 .maker = DAG_NO_TASK,
                                 .copies = &planning->ends[maker],
                                 .copies_count = 1};
    vec_push(&planning->files, file);
    planning->file_of[index] = planning->files.count;
    return planning->files.count - 1;
}

/* NEVER if the zone has no node that is large enough and stays for long enough. */
static int64_t command_run_us(const struct planning *planning, int64_t index, const struct zone *zone)
{
    int64_t run_us = estimates_run_us(planning->estimates, index, zone->name);
    bool is_too_long = run_us > zone->longest_stay_us && estimates_are_measured(planning->estimates, index);
    const struct flow_task *task = &planning->table->flow->tasks[index];
    bool is_elsewhere = *task->zone && strcmp(task->zone, zone->name) != 0;
    return task->cores > zone->most_cores || is_too_long || is_elsewhere ? NEVER : run_us;
}

/* A command that no zone can take is planned on the grid's site, so that the rest can be planned too. */
static void add_task(struct planning *planning, struct pending pending)
{
    const struct flow_task *task = &planning->table->flow->tasks[pending.task];
    int64_t *run_us = pool_alloc(&planning->pool, planning->sites.count, sizeof *run_us);
    size_t *inputs = pool_alloc(&planning->pool, task->inputs_count, sizeof *inputs);
    bool has_zone = false;
    for (size_t site = GRID_SITE + 1; site < planning->sites.count; site++) {
        run_us[site] = flow_task_is_command(task)
                           ? command_run_us(planning, pending.task, &planning->zones.at[site])
                           : NEVER;
        has_zone |= run_us[site] != NEVER;
    }
    run_us[GRID_SITE] = has_zone ? NEVER : pending.run_us;
    for (size_t i = 0; i < task->inputs_count; i++)
        inputs[i] = add_file(planning, task->inputs[i]);
    vec_push(&planning->tasks, (struct dag_task){.name = task->name,
                                                 .cores = has_zone ? task->cores : 1,
                                                 .run_us = pending.run_us,
                                                 .site_run_us = run_us,
                                                 .inputs = inputs,
                                                 .inputs_count = task->inputs_count});
    vec_push(&planning->planned, pending.task);
    planning->task_of[pending.task] = planning->tasks.count;
}

static void add_tasks(struct planning *planning, struct horizon horizon)
{
    size_t most = (size_t)min64(MOST_PLANNED, MOST_TASK_SITES / max64((int64_t)planning->sites.count, 1)),
           inputs = 0;
    for (size_t i = 0; i < horizon.count && i < most; i++) {
        inputs += planning->table->flow->tasks[horizon.at[i].task].inputs_count;
        if (inputs > MOST_PLANNED_INPUTS)
            return;
        add_task(planning, horizon.at[i]);
    }
}

/* Returns how long the planned tasks take. If the planner fails, they keep the bookings that they had. */
static int64_t book_planned(struct schedule *schedule, struct planning *planning)
{
    struct dag dag = {.sites = planning->sites.at,
                      .files = planning->files.at,
                      .tasks = planning->tasks.at,
                      .sites_count = planning->sites.count,
                      .files_count = planning->files.count,
                      .tasks_count = planning->tasks.count};
    struct planner_options options = {.effort = PLANNER_QUICK_EFFORT};
    struct dag_plan plan;
    struct error ignored;
    if (!dag.tasks_count || !planner_parse(planning->table->flow->policy, &options.planner, &ignored) ||
        !planner_plan(&dag, options, &planning->pool, &plan, &ignored))
        return 0;
    for (size_t t = 0; t < dag.tasks_count; t++) {
        struct dag_slot slot = plan.slots[t];
        const struct zone *zone = &planning->zones.at[slot.site];
        struct booking *booking = &schedule->bookings[planning->planned.at[t]];
        *booking = (struct booking){.start_at = planning->now + slot.start_us,
                                    .end_at = planning->now + slot.end_us};
        if (slot.site != GRID_SITE) {
            booking->zone = hash_text(zone->name);
            booking->awaits_pilot = dag.tasks[t].cores > zone->most_joined_cores;
        }
    }
    return plan.makespan_us;
}

/* The tasks that the planner did not see fill the cores that it left idle. So the flow lasts as long as the
 * longest of these: the plan, the longest chain, all commands on all cores, and all simulations in a row. */
static void book_rest(struct schedule *schedule, const struct planning *planning, struct horizon horizon)
{
    if (planning->tasks.count == horizon.count)
        return;
    double power = 0, fastest = 1, commands_us = 0, simulations_us = 0;
    for (size_t site = GRID_SITE + 1; site < planning->sites.count; site++) {
        power += (double)planning->sites.at[site].cores * planning->sites.at[site].speed;
        fastest = fmax(fastest, planning->sites.at[site].speed);
    }
    for (size_t i = 0; i < horizon.count; i++) {
        const struct flow_task *task = &planning->table->flow->tasks[horizon.at[i].task];
        if (flow_task_is_command(task) && power > 0)
            commands_us += (double)horizon.at[i].run_us * (double)task->cores / power;
        else
            simulations_us += (double)horizon.at[i].run_us;
        if (i >= planning->tasks.count)
            schedule->bookings[horizon.at[i].task] =
                (struct booking){.start_at = schedule->end_at + (int64_t)i};
    }
    double least_us = fmax(horizon.at[0].chain_us / fastest, fmax(commands_us, simulations_us));
    schedule->end_at = max64(schedule->end_at, planning->now + (int64_t)fmin(least_us, LONGEST_FLOW_US));
}

static void make(struct schedule *schedule, const struct estimates *estimates, const struct slots *slots)
{
    const struct task_table *table = estimates->table;
    size_t count = table->flow->tasks_count;
    struct planning planning = {
        .estimates = estimates, .table = table, .slots = slots, .now = table->grid->out->now};
    planning.task_of = pool_alloc(&planning.pool, count, sizeof *planning.task_of);
    planning.file_of = pool_alloc(&planning.pool, table->flow->files_count, sizeof *planning.file_of);
    planning.ends = pool_alloc(&planning.pool, count, sizeof *planning.ends);
    struct horizon horizon = horizon_survey(estimates, &planning.pool);
    *schedule = (struct schedule){
        .bookings = schedule->bookings ? schedule->bookings : mem_zeroed(count, sizeof *schedule->bookings),
        .made_at = planning.now,
        .grid_hash = hash_grid(estimates, slots),
        .done = table->counts[TASK_DONE]};
    add_sites(&planning);
    add_holds(&planning);
    add_tasks(&planning, horizon);
    schedule->end_at = planning.now + max64(book_planned(schedule, &planning), planning.busy_us);
    book_rest(schedule, &planning, horizon);
    vec_each (zone, &planning.zones)
        vec_free(&zone->holds);
    vec_free(&planning.zones);
    vec_free(&planning.sites);
    vec_free(&planning.tasks);
    vec_free(&planning.files);
    vec_free(&planning.planned);
    pool_free(&planning.pool);
}

bool schedule_refresh(struct schedule *schedule, const struct estimates *estimates, const struct slots *slots)
{
    if (!is_due(schedule, estimates, slots))
        return false;
    make(schedule, estimates, slots);
    return true;
}

void schedule_free(struct schedule *schedule)
{
    free(schedule->bookings);
    *schedule = (struct schedule){0};
}
