/* What the GPU driver asks of a card: how many bytes, how many waits, and which of its abilities. */
#include "unit.h"

#include "base/units.h"
#include "card.h"
#include "rig.h"

#include <stdio.h>

static const struct card LARGE = {
    .memory = 80 * GIB, .buffer_bytes = 20 * GIB, .units = 132, .is_hollow = true};
static const struct card SMALL = {.memory = 8 * GIB, .buffer_bytes = 2 * GIB, .units = 24, .is_hollow = true};

static const struct work_kind {
    const char *name, *keys;
    int64_t side, cell_bytes, radius;
} WORKS[] = {
    {"heat", "radius: 1\nfields: {u: {}}", 512, 4, 1},
    {"d3q19", "radius: 1\nfields: {f: {components: 19}}", 256, 76, 1},
    {"fdtd",
     "radius: 1\nfields: {ei: {}, ej: {}, ek: {}, hi: {}, hj: {}, hk: {}}\n"
     "stages: [{name: magnetic, writes: [hi, hj, hk]}, {name: electric, writes: [ei, ej, ek]}]",
     256},
    {"wave", "radius: 4\nfields: {u: {}, before: {}, courant2: {constant: true}}", 384},
};

#define MONITORED "monitor: {values: {all: sum, most: max}, every: 8}\n"
#define PROBED "output: {probes: {p: {field: u, points: [[1, 2, 3], [500, 9, 77]]}}}\n"

/* With a kernel of the benchmark's. */
static void start(struct rig *rig, const struct work_kind *work, const char *keys, const char *source)
{
    const char *yaml =
        pool_format(&rig->pool, "shape: [%lld, %lld, %lld]\nsteps: 100000\nboundary: 0\n%s\n%ssource: |\n",
                    (long long)work->side, (long long)work->side, (long long)work->side, work->keys, keys);
    for (int n = 0; n < 2; n++) {
        FILE *file =
            fopen(pool_format(&rig->pool, "%s/%s.cl", BENCHMARK_KERNELS, n ? work->name : "ripple"), "r");
        ck_assert_ptr_nonnull(file);
        for (char line[256]; fgets(line, sizeof line, file);)
            yaml = pool_format(&rig->pool, "%s  %s", yaml, line);
        fclose(file);
    }
    card.cell_bytes = work->cell_bytes;
    card.side = work->side;
    card.radius = work->radius;
    ck_assert_msg(rig_start(rig, pool_format(&rig->pool, "%s  %s\n", yaml, source), 1), "%s", rig->done.text);
}

static void run(struct rig *rig, int64_t steps)
{
    card_forget();
    ck_assert_msg(rig_command(rig, 0, (struct work){WORK_RUN, .step = rig->step, .steps = steps},
                              (struct bytes){0}, NULL),
                  "%s", rig->done.text);
    rig->step += steps;
}

/* The least is to read each value once and write it once. The first frame finds out how fast the card is. */
TEST_ROUNDS(an_update_moves_little_more_than_the_least_and_the_queue_stays_full, 4)
{
    enum { STEPS = 2000 };
    const struct work_kind *work = &WORKS[_i / 2];
    struct rig rig = {0};
    card = _i % 2 ? SMALL : LARGE;
    start(&rig, work, "", "");
    run(&rig, 8);
    run(&rig, STEPS);
    double ratio = card.bytes / (double)(rig.plan->cells * STEPS * 2 * work->cell_bytes);
    printf("%s on the %s card: %.3f times the least bytes, in %lld launches\n", work->name,
           _i % 2 ? "small" : "large", ratio, (long long)card.launches);
    ck_assert_double_le(ratio, 1.05);
    ck_assert_double_ge(ratio, 0.25);
    ck_assert_int_gt(card.waits, 0);
    ck_assert_int_eq(card.drains, 1); /* for the answer */
    ck_assert(_i % 2 || !card.copy_launches);
    rig_free(&rig);
}

TEST(samples_within_a_frame_wait_on_the_card)
{
    struct rig rig = {0};
    card = LARGE;
    start(&rig, WORKS, MONITORED PROBED, "STAGE(monitor) { REDUCE(all, u(0,0,0)); REDUCE(most, u(0,0,0)); }");
    ck_assert(rig_frame(&rig, 500));
    card_forget();
    ck_assert(rig_frame(&rig, 500));
    ck_assert_int_ge((int64_t)rig.samples.count, 499);
    ck_assert_int_eq(card.drains, 1);
    rig_free(&rig);
}

TEST(launches_are_shorter_on_a_card_that_drives_a_display)
{
    int64_t largest[2];
    for (int displays = 0; displays < 2; displays++) {
        struct rig rig = {0};
        card = LARGE;
        card.drives_display = displays;
        start(&rig, &WORKS[1], "", "");
        run(&rig, 1);
        largest[displays] = card.largest_launch;
        rig_free(&rig);
    }
    ck_assert_int_lt(8 * largest[1], largest[0]);
}

/* A node gives a device blocks for up to 15/16 of its memory. */
TEST(blocks_that_fill_the_card_can_move)
{
    struct rig rig = {0};
    card = (struct card){.memory = 512 * MIB, .buffer_bytes = 128 * MIB, .is_hollow = true};
    ck_assert(rig_load(&rig,
                       "shape: [500, 600, 700]\nsteps: 9\nradius: 1\nboundary: periodic\nfields: {u: {}}\n"
                       "source: 'STAGE(update) { NEXT(u) = u(-1,0,1) + u(0,1,0); }'",
                       1));
    int64_t blocks = rig.plan->layout.blocks, fit = blocks * (card.memory * 15 / 16 / 8) / rig.plan->cells;
    for (int64_t first = 0; first + fit <= blocks; first += blocks / 37) {
        struct range range = {first, first + fit};
        while (layout_cells(&rig.plan->layout, range) * 8 > card.memory * 15 / 16)
            range.end--;
        ck_assert_msg(rig_command(&rig, 0, (struct work){WORK_OWN, range}, (struct bytes){0}, NULL), "%s",
                      rig.done.text);
    }
    ck_assert_int_le(card.most_held_bytes, card.memory);
    ck_assert_int_ge(card.most_held_bytes, card.memory * 7 / 8);
    rig_free(&rig);
}

/* The whole field would fit the card once, but not twice. */
TEST(with_verify_full_both_copies_fit_the_card)
{
    struct rig rig = {0};
    card = (struct card){.memory = 2400 * MIB, .buffer_bytes = 2 * GIB, .is_hollow = true};
    ck_assert(rig_load(&rig,
                       "shape: [500, 600, 700]\nsteps: 9\nradius: 1\nboundary: periodic\nfields: {u: {}}\n"
                       "verify: full\nsource: 'STAGE(update) { NEXT(u) = u(-1,0,1) + u(0,1,0); }'",
                       1));
    int64_t blocks = rig.plan->layout.blocks,
            fit = blocks * plan_cells_within(rig.plan, card.memory) / rig.plan->cells;
    for (int64_t first = 0; first + fit <= blocks; first += blocks / 37)
        ck_assert_msg(
            rig_command(&rig, 0, (struct work){WORK_OWN, {first, first + fit}}, (struct bytes){0}, NULL),
            "%s", rig.done.text);
    ck_assert_int_le(card.most_held_bytes, card.memory);
    rig_free(&rig);
}

TEST(a_monitor_needs_no_f64)
{
    struct rig rig = {0};
    double values[4];
    card.lacks_f64 = true;
    ck_assert_msg(
        rig_start(
            &rig,
            "shape: [3001]\nsteps: 9\nfields: {u: {}}\n"
            "monitor: {values: {all: sum, count: sum, most: max, least: min}}\nsource: |\n"
            "  STAGE(init) { NEXT(u) = I == 7 ? 0x1p-140 : (I % 2 ? 1 : -1) * ldexp(1.5, I / 2 % 120); }\n"
            "  STAGE(update) { }\n"
            "  STAGE(monitor) { REDUCE(all, I == 6 || I == 3000 ? 0 : u(0)); REDUCE(count, I);\n"
            "    REDUCE(most, CELL << 50 | 1025); REDUCE(least, fabs(u(0))); }\n",
            1) &&
            rig_sample(&rig, values, NULL),
        "%s", rig.done.text);
    ck_assert(values[0] == 0x1p-140 && values[1] == 3000 * 3001 / 2.0);
    ck_assert(values[2] == (double)((uint64_t)3000 << 50 | 1025) && values[3] == 0x1p-140);
    rig_free(&rig);
}

static bool loads(const char *keys, const char *value, const char *complaint)
{
    struct rig rig = {0};
    bool ok = rig_load(&rig,
                       pool_format(&rig.pool,
                                   "shape: [64]\nsteps: 9\nfields: {u: {}}\n%s\n"
                                   "source: 'STAGE(update) { real x = u(0); NEXT(u) = %s; }'",
                                   keys, value),
                       1);
    ck_assert_msg(ok || (rig.done.fault == FAULT_UNFIT && strstr(rig.done.text, complaint)), "%s",
                  rig.done.text);
    rig_free(&rig);
    return ok;
}

TEST(only_a_kernel_that_divides_floats_needs_exact_division)
{
    card.lacks_division = true;
    ck_assert(loads("", "exp(x) / 4 + 1.0 / 3 * (I / 3 + NI / (I + 1)) + fmax(x, 1)", ""));
    ck_assert(!loads("", "x / 3", "divides floats") && !loads("", "1.0 / x", "divides floats"));
    ck_assert(!loads("", "(x /= I)", "divides floats") && !loads("", "x * 1.0 / 3", "divides floats"));
    ck_assert(!loads("", "sqrt(x)", "for sqrt") && !loads("", "atan(x)", "for atan"));
    ck_assert(loads("math: fast", "sqrt(x) / 3", ""));
}

/* With GPU_PROGRAMS, it leaves the programs in that folder, for other compilers. */
TEST_ROUNDS(light_kernels_are_fused, 4)
{
    const char *folder = getenv("GPU_PROGRAMS");
    struct rig rig = {0};
    card = LARGE;
    start(&rig, &WORKS[_i], _i ? "" : MONITORED,
          _i ? "" : "STAGE(monitor) { REDUCE(all, u(0,0,0)); REDUCE(most, u(0,0,0)); }");
    run(&rig, 8);
    ck_assert_int_eq(card.fused_launches > 0, _i % 2 == 0);
    for (size_t n = 0; folder && n < card_programs.count; n++) {
        if (strstr(card_programs.at[n], "kernel void gn_survey"))
            continue;
        FILE *file = fopen(pool_format(&rig.pool, "%s/%s-%s.cl", folder, WORKS[_i].name,
                                       strstr(card_programs.at[n], "void gn_fused") ? "fused" : "stages"),
                           "w");
        ck_assert(file && fputs(card_programs.at[n], file) >= 0 && !fclose(file));
    }
    rig_free(&rig);
}

/* The NaN is gone a stage later, and another cell's mistake follows within the same launch. */
TEST(a_fused_launch_names_its_first_mistake)
{
    struct rig rig = {.options.always_fuses = true};
    ck_assert_msg(
        rig_start(&rig,
                  "shape: [40, 300]\nsteps: 99\nradius: 1\nboundary: clamp\nfields: {u: {}, v: {}}\n"
                  "stages: [{name: a, writes: [v]}, {name: b, writes: [u]}]\nsource: |\n"
                  "  STAGE(a) { NEXT(v) = STEP == 6 && I == 31 && J == 255 ? NAN : u(1,-1); }\n"
                  "  STAGE(b) { NEXT(u) = fmax(v(0,1), 1) + 1 / (int)(STEP - 7); }\n",
                  1),
        "%s", rig.done.text);
    ck_assert(!rig_frame(&rig, 12) && card.fused_launches > 1);
    ck_assert_msg(strstr(rig.done.text, "'v' is NaN at cell (31, 255) after STAGE(a)") &&
                      strstr(rig.done.text, "== 6"),
                  "%s", rig.done.text);
    rig_free(&rig);
}
