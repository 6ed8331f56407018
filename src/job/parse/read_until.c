/* The `until` of the monitor or of a loop. */
#include "job/outputs.h"
#include "job/reader/reader.h"
#include "job/text.h"

#include <math.h>

struct operand {
    int64_t number; /* -1 for a fixed one */
    double value;
    const char *param;
};

/* The monitor may name the totals too, which then become columns. */
static const char *name_of(const struct job *job, bool is_of_monitor, size_t number)
{
    return (is_of_monitor ? job_column_name : job_number_name)(job, number);
}

static bool read_operand(struct reader *reader, const struct entry *entry, bool is_of_monitor,
                         const char *text, struct operand *operand)
{
    const struct job *job = reader->job;
    struct text_nearest nearest = {.word = text};
    for (size_t n = 0; n < job_number_count(job); n++) {
        *operand = (struct operand){.number = (int64_t)n};
        if (!strcmp(text, name_of(job, is_of_monitor, n)))
            return true;
        text_offer(&nearest, name_of(job, is_of_monitor, n));
    }
    for (size_t n = 0; n < job->params_count; n++) {
        *operand =
            (struct operand){.number = -1, .value = job->params[n].value, .param = job->params[n].name};
        if (!strcmp(text, operand->param) && !isnan(operand->value))
            return true;
        text_offer(&nearest, operand->param);
    }
    struct text_number number;
    if (text_to_number(text, &number) && !isnan(number.f64)) {
        *operand = (struct operand){.number = -1, .value = number.f64};
        return true;
    }
    if (!strcmp(text, "STEP") || !strcmp(text, "ROUND"))
        return reader_fail(reader, entry, "%s is known only to the kernel; bound the %s", text,
                           is_of_monitor ? "job with 'steps'" : "loop with 'max' or 'times'");
    if (text_after(text, "TOTAL(") || text_after(text, "MONITOR("))
        return reader_fail(reader, entry, "'%.80s' is for the kernel; here, write the name alone", text);
    if (strpbrk(text, "*/+(&|<> "))
        return reader_fail(reader, entry,
                           "'%.80s' is more than a name or a number; work it out in a scalar, and name that",
                           text);
    return reader_fail(reader, entry,
                       "'%.80s' is not a monitor value, a total, a scalar, a param or a number%s", text,
                       reader_suggest(reader, &nearest));
}

static bool refuse_form(struct reader *reader, const struct entry *entry, const char *text)
{
    return reader_fail(reader, entry, "'%.80s' is not a condition; write A < B, with <, <=, > or >=", text);
}

bool read_until(struct reader *reader, const struct entry *entry, bool is_of_monitor,
                struct condition *condition)
{
    const char *text = "";
    if (!read_text(reader, entry, &text))
        return false;
    char *left = pool_text(&reader->scratch, text), *sign = strpbrk(left, "<>");
    if (!sign || (sign > left && sign[-1] == '='))
        return refuse_form(reader, entry, text);
    bool is_above = *sign == '>', may_equal = sign[1] == '=';
    *sign = '\0';
    const char *sides[] = {text_trim(left), text_trim(sign + 1 + may_equal)};
    struct operand operands[2];
    if (!*sides[0] || !*sides[1])
        return refuse_form(reader, entry, text);
    if (!read_operand(reader, entry, is_of_monitor, sides[0], &operands[0]) ||
        !read_operand(reader, entry, is_of_monitor, sides[1], &operands[1]))
        return false;
    bool is_turned = operands[0].number < 0;
    const struct operand *other = &operands[!is_turned];
    *condition = (struct condition){.number = operands[is_turned].number,
                                    .is_above = is_above != is_turned,
                                    .may_equal = may_equal,
                                    .other = other->number + 1,
                                    .limit = other->value};
    if (is_of_monitor)
        reader->until_param = other->param;
    return condition->number >= 0 ||
           reader_fail(reader, entry,
                       "neither side of '%.80s' ever changes; name a total, a monitor value or a scalar",
                       text);
}
