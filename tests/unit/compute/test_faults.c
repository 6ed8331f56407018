/* What goes wrong in a kernel, or in a command, gets its kind, its step and words that help. */
#include "base/units.h"
#include "rig.h"
#include "unit.h"

static void expect_fault(const struct rig *rig, enum fault_kind kind, const char *words)
{
    ck_assert_msg(rig->done.fault == kind && strstr(rig->done.text, words),
                  "wanted fault %d with \"%s\", got %d: %s", kind, words, (int)rig->done.fault,
                  rig->done.text);
}

TEST(compile_errors_name_the_users_line_and_the_rule)
{
    struct rig rig = {0};
    ck_assert(
        !rig_load(&rig,
                  "shape: [9]\nsteps: 1\nfields: {u: {}, v: {}, k: {constant: true}}\nscalars: {t: 0}\n"
                  "stages: [{name: update, reads: [u, k]}, {name: other, reads: [u]}]\nsource: |\n"
                  "  void outside(void) { NEXT(u) = 0; } real late(FIELD), get(void);\n"
                  "  STAGE(update) {\n    NEXT(u) = nonesuch;\n    NEXT(k) = 1;\n    NEXT(u) = v(0);\n"
                  "    NEXT(u) = k[0];\n    NEXT(u) = max(u(0), 0);\n    NEXT(u(1)) = 0;\n    u(0) = 1;\n"
                  "  }\n"
                  "  STAGE(other) { NEXT(u) = late(u); }\n"
                  "  STAGE(control) { NEXT(t) = get(); }\n"
                  "  real late(FIELD f) { return f(0) + get(); }\n"
                  "  real get(void) { return v(0); }\n",
                  1));
    expect_fault(&rig, FAULT_COMPILE, "job.yaml:7: error: NEXT and REDUCE work in the body of a STAGE");
    expect_fault(&rig, FAULT_COMPILE, "job.yaml:9: error: use of undeclared identifier 'nonesuch'");
    expect_fault(&rig, FAULT_COMPILE, "job.yaml:10: error: STAGE(update) may not write 'k'");
    expect_fault(&rig, FAULT_COMPILE, "job.yaml:11: error: STAGE(update) may not read 'v'");
    expect_fault(&rig, FAULT_COMPILE,
                 "job.yaml:12: error: 'k' is a field; read it with round brackets, as in k(0)");
    expect_fault(&rig, FAULT_COMPILE, "job.yaml:13: error: max needs arguments of one type");
    expect_fault(&rig, FAULT_COMPILE, "job.yaml:14: error: NEXT takes a field's name alone");
    expect_fault(&rig, FAULT_COMPILE, "job.yaml:15: error: expression is not assignable; a cell gets");
    expect_fault(&rig, FAULT_COMPILE, "job.yaml:17: error: STAGE(other) may not read 'v'");
    expect_fault(&rig, FAULT_COMPILE,
                 "job.yaml:18: error: STAGE(control) runs for no cell, so it cannot read 'v'");
    ck_assert_msg(!strstr(rig.done.text, "gn_"), "%s", rig.done.text);
    rig_free(&rig);
}

TEST(habits_from_c_and_python_get_their_remedy)
{
    struct rig rig = {0};
    ck_assert(
        !rig_load(&rig,
                  "shape: [9]\nsteps: 1\nfields: {u: {}}\nparams: {alpha: 1}\nscalars: {t: 0}\nsource: |\n"
                  "  STAGE(update) {\n    NEXT(u) = i;\n    NEXT(u) = alhpa;\n    NEXT(u) = rand();\n"
                  "    NEXT(u) = PI;\n    NEXT(u) = u(0)**2;\n    NEXT(u) = 2(u(0));\n    t = 1;\n"
                  "    NEXT(u) = nu;\n  STAGE(control) { NEXT(t) = 1; }\n",
                  1));
    static const char *const remedies[] = {
        "'i'; did you mean 'I'?",
        "did you mean 'alpha'?",
        ":10: error: OpenCL C has no rand; RANDOM(0)",
        "write M_PI",
        ":12: error: C has no **",
        "is a * missing",
        "NEXT(t) = ...",
        "'nu'; declare it",
        ":16: error: a } is missing",
    };
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        expect_fault(&rig, FAULT_COMPILE, remedies[i]);
    rig_free(&rig);
}

TEST(a_read_needs_an_offset_for_each_axis)
{
    struct rig rig = {0};
    ck_assert(!rig_load(
        &rig, "{shape: [9, 9], steps: 1, fields: {u: {}}, source: 'STAGE(update) { NEXT(u) = u(0); }'}", 1));
    expect_fault(&rig, FAULT_COMPILE,
                 "job.yaml:1: error: too few arguments; a field takes an offset for each axis");
    rig_free(&rig);
}

TEST_ROUNDS(the_earliest_fault_of_a_frame_is_named, 2)
{
    static const struct {
        int64_t from_step, fault_step;
        enum fault_kind kind;
        const char *words;
    } cases[] = {
        {0, 3, FAULT_BAD_READ, "reads 'heat' past its radius of 1 on axis 1 at step 3: it needs radius 3"},
        {10, 12, FAULT_BAD_READ, "outside table 'w' at step 12; keep the index from 0 to 7"},
        {20, 24, FAULT_BAD_READ, "components of 'f' at step 24"},
        {30, 37, FAULT_NOT_FINITE,
         "field 'heat' is NaN at cell (11, 23) after STAGE(update) in the step with STEP == 37"},
        {40, 41, FAULT_NOT_FINITE, "field 'f', component 1, is infinite at cell (39, 0)"},
        {50, 55, FAULT_BAD_READ, "STAGE(control) reads outside table 'w' at step 55"},
        {60, 61, FAULT_BAD_READ, "outside table 'box' on axis 1 at step 61; keep the index from 0 to 2"},
        {70, 71, FAULT_BAD_READ, "outside table 'box' on axis 2 at step 71; keep the index from 0 to 3"},
    };
    struct rig rig = {.table = (double[8]){0}};
    rig_use_driver(_i);
    ck_assert_msg(
        rig_load(&rig,
                 "shape: [40, 40]\nsteps: 99\nradius: 1\nboundary: clamp\n"
                 "tables: {w: {from: table.npy}, box: {from: box.npy}}\n"
                 "fields: {heat: {value: 1}, f: {components: 2}}\nscalars: {t: {value: 0}}\nsource: |\n"
                 "  STAGE(control) { NEXT(t) = w(STEP == 55 ? -1 : 0); }\n"
                 "  STAGE(update) {\n"
                 "    NEXT(heat) = 0.5 * (heat(1,0) + heat(0, STEP >= 3 && STEP < 9 && I == 5 ? -(int)STEP : "
                 "-1));\n"
                 "    NEXT(f)[STEP == 24 && J == 39 ? 2 : 0] = w(STEP == 12 ? J : 0);\n"
                 "    NEXT(f)[0] += box(0, STEP == 61 ? 3 : 0, 0) + box(1, 1, STEP == 71 ? -1 : 0);\n"
                 "    if (STEP == 37 && I == 11 && J == 23) NEXT(heat) = sqrt(-heat(0,0));\n"
                 "    if (STEP == 41 && CELL == 39 * 40) NEXT(f)[1] = 1 / t;\n  }\n",
                 1),
        "%s", rig.done.text);
    for (size_t n = 0; n < COUNT_OF(cases); n++) {
        ck_assert_msg(rig_init(&rig), "%s", rig.done.text);
        rig.step = cases[n].from_step;
        ck_assert(!rig_frame(&rig, 10));
        ck_assert(!rig_command(&rig, 0, (struct work){WORK_SAMPLE}, (struct bytes){0}, NULL)); /* it stays */
        expect_fault(&rig, cases[n].kind, cases[n].words);
        ck_assert_int_eq(rig.done.fault_step, cases[n].fault_step);
    }
    rig_free(&rig);
}

/* The skin meets its fault first, while a GPU's interior has several passes to go. */
TEST_ROUNDS(a_thin_frame_names_the_interiors_earlier_fault, 2)
{
    struct rig rig = {0};
    rig_use_driver(_i);
    ck_assert_msg(
        rig_start(&rig,
                  "shape: [64, 64]\nsteps: 9\nradius: 1\nboundary: clamp\nfields: {u: {}}\nsource: |\n"
                  "  STAGE(update) {\n    NEXT(u) = u(-1,0) + u(1,0);\n"
                  "    if (STEP == 2 || (STEP == 1 && CELL == 0)) NEXT(u) = NAN;\n  }\n",
                  2),
        "%s", rig.done.text);
    ck_assert(!rig_thin_frame(&rig, 5));
    expect_fault(&rig, FAULT_NOT_FINITE, "at cell (0, 0) after STAGE(update) in the step with STEP == 1");
    ck_assert_int_eq(rig.done.fault_step, 1);
    rig_free(&rig);
}

TEST(a_first_value_must_be_finite_unless_allowed)
{
    for (int allowed = 0; allowed < 2; allowed++) {
        struct rig rig = {0};
        const char *yaml =
            pool_format(&rig.pool,
                        "{shape: [9], steps: 1, allow_nan: %s, fields: {u: {}}, "
                        "source: 'STAGE(init) { if (I == 4) NEXT(u) = NAN; } STAGE(update) { }'}",
                        allowed ? "true" : "false");
        ck_assert_int_eq(rig_start(&rig, yaml, 1) && rig_frame(&rig, 2), allowed);
        if (!allowed)
            expect_fault(&rig, FAULT_NOT_FINITE, "'u' is NaN at cell (4) after STAGE(init)");
        rig_free(&rig);
    }
}

TEST(commands_that_make_no_sense_are_refused)
{
    struct rig rig = {.options.memory = MIB};
    struct box outside = {{0, 0, 0}, {1, 1, 1 << 30}}, first = {{0, 0, 0}, {1, 1, 1}};
    const struct work commands[] = {
        {WORK_OWN, {0, 1 << 30}},
        {WORK_INIT, {0, 2}},
        {WORK_IMPORT, {0, 1}, {0, 1}},
        {WORK_EXPORT, {0, 1}, .series = SERIES_STATE},
        {WORK_EXPORT, {0, 1}, .series = 99},
        {WORK_PACK, .parts = &(struct halo_part){outside, .components = 1}, .parts_count = 1, .steps = 1},
        {WORK_PACK, .parts = &(struct halo_part){first, .components = 1}, .parts_count = 1, .steps = 1},
        {WORK_HALO, .parts = &(struct halo_part){first, .components = 1}, .parts_count = 1, .steps = 1},
        {WORK_INNER},
        {WORK_OUTER},
        {WORK_FEED, .values = (double[]){1}, .values_count = 1},
        {WORK_LOAD},
        {99},
    };
    ck_assert(rig_load(&rig,
                       "{shape: [1000000], steps: 1, radius: 1, boundary: 0, fields: {u: {}}, "
                       "source: 'STAGE(update) { }'}",
                       1));
    ck_assert(!rig_init(&rig));
    expect_fault(&rig, FAULT_UNFIT, "may use only");
    for (size_t n = 0; n < COUNT_OF(commands); n++) {
        ck_assert(rig_command(&rig, 0, (struct work){WORK_OWN, {0, 1}}, (struct bytes){0}, NULL));
        ck_assert_msg(!rig_command(&rig, 0, commands[n], (struct bytes){0}, NULL), "command %zu was taken",
                      n);
        expect_fault(&rig, FAULT_CRASH, "cannot carry out");
    }
    rig_free(&rig);
}

TEST_ROUNDS(owning_again_forgets_a_frame_that_is_half_done, 2)
{
    struct rig rig = {0};
    rig_use_driver(_i);
    ck_assert(rig_start(
        &rig, "{shape: [5000], steps: 9, fields: {u: {}}, source: 'STAGE(update) { NEXT(u) += 1; }'}", 1));
    ck_assert(rig_command(&rig, 0, (struct work){WORK_INNER, .steps = 700}, (struct bytes){0}, NULL));
    ck_assert(rig_split(&rig, (int64_t[]){0, rig.plan->layout.blocks}) && rig_frame(&rig, 1000));
    ck_assert_double_eq(rig_read(&rig, &rig.plan->state, 0)[4999], 1000);
    rig_free(&rig);
}
