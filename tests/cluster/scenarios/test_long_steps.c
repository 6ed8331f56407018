/* Jobs whose steps take half a minute, so that a window is one step and a few of them are a long time. */
#include "audit/audit.h"
#include "scenario.h"

enum { MACHINES = 4, CELLS = 1 << 22 };
#define STEP_US (30 * SECOND)

static struct world *set_going(int64_t checkpoint_every_us)
{
    struct world *world = world_create(1, MACHINES, 1, audit_create());
    world->timeout_us = 2 * MINUTE;
    world->clients->poll_gap_us = MINUTE;
    world->clients->workload =
        workloads_add(&world->workloads, &(struct recipe){.shape = {1, 1, CELLS},
                                                          .steps = JOB_MAX_STEPS,
                                                          .radius = 1,
                                                          .checkpoint_every_us = checkpoint_every_us,
                                                          .best_steps = 1});
    for (size_t i = 0; i < world->count; i++) {
        machine_add_device(&world->machines[i], (double)CELLS * SECOND / STEP_US / MACHINES);
        machine_start(&world->machines[i]);
    }
    world->clients->min_nodes = MACHINES;
    client_start(world->clients);
    world_run(world, 30 * MINUTE, NULL);
    return world;
}

static void conclude(struct world *world)
{
    ck_assert_str_eq(world->violation, "");
    world_free(world);
}

/* Each step pays for an audit, and with the shorter gap a checkpoint is due after each too. */
TEST_ROUNDS(audits_and_checkpoints_both_have_their_turn, 2)
{
    struct world *world = set_going(_i ? SECOND : 3 * MINUTE);
    for (int turn = 0; turn < 5; turn++) {
        int64_t saved = job_of(world)->checkpoint_step, audits = job_of(world)->audits;
        world_run(world, 10 * MINUTE, NULL);
        ck_assert_int_gt(job_of(world)->checkpoint_step, saved);
        world_run(world, 15 * MINUTE, NULL);
        ck_assert_int_gt(job_of(world)->audits, audits);
    }
    conclude(world);
}

/* Saving takes well under a second here. With the steps before it counted in, the gap would be half an hour.
 */
TEST(the_wait_for_its_step_is_no_part_of_a_checkpoints_cost)
{
    struct world *world = set_going(0);
    for (int turn = 0; turn < 10; turn++) {
        int64_t saved = job_of(world)->checkpoint_step;
        world_run(world, 8 * MINUTE, NULL);
        ck_assert_int_gt(job_of(world)->checkpoint_step, saved);
    }
    conclude(world);
}

static bool has_rolled_back(const struct world *world)
{
    return job_of(world)->rollbacks && job_of(world)->state == JOB_RUNNING;
}

TEST_ROUNDS(a_rollback_does_not_wait_for_the_steps_that_it_discards, 3)
{
    struct world *world = set_going(3 * MINUTE);
    world_run(world, _i * STEP_US / 3, NULL);
    machine_crash(&world->machines[MACHINES - 1]);
    await(world, STEP_US / 6, has_rolled_back);
    conclude(world);
}
