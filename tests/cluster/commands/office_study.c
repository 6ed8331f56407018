/* Plays the same days and jobs twice: with desktops that expect nothing to change, and with their forecasts.
 */
#include "commands/figures.h"
#include "history/office.h"
#include "node/member/internal.h"
#include "node/member/status.h"

#include <math.h>
#include <stdio.h>

enum {
    USUAL_DAYS = 2,
    SERVERS = 4,
    NODES = 16,
    JOBS_A_DAY = 16,
    MOST_CORES = 4,
    CELLS = 1 << 24,
    /* Links and disks are slowed this much, so that a job moves as slowly as 8 GiB do on 1 GbE. */
    SHRINKAGE = 128,
};
#define STEP_US (4 * MINUTE)
#define LONGEST_JOB_US (8 * HOUR)
/* Users ask for this much more time than their jobs take. */
#define TIME_MARGIN 1.25
/* A job's forecast is noted after it has run this long. */
#define WARM_UP_US (30 * MINUTE)
#define LOOK_GAP_US MINUTE
#define LONGEST_TAIL_US (2 * DAY)

/* What a user has been told about a job, and what became of it. Each time is 0 until it is known. */
struct fate {
    int64_t submitted_at, started_at, ended_at;
    int64_t planned_start, forecast_end; /* the first of each */
    bool has_lost_node;
};

/* Means over the jobs. */
struct outcome {
    double lost_node, start_error_h, end_error_h, turnaround_h, moved_fields;
};

static void submit(void *client, int64_t detail)
{
    (void)detail;
    client_start(client);
}

static void draw_job(struct client *client, struct fate *fate, int64_t days)
{
    struct world *world = client->world;
    int64_t cores = world_between(world, 1, MOST_CORES);
    int64_t length_us = world_between(world, HOUR, LONGEST_JOB_US);
    client->workload = workloads_add(
        &world->workloads,
        &(struct recipe){.shape = {1, 1, CELLS},
                         .steps = length_us * cores / STEP_US,
                         .radius = 1,
                         .checkpoint_every_us = HOUR,
                         .best_steps = 1,
                         .seed = (uint64_t)(client - world->clients),
                         .needs = {.cores = cores, .time_us = (int64_t)(TIME_MARGIN * (double)length_us)}});
    client->poll_gap_us = 2 * LOOK_GAP_US;
    fate->submitted_at = world_between(world, 10 * MINUTE, days * DAY);
    agenda_after(&world->agenda, fate->submitted_at, submit, client, 0);
}

static void start_machines(struct world *world, bool forecasts)
{
    world->timeout_us = 10 * MINUTE;
    world->network.bytes_per_us /= SHRINKAGE;
    office_begin_week(world);
    for (size_t i = 0; i < world->count; i++) {
        struct machine *machine = &world->machines[i];
        machine->is_desktop = i >= SERVERS;
        machine->learns_no_habits = !forecasts;
        machine->disk.bytes_per_us /= SHRINKAGE;
        machine_add_device(machine, (double)CELLS * SECOND / STEP_US);
        machine_start(machine);
        if (machine->is_desktop && forecasts)
            office_recall_weeks(machine);
    }
}

static void move_desktop_users(struct world *world, struct fate *fates)
{
    for (size_t i = SERVERS; i < world->count; i++) {
        struct machine *machine = &world->machines[i];
        bool has_desktop_user = office_is_occupied(machine, machine_wall_ms(machine));
        if (has_desktop_user == machine->has_desktop_user)
            continue;
        if (has_desktop_user && member_is_working(machine->member))
            fates[machine->workers->job->recipe.seed].has_lost_node = true;
        machine_set_desktop_user(machine, has_desktop_user);
    }
}

static void follow_job(struct fate *fate, const struct job_status *job, bool has_cores, int64_t now)
{
    if (!fate->planned_start && (has_cores || job->has_start))
        fate->planned_start = now + job->starts_in_us;
    if (!fate->started_at && has_cores)
        fate->started_at = now;
    if (!fate->forecast_end && job->has_eta && now - fate->started_at >= WARM_UP_US)
        fate->forecast_end = now + (int64_t)(job->eta_s * SECOND);
    if (job->record.state == JOB_DONE)
        fate->ended_at = now;
}

/* Returns whether all jobs have ended. */
static bool follow_jobs(const struct world *world, struct fate *fates)
{
    const struct member *root = world->machines->member;
    struct pool pool = {0};
    bool all_have_ended = true;
    for (size_t i = 0; i < world->clients_count; i++) {
        const struct job_entry *entry = jobs_find(&root->runtime.jobs, world->clients[i].job_key);
        if (entry && !fates[i].ended_at) {
            struct job_status job = status_of_job(root, entry, &pool);
            follow_job(&fates[i], &job, entry->queue_entry.cores > 0, world->agenda.now);
        }
        all_have_ended &= fates[i].ended_at != 0;
    }
    pool_free(&pool);
    return all_have_ended;
}

static struct outcome sum_up(const struct world *world, const struct fate *fates)
{
    struct outcome mean = {0};
    double jobs = (double)world->clients_count;
    for (size_t i = 0; i < world->clients_count; i++) {
        const struct fate *fate = &fates[i];
        const struct job_record *record = machine_record(world->machines, world->clients[i].job_key);
        mean.lost_node += fate->has_lost_node / jobs;
        mean.start_error_h += (double)llabs(fate->started_at - fate->planned_start) / HOUR / jobs;
        if (fate->forecast_end)
            mean.end_error_h += (double)llabs(fate->ended_at - fate->forecast_end) / HOUR / jobs;
        mean.turnaround_h += (double)(fate->ended_at - fate->submitted_at) / HOUR / jobs;
        mean.moved_fields += (double)record->traffic.moved / CELLS / sizeof(float) / jobs;
    }
    return mean;
}

static bool play(const struct figure_options *options, bool forecasts, struct outcome *outcome)
{
    int64_t days = options->days ? options->days : USUAL_DAYS;
    struct world *world = world_create(options->seed, NODES, (size_t)days * JOBS_A_DAY, audit_create());
    struct fate *fates = mem_zeroed(world->clients_count, sizeof *fates);
    world->detail = options->detail;
    for (size_t i = 0; i < world->clients_count; i++)
        draw_job(&world->clients[i], &fates[i], days);
    start_machines(world, forecasts);
    while (!follow_jobs(world, fates) && !*world->violation) {
        move_desktop_users(world, fates);
        world_run(world, LOOK_GAP_US, NULL);
        if (world->agenda.now > days * DAY + LONGEST_TAIL_US)
            world_fail(world, "some jobs do not end");
    }
    if (!*world->violation) {
        *outcome = sum_up(world, fates);
        printf("%-7s forecasts: %.0f%% of %zu jobs lose a node, and %.2f fields a job move; the planned "
               "start is "
               "off by %.2f h, the forecast end by %.2f h; turnaround %.2f h\n",
               forecasts ? "with" : "without", 100 * outcome->lost_node, world->clients_count,
               outcome->moved_fields, outcome->start_error_h, outcome->end_error_h, outcome->turnaround_h);
    }
    free(fates);
    return figure_conclude(world, true);
}

bool figure_office(const struct figure_options *options)
{
    struct outcome blind = {0}, seeing = {0};
    return play(options, false, &blind) && play(options, true, &seeing) &&
           seeing.start_error_h < blind.start_error_h && seeing.moved_fields < blind.moved_fields;
}
