/* A grid's status, printed once: as text or as JSON. */
#pragma once

#include "roster.h"

#include <jansson.h>

void print_text(const struct model *model, const struct arrangement *arrangement, bool draws_boxes, FILE *to);
json_t *print_as_json(const struct model *model);
