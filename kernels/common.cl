/* What both drivers know about a job's geometry. The host has put its description of the job before this. */

/* Much of the code switches itself off with a constant from the job's description. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wconstant-logical-operand"
#endif

#define GN_INLINE static inline __attribute__((always_inline))
#define GN_APART static __attribute__((noinline))

GN_INLINE long gn_least(long a, long b)
{
    return a < b ? a : b;
}

GN_INLINE long gn_most(long a, long b)
{
    return a > b ? a : b;
}

GN_INLINE long gn_modulo(long at, long size)
{
    long rest = at % size;
    return rest < 0 ? rest + size : rest;
}

/* A driver may have chosen a narrower type, if that holds every axis. */
#ifndef GN_COORDINATE
#define GN_COORDINATE long
#endif
typedef GN_COORDINATE gn_coordinate;

/* A coordinate that may have run on past a periodic edge. */
GN_INLINE gn_coordinate gn_wrap(gn_coordinate at, int axis)
{
    const gn_coordinate size = gn_shape[axis], rest = at % size;
    return !gn_periodic[axis] ? at : rest < 0 ? rest + size : rest;
}

GN_INLINE bool gn_writes(long stage, int field)
{
    return gn_stages[stage].writes[field / 32] >> field % 32 & 1;
}

/* The index whose value shows at `at`, which lies outside the axis. Mirrors repeat, as numpy.pad's do. */
GN_INLINE long gn_fold(long at, long size, int rule)
{
    if (rule == GN_PERIODIC)
        return gn_modulo(at, size);
    if (rule == GN_CLAMP || size == 1)
        return at < 0 ? 0 : size - 1;
    long period = rule == GN_SYMMETRIC ? 2 * size : 2 * size - 2, phase = gn_modulo(at, period);
    return phase < size ? phase : period - phase - (rule == GN_SYMMETRIC);
}

GN_INLINE ulong gn_load_bits(global const uchar *from, int bytes)
{
    return bytes == 4 ? *(global const uint *)from : bytes == 8 ? *(global const ulong *)from : *from;
}

GN_INLINE void gn_store_bits(global uchar *to, int bytes, ulong bits)
{
    if (bytes == 4)
        *(global uint *)to = (uint)bits;
    else if (bytes == 8)
        *(global ulong *)to = bits;
    else
        *to = (uchar)bits;
}

#define GN_FROM_BITS_float(bits) as_float((uint)(bits))
#define GN_FROM_BITS_double(bits) as_double(bits)
#define GN_FROM_BITS_int(bits) (int)(bits)
#define GN_FROM_BITS_char(bits) (char)(bits)
#define GN_FROM_BITS_uchar(bits) (uchar)(bits)
#define GN_BITS_float(value) as_uint(value)
#define GN_BITS_double(value) as_ulong(value)
#define GN_BITS_int(value) (value)
#define GN_BITS_char(value) (value)
#define GN_BITS_uchar(value) (value)

/* The word for a value that is not finite, or else 0. */
GN_INLINE uint gn_judge(ulong bits, int field, int component)
{
    ulong exponent = gn_fields[field].exponent;
    if (!exponent || (bits & exponent) != exponent)
        return 0;
    uint kind = bits & (exponent - 1) & ~exponent ? GN_BAD_NAN : GN_BAD_INFINITY;
    return kind << GN_BAD_KIND_SHIFT | component << GN_BAD_AXIS_SHIFT | field;
}

/* The cell's number, which users know as CELL. */
GN_INLINE ulong gn_flat(long i, long j, long k)
{
    return i * gn_cell_strides[0] + j * gn_cell_strides[1] + k * gn_cell_strides[2];
}
