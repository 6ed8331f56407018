/* What the compiler proves about kernels, and what follows for their halos and their memory. */
#include "base/units.h"
#include "rig.h"
#include "unit.h"

static const char HEAD[] = "shape: [16, 16, 32]\nsteps: 99\nradius: 2\nboundary: 0\n";

static const char *describe(struct reads reads, struct pool *pool)
{
    const struct border *b = &reads.border;
    return !reads.any ? "-"
                      : pool_format(pool, "%d:%d %d:%d %d:%d", (int)-b->below[0], (int)b->above[0],
                                    (int)-b->below[1], (int)b->above[1], (int)-b->below[2], (int)b->above[2]);
}

/* For each component, in the order of the fields' names, the offsets that one step depends on; then those
 * that the monitor reads. */
static void expect(const char *yaml, const char *step, const char *monitor)
{
    struct rig rig = {0};
    rig_use_driver(0);
    ck_assert_msg(rig_load(&rig, pool_format(&rig.pool, "%s%s", HEAD, yaml), 1), "%s", rig.done.text);
    const char *of_step = "", *of_monitor = "";
    for (size_t c = 0; c < rig.footprint->components_count; c++) {
        const struct component *component = &rig.footprint->components[c];
        of_step =
            pool_format(&rig.pool, "%s%s%s", of_step, c ? ", " : "", describe(component->step, &rig.pool));
        of_monitor = pool_format(&rig.pool, "%s%s%s", of_monitor, c ? ", " : "",
                                 describe(component->monitor, &rig.pool));
    }
    ck_assert_str_eq(of_step, step);
    if (monitor)
        ck_assert_str_eq(of_monitor, monitor);
    rig_free(&rig);
}

TEST(offsets_are_found_through_macros_tables_loops_and_branches)
{
    expect("fields: {f: {components: 3}, solid: {type: u8, constant: true}, unused: {constant: true}}\n"
           "monitor: {every: 100, values: {m: max}}\n"
           "source: |\n"
           "  constant int C[3] = {0, 1, -1}, OPPOSITE[3] = {0, 2, 1};\n"
           "  #define FROM(name, q) name##olid(-C[q], 0, 0)\n"
           "  STAGE(update) { for (int q = 0; q < 3; q++) NEXT(f)[q] = FROM(s, q) ? f(0,0,0,OPPOSITE[q]) : "
           "f(-C[q],0,0,q); }\n"
           "  STAGE(monitor) { REDUCE(m, f(0,2,0,1)); }\n",
           "0:0 0:0 0:0, -1:0 0:0 0:0, 0:1 0:0 0:0, -1:1 0:0 0:0, -", "-, 0:0 2:2 0:0, -, -, -");
}

TEST(offsets_are_found_through_helpers_and_shifts)
{
    expect(
        "fields: {a: {}, b: {}, c: {components: 2}, k: {constant: true}, wind: {}}\n"
        "source: |\n"
        "  real flux(FIELD a) { return a(0,0,0) * a(1,0,0); }\n"
        "  real change(FIELD f) { return flux(f) - flux(SHIFT(SHIFT(f, -1, 0, 0), 0, 1, 0)) + k(0,0,-2); }\n"
        "  real pull(const FIELD f, int q) { return f(0,0,q + 1,q); }\n"
        "  STAGE(update) {\n"
        "    NEXT(a) = change(a); NEXT(b) = flux(b);\n"
        "    for (int q = 0; q < 2; q++) NEXT(c)[q] = pull(c, q);\n"
        "    NEXT(wind) = flux(SHIFT(wind, 0, 0, wind(0,0,0) > 0 ? -1 : 0));\n"
        "  }\n",
        "-1:1 0:1 0:0, 0:1 0:0 0:0, 0:0 0:0 1:1, 0:0 0:0 2:2, 0:0 0:0 -2:-2, 0:1 0:0 -1:0", NULL);
}

TEST(a_rare_branch_counts_and_a_computed_offset_counts_as_all_that_it_can_be)
{
    expect(
        "fields: {rare: {}, upwind: {}, free: {}, some: {components: 2}, at: {type: i32, constant: true}}\n"
        "source: |\n"
        "  STAGE(update) {\n"
        "    NEXT(rare) = rare(-1,0,0);\n"
        "    if (STEP == 123456 && I == 3) NEXT(rare) = rare(0,2,0);\n"
        "    NEXT(upwind) = upwind(0,0,upwind(0,0,0) > 0 ? -1 : 0);\n"
        "    NEXT(free) = free(0,at(0,0,0),0);\n"
        "    NEXT(some)[0] = NEXT(some)[1] = some(1,0,0,at(0,0,0));\n"
        "  }\n",
        "0:0 0:0 0:0, 0:0 -2:2 0:0, -1:0 0:2 0:0, 0:1 0:0 0:0, 0:1 0:0 0:0, 0:0 0:0 -1:0", NULL);
}

TEST(stages_compose_and_a_value_that_is_always_replaced_is_not_needed)
{
    expect("fields: {u: {}, flux: {}, wall: {boundary: [reflect, 0, [0, antisymmetric]]}}\n"
           "stages: [{name: a, writes: [flux]}, {name: b, writes: [u, wall]}]\n"
           "source: |\n"
           "  STAGE(a) { NEXT(flux) = u(1,0,0) - u(0,0,0); }\n"
           "  STAGE(b) { NEXT(u) += flux(0,0,0) - flux(-1,0,0); NEXT(wall) = wall(1,1,1); }\n",
           "-, -1:1 0:0 0:0, -1:1 0:1 -1:1", NULL);
}

TEST(a_value_that_a_branch_may_leave_is_needed)
{
    expect("fields: {u: {}, flux: {}}\nstages: [{name: a, writes: [flux]}, {name: b, writes: [u]}]\n"
           "source: |\n"
           "  STAGE(a) { if (STEP % 1000 == 999) return; NEXT(flux) = u(1,0,0); }\n"
           "  STAGE(b) { NEXT(u) = flux(-1,0,0); }\n",
           "-1:0 0:0 0:0, 0:1 0:0 0:0", NULL);
}

/* Two generations of both fields would take 4 MiB. */
TEST_ROUNDS(a_field_whose_old_values_are_not_needed_has_one_generation, 2)
{
    struct rig rig = {.options.memory = 3 * MIB};
    rig_use_driver(_i);
    ck_assert_msg(
        rig_start(&rig,
                  "shape: [64, 64, 64]\nsteps: 9\nradius: 1\nboundary: periodic\nfields: {u: {}, v: {}}\n"
                  "stages: [{name: a, writes: [v]}, {name: b, writes: [u]}]\n"
                  "source: 'STAGE(init) { NEXT(u) = I; } STAGE(a) { NEXT(v) = u(1,0,0); }\n"
                  "  STAGE(b) { NEXT(u) = v(1,0,0); }'\n",
                  1) &&
            rig_frame(&rig, 2) && rig_frame(&rig, 1),
        "%s", rig.done.text);
    ck_assert_double_eq(rig_read(&rig, &rig.plan->state, 0)[0], 6);
    ck_assert_double_eq(rig_read(&rig, &rig.plan->state, 1)[0], 5);
    rig_free(&rig);
}

/* Only `sum` is needed in the halo, but the stage would divide by a `divisor` that had not been sent. */
TEST_ROUNDS(a_stage_never_runs_on_cells_that_were_not_sent, 2)
{
    struct rig rig = {0};
    rig_use_driver(_i);
    ck_assert_msg(rig_start(&rig,
                            "shape: [32, 32, 32]\nsteps: 9\nradius: 1\nboundary: periodic\ntype: i32\n"
                            "fields: {sum: {value: 1}, ratio: {}, divisor: {value: 3, constant: true}}\n"
                            "source: 'STAGE(update) { NEXT(sum) = sum(1,0,0) + sum(0,-1,0); NEXT(ratio) = 99 "
                            "/ divisor(0,0,0); }'\n",
                            3) &&
                      rig_frame(&rig, 3) && rig_frame(&rig, 2) && rig_frame(&rig, 4),
                  "%s", rig.done.text);
    ck_assert_double_eq(rig_read(&rig, &rig.plan->state, 2)[0], 1 << 9);
    ck_assert_double_eq(rig_read(&rig, &rig.plan->state, 1)[0], 33);
    rig_free(&rig);
}
