#include "slabs.h"

static float initial(int array, long i, long j, long k)
{
    return array == 0 ? 1 + ripple(i, j, k) : 0;
}

static void step(const struct slab *slab, float **arrays)
{
    const long row = slab->row, plane = slab->plane;
    slab_exchange(slab, arrays[0], 0);
    for (long i = 0; i < slab->planes; i++) {
        for (long j = 0; j < slab->rows; j++) {
            const float *u = arrays[0] + i * plane + j * row;
            float *next = arrays[1] + i * plane + j * row;
#pragma omp simd
            for (long k = 0; k < slab->columns; k++)
                next[k] = 0.4F * u[k] + 0.1F * (u[k - plane] + u[k + plane] + u[k - row] + u[k + row] +
                                                u[k - 1] + u[k + 1]);
        }
    }
    swap(&arrays[0], &arrays[1]);
}

const struct kernel kernel = {1, 2, initial, step};
