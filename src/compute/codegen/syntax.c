/* Statements, and which loops are unrolled. */
#include "compute/codegen/syntax.h"

#include <math.h>

/* A row vectorises only if no loop is left in it. But unrolling a long loop can take the compiler minutes,
 * and gains little if the loop is a search. */
enum { MOST_UNROLLED_TURNS = 1024, LONGEST_UNROLLED_SEARCH = 64, DEEPEST_STATEMENT = 256 };

void syntax_wrap(struct syntax *syntax, struct word *first, const char *before, const char *after)
{
    struct word *last = syntax->at - 1;
    first->before = first->before ? pool_format(syntax->pool, "%s%s", before, first->before) : before;
    last->after = last->after ? pool_format(syntax->pool, "%s%s", last->after, after) : after;
}

long long syntax_line(const struct syntax *syntax, const struct word *word)
{
    return (long long)syntax->job->source_line + word->line;
}

const char *syntax_message(const struct syntax *syntax, const struct word *word, const char *text)
{
    return pool_format(syntax->pool, "%s:%lld: %s", syntax->job->source_name, syntax_line(syntax, word),
                       text);
}

struct word *syntax_after(const struct syntax *syntax, const struct word *word)
{
    return syntax->words + max64(word->partner, word - syntax->words) + (word->text[0] != '\0');
}

/* The first of these texts from this word on, outside any brackets; or else the end. */
static struct word *find(const struct syntax *syntax, struct word *word, const struct word *end,
                         const char *texts)
{
    while (word < end && !word_is_among(word, texts))
        word = syntax_after(syntax, word);
    return word;
}

/* How often `for (int n = A; n < B; n += C)` and its like go round, if A, B and C are known. The counter is
 * then taken to have its farthest value, for the loops within. Else this gives 1, and the compiler unrolls
 * what it can count. */
static double count_turns(struct syntax *syntax, struct word *open)
{
    struct word *close = syntax->words + open->partner, *test = find(syntax, open + 1, close, " ; ") + 1;
    if (test + 2 >= close || !test->is_name || !word_is_among(test + 1, " < <= > >= != "))
        return 1;
    struct word *start = find(syntax, open + 1, test, " = "), *step = find(syntax, test, close, " ; ");
    struct word *stride_at = find(syntax, step, close, " += -= ++ -- *= /= <<= >>= = ");
    int64_t first, bound, stride = 1;
    if (start >= test || !scope_evaluate(syntax, start + 1, find(syntax, start, test, " , ; "), &first) ||
        !scope_evaluate(syntax, test + 2, find(syntax, test, step, " && "), &bound) ||
        word_is_among(stride_at, " *= /= <<= >>= "))
        return 1;
    if (word_is_among(stride_at, " += -= ") &&
        !scope_evaluate(syntax, stride_at + 1, find(syntax, stride_at, close, " , "), &stride))
        stride = 1;
    struct symbol *counter = scope_declare(syntax, test->text, SYMBOL_VARIABLE);
    counter->has_number = true;
    counter->number = fabs((double)bound) > fabs((double)first) ? bound : first;
    double span = fabs((double)bound - (double)first) + word_is_among(test + 1, " <= >= ");
    return fmax(ceil(span / fmax(fabs((double)stride), 1)), 1);
}

static void follow_statement(struct syntax *syntax);

/* The user's own pragma has the last word. */
static void follow_for(struct syntax *syntax, bool has_pragma)
{
    struct word *keyword = syntax->at, *open = keyword + 1, *close = syntax->words + open->partner;
    size_t scope = syntax->declared.count;
    syntax->at = open + 1;
    if (declaration_begins(syntax, syntax->at))
        declaration_follow(syntax, IN_INDEX);
    for (; syntax->at < close; syntax->at++)
        expression_follow(syntax, IN_INDEX);
    double own = count_turns(syntax, open), turns_before = syntax->turns;
    bool had_exit = syntax->has_exit;
    syntax->turns = 1;
    syntax->has_exit = false;
    syntax->at = close + 1;
    follow_statement(syntax);
    double turns = own * syntax->turns;
    if (!has_pragma && turns <= MOST_UNROLLED_TURNS && !(syntax->has_exit && own > LONGEST_UNROLLED_SEARCH))
        keyword->before = "GN_UNROLL ";
    syntax->turns = fmax(turns, turns_before);
    syntax->has_exit |= had_exit;
    scope_leave(syntax, scope);
}

/* Returns whether there were any. */
static bool skip_pragmas(struct syntax *syntax)
{
    const struct word *first = syntax->at;
    while (syntax->at->is_directive ||
           (word_is_among(syntax->at, " _Pragma __attribute__ ") && word_is(syntax->at + 1, "(")))
        syntax->at = syntax_after(syntax, syntax->at + !syntax->at->is_directive);
    return syntax->at > first;
}

/* Labels, and the heads of statements that end with another. Returns whether there was one. */
static bool follow_head(struct syntax *syntax)
{
    struct word *word = syntax->at;
    if (word_is_among(word, " if while switch ") && word_is(word + 1, "(")) {
        syntax->at++;
        bool is_flag =
            word_is(word, "if") && word[1].partner - (word + 1 - syntax->words) <= 2 + word_is(word + 2, "!");
        expression_follow_brackets(syntax, word_is(word, "switch") || is_flag ? IN_INDEX : IN_CODE);
    } else if (word_is(word, "case")) {
        syntax->at++;
        expression_follow_one(syntax, IN_CONSTANT);
        syntax->at += word_is(syntax->at, ":");
    } else if (word_is(word, "do")) {
        syntax->at++;
        follow_statement(syntax);
    } else if (word->is_name && word_is(word + 1, ":")) {
        syntax->at += 2;
    }
    return syntax->at > word;
}

static void follow_simple_statement(struct syntax *syntax, bool has_pragma)
{
    if (word_is(syntax->at, "{")) {
        syntax_follow_block(syntax);
    } else if (word_is(syntax->at, "for") && word_is(syntax->at + 1, "(")) {
        follow_for(syntax, has_pragma);
    } else if (declaration_begins(syntax, syntax->at)) {
        declaration_follow(syntax, IN_CODE);
    } else {
        syntax->has_exit |= word_is_among(syntax->at, " break return goto ");
        syntax->at +=
            word_is(syntax->at, "return") + 2 * (word_is(syntax->at, "goto") && syntax->at[1].is_name);
        expression_follow(syntax, IN_CODE);
        syntax->at += word_is(syntax->at, ";");
    }
}

/* A chain of `else if` is one loop here, however long. */
static void follow_statement(struct syntax *syntax)
{
    if (++syntax->depth > DEEPEST_STATEMENT)
        syntax->refusal = syntax_message(syntax, syntax->at, "error: this is nested too deeply");
    for (bool goes_on = !syntax->refusal; goes_on; syntax->at += goes_on = word_is(syntax->at, "else")) {
        bool has_pragma = skip_pragmas(syntax);
        while (follow_head(syntax))
            has_pragma = skip_pragmas(syntax);
        follow_simple_statement(syntax, has_pragma);
    }
    syntax->depth--;
}

void syntax_follow_block(struct syntax *syntax)
{
    struct word *close = syntax->words + syntax->at->partner;
    size_t scope = syntax->declared.count;
    for (syntax->at++; syntax->at < close && !syntax->refusal;) {
        const struct word *first = syntax->at;
        follow_statement(syntax);
        syntax->at += syntax->at == first;
    }
    syntax->at = syntax_after(syntax, close);
    scope_leave(syntax, scope);
}

void syntax_follow_kernel(struct syntax *syntax)
{
    scope_begin_kernel(syntax);
    for (syntax->at = syntax->words; syntax->at->text[0] && !syntax->refusal;) {
        const struct word *first = syntax->at;
        if (!skip_pragmas(syntax))
            declaration_follow(syntax, IN_CONSTANT);
        if (syntax->at == first)
            syntax->at = syntax_after(syntax, first);
    }
}
