/* Lays the full screen out: the title, the jobs, the tree, recent events, the picture and the keys. */
#pragma once

#include "keys.h"
#include "paint.h"
#include "scan.h"

struct room draw_all(const struct paint *paint, struct area screen, const struct sight *sight,
                     struct view *view);
