#include "slabs.h"

static float initial(int array, long i, long j, long k)
{
    (void)array;
    return 0.01F + ripple(i, j, k);
}

static void step(const struct slab *slab, float **arrays)
{
    float *u = arrays[0];
    for (long at = 0; at < slab->planes * slab->plane; at++)
        u[at] = 3.9F * (u[at] * (1 - u[at]));
}

const struct kernel kernel = {0, 1, initial, step};
