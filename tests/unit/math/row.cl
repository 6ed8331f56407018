__kernel void row(__global const REAL *restrict x, __global const REAL *restrict y,
                  __global REAL *restrict results, int count)
{
    for (int i = 0; i < count; i++)
#if ARGUMENTS == 2
        results[i] = FUNCTION(x[i], y[i]);
#else
        results[i] = FUNCTION(x[i]);
#endif
}
