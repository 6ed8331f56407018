/* The buffer that holds what no step changes: the tables, the seed and the params, and the sources. */
#pragma once

#include "compute/codegen/model.h"

/* Where a source's parts lie in it. */
struct source_place {
    int64_t shares, count, filter, filter_bits, signal, end;
};

struct source_place constants_place(const struct model *model, size_t source);
/* The caller frees it. */
uint8_t *constants_make(const struct model *model, int64_t *bytes);
