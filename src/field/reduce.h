/* Sums, minima and maxima whose result does not depend on the order or grouping of the terms. */
#pragma once

#include "base/codec.h"

/* Stored and sent by number. */
enum reduce_op { REDUCE_SUM, REDUCE_MIN, REDUCE_MAX, REDUCE_OP_COUNT };

enum { REDUCE_WORDS = 80 };

/* All zeros means no term yet, whatever the operation. A sum is one wide fixed-point number. */
struct reduction {
    int64_t words[REDUCE_WORDS];
};

/* A NaN term makes the result NaN. For min and max, -0.0 is below 0.0. */
void reduce_add(struct reduction *into, enum reduce_op op, double term);
/* `other` may come from a peer: any words are safe. */
void reduce_merge(struct reduction *into, enum reduce_op op, const struct reduction *other);
/* A sum is rounded once, to nearest. With no term, sum, min and max are 0, +inf and -inf. */
double reduce_result(const struct reduction *reduction, enum reduce_op op);
