#include "compute/codegen/functions.h"

#include "base/mem.h"
#include "kernel_texts.h"

#include <string.h>

/* Each may need those before it. CORE is the one that is written for each width apart. */
enum family {
    CORE,
    COMMON,
    PARTS,
    EXP,
    LOG,
    POWER,
    TURN,
    ARC,
    ERF,
    GAMMA,
    REMAINDER,
    GEOMETRY,
    FAMILY_COUNT
};

enum { NEEDS_CORE = 1 << CORE, NEEDS_PARTS = NEEDS_CORE | 1 << PARTS, NEEDS_TURN = NEEDS_PARTS | 1 << TURN };

static const struct {
    const char *text;
    int needs;
} FAMILIES[FAMILY_COUNT] = {
    [COMMON] = {kernel_math_common, 0},
    [PARTS] = {kernel_math_parts, NEEDS_CORE},
    [EXP] = {kernel_math_exp, NEEDS_CORE},
    [LOG] = {kernel_math_log, NEEDS_CORE},
    [POWER] = {kernel_math_power, NEEDS_PARTS},
    [TURN] = {kernel_math_turn, NEEDS_PARTS},
    [ARC] = {kernel_math_arc, NEEDS_CORE},
    [ERF] = {kernel_math_erf, NEEDS_CORE},
    [GAMMA] = {kernel_math_gamma, NEEDS_TURN},
    [REMAINDER] = {kernel_math_remainder, NEEDS_PARTS},
    [GEOMETRY] = {kernel_math_geometry, NEEDS_CORE},
};

#define ROW(name, own, family, shape) {#name, #own, #shape, family},

static const struct {
    const char *name, *own, *shape;
    enum family family;
} FUNCTIONS[MATH_FUNCTION_COUNT] = {MATH_FUNCTIONS(ROW)};

void functions_mention(struct functions *functions, const char *name)
{
    for (int n = 0; n < MATH_FUNCTION_COUNT; n++)
        functions->used[n] |= *name == *FUNCTIONS[n].name && !strcmp(name, FUNCTIONS[n].name);
}

/* MATH_FUNCTION_COUNT if there is none. */
static int number_of(const char *name)
{
    int n = 0;
    while (n < MATH_FUNCTION_COUNT && strcmp(name, FUNCTIONS[n].name) != 0)
        n++;
    return n;
}

bool functions_has(const char *name)
{
    return number_of(name) < MATH_FUNCTION_COUNT;
}

bool functions_divides(const char *name)
{
    static const char *const dividing[] = {"smoothstep", "divide", "recip", "sqrt", "rsqrt"};
    int n = number_of(name);
    if (n == MATH_FUNCTION_COUNT)
        return !strcmp(name, "sqrt");
    for (size_t d = 0; d < COUNT_OF(dividing); d++)
        if (!strcmp(FUNCTIONS[n].own, dividing[d]))
            return true;
    return FUNCTIONS[n].family > PARTS && n != MATH_dot && n != MATH_cross;
}

const char *functions_name(enum math_function function)
{
    return FUNCTIONS[function].name;
}

static void write_width(const struct functions *functions, int families, int width, FILE *out)
{
    if (families & NEEDS_CORE)
        fputs(width == 32 ? kernel_math_f32 : kernel_math_f64, out);
    fprintf(out, "#define GN_WIDTH %d\n%s", width, kernel_math_begin);
    for (int family = COMMON; family < FAMILY_COUNT; family++)
        if (families >> family & 1)
            fputs(FAMILIES[family].text, out);
    fputs(kernel_math_end, out);
    for (int n = 0; n < (width == 32 ? MATH_FUNCTION_COUNT : MATH_FIRST_ROUGH); n++)
        if (functions->used[n])
            fprintf(out, "GN_DEFINE_%s(gn_own_%s, gn_%s_f%d, %s)\n", FUNCTIONS[n].shape, FUNCTIONS[n].name,
                    FUNCTIONS[n].own, width, width == 32 ? "float" : "double");
}

void functions_write(const struct functions *functions, bool has_f64, FILE *out)
{
    static const enum math_function for_integers[] = {MATH_min, MATH_max, MATH_clamp};
    int families = 0;
    for (int n = 0; n < MATH_FUNCTION_COUNT; n++)
        if (functions->used[n])
            families |= 1 << FUNCTIONS[n].family | FAMILIES[FUNCTIONS[n].family].needs;
    fputs(kernel_builtins, out);
    if (!families)
        return;
    fputs(kernel_functions, out);
    write_width(functions, families, 32, out);
    if (has_f64)
        write_width(functions, families, 64, out);
    for (size_t n = 0; n < COUNT_OF(for_integers); n++) {
        const char *name = functions_name(for_integers[n]);
        if (functions->used[for_integers[n]])
            fprintf(out, "GN_INTEGERS(GN_DEFINE_%s, gn_own_%s, %s)\n", FUNCTIONS[for_integers[n]].shape, name,
                    name);
    }
}

void functions_write_test(const struct functions *functions, FILE *out)
{
    fprintf(out, "%s#define GN_TESTED(GN_X)", kernel_math_question);
    for (int n = 0; n < MATH_FUNCTION_COUNT; n++)
        if (functions->used[n])
            fprintf(out, " GN_X(%d, gn_%s, %s)", n, FUNCTIONS[n].own, FUNCTIONS[n].shape);
    for (int width = 32; width <= 64; width *= 2)
        fprintf(out, "\n#if %s\n#define GN_WIDTH %d\n%s%s%s#endif\n", width == 32 ? "1" : "GN_HAS_F64", width,
                kernel_math_begin, kernel_math_answer, kernel_math_end);
    fputs(kernel_answers, out);
}

void functions_write_names(const struct functions *functions, FILE *out)
{
    for (int n = 0; n < MATH_FUNCTION_COUNT; n++) {
        const char *name = FUNCTIONS[n].name;
        if (functions->used[n])
            fprintf(out, "#undef %s\n#define %s gn_own_%s\n", name, name, name);
    }
    if (functions->used[MATH_ilogb])
        fputs(
            "#undef FP_ILOGB0\n#define FP_ILOGB0 INT_MIN\n#undef FP_ILOGBNAN\n#define FP_ILOGBNAN INT_MAX\n",
            out);
}
