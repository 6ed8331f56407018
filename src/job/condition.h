/* The test of an `until`: one of some numbers, against another of them or a fixed limit. */
#pragma once

#include "base/codec.h"

// clang-format off
#define CONDITION_FIELDS(X) \
    X(1, INT, number) \
    X(2, BOOL, is_above) \
    X(3, BOOL, may_equal) \
    X(4, INT, other) /* 1 + its position; 0 for the limit */ \
    X(5, REAL, limit)
CODEC_STRUCT(condition, CONDITION_FIELDS);
// clang-format on

/* Among so many numbers. */
bool condition_is_valid(struct condition condition, size_t count);
double condition_limit(struct condition condition, const double *numbers);
bool condition_holds(struct condition condition, const double *numbers);
/* "<=" and so on. */
const char *condition_sign(struct condition condition);
