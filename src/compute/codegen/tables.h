/* Describes a job to the kernels, in constant tables and macros. Axes are the kernels' own. */
#pragma once

#include "compute/codegen/model.h"

#include <stdio.h>

extern const char *const TABLES_TYPES[TYPE_COUNT];

void tables_write_job(const struct model *model, bool has_f64, FILE *out);
/* Defines what kernels/stage.cl asks for, and takes that back. */
void tables_begin_stage(const struct model *model, int64_t stage, FILE *out);
void tables_end_stage(FILE *out);
