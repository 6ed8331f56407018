/* The history of jobs: what the logs say, and how it spreads and stays bounded. */
#include "archive/past_job.h"
#include "audit/audit.h"
#include "history/annals.h"
#include "node/member/internal.h"
#include "node/member/status.h"
#include "root/history_answers.h"
#include "root/root.h"
#include "unit.h"

#define SPEED 1e8 /* cell updates a second */

static void live(struct world *world, int64_t span_us)
{
    world_run(world, span_us, NULL);
    ck_assert_str_eq(world->violation, "");
}

static struct world *running_grid(size_t count, size_t jobs)
{
    struct world *world = world_create(1, count, jobs, audit_create());
    for (size_t i = 0; i < count; i++) {
        machine_add_device(&world->machines[i], SPEED);
        machine_start(&world->machines[i]);
        live(world, SECOND);
    }
    return world;
}

static struct client *submit(struct world *world, size_t index, struct job_needs needs)
{
    struct client *client = &world->clients[index];
    client->workload = workloads_add(&world->workloads, &(struct recipe){.shape = {1024, 256, 256},
                                                                         .steps = JOB_MAX_STEPS,
                                                                         .radius = 1,
                                                                         .best_steps = 1,
                                                                         .checkpoint_every_us = 10 * SECOND,
                                                                         .seed = index,
                                                                         .needs = needs});
    client->poll_gap_us = SECOND;
    client_start(client);
    return client;
}

static struct jobs *jobs_of(const struct machine *machine)
{
    return &machine->member->runtime.jobs;
}

/* One line for each event, as "kind: cause". */
static const char *log_of(const struct world *world, int64_t id, struct pool *pool)
{
    struct job_log log;
    frame_buffer frames = {0};
    struct error error = {0};
    ck_assert_msg(history_answer_log(&world_root(world)->member->runtime.root->grid,
                                     &(struct log_request){.job.id = id}, pool, &log, &frames, &error),
                  "%s", error.text);
    const char *text = "";
    struct bytes rest = frames_of(&frames);
    for (struct frame frame; frames_next(&rest, &frame);) {
        const struct job_event *event =
            codec_decode(&job_event_codec, frame.record.data, frame.record.size, pool);
        text = pool_format(pool, "%s%s: %s\n", text, event->kind, event->cause);
    }
    vec_free(&frames);
    return text;
}

/* The list ends with NULL. */
static void assert_in_order(const char *log, const char *const *phrases)
{
    for (const char *at = log; *phrases; phrases++) {
        at = strstr(at, *phrases);
        ck_assert_msg(at, "'%s' is not in its place in:\n%.3000s", *phrases, log);
    }
}

TEST(a_log_tells_why_a_job_was_slow_and_outlives_the_root)
{
    struct world *world = running_grid(4, 1);
    struct machine *root = world->machines, *desk = &world->machines[2], *lost = &world->machines[3];
    struct pool pool = {0};
    const struct client *client = submit(world, 0, (struct job_needs){0});
    live(world, 40 * SECOND);
    machine_set_desktop_user(desk, true);
    live(world, 70 * SECOND);
    machine_set_desktop_user(desk, false);
    live(world, 10 * SECOND);
    machine_crash(lost);
    live(world, 20 * SECOND);
    machine_crash(root);
    live(world, 20 * SECOND);
    assert_in_order(log_of(world, client->id, &pool),
                    (const char *[]){"submit", "nodes: it gets ", "running", "pace: a step takes",
                                     pool_format(&pool, "away: %s steps aside", desk->host.name), ", after ",
                                     "back: ", pool_format(&pool, "lost: %s: ", lost->host.name),
                                     "recovering: ", "rollback: it goes back to step", "running",
                                     "root: ", "recovering: its root was lost", "running", NULL});
    const struct graph_record *graph = machine_graph(world_root(world))->record;
    ck_assert_uint_eq(graph->down_count, 2);
    ck_assert_str_eq(graph->down[0].name, lost->host.name);
    ck_assert_str_eq(graph->down[1].name, root->host.name);
    machine_start(lost);
    live(world, 10 * SECOND);
    ck_assert_uint_eq(machine_graph(world_root(world))->record->down_count, 1);
    pool_free(&pool);
    world_free(world);
}

TEST(a_log_names_the_node_that_stalls)
{
    struct world *world = running_grid(3, 1);
    struct pool pool = {0};
    const struct client *client = submit(world, 0, (struct job_needs){0});
    live(world, 20 * SECOND);
    world->injected.any = true;
    world->machines[2].workers[0].stalling = 30;
    live(world, MINUTE);
    assert_in_order(
        log_of(world, client->id, &pool),
        (const char *[]){"running", pool_format(&pool, "stall: %s ", world->machines[2].host.name), NULL});
    pool_free(&pool);
    world_free(world);
}

TEST(a_wait_is_logged_with_its_reason_and_costs_no_cores)
{
    struct world *world = running_grid(2, 2);
    struct pool pool = {0};
    int64_t cores = 2 * world->machines->devices->threads;
    const struct client *first = submit(world, 0, (struct job_needs){.cores = cores, .time_us = MINUTE});
    live(world, 5 * SECOND);
    const struct client *second = submit(world, 1, (struct job_needs){.cores = cores, .time_us = MINUTE});
    live(world, 110 * SECOND);
    assert_in_order(
        log_of(world, second->id, &pool),
        (const char *[]){pool_format(&pool, "queued: it waits for the cores of job %d", (int)first->id),
                         "running", NULL});
    assert_in_order(log_of(world, first->id, &pool),
                    (const char *[]){"running", "pause: it has had the time", NULL});
    struct past_job job = past_job_of(machine_record(&world->machines[1], second->job_key), &pool);
    ck_assert_int_ge(job.started_ms - job.submitted_ms, 50000);
    ck_assert_uint_eq(job.nodes_count, 2);
    /* It holds its cores while it gets ready, too. */
    int64_t seated_ms = job.usage[0].from_ms;
    ck_assert_int_ge(seated_ms - job.submitted_ms, 50000);
    ck_assert_int_le(seated_ms, job.started_ms);
    ck_assert_double_eq_tol(past_job_core_seconds(&job, 0, INT64_MAX),
                            (double)(cores * (machine_wall_ms(world->machines) - seated_ms)) / 1000,
                            2 * (double)cores);
    ck_assert_double_eq_tol(past_job_core_seconds(&job, job.started_ms + 10000, job.started_ms + 30000),
                            20 * (double)cores, 0.2);
    pool_free(&pool);
    world_free(world);
}

static double core_seconds_of(const struct world *world, uint64_t job_key, struct pool *pool)
{
    struct past_job job = past_job_of(machine_record(world->machines, job_key), pool);
    return past_job_core_seconds(&job, 0, INT64_MAX);
}

static struct world *running_server(size_t jobs)
{
    struct world *world = world_create(1, 1, jobs, audit_create());
    machine_add_device(world->machines, SPEED);
    world->machines->devices->threads = world->machines->command_cores = 8;
    machine_start(world->machines);
    live(world, SECOND);
    return world;
}

TEST(a_log_tells_that_a_job_has_lost_threads_to_another)
{
    struct world *world = running_server(2);
    struct pool pool = {0};
    const struct client *elastic = submit(world, 0, (struct job_needs){0});
    live(world, 30 * SECOND);
    const struct client *rigid = submit(world, 1, (struct job_needs){.cores = 6});
    live(world, 30 * SECOND);
    assert_in_order(log_of(world, elastic->id, &pool), (const char *[]){"running", "(2 of 8 cores)", NULL});
    ck_assert_double_eq_tol(core_seconds_of(world, elastic->job_key, &pool), 8 * 30 + 2 * 30, 10);
    ck_assert_double_eq_tol(core_seconds_of(world, rigid->job_key, &pool), 6 * 30, 10);
    pool_free(&pool);
    world_free(world);
}

TEST(threads_that_commands_still_hold_count_for_their_flow)
{
    struct world *world = running_server(1);
    struct pool pool = {0};
    struct flow_recipe recipe = {.policy = "", .tasks = {{.cores = 8, .run_us = HOUR}}, .tasks_count = 1};
    world->flow_clients_count = 1;
    flow_client_init(world->flow_clients, world, 0);
    flow_client_submit(world->flow_clients, flow_workloads_add(&world->flow_workloads, &recipe), false);
    live(world, 10 * SECOND);
    const struct client *rigid = submit(world, 0, (struct job_needs){.cores = 8, .time_us = HOUR});
    live(world, 50 * SECOND);
    uint64_t flow = world->flow_clients->session.job_key;
    ck_assert_double_eq_tol(core_seconds_of(world, flow, &pool), 8 * 60, 10);
    ck_assert_double_eq_tol(core_seconds_of(world, rigid->job_key, &pool), 0, 1);
    ck_assert_ptr_nonnull(
        strstr(machine_record(world->machines, rigid->job_key)->reason, "waits for the commands"));
    ck_assert(
        !status_of_job(world->machines->member, jobs_find(jobs_of(world->machines), flow), &pool).has_start);
    pool_free(&pool);
    world_free(world);
}

TEST(usage_keeps_its_sum_and_its_largest_changes_in_few_spans)
{
    struct usage_span spans[USAGE_MOST_SPANS + 1];
    struct past_job job = {.usage = spans};
    for (int64_t second = 0; second < 3000; second++)
        if (second < 1000 || second >= 2000)
            job.usage_count = usage_add(spans, job.usage_count,
                                        (struct usage_span){1000 * second, 1000 * second + 1000,
                                                            1000 * (second < 1000 ? 2 + second % 2 : 64)});
    ck_assert_uint_le(job.usage_count, USAGE_MOST_SPANS);
    ck_assert_double_eq(past_job_core_seconds(&job, 0, INT64_MAX), 2500 + 64000);
    ck_assert_double_eq(past_job_core_seconds(&job, 1000000, 2000000), 0);
    ck_assert_double_eq_tol(past_job_core_seconds(&job, 500000, 2500000), 1250 + 32000, 5);
}

static bool knows(const struct machine *machine, int64_t id)
{
    struct pool pool = {0};
    bool is_known = history_find_job(&jobs_of(machine)->history, hash_pair((uint64_t)id, 0) | 1, &pool);
    pool_free(&pool);
    return is_known;
}

TEST(histories_that_grew_apart_are_merged_and_outlast_a_power_cut)
{
    struct world *world = running_grid(3, 0);
    struct machine *first = world->machines, *last = &world->machines[2];
    machine_crash(last);
    annals_invent(first, 1, 500);
    live(world, 5 * SECOND);
    machine_crash(first);
    machine_crash(&world->machines[1]);
    machine_start(last);
    live(world, MINUTE);
    annals_invent(last, 501, 500);
    live(world, 5 * SECOND);
    ck_assert(!knows(last, 1));
    machine_start(first);
    machine_start(&world->machines[1]);
    live(world, MINUTE);
    ck_assert(annals_agree(world));
    for (size_t i = 0; i < world->count; i++)
        machine_cut_power(&world->machines[i]);
    machine_start(&world->machines[1]);
    live(world, SECOND);
    for (int64_t id = 1; id <= 1000; id++)
        ck_assert(knows(&world->machines[1], id));
    world_free(world);
}

TEST(the_oldest_pages_go_first_and_do_not_come_back)
{
    enum { MOST_BYTES = 128 << 10, JOBS = 3000 };
    struct world *world = running_grid(2, 0);
    struct machine *root = world->machines, *away = &world->machines[1];
    for (int kind = 0; kind < SHELF_COUNT; kind++)
        jobs_of(root)->history.shelves[kind].most_bytes = MOST_BYTES;
    annals_invent(root, 1, 500);
    live(world, 5 * SECOND);
    machine_crash(away);
    size_t notes = root->disk.notes.count;
    annals_invent(root, 501, JOBS - 500);
    live(world, 5 * SECOND);
    machine_start(away);
    live(world, MINUTE);
    ck_assert(knows(away, 1) && knows(away, JOBS) && knows(root, JOBS) && !knows(root, 1));
    ck_assert_int_le(jobs_of(root)->history.shelves[SHELF_JOBS].bytes, MOST_BYTES);
    ck_assert_uint_le(root->disk.notes.count, notes + 10);
    ck_assert(history_is_complete(&jobs_of(root)->history));
    world_free(world);
}

static bool stores(const struct machine *machine, uint64_t dataset)
{
    vec_each (replicas, &machine->member->runtime.chunk_server.own.all)
        if ((*replicas)->array.dataset == dataset)
            return true;
    return false;
}

TEST(a_forgotten_job_leaves_the_table_and_a_node_that_was_away_cannot_bring_it_back)
{
    struct world *world = running_grid(3, 1);
    struct machine *root = world->machines, *away = &world->machines[2];
    struct pool pool = {0};
    struct client *client = submit(world, 0, (struct job_needs){0});
    live(world, 30 * SECOND);
    struct job_record old = *machine_record(root, client->job_key);
    ck_assert(stores(away, old.dataset));
    machine_crash(away);
    world->injected.edits = true;
    client_submit_again(client, true);
    live(world, 30 * SECOND);
    client->wish = COMMAND_PAUSE;
    ck_assert_int_eq(machine_record(root, old.job_key)->state, JOB_FORGOTTEN);
    for (size_t i = 0; i < world->count; i++)
        world->machines[i].wall_offset_ms += 2 * DAY / MILLISECOND;
    live(world, 21 * MINUTE);
    ck_assert(!machine_record(root, old.job_key) && !machine_record(&world->machines[1], old.job_key));
    assert_in_order(log_of(world, old.id, &pool), (const char *[]){"submit", "forget: job ", NULL});
    machine_start(away);
    live(world, 20 * SECOND);
    ck_assert_int_eq(machine_record(root, old.job_key)->state, JOB_FORGOTTEN);
    ck_assert_int_eq(machine_record(away, old.job_key)->state, JOB_FORGOTTEN);
    ck_assert(!stores(away, old.dataset));
    live(world, 21 * MINUTE);
    ck_assert(!machine_record(root, old.job_key) && !machine_record(away, old.job_key));
    pool_free(&pool);
    world_free(world);
}
