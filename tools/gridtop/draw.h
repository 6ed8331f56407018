/* Lays the full screen out: the title, the jobs, the tree, recent events, the picture and the keys. */
#pragma once

#include "paint.h"
#include "scan.h"
#include "view.h"

/* Returns how many nodes a page of the tree has. */
int draw_all(const struct paint *paint, struct area screen, const struct sight *sight, struct view *view);
