/* The ceiling for a program that reads one array and writes another in each step. */
#include "slabs.h"

static float initial(int array, long i, long j, long k)
{
    return (float)array + ripple(i, j, k);
}

static void step(const struct slab *slab, float **arrays)
{
    const float *from = arrays[0];
    float *to = arrays[1];
#pragma omp simd
    for (long at = 0; at < slab->planes * slab->plane; at++)
        to[at] = -from[at];
    swap(&arrays[0], &arrays[1]);
}

const struct kernel kernel = {0, 2, initial, step};
