/* A grid with a history of 100,000 jobs, beside one with none. Answers are timed in real processor time. */
#include "commands/figures.h"
#include "history/annals.h"
#include "node/member/internal.h"
#include "root/history_answers.h"
#include "root/root.h"

#include <inttypes.h>
#include <time.h>

enum { JOBS = 100000, NODES = 4 };
#define TARGET_ANSWER_MS 1000.0
#define TARGET_DELAY_US (50 * MILLISECOND)

struct costs {
    int64_t idle_events, join_us, copy_us, new_root_us;
    double idle_ms, new_root_ms;
};

static double processor_ms(void)
{
    return 1000.0 * (double)clock() / CLOCKS_PER_SEC;
}

static size_t decode_all(const frame_buffer *frames)
{
    struct pool pool = {0};
    struct bytes rest = frames_of(frames);
    size_t count = 0;
    for (struct frame frame; frames_next(&rest, &frame);)
        count += codec_decode(&past_job_codec, frame.record.data, frame.record.size, &pool) != NULL;
    pool_free(&pool);
    return count;
}

/* The root's work and the client's decoding. Returns whether that many jobs came, in time. */
static bool time_listing(const struct grid *grid, const char *owner, size_t expected)
{
    struct history_request request = {.owner = owner};
    struct history_part part = {.has_more = true};
    double began_ms = processor_ms();
    size_t count = 0;
    for (frame_buffer frames = {0};
         part.has_more && history_answer_list(grid, &request, NULL, &part, &frames); vec_free(&frames)) {
        count += decode_all(&frames);
        request.after = part.next;
    }
    double took_ms = processor_ms() - began_ms;
    printf("listing %zu jobs of %s takes %.0f ms\n", count, *owner ? owner : "all owners", took_ms);
    return count == expected && took_ms < TARGET_ANSWER_MS;
}

static bool time_answers(const struct world *world)
{
    const struct grid *grid = &world_root(world)->member->runtime.root->grid;
    const struct shelf *shelves = grid->jobs->history.shelves;
    printf("the jobs take %s, and the newest events %s\n", units_size(shelves[SHELF_JOBS].bytes).text,
           units_size(shelves[SHELF_EVENTS].bytes).text);
    bool is_met = time_listing(grid, "", JOBS);
    is_met &= time_listing(grid, "owner7", JOBS / ANNALS_OWNERS);
    struct pool pool = {0};
    struct job_log log;
    frame_buffer frames = {0};
    struct error error;
    double began_ms = processor_ms();
    is_met &= history_answer_log(grid, &(struct log_request){.job.id = 1}, &pool, &log, &frames, &error);
    double took_ms = processor_ms() - began_ms;
    printf("the log of the oldest job takes %.0f ms\n", took_ms);
    vec_free(&frames);
    pool_free(&pool);
    return is_met && took_ms < TARGET_ANSWER_MS;
}

static bool root_answers(const struct world *world)
{
    const struct machine *root = world_is_one_tree(world) ? world_root(world) : NULL;
    return root && root->member->runtime.root->grid.reports.count == machine_graph(root)->count &&
           history_is_complete(&root->member->runtime.jobs.history);
}

static int64_t time_until(struct world *world, world_test *test)
{
    int64_t began = world->agenda.now;
    if (!world_run(world, HOUR, test))
        world_fail(world, "the grid does not settle");
    return world->agenda.now - began;
}

static struct costs measure(struct world *world, int64_t jobs)
{
    struct costs costs;
    for (size_t i = 0; i + 1 < world->count; i++)
        machine_start(&world->machines[i]);
    time_until(world, root_answers);
    annals_invent(world_root(world), 1, jobs);
    time_until(world, annals_agree);
    world_run(world, MINUTE, NULL);
    int64_t events = world->events;
    double began_ms = processor_ms();
    world_run(world, 10 * MINUTE, NULL);
    costs.idle_ms = processor_ms() - began_ms;
    costs.idle_events = world->events - events;
    machine_start(&world->machines[world->count - 1]);
    costs.join_us = time_until(world, root_answers);
    costs.copy_us = time_until(world, annals_agree);
    began_ms = processor_ms();
    machine_crash(world_root(world));
    costs.new_root_us = time_until(world, root_answers);
    costs.new_root_ms = processor_ms() - began_ms;
    printf("%6" PRId64 " jobs: ten idle minutes are %" PRId64
           " events and %.0f ms of processor; a node joins in %s"
           " and has its copy %s later; a new root answers in %s, with %.1f ms of processor\n",
           jobs, costs.idle_events, costs.idle_ms, units_delay((double)costs.join_us).text,
           units_duration(costs.copy_us).text, units_delay((double)costs.new_root_us).text,
           costs.new_root_ms);
    return costs;
}

bool figure_long_history(const struct figure_options *options)
{
    size_t nodes = options->nodes > 2 ? options->nodes : NODES;
    struct world *world = world_create(options->seed, nodes, 0, audit_create());
    struct costs without = measure(world, 0);
    if (!figure_conclude(world, true))
        return false;
    world = world_create(options->seed, nodes, 0, audit_create());
    struct costs with = measure(world, JOBS);
    bool is_met = with.idle_events <= without.idle_events + without.idle_events / 50 &&
                  with.join_us <= without.join_us + TARGET_DELAY_US &&
                  with.new_root_us <= without.new_root_us + TARGET_DELAY_US;
    return figure_conclude(world, !*world->violation && time_answers(world) && is_met);
}
