#include "job/words.h"

#include <ctype.h>
#include <math.h>

enum { DEEPEST_EXPRESSION = 256 };

bool word_is_among(const struct word *word, const char *list)
{
    size_t length = strlen(word->text);
    for (const char *at = list; length && (at = strstr(at + 1, word->text));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

bool word_is_number(const struct word *word)
{
    return isdigit((uint8_t)word->text[word->text[0] == '.']);
}

bool word_is_fraction(const struct word *word)
{
    return word_is_number(word) && strpbrk(word->text, strpbrk(word->text, "xX") ? "pP" : ".eE");
}

struct evaluation {
    const struct word *at, *end;
    struct glossary glossary;
    int depth;
    bool has_failed;
};

static bool take(struct evaluation *evaluation, const char *text)
{
    bool is_next = evaluation->at < evaluation->end && word_is(evaluation->at, text);
    evaluation->at += is_next;
    return is_next;
}

static uint64_t evaluate(struct evaluation *evaluation, size_t level);

static uint64_t number_of(const struct word *word)
{
    if (word->text[0] == '\'')
        return (uint8_t)word->text[1];
    return word_is_fraction(word) ? (uint64_t)fmin(ceil(strtod(word->text, NULL)), 0x1p62)
                                  : strtoull(word->text, NULL, 0);
}

static bool take_cast(struct evaluation *evaluation)
{
    const struct word *first = evaluation->at;
    int64_t ignored;
    while (evaluation->at < evaluation->end && evaluation->at->is_name &&
           evaluation->glossary.look_up(evaluation->glossary.context, evaluation->at, &ignored) == MEANS_TYPE)
        evaluation->at++;
    return evaluation->at > first && take(evaluation, ")");
}

static uint64_t operand(struct evaluation *evaluation)
{
    if (evaluation->at == evaluation->end || evaluation->depth == DEEPEST_EXPRESSION) {
        evaluation->has_failed = true;
        return 0;
    }
    const struct word *word = evaluation->at++;
    int64_t number = 0;
    uint64_t value = 0;
    evaluation->depth++;
    if (word_is_among(word, " + - ! ~ ")) {
        value = operand(evaluation);
        value = word_is(word, "-")   ? -value
                : word_is(word, "!") ? !value
                : word_is(word, "~") ? ~value
                                     : value;
    } else if (word_is(word, "(") && take_cast(evaluation)) {
        value = operand(evaluation);
    } else if (word_is(word, "(")) {
        value = evaluate(evaluation, 0);
        evaluation->has_failed |= !take(evaluation, ")");
    } else if (word->is_name) {
        bool is_length = word_is(word, "LEN") && take(evaluation, "(") && evaluation->at < evaluation->end;
        evaluation->has_failed |=
            evaluation->glossary.look_up(evaluation->glossary.context, is_length ? evaluation->at++ : word,
                                         &number) != MEANS_NUMBER ||
            (is_length && !take(evaluation, ")"));
        value = (uint64_t)number;
    } else {
        evaluation->has_failed |= !word_is_number(word) && word->text[0] != '\'';
        value = number_of(word);
    }
    evaluation->depth--;
    return value;
}

/* A division by zero gives 0, as it may stand where && or ?: passes it over. */
static uint64_t apply(const char *operator, uint64_t a, uint64_t b)
{
    int64_t x = (int64_t)a, y = (int64_t)b;
    bool is_double = operator[1] == operator[0], or_equal = operator[1] == '=' && a == b;
    switch (operator[0]) {
    case '|':
        return is_double ? a || b : a | b;
    case '&':
        return is_double ? a && b : a & b;
    case '^':
        return a ^ b;
    case '=':
        return a == b;
    case '!':
        return a != b;
    case '<':
        return is_double ? a << b % 64 : x < y || or_equal;
    case '>':
        return is_double ? (uint64_t)(x >> b % 64) : x > y || or_equal;
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return !y ? 0 : y == -1 ? -a : (uint64_t)(x / y);
    default:
        return !y || y == -1 ? 0 : (uint64_t)(x % y);
    }
}

static uint64_t evaluate(struct evaluation *evaluation, size_t level)
{
    static const char *const levels[] = {" || ",    " && ",        " | ",     " ^ ",   " & ",
                                         " == != ", " < > <= >= ", " << >> ", " + - ", " * / % "};
    if (level == COUNT_OF(levels))
        return operand(evaluation);
    uint64_t value = evaluate(evaluation, level + 1);
    while (!evaluation->has_failed && evaluation->at < evaluation->end &&
           word_is_among(evaluation->at, levels[level])) {
        const char *operator= evaluation->at++->text;
        value = apply(operator, value, evaluate(evaluation, level + 1));
    }
    if (level || evaluation->has_failed || !take(evaluation, "?"))
        return value;
    evaluation->depth++;
    uint64_t then = evaluate(evaluation, 0);
    evaluation->has_failed |= !take(evaluation, ":");
    uint64_t otherwise = evaluate(evaluation, 0);
    evaluation->depth--;
    return value ? then : otherwise;
}

bool words_evaluate(const struct word *first, const struct word *end, struct glossary glossary,
                    int64_t *value)
{
    struct evaluation evaluation = {.at = first, .end = end, .glossary = glossary};
    *value = (int64_t)evaluate(&evaluation, 0);
    return !evaluation.has_failed && evaluation.at == end;
}
