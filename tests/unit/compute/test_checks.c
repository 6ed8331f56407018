/* The engine's checks catch each mistake on both drivers, and leave sound C as it is. */
#include "rig.h"
#include "unit.h"

#include <math.h>

TEST_ROUNDS(each_mistake_names_its_stage_its_line_and_its_step, 2)
{
    static const char yaml[] =
        "shape: [6, 100]\nsteps: 999\nradius: 1\nboundary: 0\nparams: {none: {type: i32, value: "
        "0}}\nscalars: {dt: 1}\n"
        "fields: {u: {value: 5}, f: {components: 2}}\nstages: [update, mend]\nsource: |\n"
        "  #define AT(n) (STEP == n && CELL == 444)\n"
        "  #define PICK(name, n) name##s[n]\n"
        "  constant int weights[3] = {1, 2, 3};\n"
        "  real get(const real *v, int n) { return v[n]; }\n"
        "  void put(real *v, int n) { *(v + n) = 1; }\n"
        "  STAGE(update) {\n"
        "    real h[4] = {1, 2, 3, u(0,0)}, m[2][2] = {{0}}, *rows[2] = {m[0], m[1]};\n"
        "    real x = h[(J & 3) + 4 * AT(11)];\n"
        "    x += PICK(weight, -AT(21));\n"
        "    x += get(h + 1, AT(31) ? -2 : -1);\n"
        "    x += m[0][2 * AT(41)];\n"
        "    x += 7 % !AT(51) + 1.0 / (1 + J) + (none && J / none);\n"
        "    int n = J; n /= !AT(61);\n"
        "    put(NEXT(f), 1 + AT(71));\n"
        "    x += vload2(1 + AT(81), h).x;\n"
        "    x += rows[1][AT(91) ? 2 : 1];\n"
        "    x += (m[0] + 1)[AT(121) ? 3 : 2] + sincos(x, &h[AT(131) ? 4 : 3]);\n"
        "    NEXT(u) = AT(101) ? sqrt(-x) : clamp(x + n, 1.0, 9.0);\n"
        "  }\n"
        "  STAGE(mend) { NEXT(u) = fmax(u(0,1), 0.0) + fmin(dt, 0.5); }\n"
        "  STAGE(control) { NEXT(dt) = STEP == 111 ? sqrt(-dt) : dt; }\n";
    static const char *const found[] = {
        "job.yaml:17: STAGE(update) has an index outside its array at step 11",
        "job.yaml:18: STAGE(update) has an index",
        "job.yaml:13: STAGE(update) has an index",
        "job.yaml:20: STAGE(update) has an index",
        "job.yaml:21: STAGE(update) divides an integer by zero at step 51",
        "job.yaml:22: STAGE(update) divides",
        "job.yaml:14: STAGE(update) has an index",
        "job.yaml:24: STAGE(update) has an index",
        "job.yaml:25: STAGE(update) has an index",
        "field 'u' is NaN at cell (4, 44) after STAGE(update)",
        "scalar 'dt' is NaN or infinite after STAGE(control) in the step with STEP == 111",
        "job.yaml:26: STAGE(update) has an index",
        "job.yaml:26: STAGE(update) has an index",
    };
    struct rig rig = {0};
    rig_use_driver(_i);
    ck_assert_msg(rig_load(&rig, yaml, 2), "%s", rig.done.text);
    for (int64_t n = 0; n < (int64_t)COUNT_OF(found); n++) {
        for (int is_thin = 0; is_thin < 2; is_thin++) {
            ck_assert_msg(rig_init(&rig), "%s", rig.done.text);
            rig.step = 10 * n + 5;
            ck_assert_msg(!(is_thin ? rig_thin_frame : rig_frame)(&rig, 9), "unnoticed: %s", found[n]);
            ck_assert_msg(strstr(rig.done.text, found[n]), "wanted %s, got %s", found[n], rig.done.text);
            ck_assert_int_eq(rig.done.fault_step, 10 * n + 11);
        }
    }
    rig_free(&rig);
}

TEST_ROUNDS(sound_c_keeps_its_meaning_and_unset_variables_are_zero, 2)
{
    static const char yaml[] =
        "shape: [40]\nsteps: 9\nparams: {a: 3, b: 0.5, N: {type: i32, value: 6}}\nfields: {u: {components: "
        "12}}\nsource: |\n"
        "  #define DEFINE(name, op) static inline real name(real x, real y) { return x op y; }\n"
        "  #define DECLARE(type, name) type name[N / 2], name##_too\n"
        "  DEFINE(over, /) DEFINE(plus, +)\n"
        "  typedef real triple[3];\n"
        "  typedef struct { real a; int v[N / 3]; } pair;\n"
        "  enum { FIRST = 8 / 4, SECOND };\n"
        "  constant real W[] = {a / 2, [2] = 1.0 / 4};\n"
        "  real later(void);\n"
        "  typedef int FIELD; struct tagged { enum { CELL = 3 } kind; };\n"
        "  FIELD SHIFT(FIELD I, const FIELD u) { int STEP = CELL; return STEP - I - u; }\n"
        "  pair make(real a) { pair p = {.a = a, .v = {1, 2}}; return p; }\n"
        "  real maybe(int n) { if (n > 100) return 1; }\n"
        "  real total(const real *first, const real *end) { real s; while (first < end) s += *first++; "
        "return s; }\n"
        "  real corner(real m[][2], const pair *p) { return m[1][1] + p->v[1]; }\n"
        "  STAGE(update) {\n"
        "    DECLARE(real, v);\n"
        "    const int count = sizeof v / sizeof v[0], half_count = N / count;\n"
        "    triple t; pair p; float4 w; real m[half_count][2], *nowhere;\n"
        "    NEXT(u)[0] = v[I % 3] + v_too + t[I % 3] + p.a + p.v[I % 2] + w.z + maybe(I) + (nowhere != 0);\n"
        "    NEXT(u)[1] = over(plus(a, b), 7) + later() + SHIFT(1, 2);\n"
        "    for (int n = 0; n < count; n++) v[n] = W[n];\n"
        "    NEXT(u)[2] = total(&v[0], &v[count]);\n"
        "    m[1][1] = 5; p = make(2); NEXT(u)[3] = corner(m, &p) * p.a + make(1).v[I * 0];\n"
        "    int n = 100, zero = I / 100; n /= I * 0 + 3, n %= 7; NEXT(u)[4] = n * 6 / SECOND / -FIRST % 4;\n"
        "    NEXT(u)[5] = fmin(1.0 / zero, 8.0) + (zero ? n / zero : 0);\n"
        "    int4 q = (int4)(8, 6, 4, 2) / (zero + 2); q.x /= q.y; w[q.w] = 3; NEXT(u)[6] = q.x + (w + "
        "0)[zero + 1];\n"
        "    switch (zero) { case FIRST / 4: NEXT(u)[7] = 1; break; default: NEXT(u)[7] = 2; }\n"
        "    { real a = 10; NEXT(u)[8] = a; } NEXT(u)[8] += a;\n"
        "    do n--; while (n > 2); if (n == 1) n = 7; else if (n == 2) goto end; else n = 9; n = 0;\n"
        "  end: NEXT(u)[9] = n;\n"
        "    NEXT(u)[10] = ({ real b[2] = {1, 2}; b[zero + 1]; }) / b + (real[]){4, 5}[zero];\n"
        "    NEXT(u)[11] = (uchar)200 / (char)(zero + 2) + 7u / (zero - 1) + (long)-7 / (zero + 2);\n"
        "  }\n"
        "  real later(void) { return b; }\n";
    static const double wanted[] = {0, 1, 1.75, 15, -1, 8, 4, 1, 13, 2, 8, 97};
    struct rig rig = {0};
    rig_use_driver(_i);
    ck_assert_msg(rig_start(&rig, yaml, 1) && rig_frame(&rig, 2), "%s", rig.done.text);
    const double *u = rig_read(&rig, &rig.plan->state, 0);
    for (size_t n = 0; n < 40 * COUNT_OF(wanted); n++)
        ck_assert_msg(u[n] == wanted[n / 40], "component %zu is %g", n / 40, u[n]);
    rig_free(&rig);
}

/* Each component says whether its line holds. The operands come from fields, so nothing is folded. */
TEST_ROUNDS(what_c_leaves_to_the_device_has_one_result, 2)
{
    static const char yaml[] =
        "shape: [40]\nsteps: 9\nradius: 1\nboundary: 7\nparams: {vast: 1e10}\nfields: {x: {value: 1e10}, n: "
        "{type: i32, value: "
        "2147483647}, b: {type: u8}, r: {type: i32, components: 32}}\nsource: |\n"
        "  typedef struct { real mass; int count; } body;\n"
        "  struct other { real count; };\n"
        "  int whole(real v) { return v; }\n"
        "  int same(const int v) { return v; }\n"
        "  int2 twice(int2 v, real w) { return v.y ? w : 0; }\n"
        "  constant int TURN = M_PI_F * 2, FLAT[2][2] = {1, 2 * vast};\n"
        "  STAGE(update) {\n"
        "    real big = x(0), none = (big - big) / (big - big);\n"
        "    int most = n(0), least = ~most, q = 0, list[2] = {big, -big}, m = big, *p = list;\n"
        "    const int fixed = vast / 2;\n"
        "    int2 pair = (int2)(big, -big);\n"
        "    body a = {1, (int)big};\n"
        "    NEXT(r)[q++] = (int)big == most && (int)-big == least && (int)none == 0;\n"
        "    NEXT(r)[q++] = (uint)-big == 0 && (uint)big == UINT_MAX && (uchar)big == 255 && (char)-big == "
        "-128;\n"
        "    NEXT(r)[q++] = (long)(big * big) == LONG_MAX && (ulong)(big * big) == ULONG_MAX && (bool)-big;\n"
        "    NEXT(r)[q++] = (int)(big * -2.75e-10) == -2 && (uint)(big * 0.25) == 2500000000u;\n"
        "    NEXT(r)[q++] = m == most && list[0] == most && list[1] == least && fixed == most;\n"
        "    NEXT(r)[q++] = pair.x == most && pair.y == least && a.count == most;\n"
        "    NEXT(r)[q++] = whole(big) == most && same(big) == most && x(none) == big;\n"
        "    NEXT(b) = big; a.count = 0; a.count = big; m = 1; m *= big; pair.y += big;\n"
        "    NEXT(r)[q++] = NEXT(b) == 255 && a.count == most && m == most && pair.y == most;\n"
        "    *p++ -= big; m = 1; m /= 1e-20;\n"
        "    NEXT(r)[q++] = p == list + 1 && list[0] == least && m == most;\n"
        "    NEXT(r)[q++] = convert_int(big) == most && convert_int_sat(none) == 0 && convert_uchar(most) == "
        "255;\n"
        "    NEXT(r)[q++] = convert_uchar_rte(big * 255.75e-10) == 255 && convert_int_rtn(big * -1.5e-10) == "
        "-2;\n"
        "    NEXT(r)[q++] = all(convert_int2((float2)(big, none)) == (int2)(most, 0)) && "
        "convert_char2(pair).x == -1;\n"
        "    NEXT(r)[q++] = !(most + 1 > most) && !(least - 1 < least) && most * 2 / 2 == -1;\n"
        "    NEXT(r)[q++] = (long)(most + I + 1) == least + I && (long)-least == least && (long)(most * "
        "most) == 1;\n"
        "    m = most; int before = m++; NEXT(r)[q++] = !(m > before) && (long)--m == most;\n"
        "    m = most; m += 2; NEXT(r)[q++] = !(m > most) && (long)m == least + 1;\n"
        "    m = least; m /= most - least; NEXT(r)[q++] = m == least && least % (most - least) == 0;\n"
        "    NEXT(r)[q++] = (long)most * most * 4 / 4 != (long)most * most && mad24(most, 2, 1) == -1;\n"
        "    NEXT(r)[q++] = most - least - 0.5 == -1.5 && 1u - most > 0 && &list[1] - p + 1 == 1;\n"
        "    NEXT(r)[q++] = copysign(1.0, none) == 1 && copysign(1.0, -none) == 1 && !signbit(-none);\n"
        "    NEXT(r)[q++] = as_int(none) == 0x7fc00000 && as_int(-none) == 0x7fc00000 && as_int(-big) < 0;\n"
        "    int2 pairs[2] = {0, pair}; m = 0; pairs[m++].y += 2.5; NEXT(r)[q++] = m == 1 && pairs[0].y == "
        "2;\n"
        "    uchar4 bytes = 255; bytes++; bool flag = none; NEXT(r)[q++] = !bytes.w && flag && pown(2.0, big "
        "* 3e-10) == 8;\n"
        "    real sized[(int)(204.5) - 200]; NEXT(r)[q++] = sizeof sized == 16;\n"
        "    int flat[2][2] = {big, [1][1] = -big}, picked = most ? m++, big : 0;\n"
        "    char names[2][3] = {\"ab\", \"cd\"}, bits[CHAR_BIT]; const int lanes = CHAR_BIT / 4 * 2; int "
        "row[lanes];\n"
        "    NEXT(r)[q++] = flat[0][0] == most && flat[1][1] == least && FLAT[0][1] == most && TURN == 6;\n"
        "    NEXT(r)[q++] = picked == most && names[1][0] == 'c' && sizeof row == 2 * sizeof bits;\n"
        "    m = 0; (pairs[m++].y)++; NEXT(r)[q++] = m == 1 && pairs[0].y == 3;\n"
        "    int4 all4 = big; all4.lo = -big; pair = big; vstore2(pair, big * 1.5e-10, row);\n"
        "    NEXT(r)[q++] = all4.y == least && all4.z == most && twice(big, -big).x == least;\n"
        "    NEXT(r)[q++] = !row[1] && row[2] == most && vload2(big * 1.5e-10, row).x == most;\n"
        "    m = 0; pair[m++]++; --(pair[m++]); NEXT(r)[q++] = m == 2 && pair.x == least && pair.y == most - "
        "1;\n"
        "    while (q < 32) NEXT(r)[q++] = 1;\n"
        "  }\n";
    struct rig rig = {0};
    rig_use_driver(_i);
    ck_assert_msg(rig_start(&rig, yaml, 1) && rig_frame(&rig, 1), "%s", rig.done.text);
    const double *r = rig_read(&rig, &rig.plan->state, 2);
    for (size_t n = 0; n < (size_t)40 * 32; n++)
        ck_assert_msg(r[n] == 1, "component %zu does not hold in cell %zu", n / 40, n % 40);
    rig_free(&rig);
}

TEST(a_conversion_that_the_engine_cannot_see_asks_for_a_cast)
{
    struct rig rig = {0};
    ck_assert(
        !rig_load(&rig,
                  "{shape: [9], steps: 1, fields: {u: {}}, source: 'STAGE(update) { struct { int n; } s = "
                  "{u(0)}; NEXT(u) = s.n; }'}",
                  1));
    ck_assert_msg(rig.done.fault == FAULT_COMPILE &&
                      strstr(rig.done.text, "job.yaml:1: error: a real becomes"),
                  "%s", rig.done.text);
    rig_free(&rig);
}

TEST(a_mistake_in_integer_arithmetic_is_told_once)
{
    struct rig rig = {0};
    ck_assert(
        !rig_load(&rig,
                  "{shape: [9], steps: 1, fields: {u: {}}, source: 'STAGE(update) { struct { int n; } s; "
                  "int k = I; k = missing + 1; k += s; }'}",
                  1));
    const char *text = rig.done.text;
    ck_assert_msg(strstr(text, "'missing'") && strstr(text, "invalid operands") && !strstr(text, "void") &&
                      !strstr(text, "'char'"),
                  "%s", text);
    rig_free(&rig);
}

TEST_ROUNDS(each_call_of_reduce_adds_a_term, 2)
{
    static const char yaml[] =
        "shape: [3, 101]\nsteps: 9\nfields: {f: {components: 9, value: 1}}\n"
        "monitor: {every: 1, values: {mass: sum, wide: sum, top: max, zero: max, least: min, none: "
        "min}}\nsource: |\n"
        "  STAGE(update) { NEXT(f)[J % 9] += 1; }\n"
        "  STAGE(monitor) {\n"
        "    for (int q = 0; q < 9; q++) { REDUCE(mass, f(0,0,q)); REDUCE(top, f(0,0,q) * q); REDUCE(least, "
        "q - J); }\n"
        "    real huge = J % 50 ? 1 : 0x1p120;\n"
        "    REDUCE(wide, huge); REDUCE(wide, 0x1p50); REDUCE(wide, 0x1p-100); REDUCE(wide, -huge); "
        "REDUCE(wide, -0x1p50);\n"
        "    REDUCE(zero, -0.0); if (STEP == 2 && CELL == 7) REDUCE(zero, 0.0); REDUCE(zero, -1);\n"
        "  }\n";
    struct rig rig = {0};
    double values[6];
    rig_use_driver(_i);
    ck_assert_msg(rig_start(&rig, yaml, 2) && rig_frame(&rig, 3), "%s", rig.done.text);
    for (int step = 1; step <= 3; step++) {
        if (step < 3)
            rig_merge(&rig, step, values, NULL);
        else
            ck_assert(rig_sample(&rig, values, NULL));
        const double wanted[] = {303 * (9 + step),       303 * 0x1p-100, 8 * (1 + step),
                                 step == 2 ? 0.0 : -0.0, -100,           INFINITY};
        for (size_t n = 0; n < COUNT_OF(wanted); n++)
            ck_assert_msg(values[n] == wanted[n] && !signbit(values[n]) == !signbit(wanted[n]),
                          "value %zu of step %d is %a", n, step, values[n]);
    }
    rig_free(&rig);
}

/* Long runs of the largest float below 2 have one small term among them, whose last bit a plain double keeps
 * only while it is within 19 binary places. The other row cancels all but the small terms. */
TEST_ROUNDS(a_sum_of_floats_is_exact_however_far_apart_they_lie, 2)
{
    static const char yaml[] =
        "shape: [2, 4096]\nsteps: 99\nfields: {u: {value: 1}}\nmonitor: {every: 1, values: {all: sum}}\n"
        "source: |\n"
        "  STAGE(update) { NEXT(u) = u(0,0) / 2; }\n"
        "  STAGE(monitor) {\n"
        "    real large = I ? -0x1.fffffep0 : 0x1.fffffep0, small = I ? 0 : 0x1.000002p0 * u(0,0);\n"
        "    REDUCE(all, J % 1024 == 500 ? small : large);\n"
        "  }\n";
    struct rig rig = {0};
    rig_use_driver(_i);
    ck_assert_msg(rig_start(&rig, yaml, 1), "%s", rig.done.text);
    for (int step = 1; step < 60; step += 2) {
        double all[2];
        ck_assert_msg(rig_frame(&rig, 2), "%s", rig.done.text);
        rig_merge(&rig, step, &all[0], NULL);
        ck_assert(rig_sample(&rig, &all[1], NULL));
        for (int n = 0; n < 2; n++)
            ck_assert_msg(all[n] == ldexp(4 * 0x1.000002p0, -step - n), "step %d has %a", step + n, all[n]);
    }
    rig_free(&rig);
}

TEST(printf_is_refused_with_what_to_do_instead)
{
    struct rig rig = {0};
    ck_assert(!rig_load(
        &rig, "{shape: [9], steps: 1, fields: {u: {}}, source: 'STAGE(update) { printf(\"%d\", I); }'}", 1));
    ck_assert_msg(rig.done.fault == FAULT_COMPILE && strstr(rig.done.text, "job.yaml:1: error: printf") &&
                      strstr(rig.done.text, "probe"),
                  "%s", rig.done.text);
    rig_free(&rig);
}
