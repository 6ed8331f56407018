#include "slabs.h"

enum { Q = 19 };

static const int CI[Q] = {0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0};
static const int CJ[Q] = {0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1};
static const int CK[Q] = {0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1};

static float weight(int q)
{
    return q == 0 ? 1.0F / 3 : q <= 6 ? 1.0F / 18 : 1.0F / 36;
}

static float initial(int array, long i, long j, long k)
{
    return array < Q ? 0.1F * weight(array) * ripple(i, j, k) : 0;
}

static void stream_and_collide(const float *const *from, float *const *to, long first, long end)
{
#ifndef __clang__
#pragma GCC ivdep // NOLINT(clang-diagnostic-unknown-pragmas)
#endif
    for (long at = first; at < end; at++) {
        float excess = 0, ui = 0, uj = 0, uk = 0, arrived[Q];
#pragma GCC unroll 19
        for (int q = 0; q < Q; q++) {
            arrived[q] = from[q][at];
            excess += arrived[q];
            ui += (float)CI[q] * arrived[q];
            uj += (float)CJ[q] * arrived[q];
            uk += (float)CK[q] * arrived[q];
        }
        float base = excess - 1.5F * (ui * ui + uj * uj + uk * uk);
#pragma GCC unroll 19
        for (int q = 0; q < Q; q++) {
            float along = (float)CI[q] * ui + (float)CJ[q] * uj + (float)CK[q] * uk;
            to[q][at] = arrived[q] + 1.2F * (weight(q) * (base + along * (3 + 4.5F * along)) - arrived[q]);
        }
    }
}

static void step(const struct slab *slab, float **arrays)
{
    const float *from[Q];
    for (int q = 0; q < Q; q++) {
        if (CI[q])
            slab_exchange(slab, arrays[q], -CI[q]);
        from[q] = arrays[q] - CI[q] * slab->plane - CJ[q] * slab->row - CK[q];
    }
    for (long i = 0; i < slab->planes; i++) {
        for (long j = 0; j < slab->rows; j++) {
            long first = i * slab->plane + j * slab->row;
            stream_and_collide(from, &arrays[Q], first, first + slab->columns);
        }
    }
    for (int q = 0; q < Q; q++)
        swap(&arrays[q], &arrays[Q + q]);
}

const struct kernel kernel = {1, 2 * Q, initial, step};
