#include "compute/codegen/explain.h"

#include "job/text.h"

#include <ctype.h>
#include <regex.h>
#include <strings.h>

enum { MOST_LINES = 12, MOST_GROUPS = 3, EDITS_IN_A_SLIP = 2 };

/* In a replacement, \1 and \2 are the pattern's groups. */
static const struct {
    const char *pattern, *replacement;
} REWORDINGS[] = {
    {" <Spelling=(<[^>]*>)?[^>]*>+", ""},
    {"^(error|warning): ([^:]*(:source)?:[0-9]+):[0-9]+:", "\2: \1:"},
    {"no member named 'gn_read_.*", "NEXT takes a field's name alone, as a stage writes only its own cell"},
    {"no member named '(.*)' in '.*gn_writes_control'.*",
     "STAGE(control) writes scalars only, and '\1' is not one"},
    {"no member named '(.*)' in '.*gn_reads_control'.*",
     "STAGE(control) runs for no cell, so it cannot read '\1'"},
    {"no member named '(.*)' in '.*gn_writes_([^']*)'.*",
     "STAGE(\2) may not write '\1'; NEXT takes a field that is among the stage's 'writes' and is neither "
     "constant nor a series, and a scalar only in STAGE(control) or in a stage that is listed with once: "
     "true"},
    {"no member named '(.*)' in '.*gn_reads_([^']*)'.*",
     "STAGE(\2) may not read '\1'; add it to the stage's 'reads', unless it is listed with once: true and so "
     "has no cell"},
    {"no member named 'gn_value_(.*)' in '.*gn_(terms|kinds)_monitor'.*",
     "STAGE(monitor) gives terms to monitor.values, and with bins as in REDUCE(\1, bin, x); a total gets its "
     "terms from a listed stage"},
    {"no member named 'gn_value_(.*)' in '.*gn_(terms|kinds)_.*",
     "REDUCE(\1, ...) belongs in STAGE(monitor), and '\1' under monitor.values; or in a listed stage, and "
     "'\1' under totals"},
    {"no member named 'gn_array_(.*)' in .*",
     "REDUCE(\1, bin, x) belongs in STAGE(monitor), and '\1' under monitor.values with its bins"},
    {"no member named 'gn_total_(.*)' in .*", "'\1' is not a total; add it under totals"},
    {"use of undeclared identifier 'ROUND'.*",
     "ROUND counts the rounds of a loop, and 'stages' has no repeat"},
    {"(implicit declaration of function|use of undeclared identifier) 'TOTAL'.*",
     "TOTAL reads a total, and the job has no 'totals'"},
    {"use of undeclared identifier 'gn_context'.*",
     "NEXT and REDUCE work in the body of a STAGE only; let this function return the value"},
    {"(unknown type name|use of undeclared identifier) 'FIELD'.*",
     "only a function's parameter can be a FIELD, as in real f(FIELD u)"},
    {"(implicit declaration of function|use of undeclared identifier) 'SHIFT'.*",
     "SHIFT(u, ...) can stand only as the argument for a function's FIELD parameter"},
    {"use of undeclared identifier 'gn_length_([^']*)'.*", "LEN takes a table, and '\1' is not one"},
    {"too (few|many) arguments provided to function-like macro invocation",
     "too \1 arguments; a field takes an offset for each axis of 'shape', then the component if it has "
     "any. If this is a function, a field or a macro has taken its name"},
    {"(too (few|many) arguments to function call),.*", "\1"},
    {"Cannot find symbol (.*) in kernel library", "error: '\1' is declared but never defined"},
    {"'gn_own_([a-z0-9_]*)'", "'\1'"},
    {"'_cl_([a-z0-9_]*)'", "'\1'"},
    {"call to 'abs' is ambiguous", "abs is for integers; use fabs"},
    {"call to '(.*)' is ambiguous", "\1 needs arguments of one type, and a function such as sqrt needs "
                                    "reals; write 2.0 for 2, or cast as in (real)I"},
    {"use of undeclared identifier '(sqrt|exp|log|sin|cos|tanh?|pow|fabs|fmin|fmax|floor|ceil|fma)f'.*",
     "OpenCL C has no \1f; \1 takes floats too"},
    {"use of undeclared identifier '(N?[JK])'.*", "'\1' belongs to an axis that this job's shape lacks"},
    {"use of undeclared identifier '(s?rand|random|drand48)'.*",
     "OpenCL C has no \1; RANDOM(0) is uniform in [0, 1), and RANDOM(1) is another"},
    {"use of undeclared identifier '(PI|pi)'.*", "'\1' is not declared; write M_PI"},
    {"use of undeclared identifier '(np|numpy|math)'.*",
     "a kernel is C and has no '\1'; write sqrt(x) and so on"},
    {"error: implicit conversion (turns floating-point number into integer|from '[^']*' to '[^']*' "
     "changes).*",
     "error: a real becomes an integer here, which needs a cast: write (int)x"},
    {"indirection requires pointer operand.*", "C has no ** for a power; write x * x, or pow(x, y)"},
    {"called object type '(float|double|int)' is not a function.*",
     "a value is followed by a bracket; is a * missing, or the ; that ends the line before?"},
    {"function definition is not allowed here", "a } is missing before this stage or function"},
    {"cannot assign to variable '([^']*)' with const.*",
     "'\1' is read-only here; if it is a scalar, set it in STAGE(control) with NEXT(\1) = ..."},
    {"(expression is not assignable)", "\1; a cell gets its new value with NEXT(name) = ..."},
    {"(array type .* is not assignable)", "\1; set each component, as in NEXT(f)[q] = ..."},
    {"program scope variable must reside in constant address space",
     "outside a function, write 'constant' before the type; what changes must be a field or a scalar"},
};

#define UNDECLARED "use of undeclared identifier '"

static const char *replace(const char *line, const regmatch_t *groups, const char *replacement,
                           struct pool *pool)
{
    const char *text = pool_format(pool, "%.*s", (int)groups[0].rm_so, line);
    for (const char *at = replacement; *at; at++) {
        const regmatch_t *group = *at < MOST_GROUPS ? &groups[(size_t)*at] : NULL;
        text = pool_format(pool, "%s%.*s", text, group ? (int)(group->rm_eo - group->rm_so) : 1,
                           group ? line + group->rm_so : at);
    }
    return pool_format(pool, "%s%s", text, line + groups[0].rm_eo);
}

static const char *reword(const char *line, struct pool *pool)
{
    for (size_t n = 0; n < COUNT_OF(REWORDINGS); n++) {
        regex_t pattern;
        regmatch_t groups[MOST_GROUPS];
        if (regcomp(&pattern, REWORDINGS[n].pattern, REG_EXTENDED))
            abort();
        if (!regexec(&pattern, line, MOST_GROUPS, groups, 0))
            line = replace(line, groups, REWORDINGS[n].replacement, pool);
        regfree(&pattern);
    }
    return line;
}

/* Fields and tables are macros, so to the compiler their names mean nothing without brackets. */
static const char *explain_bare_name(const struct job *job, const char *name, struct pool *pool)
{
    for (size_t n = 0; n < job->fields_count + job->tables_count; n++) {
        bool is_field = n < job->fields_count;
        if (strcmp(name, is_field ? job->fields[n].name : job->tables[n - job->fields_count].name) != 0)
            continue;
        int zeros = is_field ? (int)job->axes + job->fields[n].has_components
                             : (int)job_table_axes(&job->tables[n - job->fields_count]);
        return pool_format(pool, "'%s' is a %s; read it with round brackets, as in %s(%.*s)%s", name,
                           is_field ? "field" : "table", name, 2 * zeros - 1, "0,0,0,0",
                           is_field ? ", or give it to a parameter that is declared as FIELD" : "");
    }
    for (size_t n = 0; n < job->totals_count; n++)
        if (!strcmp(name, job->totals[n].name))
            return pool_format(pool, "'%s' is a total; read it as TOTAL(%s)", name, name);
    return NULL;
}

/* The language's word or the job's name that this one is a slip for, or NULL. */
static const char *likely_meant(const struct job *job, const char *name)
{
    static const char *const words[] = {"I",    "J",    "K",   "NI",     "NJ",      "NK",    "CELL",
                                        "STEP", "NEXT", "LEN", "REDUCE", "MONITOR", "RANDOM"};
    for (size_t n = 0; n < COUNT_OF(words); n++)
        if (!strcasecmp(name, words[n]))
            return words[n];
    struct text_nearest nearest = {.word = name};
    for (size_t n = 0; n < job->params_count; n++)
        text_offer(&nearest, job->params[n].name);
    for (size_t n = 0; n < job->scalars_count; n++)
        text_offer(&nearest, job->scalars[n].name);
    for (size_t n = 0; n < job->fields_count; n++)
        text_offer(&nearest, job->fields[n].name);
    /* Any two short names are within a few edits of each other. */
    bool is_near = nearest.distance <= EDITS_IN_A_SLIP && 2 * (size_t)nearest.distance < strlen(name);
    return is_near ? nearest.best : NULL;
}

static const char *explain_undeclared(const struct job *job, const char *line, struct pool *pool)
{
    const char *cause = strstr(line, UNDECLARED);
    if (!cause)
        return line;
    const char *start = cause + strlen(UNDECLARED);
    const char *name = pool_format(pool, "%.*s", (int)strcspn(start, "'"), start);
    const char *bare = explain_bare_name(job, name, pool), *meant = likely_meant(job, name);
    if (bare)
        return pool_format(pool, "%.*s%s", (int)(cause - line), line, bare);
    if (strstr(cause, "did you mean"))
        return line;
    if (meant)
        return pool_format(pool, "%s; did you mean '%s'?", line, meant);
    return pool_format(pool, "%s; declare it in the kernel, or under params or fields in the job file", line);
}

/* A name such as design_speed is the user's. */
static bool has_engine_name(const char *line)
{
    for (const char *at = line; (at = strstr(at, "gn_")); at++)
        if (at == line || !isalnum((unsigned char)at[-1]))
            return true;
    return false;
}

const char *explain_log(const struct model *model, const char *log, bool warnings, struct pool *pool)
{
    struct pool scratch = {0};
    const char *text = "", *place = pool_format(&scratch, "%s:", model->job->source_name);
    char *rest = pool_text(&scratch, log);
    int kept = 0;
    for (const char *line; kept < MOST_LINES && (line = strsep(&rest, "\n"));) {
        bool is_warning = strstr(line, "warning:");
        /* The engine asks for every loop to be unrolled, and is content if one cannot be. */
        bool wanted = warnings ? is_warning && strstr(line, place) && !strstr(line, "loop not ")
                               : (!is_warning && strstr(line, "error")) || strstr(line, "Cannot find symbol");
        if (!wanted)
            continue;
        line = explain_undeclared(model->job, reword(line, &scratch), &scratch);
        /* A macro repeats the mistake in its argument, and the engine's own trip over it, or over the void
         * that the compiler leaves in its place. */
        bool is_aftermath = has_engine_name(line) || strstr(line, "'void'") || strstr(line, "'const void'");
        if (!strstr(text, line) && !(kept && is_aftermath))
            text = pool_format(&scratch, "%s%s%s", text, kept++ ? "\n" : "", line);
    }
    text = pool_text(pool, kept || warnings ? text : log);
    pool_free(&scratch);
    return text;
}

bool explain_is_scalar(const struct model_stage *stage, const char *log)
{
    char *place = mem_format("gridnode/STAGE(%s):", stage->name);
    bool found = false;
    for (const char *at = log; !found && (at = strstr(at, place)); at++)
        found = memmem(at, strcspn(at, "\n"), "loop not vectorized", strlen("loop not vectorized"));
    free(place);
    return found;
}
