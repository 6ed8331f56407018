/* The C+MPI peers: a field cut into equal slabs along axis 0, with a halo exchange before each sweep.
 * slabs.c is the main program, and each other file here defines `kernel` for it. */
#pragma once

/* This rank's part of the field. Arrays point at its first cell, and have `radius` zeros all round. */
struct slab {
    long planes, rows, columns;
    long plane, row; /* floats from one to the next */
    long first_plane;
    int below, above; /* ranks */
};

struct kernel {
    int radius, arrays;
    float (*initial)(int array, long i, long j, long k);
    void (*step)(const struct slab *slab, float **arrays); /* leaves the result in arrays[0] */
};

extern const struct kernel kernel;

/* Fills the halo planes on one side of the slab (-1 or 1), or on both (0). */
void slab_exchange(const struct slab *slab, float *array, int side);

static inline void swap(float **a, float **b)
{
    float *kept = *a;
    *a = *b;
    *b = kept;
}

/* In [0, 1), and the same as in ripple.cl. */
static inline float ripple(long i, long j, long k)
{
    return (float)((3 * i + 5 * j + 11 * k) % 32) / 32;
}
