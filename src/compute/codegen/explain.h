/* Turns a compiler's log into words about the user's kernel. */
#pragma once

#include "compute/codegen/model.h"

/* Whether the compiler's log says that it could not vectorise the stage's rows. */
bool explain_is_scalar(const struct model_stage *stage, const char *log);
/* A compiler's log without the engine's inner names. With `warnings`, only what it says of the user's lines.
 */
const char *explain_log(const struct model *model, const char *log, bool warnings, struct pool *pool);
