/* The mock's chunks, made cell by cell from the layout that job/plan.h describes. */
#pragma once

#include "job/plan.h"

struct buf *mock_chunk(const struct plan *plan, const struct series *series, struct range blocks,
                       int64_t step);
struct buf *mock_journal(const struct plan *plan, struct range steps);
