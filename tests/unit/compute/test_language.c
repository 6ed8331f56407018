/* The words of the kernel language, and the commands around frames. Tests of two rounds run on both drivers.
 */
#include "base/units.h"
#include "compute/driver/pace.h"
#include "os/clock.h"
#include "rig.h"
#include "unit.h"

#include <math.h>

#define EXPECT(rig, call) ck_assert_msg(call, "%s", (rig).done.text)

static const double *field_of(struct rig *rig, size_t field)
{
    return rig_read(rig, &rig->plan->state, field);
}

static float philox(uint32_t cell, uint32_t position, uint32_t step, uint32_t draw, uint64_t seed)
{
    uint32_t words[4] = {cell, position << 16, step, draw}, key[2] = {(uint32_t)seed, (uint32_t)(seed >> 32)};
    for (int round = 0; round < 10; round++, key[0] += 0x9E3779B9, key[1] += 0xBB67AE85) {
        uint64_t a = words[0] * 0xD2511F53ULL, b = words[2] * 0xCD9E8D57ULL;
        const uint32_t next[4] = {(uint32_t)(b >> 32) ^ words[1] ^ key[0], (uint32_t)b,
                                  (uint32_t)(a >> 32) ^ words[3] ^ key[1], (uint32_t)a};
        memcpy(words, next, sizeof words);
    }
    return (float)(words[0] >> 8) * 0x1p-24F;
}

TEST_ROUNDS(arithmetic_and_random_numbers_have_the_hosts_bits, 2)
{
    enum { SIDE = 50, CELLS = SIDE * SIDE, STEPS = 6 };
    const uint64_t seed = ((uint64_t)1 << 32) + 7;
    struct rig rig = {.table = (double[]){0.5, 0.25, 2, 3, 0.1, 5, 6, 7}};
    rig_use_driver(_i);
    ck_assert(philox(0, 0, 0, 0, 0) ==
              (0x6627E8D5 >> 8) * 0x1p-24F); /* the generator's published first word */
    EXPECT(
        rig,
        rig_start(
            &rig,
            "shape: [50, 50]\nsteps: 9\nseed: 4294967303\nradius: 1\nboundary: periodic\nfields: {u: {}}\n"
            "params: {alpha: 0.3, turns: {type: i32, value: 2}}\ntables: {w: {from: table.npy, type: f32}}\n"
            "source: |\n"
            "  real damp(real I) { real x[turns]; for (int n = 0; n < turns; n++) x[n] = I * alpha; return "
            "x[1]; }\n"
            "  STAGE(init) { NEXT(u) = RANDOM(0); }\n"
            "  real weight(void) { real w = w((STEP + J) % LEN(w)); return w; }\n"
            "  real noise(int STEP) { real CELL = RANDOM(STEP); return CELL; }\n"
            "  STAGE(update) {\n"
            "    NEXT(u) = sqrt(damp(u(1,-1)) + 0.1 * u(0,0) * M_PI) / weight() + noise(3);\n"
            "  }\n",
            2));
    EXPECT(rig, rig_frame(&rig, STEPS));
    static float u[2][CELLS];
    for (uint32_t cell = 0; cell < CELLS; cell++)
        u[0][cell] = philox(cell, 0, 0, 0, seed);
    for (uint32_t step = 0; step < STEPS; step++) {
        for (uint32_t cell = 0; cell < CELLS; cell++) {
            const float *old = u[step % 2];
            float far = old[(cell / SIDE + 1) % SIDE * SIDE + (cell + SIDE - 1) % SIDE];
            u[1 - step % 2][cell] = sqrtf(far * 0.3F + 0.1F * old[cell] * (float)M_PI) /
                                        (float)rig.table[(step + cell % SIDE) % 8] +
                                    philox(cell, 1, step, 3, seed);
        }
    }
    const double *got = field_of(&rig, 0);
    for (int cell = 0; cell < CELLS; cell++)
        ck_assert_double_eq(got[cell], u[STEPS % 2][cell]);
    rig_free(&rig);
}

TEST_LONG(both_drivers_give_the_same_bits_for_the_engines_functions, 1)
{
    static const char yaml[] =
        "shape: [3000]\nsteps: 9\nfields: {x: {components: 2}, y: {type: f64}}\nsource: |\n"
        "  STAGE(update) {\n    real a = 0.01 * (I + 1);\n"
        "    NEXT(x)[0] = exp(-a) + log(a) + sin(a);\n    NEXT(x)[1] = pow(a, 2.5) * cos(a) * tanh(a);\n"
        "    NEXT(y) = exp((double)a);\n  }\n";
    struct rig rigs[2] = {0};
    for (int n = 0; n < 2; n++) {
        rig_use_driver(n);
        EXPECT(rigs[n], rig_start(&rigs[n], yaml, 1) && rig_frame(&rigs[n], 1));
    }
    const double *x = field_of(&rigs[0], 0), *y = field_of(&rigs[0], 1), a = 0.01F * 100;
    ck_assert_mem_eq(x, field_of(&rigs[1], 0), 6000 * sizeof *x);
    ck_assert_mem_eq(y, field_of(&rigs[1], 1), 3000 * sizeof *y);
    ck_assert_double_eq_tol(x[99], exp(-a) + log(a) + sin(a), 1e-6);
    ck_assert_double_eq_tol(x[3099], pow(a, 2.5) * cos(a) * tanh(a), 1e-6);
    ck_assert_double_eq_tol(y[99], exp(a), 1e-15);
    rig_free(&rigs[0]);
    rig_free(&rigs[1]);
}

TEST_ROUNDS(monitors_are_exact_and_feed_the_kernel, 2)
{
    struct rig rig = {0};
    rig_use_driver(_i);
    EXPECT(rig, rig_start(&rig,
                          "shape: [4000]\nsteps: 9\ntype: f64\nfields: {u: {}}\nscalars: {t: {value: 1}}\n"
                          "monitor: {every: 2, values: {total: sum, min: min, top: max, none: max}}\n"
                          "output: {probes: {p: {field: u, points: [[3999], [2]], every: 2}}, "
                          "views: {v: {field: u, at: ['5::7'], every: 2}}}\n"
                          "source: |\n"
                          "  STAGE(init) { NEXT(u) = I; }\n"
                          "  real raised(void) { return u(0) + MONITOR(top) + t; }\n"
                          "  STAGE(update) { NEXT(u) = raised(); }\n"
                          "  STAGE(control) { NEXT(t) = 2 * t; }\n"
                          "  STAGE(monitor) {\n"
                          "    real big = I % 3 ? 1.7e308 : I * 1e20;\n"
                          "    REDUCE(total, I >= 3000 ? 0x1p-1074 : I < 1500 ? big : I % 3 ? -big : -((2997 "
                          "- I) * 1e20));\n"
                          "    if (I > 10) REDUCE(min, u(0));\n    REDUCE(top, u(0));\n  }\n",
                          2));
    double values[4], probes[2];
    EXPECT(rig, rig_sample(&rig, values, probes));
    ck_assert(values[0] == 1000 * 0x1p-1074 && values[1] == 11 && values[2] == 3999 &&
              values[3] == -INFINITY);
    for (int e = 0; e < rig.count; e++)
        EXPECT(rig, rig_command(&rig, e, (struct work){WORK_FEED, .values = values, .values_count = 4},
                                (struct bytes){0}, NULL));
    /* The first engine gives up its blocks and takes them back, so the numbers must travel with them. */
    int64_t blocks = rig.plan->layout.blocks;
    EXPECT(rig, rig_frame(&rig, 1) && rig_split(&rig, (int64_t[]){0, 0, blocks}) &&
                    rig_split(&rig, (int64_t[]){0, 1, blocks}) && rig_frame(&rig, 1) &&
                    rig_sample(&rig, values, probes));
    double added = 2 * 3999 + 1 + 2;
    ck_assert(probes[0] == 3999 + added && probes[1] == 2 + added && rig.done.samples->scalars[0] == 4);
    const double *view = rig_read(&rig, &rig.plan->views[0], 0);
    for (int n = 0; n < rig.plan->views[0].slice.count[2]; n++)
        ck_assert_double_eq(view[n], 5 + 7 * n + added);
    rig_free(&rig);
}

TEST_ROUNDS(stages_may_repeat_names_may_be_short_and_loops_long, 2)
{
    struct rig rig = {0};
    rig_use_driver(_i);
    EXPECT(rig, rig_start(&rig,
                          "shape: [3]\nsteps: 1\ntype: i32\nfields: {X: {value: 1}, push: {}}\n"
                          "stages: [kick, X, kick]\nsource: |\n"
                          "  #define SIDE 100\n"
                          "  STAGE(kick) { NEXT(X) = 2 * X(0) + (int)(64 * RANDOM(0)); }\n"
                          "  STAGE(X) {\n    for (int p = 0; p < SIDE; p++)\n"
                          "      for (int q = 0; q < SIDE; q++) NEXT(X) += (p * q + I) % 7 == 9 * I;\n  }\n",
                          1) &&
                    rig_frame(&rig, 1));
    int multiples_of_7 = 100 * 100 - 85 * 85, kicked = 2 + (int)(64 * philox(0, 1, 0, 0, 0));
    ck_assert_double_eq(field_of(&rig, 0)[0],
                        2 * (kicked + multiples_of_7) + (int)(64 * philox(0, 3, 0, 0, 0)));
    rig_free(&rig);
}

/* Both drivers turn these axes. The last is shorter than the radius, so its mirrors repeat. */
TEST_ROUNDS(an_antisymmetric_edge_negates_zeros_and_the_corners_of_earlier_axes, 2)
{
    enum { ROWS = 40, LAST = ROWS - 1 };
    struct rig rig = {0};
    rig_use_driver(_i);
    EXPECT(rig, rig_start(&rig,
                          "shape: [40, 1]\nsteps: 1\nradius: [1, 3]\n"
                          "boundary: [[7, antisymmetric], [antisymmetric, 9]]\n"
                          "fields: {out: {components: 5}, u: {constant: true}, v: {type: i8, value: -128, "
                          "constant: true}}\n"
                          "source: |\n"
                          "  STAGE(init) { NEXT(u) = I; }\n"
                          "  STAGE(update) {\n"
                          "    NEXT(out)[0] = u(0,-1); NEXT(out)[1] = u(-1,-2); NEXT(out)[2] = u(1,-3);\n"
                          "    NEXT(out)[3] = u(1,1); NEXT(out)[4] = v(0,-1);\n"
                          "  }\n",
                          1) &&
                    rig_frame(&rig, 1));
    const double *out = field_of(&rig, 0);
    for (int i = 0; i < ROWS; i++) {
        const double wanted[] = {-(double)i, i ? i - 1 : 7, i < LAST ? -(i + 1) : LAST, 9, -128};
        for (size_t q = 0; q < COUNT_OF(wanted); q++) {
            double got = out[q * ROWS + (size_t)i];
            ck_assert_msg(got == wanted[q] && !signbit(got) == !signbit(wanted[q]), "out[%d, %zu] is %g", i,
                          q, got);
        }
    }
    rig_free(&rig);
}

TEST(common_kinds_of_stage_vectorise)
{
    struct rig rig = {.table = (double[8]){0}};
    rig_use_driver(0);
    EXPECT(
        rig,
        rig_load(
            &rig,
            "shape: [8, 8, 64]\nsteps: 1\nradius: 1\nboundary: 0\ntables: {w: {from: table.npy, type: f32}}\n"
            "fields: {u: {boundary: antisymmetric}, a: {type: i32}, c: {type: u8}, f: {components: 19}}\n"
            "stages: [{name: helpers, writes: [a]}, {name: lattice, writes: [f]}, {name: early, writes: "
            "[u]},\n"
            "         {name: life, writes: [c]}, {name: search, writes: [u]}]\n"
            "source: |\n"
            "  uint once(uint x) { x ^= x << 13; x ^= x >> 17; return x ^ (x << 5); }\n"
            "  uint four(uint x) { return once(once(once(once(x)))); }\n"
            "  STAGE(helpers) { NEXT(a) = four(four(four(four(a(1,-1,1))))) ^ (uint)STEP; }\n"
            "  constant int X[19] = {0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1};\n"
            "  STAGE(lattice) {\n    real g[19], rho = 0;\n"
            "    for (int q = 0; q < 19; q++) rho += g[q] = K - X[q] < 0 ? f(0,0,0,18 - q) : f(0,q % "
            "2,-X[q],q);\n"
            "    for (int q = 0; q < 19; q++) NEXT(f)[q] = g[q] / rho;\n  }\n"
            "  real slope(FIELD f) { return f(0,0,1) - f(0,0,0) * w(K % 8); }\n"
            "  real curve(FIELD f) { return slope(f) - slope(SHIFT(f, 0, 0, -1)); }\n"
            "  STAGE(early) {\n    if (K == 0 || K == NK - 1) return;\n"
            "    NEXT(u) = max(exp(u(0,0,1)), sqrt(fabs(u(1,0,0) + curve(u)))) + RANDOM(0) + w(c(0,0,0));\n  "
            "}\n"
            "  STAGE(life) { int n = c(0,0,1) + c(0,1,0); NEXT(c) = n == 3 || (n == 2 && c(0,0,0)); }\n"
            "  STAGE(search) { real x = u(0,0,0); while (x < 5) x = x * x + 1; NEXT(u) = x; }\n",
            1));
    ck_assert_str_eq(rig.done.text, "");
    const char *report = engine_vectorisation_report(rig.engines[0], &rig.pool);
    ck_assert_msg(strstr(report, "STAGE(search) runs unvectorised") == report && !strchr(report, '\n'), "%s",
                  report);
    rig_free(&rig);
}

TEST_LONG(a_job_that_has_run_here_before_starts_tuned, 1)
{
    static const char yaml[] =
        "{shape: [5000], steps: 9, fields: {u: {}}, source: 'STAGE(update) { NEXT(u) += %d; }'}";
    struct rig first = {0}, second = {0}, never_run = {0};
    rig_use_driver(0);
    EXPECT(first, rig_start(&first, pool_format(&first.pool, yaml, 0), 1));
    for (int frame = 0; frame < 16; frame++)
        EXPECT(first, rig_frame(&first, 100));
    EXPECT(second, rig_load(&second, pool_format(&first.pool, yaml, 0), 1));
    EXPECT(never_run, rig_load(&never_run, pool_format(&first.pool, yaml, 1), 1));
    ck_assert_double_ne(second.done.pass_cost, never_run.done.pass_cost);
    rig_free(&first);
    rig_free(&second);
    rig_free(&never_run);
}

static void count_call(void *context)
{
    ++*(atomic_int *)context;
}

TEST(a_limited_worker_rests_and_shows_that_it_lives)
{
    atomic_int signs = 0;
    struct rig rig = {.options = {.cpu_share = 0.01, .alive = count_call, .context = &signs}};
    rig_use_driver(0);
    EXPECT(rig, rig_start(&rig,
                          "{shape: [64, 1024], steps: 9, math: fast, fields: {u: {}}, "
                          "source: 'STAGE(update) { NEXT(u) = cos(u(0,0)); }'}",
                          1));
    int64_t began_us = clock_awake(), busy_us = 0, last_us = 0;
    for (signs = 0; atomic_load(&signs) < 2; busy_us += last_us) {
        EXPECT(rig, rig_command(&rig, 0, (struct work){WORK_INNER, .inner_share = 1, .steps = 20},
                                (struct bytes){0}, NULL));
        ck_assert_int_gt(rig.done.busy_us, 0);
        last_us = rig.done.busy_us;
        EXPECT(rig, rig_command(&rig, 0, (struct work){WORK_OUTER}, (struct bytes){0}, NULL));
    }
    /* Only a lower bound, which no load on the machine can break. The last frame's rest is still owed. */
    ck_assert_int_ge(clock_awake() - began_us, (busy_us - last_us) / 2);
    ck_assert_double_eq_tol(field_of(&rig, 0)[0], 0.739085, 1e-3);
    rig_free(&rig);
}

TEST(devices_are_listed_with_a_speed)
{
    struct pool pool = {0};
    struct device *devices;
    size_t count;
    struct error error;
    struct device_options options = {
        .cache_dir = getenv("ENGINE_TEST_CACHE"), .threads = 1, .memory = 64 * MIB};
    ck_assert(engine_list_devices(&options, &pool, &devices, &count, &error));
    ck_assert(count > 0 && *devices[0].name && devices[0].nominal > 0 && devices[0].memory == 64 * MIB);
    options.device_index = (int64_t)count;
    ck_assert_ptr_null(engine_create(&options, &error));
    ck_assert_ptr_nonnull(strstr(error.text, "--list-devices"));
    pool_free(&pool);
}

/* Every device pauses to look at itself at this step, however fast it is. */
enum { ROUND_STEP = 1 << 30 };

TEST(rehearsals_leave_the_state_as_it_is)
{
    static const char yaml[] = "shape: [40, 50, 100]\nsteps: 2000000000\nradius: 1\nboundary: "
                               "periodic\nfields: {u: {}, t: {}}\nscalars: {n: 0}\n"
                               "stages: [{name: a, writes: [t]}, {name: b, writes: [u]}]\nsource: "
                               "'STAGE(init) { NEXT(u) = RANDOM(0); }\n"
                               "  STAGE(a) { NEXT(t) = u(1,0,0) + u(0,-1,1); } STAGE(b) { NEXT(u) = 0.5 * "
                               "t(-1,1,0) + n; } STAGE(control) { NEXT(n) = n + 1; }'\n";
    struct rig rigs[2] = {0};
    rig_use_driver(0);
    for (int tunes = 0; tunes < 2; tunes++) {
        struct rig *rig = &rigs[tunes];
        rig->options.cache_bytes = 16 << 10;
        EXPECT((*rig), rig_start(rig, yaml, 2));
        for (int frame = 0; frame < 8; frame++) {
            rig->step = tunes ? ROUND_STEP : 0;
            EXPECT((*rig), frame % 2 ? rig_frame(rig, 5) : rig_thin_frame(rig, 3));
        }
    }
    for (size_t field = 0; field < 2; field++) {
        const void *tuned = rig_read(&rigs[0], &rigs[0].plan->state, field);
        const void *plain = rig_read(&rigs[1], &rigs[1].plan->state, field);
        ck_assert(!memcmp(tuned, plain, sizeof(double[40][50][100])));
    }
    rig_free(&rigs[0]);
    rig_free(&rigs[1]);
}

/* The kernel stands in for a CPU that is slow with denormals: it takes a thousand times as long from step 100
 * on. */
TEST_LONG(denormals_are_blamed_for_a_slowdown_only_if_they_are_there_and_the_cpu_minds_them, 1)
{
    static const char yaml[] = "{shape: [100, 1000], steps: 2000000000, params: {tiny: %s}, fields: {u: {}, "
                               "v: {}}, source: 'STAGE(update) {\n"
                               "  uint x = CELL; int n = 0; while (n++ < (STEP < 100 ? 0 : 1000)) x = x * x "
                               "+ 1; NEXT(v) = x; NEXT(u) = tiny; }'}";
    for (int round = 0; round < 3; round++) {
        struct rig rig = {.options.denormal_slowdown = round == 1 ? 1 : 50};
        rig_use_driver(0);
        EXPECT(rig, rig_start(&rig, pool_format(&rig.pool, yaml, round == 2 ? "1e-30" : "1e-40"), 1));
        for (int frame = 0; frame < 10; frame++) {
            rig.step = frame < 8 ? 0 : ROUND_STEP;
            EXPECT(rig, rig_frame(&rig, 1));
        }
        ck_assert_int_eq(rig.done.denormal_share > 0.5, round == 0);
        rig_free(&rig);
    }
}
