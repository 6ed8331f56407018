#include "slabs.h"

enum { EI, EJ, EK, HI, HJ, HK, ARRAYS };

static float initial(int array, long i, long j, long k)
{
    return array == EI ? ripple(i, j, k) : array == EJ ? ripple(j, k, i) : 0;
}

/* Adds the curl of `from` to `to`, by differences towards `side`. Their sign makes the two halves of a step
 * opposites. */
static inline void add_curl(const struct slab *slab, float **to, float **from, int side)
{
    const long di = side * slab->plane, dj = side * slab->row, dk = side;
    const float *fi = from[0], *fj = from[1], *fk = from[2];
    float *ti = to[0], *tj = to[1], *tk = to[2];
    slab_exchange(slab, from[1], side);
    slab_exchange(slab, from[2], side);
    for (long i = 0; i < slab->planes; i++) {
        for (long j = 0; j < slab->rows; j++) {
            const long first = i * slab->plane + j * slab->row;
#pragma omp simd
            for (long at = first; at < first + slab->columns; at++) {
                ti[at] -= 0.5F * ((fk[at + dj] - fk[at]) - (fj[at + dk] - fj[at]));
                tj[at] -= 0.5F * ((fi[at + dk] - fi[at]) - (fk[at + di] - fk[at]));
                tk[at] -= 0.5F * ((fj[at + di] - fj[at]) - (fi[at + dj] - fi[at]));
            }
        }
    }
}

static void step(const struct slab *slab, float **arrays)
{
    add_curl(slab, &arrays[HI], &arrays[EI], 1);
    add_curl(slab, &arrays[EI], &arrays[HI], -1);
}

const struct kernel kernel = {1, ARRAYS, initial, step};
