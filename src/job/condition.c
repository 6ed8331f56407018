#include "job/condition.h"

#include <math.h>

CODEC_DEFINE(condition, CONDITION_FIELDS);

bool condition_is_valid(struct condition condition, size_t count)
{
    return (uint64_t)condition.number < count && (uint64_t)condition.other <= count &&
           !isnan(condition.limit);
}

double condition_limit(struct condition condition, const double *numbers)
{
    return condition.other ? numbers[condition.other - 1] : condition.limit;
}

bool condition_holds(struct condition condition, const double *numbers)
{
    double value = numbers[condition.number], limit = condition_limit(condition, numbers);
    return (condition.is_above ? value > limit : value < limit) || (condition.may_equal && value == limit);
}

const char *condition_sign(struct condition condition)
{
    return (const char *[]){"<", "<=", ">", ">="}[2 * condition.is_above + condition.may_equal];
}
