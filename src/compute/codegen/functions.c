#include "compute/codegen/functions.h"

#include "job/token.h"
#include "kernel_texts.h"

#include <string.h>

static const char *const NAMES[MATH_FUNCTION_COUNT] = {"exp", "log", "sin", "cos", "tanh", "pow"};

struct functions functions_find(const char *source)
{
    struct functions functions = {0};
    for (struct token token = {.text = source}; token_next(&token);)
        for (int n = 0; n < MATH_FUNCTION_COUNT; n++)
            functions.used[n] |= token_is(&token, NAMES[n]);
    return functions;
}

const char *functions_name(enum math_function function)
{
    return NAMES[function];
}

void functions_write(const struct functions *functions, bool has_f64, FILE *out)
{
    fputs(kernel_builtins, out);
    if (!memchr(functions->used, true, sizeof functions->used))
        return;
    fprintf(out, "%s%s#define GN_FUNCTIONS(GN_X)", kernel_math_f32, has_f64 ? kernel_math_f64 : "");
    for (int n = 0; n < MATH_FUNCTION_COUNT; n++)
        if (functions->used[n])
            fprintf(out, " GN_X(%s, %d)", NAMES[n], n == MATH_POW ? 2 : 1);
    fprintf(out, "\n%s", kernel_functions);
}

void functions_write_test(const struct functions *functions, FILE *out)
{
    fputs("#define GN_TESTED(GN_X)", out);
    for (int n = 0; n < MATH_FUNCTION_COUNT; n++)
        if (functions->used[n])
            fprintf(out, " GN_X(%d, gn_own_%s, %d)", n, NAMES[n], n == MATH_POW ? 2 : 1);
    fprintf(out, "\n%s%s", kernel_math_question, kernel_answers);
}

void functions_write_names(const struct functions *functions, FILE *out)
{
    for (int n = 0; n < MATH_FUNCTION_COUNT; n++)
        if (functions->used[n])
            fprintf(out, "#undef %s\n#define %s gn_own_%s\n", NAMES[n], NAMES[n], NAMES[n]);
}
