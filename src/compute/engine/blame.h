/* Says what a kernel has done wrong, and where. */
#pragma once

#include "compute/codegen/model.h"
#include "compute/opencl/fault.h"

/* Gives false, with the fault, if anything was found. */
bool blame_findings(const struct model *model, struct gn_findings findings, struct fault *fault);
/* Gives false. `when` ends the sentence that names the cell. */
bool blame_not_finite(const struct model *model, size_t field, int64_t component, const int64_t cell[3],
                      bool is_nan, const char *when, struct fault *fault);
