#include "run/flow/schedule.h"

#include "sched/flow_plan.h"

#include <math.h>

/* Planning holds up the root's event loop, so it sees only the next tasks. The others follow them in the
 * order of their dependencies, in any zone. */
enum { MOST_PLANNED = 500, MOST_TASK_SITES = 16000, MOST_PLANNED_INPUTS = 20000 };
#define REPLAN_GAP_US (2 * SECOND)
#define RESEAT_GAP_US (200 * MILLISECOND)
#define LONGEST_FLOW_US 1e18

/* Simulations take turns on the whole grid, which the plan has as a site of its own with one core. */
enum { GRID_SITE = 0 };

struct zone {
    const char *name;
    int64_t most_cores; /* of one node */
    VEC(struct dag_hold) holds;
};

struct draft {
    const struct estimates *estimates;
    const struct taskboard *board;
    const struct seats *seats;
    int64_t now;
    struct pool pool;
    VEC(struct zone) zones; /* as the sites */
    VEC(struct dag_site) sites;
    VEC(struct dag_task) tasks;
    VEC(struct dag_file) files;
    VEC(int64_t) planned;      /* the flow's index of each task */
    size_t *task_of, *file_of; /* the other way, plus 1 */
    struct dag_copy *ends;     /* of the tasks that run */
    int64_t busy_us;
};

static uint64_t hash_seats(const struct seats *seats)
{
    uint64_t hash = 1;
    for (const struct seat *seat = seats->at; seat < seats->at + seats->count; seat++)
        hash += seat->cores ? hash_pair(seat->node->id, (uint64_t)seat->cores) : 0;
    return hash;
}

bool schedule_is_stale(const struct schedule *schedule, const struct taskboard *board,
                       const struct seats *seats)
{
    struct outbox *out = board->root->out;
    if (!schedule->bookings)
        return true;
    if (schedule->seats_hash != hash_seats(seats))
        return outbox_due(out, schedule->made_at + RESEAT_GAP_US);
    return (schedule->done != board->counts[TASK_DONE] || out->now > schedule->end_at) &&
           outbox_due(out, schedule->made_at + REPLAN_GAP_US);
}

/* GRID_SITE for a zone that runs no commands. */
static size_t find_site(const struct draft *draft, const char *zone)
{
    for (size_t site = GRID_SITE + 1; site < draft->zones.count; site++)
        if (!strcmp(draft->zones.at[site].name, zone))
            return site;
    return GRID_SITE;
}

static size_t add_site(struct draft *draft, const char *zone, int64_t cores)
{
    vec_push(&draft->zones, (struct zone){zone});
    vec_push(&draft->sites,
             (struct dag_site){cores, 1, 0, estimates_bytes_per_second(draft->estimates, zone)});
    return draft->sites.count - 1;
}

static void add_sites(struct draft *draft)
{
    add_site(draft, "", 1);
    for (const struct seat *seat = draft->seats->at; seat < draft->seats->at + draft->seats->count; seat++) {
        size_t site = find_site(draft, seat->node->zone);
        if (!seat->cores)
            continue;
        if (site == GRID_SITE)
            site = add_site(draft, seat->node->zone, 0);
        draft->sites.at[site].cores += seat->cores;
        draft->zones.at[site].most_cores = max64(draft->zones.at[site].most_cores, seat->cores);
    }
}

/* A task that has outrun its estimate is given a quarter as long again. */
static void add_holds(struct draft *draft)
{
    const struct taskboard *board = draft->board;
    int64_t grid_free_us = 0;
    vec_each (attempt, board->attempts) {
        const struct node *node = chart_find(board->root->tree->chart, attempt->node);
        int64_t task =
            attempt->mark.run == board->logbook->run ? taskboard_find(board, attempt->mark.key) : -1;
        size_t site = node && attempt->mark.cores ? find_site(draft, node->zone) : GRID_SITE;
        if (task < 0 || (attempt->mark.cores && site == GRID_SITE))
            continue;
        int64_t run_us = estimates_run_us(draft->estimates, task, draft->zones.at[site].name);
        int64_t spent_us = draft->now - attempt->began_at, from_us = site == GRID_SITE ? grid_free_us : 0;
        int64_t end_us = from_us ? from_us + run_us : max64(run_us - spent_us, spent_us / 4 + 1);
        grid_free_us = site == GRID_SITE ? end_us : grid_free_us;
        vec_push(&draft->zones.at[site].holds,
                 (struct dag_hold){from_us, end_us, max64(attempt->mark.cores, 1)});
        draft->ends[task] = (struct dag_copy){site, end_us};
        draft->busy_us = max64(draft->busy_us, end_us);
    }
    for (size_t site = 0; site < draft->sites.count; site++) {
        draft->sites.at[site].holds = draft->zones.at[site].holds.at;
        draft->sites.at[site].holds_count = draft->zones.at[site].holds.count;
    }
}

static void add_copies(struct draft *draft, const struct blob *blob, struct dag_file *file)
{
    const struct root *root = draft->board->root;
    const struct stock *stock = catalog_find(&root->catalog, blob_object(draft->board->logbook->run, blob));
    struct dag_copy *copies = pool_alloc(&draft->pool, stock ? stock->holders.count : 0, sizeof *copies);
    file->bytes = blob_is_inline(blob) ? 0 : blob->size;
    file->copies = copies;
    for (size_t i = 0; stock && i < stock->holders.count; i++) {
        const struct node *node = chart_find(root->tree->chart, stock->holders.at[i].node);
        if (node)
            copies[file->copies_count++].site = find_site(draft, node->zone);
    }
}

/* A file that is not made yet is taken to be as large as in its maker's last run. */
static int64_t expected_bytes(const struct taskboard *board, int64_t file)
{
    const struct flow_task *maker = &board->flow->tasks[board->flow->files[file].maker];
    const struct task_outcome *earlier = logbook_find_name(board->logbook, maker->name);
    for (size_t i = 0; earlier && i < earlier->outputs_count && i < maker->outputs_count; i++)
        if (maker->outputs[i] == file)
            return clamp64(earlier->outputs[i].size, 0, BLOB_MAX_BYTES);
    return 0;
}

static size_t add_file(struct draft *draft, int64_t index)
{
    const struct taskboard *board = draft->board;
    int64_t maker = board->flow->files[index].maker;
    if (draft->file_of[index])
        return draft->file_of[index] - 1;
    struct dag_file file = {.maker = DAG_NO_TASK};
    if (board->blobs[index])
        add_copies(draft, board->blobs[index], &file);
    else if (draft->task_of[maker])
        file = (struct dag_file){expected_bytes(board, index), (int64_t)draft->task_of[maker] - 1};
    else
        file = (struct dag_file){expected_bytes(board, index), DAG_NO_TASK, &draft->ends[maker], 1};
    vec_push(&draft->files, file);
    draft->file_of[index] = draft->files.count;
    return draft->files.count - 1;
}

/* A command that no node can take is planned on the grid's site, so that the rest can be planned too. */
static void add_task(struct draft *draft, int64_t index)
{
    const struct flow_task *task = &draft->board->flow->tasks[index];
    bool has_seat = flow_task_is_command(task) && task->cores <= draft->seats->most_cores;
    int64_t *run_us = pool_alloc(&draft->pool, draft->sites.count, sizeof *run_us);
    size_t *inputs = pool_alloc(&draft->pool, task->inputs_count, sizeof *inputs);
    for (size_t site = 0; site < draft->sites.count; site++) {
        const struct zone *zone = &draft->zones.at[site];
        bool fits = has_seat ? task->cores <= zone->most_cores : site == GRID_SITE;
        run_us[site] = fits ? estimates_run_us(draft->estimates, index, zone->name) : NEVER;
    }
    for (size_t i = 0; i < task->inputs_count; i++)
        inputs[i] = add_file(draft, task->inputs[i]);
    vec_push(&draft->tasks, (struct dag_task){task->name, has_seat ? task->cores : 1,
                                              estimates_run_us(draft->estimates, index, ""), run_us, inputs,
                                              task->inputs_count});
    vec_push(&draft->planned, index);
    draft->task_of[index] = draft->tasks.count;
}

static bool is_doomed(const struct taskboard *board, const bool *doomed, int64_t index)
{
    const struct flow_task *task = &board->flow->tasks[index];
    for (const int64_t *file = task->inputs; file < task->inputs + task->inputs_count; file++)
        if (board->flow->files[*file].maker != FLOW_NO_MAKER && doomed[board->flow->files[*file].maker])
            return true;
    return board->rows[index].state == TASK_FAILED;
}

/* Appends the tasks that are yet to start to the draft, or past its bounds to `rest`. */
static size_t add_tasks(struct draft *draft, int64_t *rest)
{
    const struct taskboard *board = draft->board;
    bool *doomed = pool_alloc(&draft->pool, board->flow->tasks_count, sizeof *doomed);
    size_t most = (size_t)min64(MOST_PLANNED, MOST_TASK_SITES / (int64_t)draft->sites.count);
    size_t inputs = 0, rest_count = 0;
    for (size_t t = 0; t < board->flow->tasks_count; t++) {
        int64_t index = board->spec->links.order[t];
        doomed[index] = is_doomed(board, doomed, index);
        if (doomed[index] || board->rows[index].state >= TASK_RUNNING)
            continue;
        inputs += board->flow->tasks[index].inputs_count;
        if (draft->tasks.count < most && inputs <= MOST_PLANNED_INPUTS)
            add_task(draft, index);
        else
            rest[rest_count++] = index;
    }
    return rest_count;
}

/* Returns how long the planned tasks take. If the planner fails, they keep the bookings that they had. */
static int64_t book_planned(struct schedule *schedule, struct draft *draft)
{
    struct dag dag = {draft->sites.at,    draft->files.at,    draft->tasks.at,
                      draft->sites.count, draft->files.count, draft->tasks.count};
    struct planner_options options = {.effort = PLANNER_QUICK_EFFORT};
    struct dag_plan plan;
    struct error ignored;
    if (!dag.tasks_count || !planner_parse(draft->board->flow->policy, &options.planner, &ignored) ||
        !planner_plan(&dag, options, &draft->pool, &plan, &ignored))
        return 0;
    for (size_t t = 0; t < dag.tasks_count; t++) {
        struct dag_slot slot = plan.slots[t];
        schedule->bookings[draft->planned.at[t]] =
            (struct booking){draft->now + slot.start_us, draft->now + slot.end_us,
                             slot.site == GRID_SITE ? 0 : hash_text(draft->zones.at[slot.site].name)};
    }
    return plan.makespan_us;
}

static void book_rest(struct schedule *schedule, const struct draft *draft, const int64_t *rest, size_t count)
{
    double cores = 0, end_at = (double)schedule->end_at;
    for (size_t site = GRID_SITE + 1; site < draft->sites.count; site++)
        cores += (double)draft->sites.at[site].cores;
    for (size_t i = 0; i < count; i++) {
        const struct flow_task *task = &draft->board->flow->tasks[rest[i]];
        double share = flow_task_is_command(task) ? fmin((double)task->cores / fmax(cores, 1), 1) : 1;
        schedule->bookings[rest[i]] = (struct booking){(int64_t)end_at};
        end_at =
            fmin(end_at + share * (double)estimates_run_us(draft->estimates, rest[i], ""), LONGEST_FLOW_US);
    }
    schedule->end_at = (int64_t)end_at;
}

void schedule_make(struct schedule *schedule, const struct estimates *estimates, const struct seats *seats)
{
    const struct taskboard *board = estimates->board;
    size_t count = board->flow->tasks_count;
    struct draft draft = {estimates, board, seats, board->root->out->now};
    draft.task_of = pool_alloc(&draft.pool, count, sizeof *draft.task_of);
    draft.file_of = pool_alloc(&draft.pool, board->flow->files_count, sizeof *draft.file_of);
    draft.ends = pool_alloc(&draft.pool, count, sizeof *draft.ends);
    int64_t *rest = pool_alloc(&draft.pool, count, sizeof *rest);
    *schedule = (struct schedule){
        schedule->bookings ? schedule->bookings : mem_zeroed(count, sizeof *schedule->bookings),
        .made_at = draft.now, .seats_hash = hash_seats(seats), .done = board->counts[TASK_DONE]};
    add_sites(&draft);
    add_holds(&draft);
    size_t rest_count = add_tasks(&draft, rest);
    schedule->end_at = draft.now + max64(book_planned(schedule, &draft), draft.busy_us);
    book_rest(schedule, &draft, rest, rest_count);
    vec_each (zone, &draft.zones)
        vec_free(&zone->holds);
    vec_free(&draft.zones);
    vec_free(&draft.sites);
    vec_free(&draft.tasks);
    vec_free(&draft.files);
    vec_free(&draft.planned);
    pool_free(&draft.pool);
}

void schedule_free(struct schedule *schedule)
{
    free(schedule->bookings);
    *schedule = (struct schedule){0};
}
