/* A step is one round of conjugate gradients. The sums are doubles, and depend on the number of ranks. */
#include "slabs.h"

#include <mpi.h>

enum { X, R, D, Q, ARRAYS };

static float initial(int array, long i, long j, long k)
{
    return array == R || array == D ? ripple(i, j, k) : 0;
}

static float total(double part)
{
    MPI_Allreduce(MPI_IN_PLACE, &part, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return (float)part;
}

static long row_start(const struct slab *slab, long n)
{
    return n / slab->rows * slab->plane + n % slab->rows * slab->row;
}

static float apply(const struct slab *slab, const float *d, float *q)
{
    const long row = slab->row, plane = slab->plane;
    double sum = 0;
    for (long n = 0; n < slab->planes * slab->rows; n++) {
        const long first = row_start(slab, n);
#pragma omp simd reduction(+ : sum)
        for (long at = first; at < first + slab->columns; at++) {
            q[at] = 6 * d[at] -
                    (d[at - plane] + d[at + plane] + d[at - row] + d[at + row] + d[at - 1] + d[at + 1]);
            sum += d[at] * q[at];
        }
    }
    return total(sum);
}

static float advance(const struct slab *slab, float **arrays, float length)
{
    float *x = arrays[X], *r = arrays[R];
    const float *d = arrays[D], *q = arrays[Q];
    double sum = 0;
    for (long n = 0; n < slab->planes * slab->rows; n++) {
        const long first = row_start(slab, n);
#pragma omp simd reduction(+ : sum)
        for (long at = first; at < first + slab->columns; at++) {
            x[at] += length * d[at];
            r[at] -= length * q[at];
            sum += r[at] * r[at];
        }
    }
    return total(sum);
}

static void turn(const struct slab *slab, float *d, const float *r, float share)
{
    for (long n = 0; n < slab->planes * slab->rows; n++) {
        const long first = row_start(slab, n);
#pragma omp simd
        for (long at = first; at < first + slab->columns; at++)
            d[at] = r[at] + share * d[at];
    }
}

static void step(const struct slab *slab, float **arrays)
{
    static float rr;
    const float old = rr ? rr : advance(slab, arrays, 0);
    slab_exchange(slab, arrays[D], 0);
    rr = advance(slab, arrays, old / apply(slab, arrays[D], arrays[Q]));
    turn(slab, arrays[D], arrays[R], rr / old);
}

const struct kernel kernel = {1, ARRAYS, initial, step};
