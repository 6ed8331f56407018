#include "slabs.h"

enum { NOW, BEFORE, COURANT2, ARRAYS };

static const float WEIGHT[5] = {-205.0F / 72, 8.0F / 5, -1.0F / 5, 8.0F / 315, -1.0F / 560};

static float initial(int array, long i, long j, long k)
{
    return array == COURANT2 ? 0.05F + 0.1F * ripple(k, j, i) : ripple(i, j, k);
}

static void step(const struct slab *slab, float **arrays)
{
    const long row = slab->row, plane = slab->plane;
    const float *u = arrays[NOW], *courant2 = arrays[COURANT2];
    float *other = arrays[BEFORE];
    slab_exchange(slab, arrays[NOW], 0);
    for (long i = 0; i < slab->planes; i++) {
        for (long j = 0; j < slab->rows; j++) {
            const long first = i * plane + j * row;
#pragma omp simd
            for (long at = first; at < first + slab->columns; at++) {
                float curve = 3 * WEIGHT[0] * u[at];
#pragma GCC unroll 4
                for (long d = 1; d <= 4; d++)
                    curve += WEIGHT[d] * (u[at - d * plane] + u[at + d * plane] + u[at - d * row] +
                                          u[at + d * row] + u[at - d] + u[at + d]);
                other[at] = 2 * u[at] - other[at] + courant2[at] * curve;
            }
        }
    }
    swap(&arrays[NOW], &arrays[BEFORE]);
}

const struct kernel kernel = {4, ARRAYS, initial, step};
