/* Writes a job's whole OpenCL program: the job's description, the engine's sources, then the user's kernel.
 */
#pragma once

#include "compute/codegen/model.h"
#include "compute/codegen/rewrite.h"

/* A driver's share of the program. */
struct driver_source {
    const char *definitions;
    const char *terms;   /* defines struct gn_term and gn_reduce, for a job with reductions */
    const char *place;   /* defines struct gn_place and GN_FETCH */
    const char *helpers; /* after the language */
    const char *stage;   /* repeated for each stage that runs on cells */
    const char *kernels;
    bool has_f64_terms;
    bool is_survey; /* it computes nothing */
};

/* The caller frees the text. */
char *source_write(const struct model *model, const struct rewritten *kernel,
                   const struct driver_source *driver);
