/* The preprocessor gives what C's would, and no kernel makes the rewriter fail or take long. */
#include "base/random.h"
#include "compute/codegen/explain.h"
#include "compute/codegen/rewrite.h"
#include "compute/codegen/source.h"
#include "job/macros.h"
#include "unit.h"

/* The words with a space after each, or the error. */
static const char *expand(const char *source, struct pool *pool)
{
    const struct job job = {.source = source, .source_name = "k.cl", .source_line = 1};
    word_list words = {0};
    struct error error;
    const char *text = "";
    bool ok = macros_expand(&job, pool, &words, &error);
    for (size_t n = 0; ok && n < words.count; n++)
        text = pool_format(pool, "%s%s ", text, words.at[n].text);
    vec_free(&words);
    return ok ? text : pool_text(pool, error.text);
}

TEST(macros_expand_as_in_c)
{
    static const char *const cases[][2] = {
        {"#define N 2+3\nx/N", "x / 2 + 3 "},
        {"#define F(a) a*a\n#define G F\nG(1) F F (2)", "1 * 1 F 2 * 2 "},
        {"#define P (a)\nP", "( a ) "},
        {"#define u u+1\n#define F(a) a\nF(u) u", "u + 1 u + 1 "},
        {"#define F(a) a G\n#define G(a) F(a)\nF(1)(2)(3)", "1 2 G ( 3 ) "},
        {"#define CAT(a, b) a##b\n#define N 4\n#define X(a) CAT(v, a)\nCAT(v, N) X(N) CAT(, z) CAT(y, ) "
         "CAT(,)",
         "vN v4 z y "},
        {"#define T(a, b, c) [a##b##c]\nT(1,,3) T(,,3) T(x y,,z w)", "[ 13 ] [ 3 ] [ x yz w ] "},
        {"#define S(a) #a\nS(unroll  4) S(f(\"x\"))", "\"unroll 4\" \"f(\\\"x\\\")\" "},
        {"#define V(a, ...) f(a, ##__VA_ARGS__)\n#define W(r...) g(r)\nV(1) V(1, 2, (3, 4)) W(5, 6)",
         "f ( 1 ) f ( 1 , 2 , ( 3 , 4 ) ) g ( 5 , 6 ) "},
        {"#define E() 7\nE() \n#undef E\nE()", "7 E ( ) "},
        {"#define R 3\n#if R > 3 || !defined(R)\na\n#elif R % 2 && defined M_PI ? 1 << 2 == 4 : 0\nb\n#if "
         "0\n#else\nc\n#endif\n#else\nd\n#endif",
         "b c "},
        {"#if 0\n#if 1\na\n#else\nb\n#endif\n#error no\n#endif\n#ifndef M_PI\n#define M_PI 3\n#endif\nM_PI",
         "M_PI "},
        {"#if __OPENCL_VERSION__ >= CL_VERSION_1_2 && !UNKNOWN && !defined(__AVX2__)\na\n#endif", "a "},
        {"#define N 4\n#pragma unroll N\n#pragma OPENCL N\n__LINE__", "#pragma unroll 4 #pragma OPENCL N 4 "},
        {"#define F(a) a\nF(1\n#ifdef X\n+2\n#endif\n)", "1 "},
        {"\n#if 1", "k.cl:2: error: this #if has no #endif"},
        {"#else", "k.cl:1: error: this #else has no #if"},
        {"#if FLT_MAX > 1\n#endif",
         "k.cl:1: error: #if takes an expression of whole numbers and of the kernel's own macros"},
        {"#define F(a) a\nF(1, 2)", "k.cl:2: error: macro 'F' takes 1 arguments, and is given 2"},
        {"#define F(a) a\nF(1", "k.cl:2: error: a ) is missing after the arguments of macro 'F'"},
    };
    struct pool pool = {0};
    for (size_t n = 0; n < COUNT_OF(cases); n++)
        ck_assert_str_eq(expand(cases[n][0], &pool), cases[n][1]);
    pool_free(&pool);
}

/* The error, or else the text. */
static const char *rewrite(const char *source, struct pool *pool)
{
    struct job_number param = {.name = "a", .type = TYPE_F32, .value = 2};
    struct job_field fields[] = {{.name = "u", .type = TYPE_F32, .components = 1},
                                 {.name = "mask", .type = TYPE_U8, .components = 1},
                                 {.name = "flow", .type = TYPE_F32, .components = 2, .has_components = true}};
    struct job_table tables[] = {{.name = "line", .type = TYPE_U8, .entries.size = 7},
                                 {.name = "w",
                                  .type = TYPE_U8,
                                  .entries.size = 6000,
                                  .shape = (int64_t[]){3, 2000},
                                  .shape_count = 2}};
    const struct job job = {.source = source,
                            .source_name = "k.cl",
                            .source_line = 1,
                            .axes = 1,
                            .shape = {1, 1, 5000},
                            .tables = tables,
                            .tables_count = COUNT_OF(tables),
                            .fields = fields,
                            .fields_count = COUNT_OF(fields),
                            .params = &param,
                            .params_count = 1};
    struct rewritten kernel;
    struct error error;
    return rewrite_kernel(&job, (struct rewrite_options){0}, pool, &kernel, &error)
               ? pool_format(pool, "%s%s", kernel.warnings, kernel.text)
               : pool_text(pool, error.text);
}

TEST(what_would_make_exact_maths_inexact_is_refused)
{
    static const char *const refused[] = {
        "#pragma OPENCL FP_CONTRACT ON", "_Pragma(\"STDC FP_CONTRACT DEFAULT\")",
        "#pragma clang fp reassociate(on)", "real x = __builtin_expf(1);", "real x = __builtin_pow(a, a);"};
    struct pool pool = {0};
    for (size_t n = 0; n < COUNT_OF(refused); n++)
        ck_assert_msg(text_after(rewrite(refused[n], &pool), "k.cl:1: error: "), "%s", refused[n]);
    ck_assert(
        !strstr(rewrite("#pragma OPENCL FP_CONTRACT OFF\nint n = __builtin_popcount(3);", &pool), "error"));
    pool_free(&pool);
}

TEST(a_table_takes_an_index_for_each_axis_and_len_a_constant_axis)
{
    static const char *const cases[][2] = {
        {"real w = w(1);", "error: table 'w' takes an index for each axis, as in w(i, j), and is given 1"},
        {"line(1, 2);", "as in line(i), and is given 2"},
        {"LEN(w);", "error: LEN(w, axis) needs an axis that is a constant from 0 to 1"},
        {"LEN(w, 2);", "from 0 to 1"},
        {"LEN(w, -1);", "from 0 to 1"},
        {"int n = 0; n++; LEN(w, n);", "a constant"},
        {"LEN(a, 0);", "error: LEN takes a table, and 'a' is not one"},
        {"real x[LEN(line, 0)];", "[ 7 "},
        {"const int n = 1; real x[LEN(w, n)];", "[ 2000 "},
        {"COORD(1);", "error: the job has no axis 1; give COORD one from 0 to 0"},
        {"SPACING(2 - 3);", "no axis -1; give SPACING"},
        {"for (int n = 0; n < 1; n++) COORD(n) + SPACING(0);", "SPACING"},
    };
    struct pool pool = {0};
    for (size_t n = 0; n < COUNT_OF(cases); n++) {
        const char *text = rewrite(pool_format(&pool, "STAGE(update) { %s }", cases[n][0]), &pool);
        ck_assert_msg(strstr(text, cases[n][1]), "%s gives %s", cases[n][0], text);
    }
    pool_free(&pool);
}

TEST(a_helper_takes_fields_of_one_kind_and_only_reads_them)
{
    static const char *const cases[][2] = {
        {"STAGE(s) { pass(u); get(mask); }",
         "k.cl:1: error: 'f' is given both 'u', which is f32, and 'mask'"},
        {"STAGE(s) { pass(flow); }",
         "k.cl:1: error: this reads 'flow', which takes an offset for each axis, then"},
        {"real h() { return u(0, 1); }",
         "k.cl:2: error: this reads 'u', which takes an offset for each axis and"},
        {"real h(FIELD f) { return f(); }", "k.cl:2: error: 'f' takes an offset for each axis"},
        {"real h(FIELD f) { return 2 * f; }", "k.cl:2: error: 'f' is a FIELD; read it with round brackets"},
        {"STAGE(s) { get(u(0)); }", "k.cl:2: error: a FIELD parameter of 'get' takes a field's name alone"},
        {"STAGE(s) { get(line); }", "takes a field's name alone"},
        {"STAGE(s) { get(SHIFT(u, 1, 0)); }",
         "k.cl:2: error: SHIFT takes a field and an offset for each axis, as in SHIFT(u, 1)"},
        {"constant real x = u(0);", "k.cl:2: error: u(...) works inside a stage or a function only"},
        {"constant real x = RANDOM(0);", "k.cl:2: error: RANDOM(...) works inside"},
        {"STAGE(s) { real h(void); h(); } real h(void) { return get(mask); }", "GN_READER(mask)"},
    };
    struct pool pool = {0};
    for (size_t n = 0; n < COUNT_OF(cases); n++) {
        const char *text = rewrite(
            pool_format(&pool, "real get(FIELD f) { return f(1); } real pass(FIELD g) { return get(g); }\n%s",
                        cases[n][0]),
            &pool);
        ck_assert_msg(strstr(text, cases[n][1]), "%s gives %s", cases[n][0], text);
    }
    pool_free(&pool);
}

TEST(each_whole_quotient_draws_a_warning)
{
    struct pool pool = {0};
    const char *text = rewrite("STAGE(update) { real x = 1/2 * a;\nreal y = 4/3 * a; }", &pool);
    ck_assert_msg(strstr(text, "k.cl:1: warning: 1/2") && strstr(text, "k.cl:2: warning: 4/3"), "%s", text);
    pool_free(&pool);
}

/* 40 times the text, with each @ for the time's number and each $ for the one before. */
static const char *doubled(const char *source, const char *each, const char *last, struct pool *pool)
{
    for (int n = 1; n < 40; n++)
        for (const char *at = each; *at; at++)
            source = strchr("@$", *at) ? pool_format(pool, "%s%d", source, n - (*at == '$'))
                                       : pool_format(pool, "%s%c", source, *at);
    return rewrite(pool_format(pool, "%s%s", source, last), pool);
}

TEST(a_kernel_that_grows_without_bound_is_refused)
{
    struct pool pool = {0};
    ck_assert_ptr_nonnull(
        strstr(doubled("#define M0 x\n", "#define M@ M$ M$\n", "M39", &pool), "more than 4000000 tokens"));
    ck_assert_ptr_nonnull(
        strstr(doubled("#define M0\n", "#define M@ M$ M$\n", "M39", &pool), "more than 4000000 tokens"));
    ck_assert_ptr_nonnull(strstr(
        doubled("#define M0(x) x##x\n", "#define M@(x) N$(M$(x))\n#define N$(x) M0(x)\n", "M39(y)", &pool),
        "more than 4000000 tokens"));
    ck_assert_ptr_nonnull(
        strstr(doubled("int f0() { return 1; }", "int f@() { return f$() + f$(); }", "", &pool),
               "more than 4000000 tokens"));
    pool_free(&pool);
}

TEST(loops_are_unrolled_if_their_turns_together_are_few)
{
    static const struct {
        const char *body;
        int unrolled;
    } cases[] = {
        {"for (int n = 0; n < 1024; n++) x++;", 1},
        {"for (int n = 0; n <= 1024; n++) x++;", 0},
        {"for (int n = 5000; n < 5003; n++) x++;", 1},
        {"for (int n = 0; n < NI; n += NI / R) x++;", 1},
        {"for (int n = NI; n > 0; n--) x++;", 0},
        {"for (int m = -R; m <= R; m++) for (int n = 0; n < 200; n++) x++;", 1},
        {"for (int m = 0; m < 40; m++) for (int n = 0; n < m; n++) x++;", 1},
        {"for (int m = 0; m < 40; m++) x += g();", 0},
        {"for (int n = 0; n < 64; n++) if (x) break;", 1},
        {"for (int n = 0; n < 65; n++) if (x) break;", 0},
        {"for (int n = 0; n < x; n++) x++;", 1},
        {"for (int n = 0; n < LEN(w, 0); n++) x++;", 1},
        {"for (int n = 0; n < LEN(w, R - 3); n++) x++;", 0},
        {"\n#pragma unroll 2\nfor (int n = 0; n < 4; n++) x++;", 0},
    };
    struct pool pool = {0};
    for (size_t n = 0; n < COUNT_OF(cases); n++) {
        const char *text = rewrite(
            pool_format(&pool,
                        "enum { R = 4 }; int g() { for (int n = 0; n < 99; n++); } void f(int x) { %s }",
                        cases[n].body),
            &pool);
        int count = -1;
        for (const char *at = text; (at = strstr(at, "GN_UNROLL")); at++)
            count++;
        ck_assert_msg(count == cases[n].unrolled, "%s", text);
    }
    pool_free(&pool);
}

TEST(a_quotient_of_two_integers_draws_a_warning_where_a_real_is_meant)
{
    static const char *const warned[] = {"x = 1/2 * x;", "real y = -4/3 * x;", "return g(x, 1 / 3);"};
    static const char *const meant[] = {"x = x * 1/2;", "x = 4/2 * x;", "int n = 7/2;",
                                        "x = v[1/2];",  "x = N/2;",     "x = 1./2;"};
    struct pool pool = {0};
    for (size_t n = 0; n < COUNT_OF(warned) + COUNT_OF(meant); n++) {
        const char *text =
            rewrite(pool_format(&pool, "#define N 7\nreal f(real x) { %s }",
                                n < COUNT_OF(warned) ? warned[n] : meant[n - COUNT_OF(warned)]),
                    &pool);
        ck_assert_msg((strstr(text, "k.cl:2: warning:") != NULL) == (n < COUNT_OF(warned)), "%s", text);
    }
    pool_free(&pool);
}

TEST(a_param_is_compiled_in_only_where_its_value_shapes_the_code)
{
    static const char *const fixed[] = {
        "constant real W[] = {a};", "void f() { for (int n = 0; n < a; n++); }", "int f() { return (int)a; }",
        "int f() { return a == 1; }", "void f() { if (a) return; }"};
    static const char *const free[] = {"real f(real x) { const real y = a * x; return y; }",
                                       "int f(real x) { if (x > a) return 1; }"};
    struct pool pool = {0};
    for (size_t n = 0; n < COUNT_OF(fixed); n++)
        ck_assert_ptr_null(strstr(rewrite(fixed[n], &pool), "GN_PARAM"));
    for (size_t n = 0; n < COUNT_OF(free); n++)
        ck_assert_ptr_nonnull(strstr(rewrite(free[n], &pool), "GN_PARAM(a)"));
    ck_assert_ptr_null(
        strstr(rewrite("real f(real a, struct s t) { { int a; } return a + t.a; }", &pool), "GN_PARAM"));
    pool_free(&pool);
}

TEST(any_string_of_tokens_keeps_its_lines_or_is_refused)
{
    static const char *const tokens[] = {"(",
                                         ")",
                                         "[",
                                         "]",
                                         "{",
                                         "}",
                                         ";",
                                         ",",
                                         "=",
                                         "/",
                                         "/=",
                                         "*",
                                         "&",
                                         "?",
                                         ":",
                                         ".",
                                         "->",
                                         "<",
                                         "++",
                                         "a",
                                         "x",
                                         "f",
                                         "1",
                                         "2.",
                                         "int",
                                         "real",
                                         "const",
                                         "struct",
                                         "enum",
                                         "typedef",
                                         "for",
                                         "if",
                                         "else",
                                         "do",
                                         "case",
                                         "goto",
                                         "return",
                                         "sizeof",
                                         "LEN",
                                         "u",
                                         "FIELD",
                                         "SHIFT",
                                         "w",
                                         "NEXT",
                                         "REDUCE",
                                         "STAGE",
                                         "__attribute__",
                                         "_Pragma",
                                         "vload4",
                                         "void",
                                         "#",
                                         "##",
                                         "...",
                                         "defined",
                                         "\n",
                                         "\n#define f(",
                                         "\n#define x",
                                         "\n#if",
                                         "\n#endif\n"};
    struct random random = {1};
    for (int round = 0; round < 20000; round++) {
        struct pool pool = {0};
        const char *source = round % 2 ? "void f(FIELD x); void g(FIELD x) {" : "";
        for (int64_t n = random_below(&random, 30); n > 0; n--)
            source = pool_format(&pool, "%s %s", source,
                                 tokens[random_below(&random, COUNT_OF(tokens) - (round % 4 < 2 ? 4 : 0))]);
        const char *text = rewrite(pool_format(&pool, "%s\nEND", source), &pool);
        int lines = 0;
        for (const char *at = source; *at; at++)
            lines += *at == '\n';
        for (const char *at = text; *at && !text_after(at, "END"); at++)
            lines -= *at == '\n';
        if (!strchr(source, '#') && !strstr(text, "k.cl:") && lines != -1)
            ck_abort_msg("%s\nbecomes\n%s", source, text);
        pool_free(&pool);
    }
}

TEST(the_names_that_a_user_chooses_hide_none_of_the_compilers_errors)
{
    const struct job job = {.source_name = "design_error.cl"};
    const char *log = "warning: design_error.cl:1:1: unused\n"
                      "error: design_error.cl:2:1: first\n"
                      "error: design_error.cl:2:9: no 'gn_item'\n"
                      "error: design_error.cl:3:1: no 'sign_x'\n";
    struct pool pool = {0};
    ck_assert_str_eq(explain_log(&(struct model){.job = &job}, log, false, &pool),
                     "design_error.cl:2: error: first\ndesign_error.cl:3: error: no 'sign_x'");
    pool_free(&pool);
}
