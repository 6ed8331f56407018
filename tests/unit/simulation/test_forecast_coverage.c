/* The forecast's record over simulated runs. It prints the table of docs/forecast.md. */
#include "predict/forecast.h"

#include "base/random.h"
#include "base/units.h"
#include "unit.h"

#include <math.h>
#include <stdio.h>

enum { RUNS = 1000, MOST_NODES = 40, MOST_LEAVES = 3, FRAME_STEPS = 5 };

static const double TICK_S = 0.25, WEIGHT_NOISE = 0.04;
static const double SPEED_NOISE = 0.2, SPEED_MEMORY = 0.8; /* deviation and autocorrelation, tick to tick */
static const double SCALING_POWER = 0.9;                   /* speed grows more slowly than capacity */

static const struct scenario {
    const char *name;
    bool early_changes;   /* a third of the nodes join or leave in the first tenth of the run */
    bool announced;       /* up to three nodes leave later, and say so */
    double flips_per_run; /* of each node between here and away, unannounced and at any time */
} scenarios[] = {
    {"noise only"},
    {"early joins and leaves", .early_changes = true},
    {"announced leaves", .announced = true},
    {"unannounced joins and leaves throughout", .flips_per_run = 3},
    {"all of these", true, true, 3},
};

struct machine {
    double weight;
    bool here;
    double flip_s, leave_s; /* when it next comes or goes, and when it leaves for good */
};

struct outcome {
    bool covered;
    double error, plain_error, width; /* as shares of the time that was left */
};

struct world {
    const struct scenario *scenario;
    struct random random;
    struct machine machines[MOST_NODES];
    int count;
    double nominal_s, now_s;
};

static double normal(struct random *random)
{
    double radius = sqrt(-2 * log(1 - random_unit(random)));
    return radius * cos(2 * M_PI * random_unit(random));
}

/* Spells away are a third as long as spells here. The first machine always stays. */
static double next_flip_s(struct world *world, const struct machine *machine)
{
    if (world->scenario->flips_per_run == 0 || machine == world->machines)
        return INFINITY;
    double mean_s = world->nominal_s / world->scenario->flips_per_run * (machine->here ? 1.5 : 0.5);
    return world->now_s - mean_s * log(1 - random_unit(&world->random));
}

static void populate(struct world *world)
{
    struct random *random = &world->random;
    const struct scenario *scenario = world->scenario;
    world->nominal_s = 60 * pow(10, random_unit(random));
    world->count = 8 + (int)random_below(random, MOST_NODES - 7);
    for (int i = 0; i < world->count; i++) {
        struct machine *machine = &world->machines[i];
        machine->weight = pow(4, random_unit(random));
        machine->here = i == 0 || random_unit(random) < 0.75;
        machine->flip_s = next_flip_s(world, machine);
        machine->leave_s = INFINITY;
        if (scenario->early_changes && i % 3 == 2)
            machine->flip_s = world->nominal_s * 0.1 * random_unit(random);
        if (scenario->announced && i > 0 && i <= MOST_LEAVES)
            machine->leave_s = world->nominal_s * (0.3 + 0.6 * random_unit(random));
    }
}

static double capacity_now(struct world *world)
{
    double capacity = 0;
    for (struct machine *machine = world->machines; machine < world->machines + world->count; machine++) {
        if (world->now_s >= machine->flip_s) {
            machine->here = !machine->here;
            machine->flip_s = next_flip_s(world, machine);
        }
        capacity += machine->here && world->now_s < machine->leave_s ? machine->weight : 0;
    }
    return capacity;
}

static int64_t to_us(double seconds)
{
    return (int64_t)(seconds * SECOND);
}

static struct eta predict(struct world *world, const struct forecast *forecast, int64_t steps_left)
{
    struct capacity_change leaves[MOST_LEAVES];
    size_t count = 0;
    double capacity = capacity_now(world);
    for (const struct machine *machine = world->machines + 1; machine <= world->machines + MOST_LEAVES;
         machine++)
        if (machine->here && isfinite(machine->leave_s) && machine->leave_s > world->now_s)
            leaves[count++] = (struct capacity_change){to_us(machine->leave_s), machine->weight / capacity};
    struct eta eta;
    ck_assert(forecast_predict(forecast, to_us(world->now_s), steps_left, leaves, count, &eta));
    return eta;
}

/* Forecasts at one fifth of the steps, then runs to the end. */
static struct outcome simulate(const struct scenario *scenario, uint64_t seed)
{
    struct world world = {scenario, {seed}};
    populate(&world);
    struct forecast forecast = {0};
    struct eta eta = {0};
    const double first_capacity = capacity_now(&world), first_rate = 200;
    const int64_t steps = (int64_t)(world.nominal_s * first_rate);
    double progress = 0, noise = normal(&world.random), asked_s = 0, plain_s = 0;
    while (progress < (double)steps) {
        double capacity = capacity_now(&world), tick_s = TICK_S * (0.5 + random_unit(&world.random));
        noise = SPEED_MEMORY * noise + sqrt(1 - SPEED_MEMORY * SPEED_MEMORY) * normal(&world.random);
        progress +=
            tick_s * first_rate * pow(capacity / first_capacity, SCALING_POWER) * exp(SPEED_NOISE * noise);
        world.now_s += tick_s;
        if (asked_s > 0)
            continue;
        int64_t step = (int64_t)(progress / FRAME_STEPS) * FRAME_STEPS;
        forecast_observe(&forecast, to_us(world.now_s), step,
                         capacity * exp(WEIGHT_NOISE * normal(&world.random)));
        if (step >= steps / 5) {
            eta = predict(&world, &forecast, steps - step);
            asked_s = world.now_s;
            plain_s = asked_s * (double)(steps - step) / (double)step;
        }
    }
    double left_s = world.now_s - asked_s;
    return (struct outcome){eta.low <= left_s && left_s <= eta.high, fabs(eta.seconds / left_s - 1),
                            fabs(plain_s / left_s - 1), (eta.high - eta.low) / left_s};
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_percent(double values[RUNS])
{
    qsort(values, RUNS, sizeof *values, by_value);
    return 100 * values[RUNS / 2];
}

/* Prints a row of the table, and returns the percentage of the intervals that held the end. */
static double coverage_percent(size_t scenario)
{
    static double errors[RUNS], plain_errors[RUNS], widths[RUNS];
    double covered = 0;
    for (int run = 0; run < RUNS; run++) {
        struct outcome outcome = simulate(&scenarios[scenario], hash_pair(scenario, run));
        covered += outcome.covered * 100.0 / RUNS;
        errors[run] = outcome.error;
        plain_errors[run] = outcome.plain_error;
        widths[run] = outcome.width;
    }
    printf("| %s | %.1f%% | %.0f%% | %.1f%% | %.1f%% |\n", scenarios[scenario].name, covered,
           median_percent(widths), median_percent(errors), median_percent(plain_errors));
    fflush(stdout);
    return covered;
}

TEST(the_interval_holds_the_end_nine_times_in_ten)
{
    const size_t count = COUNT_OF(scenarios);
    double overall = 0;
    for (size_t scenario = 0; scenario < count; scenario++) {
        double covered = coverage_percent(scenario);
        ck_assert_double_ge(covered, 80);
        overall += covered / (double)count;
    }
    ck_assert_double_eq_tol(overall, 90, 5);
}
