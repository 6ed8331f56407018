#include "job/parse/range.h"

#include "job/text.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>

enum {
    SPACED_DIGITS = 12, /* few enough that no rounding of pow or log shows in a value */
    MOST_PLAIN_DIGITS = 18,
    MOST_LEADING_ZEROS = 5,
    SPELLING_BYTES = 48,
};

/* digits * 10^exponent. Steps are added in this form, as 0.1 + 0.2 is not 0.3 in binary. */
struct decimal {
    int64_t digits;
    int exponent;
};

struct range_reader {
    struct reader *reader;
    const struct entry *entry;
    double from, to;
    VEC(const char *) values;
    double last;
};

/* With no decimal point, the locale plays no part. */
static double decimal_value(struct decimal number)
{
    char text[SPELLING_BYTES];
    snprintf(text, sizeof text, "%" PRId64 "e%d", number.digits, number.exponent);
    return strtod(text, NULL);
}

static struct decimal decimal_rounded(long double value, int digits)
{
    char text[SPELLING_BYTES], *at = text;
    struct decimal number = {0};
    snprintf(text, sizeof text, "%.*Le", digits - 1, value);
    for (; *at != 'e'; at++)
        if (isdigit((uint8_t)*at))
            number.digits = 10 * number.digits + (*at - '0');
    number.digits *= value < 0 ? -1 : 1;
    number.exponent = (int)strtol(at + 1, NULL, 10) - (digits - 1);
    return number;
}

/* The shortest that reads back as this double, which is the number as the user wrote it. */
static struct decimal decimal_of(double value)
{
    int digits = 1;
    while (digits < DBL_DECIMAL_DIG && decimal_value(decimal_rounded(value, digits)) != value)
        digits++;
    return decimal_rounded(value, digits);
}

/* Keeps its value. False if its digits overflow. */
static bool lower_exponent(struct decimal *number, int exponent)
{
    for (; number->digits && number->exponent > exponent; number->exponent--)
        if (__builtin_mul_overflow(number->digits, 10, &number->digits))
            return false;
    number->exponent = exponent;
    return true;
}

static const char *decimal_spelling(struct decimal number, struct pool *pool)
{
    static const char zeros[MOST_PLAIN_DIGITS + 1] = "000000000000000000";
    if (!number.digits)
        return "0";
    for (; number.digits % 10 == 0; number.digits /= 10)
        number.exponent++;
    char text[SPELLING_BYTES];
    snprintf(text, sizeof text, "%" PRId64, number.digits);
    const char *sign = number.digits < 0 ? "-" : "", *digits = text + strlen(sign);
    int point = (int)strlen(digits) + number.exponent;
    if (point > MOST_PLAIN_DIGITS || -point > MOST_LEADING_ZEROS)
        return pool_format(pool, "%s%c%s%se%d", sign, *digits, digits[1] ? "." : "", digits + 1, point - 1);
    if (number.exponent >= 0)
        return pool_format(pool, "%s%.*s", text, number.exponent, zeros);
    if (point > 0)
        return pool_format(pool, "%s%.*s.%s", sign, point, digits, digits + point);
    return pool_format(pool, "%s0.%.*s%s", sign, -point, zeros, digits);
}

static bool read_finite(struct range_reader *at, const char *key, double *value)
{
    const struct entry *entry = entry_get(at->entry, key);
    const char *text = NULL;
    struct text_number number;
    if (!read_text(at->reader, entry, &text))
        return false;
    if (text && text_to_number(text, &number) && !isfinite(number.f64))
        return reader_fail(at->reader, entry, "%.60s is not finite; write a number such as 0.5", text);
    return read_number(at->reader, entry, TYPE_F64, value);
}

static bool fail_too_fine(struct range_reader *at)
{
    return reader_fail(at->reader, at->entry,
                       "the values need too many digits; take fewer of them, round the ends, or list them");
}

static bool fail_too_many(struct range_reader *at)
{
    return reader_fail(at->reader, at->entry,
                       "this makes more tasks than the limit of %d; take larger steps or a shorter range",
                       FLOW_MAX_TASKS);
}

static bool add_value(struct range_reader *at, struct decimal number)
{
    double value = decimal_value(number);
    if (at->values.count && !(at->from < at->to ? value > at->last : value < at->last))
        return fail_too_fine(at);
    if (at->values.count == FLOW_MAX_TASKS)
        return fail_too_many(at);
    at->last = value;
    vec_push(&at->values, decimal_spelling(number, &at->reader->scratch));
    return true;
}

static bool add_steps(struct range_reader *at, double by)
{
    struct decimal next = decimal_of(at->from), step = decimal_of(by);
    int exponent = next.digits && next.exponent < step.exponent ? next.exponent : step.exponent;
    if (at->to / by - at->from / by > FLOW_MAX_TASKS)
        return fail_too_many(at);
    if (!lower_exponent(&next, exponent) || !lower_exponent(&step, exponent))
        return fail_too_fine(at);
    /* A value that equals `to` as a decimal is the same double too. */
    while (by > 0 ? decimal_value(next) <= at->to : decimal_value(next) >= at->to) {
        if (!add_value(at, next))
            return false;
        if (__builtin_add_overflow(next.digits, step.digits, &next.digits))
            return fail_too_fine(at);
    }
    return true;
}

static bool read_stepped(struct range_reader *at)
{
    const struct entry *entry = entry_get(at->entry, "by"), *scale = entry_get(at->entry, "scale");
    double by = 1;
    if (scale)
        return reader_fail(at->reader, scale,
                           "this needs a count, as in {from: 0.01, to: 100, count: 5, scale: log}");
    if (!entry && (at->from != trunc(at->from) || at->to != trunc(at->to)))
        return reader_fail(at->reader, at->entry,
                           "a range of decimals needs a step or a count; add by: 0.1 or count: 5");
    if (!read_finite(at, "by", &by))
        return false;
    if (by == 0)
        return reader_fail(at->reader, entry, "a step of 0 never ends; write another, as in by: 0.1");
    if (by > 0 ? at->to < at->from : at->to > at->from) {
        struct pool *pool = &at->reader->scratch;
        return reader_fail(at->reader, entry ? entry : at->entry,
                           "these steps lead from %s away from %s; write by: %s, or swap the ends",
                           decimal_spelling(decimal_of(at->from), pool),
                           decimal_spelling(decimal_of(at->to), pool),
                           decimal_spelling(decimal_of(-by), pool));
    }
    return add_steps(at, by);
}

/* Digits are counted from the larger end, so that a value which should be 0 is 0. */
static struct decimal linear_value(const struct range_reader *at, long double part)
{
    int exponent = decimal_rounded(fmax(fabs(at->from), fabs(at->to)), SPACED_DIGITS).exponent;
    long double value = (1 - part) * at->from + part * at->to;
    return (struct decimal){llroundl(value / powl(10, exponent)), exponent};
}

static struct decimal logarithmic_value(const struct range_reader *at, long double part)
{
    long double size = powl(fabs(at->from), 1 - part) * powl(fabs(at->to), part);
    return decimal_rounded(at->from < 0 ? -size : size, SPACED_DIGITS);
}

static bool read_spaced(struct range_reader *at)
{
    struct reader *reader = at->reader;
    const struct entry *by = entry_get(at->entry, "by"), *scale = entry_get(at->entry, "scale");
    int64_t count = 0, is_log = false;
    if (by)
        return reader_fail(reader, by, "a range has either 'by' or 'count'; remove one");
    if (!read_count(reader, entry_get(at->entry, "count"), 2, FLOW_MAX_TASKS, &count) ||
        !read_choice(reader, scale, WORDS("linear", "log"), &is_log))
        return false;
    if (at->from == at->to)
        return reader_fail(reader, at->entry, "'from' and 'to' are equal; change one, or list the one value");
    if (is_log && (at->from == 0 || at->to == 0 || (at->from < 0) != (at->to < 0)))
        return reader_fail(reader, scale,
                           "a logarithmic range cannot reach or cross 0; give both ends the same sign");
    bool ok = add_value(at, decimal_of(at->from));
    for (int64_t i = 1; ok && i < count - 1; i++)
        ok = add_value(at, (is_log ? logarithmic_value : linear_value)(at, (long double)i / (count - 1)));
    return ok && add_value(at, decimal_of(at->to));
}

bool range_read(struct reader *reader, const struct entry *entry, struct flow_variable *variable)
{
    struct range_reader at = {.reader = reader, .entry = entry, .from = 1};
    bool ok = read_keys(reader, entry, WORDS("from", "to", "by", "count", "scale")) &&
              read_required(reader, entry, "to", "20") && read_finite(&at, "from", &at.from) &&
              read_finite(&at, "to", &at.to) && (entry_get(entry, "count") ? read_spaced : read_stepped)(&at);
    variable->values = pool_copy(&reader->scratch, at.values.at, at.values.count, sizeof *variable->values);
    variable->values_count = at.values.count;
    vec_free(&at.values);
    return ok;
}
