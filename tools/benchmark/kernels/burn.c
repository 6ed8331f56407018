#include "slabs.h"

#include <math.h>

static float initial(int array, long i, long j, long k)
{
    return array == 0 ? 1.1F + ripple(i, j, k) : 0;
}

static float burn(const float *u, long row, long plane)
{
    if (*u >= 2)
        return *u;
    float around = u[-plane] + u[plane] + u[-row] + u[row] + u[-1] + u[1];
    return *u * (0.4F - 0.1F * expf(-0.5F * *u)) + 0.1F * around;
}

static void step(const struct slab *slab, float **arrays)
{
    slab_exchange(slab, arrays[0], 0);
    for (long i = 0; i < slab->planes; i++)
        for (long j = 0; j < slab->rows; j++)
            for (long at = i * slab->plane + j * slab->row, end = at + slab->columns; at < end; at++)
                arrays[1][at] = burn(arrays[0] + at, slab->row, slab->plane);
    swap(&arrays[0], &arrays[1]);
}

const struct kernel kernel = {1, 2, initial, step};
