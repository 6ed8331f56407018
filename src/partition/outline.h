/* The size and the surface of a subdomain, which are all that the cost model knows of its shape. */
#pragma once

#include "field/layout.h"

/* In cells. */
struct outline {
    double cells;
    double below[3], above[3]; /* the faces towards other subdomains */
    double seams[3];           /* the faces between its own boxes, each of which is tiled by itself */
};

struct outline outline_of_range(const struct layout *layout, struct range range);
/* What a range of so many cells usually has. This takes no time to speak of. */
struct outline outline_of_share(const struct layout *layout, double cells);
