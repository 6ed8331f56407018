/* PoCL links its built-in functions in after it has tried to vectorise, so a loop that calls one stays
 * scalar. Defining the common ones here, for scalars, puts their few instructions in the loop. They must
 * leave no symbol: if one of PoCL's own functions called it, PoCL 7 would cache a program that crashes it. */
#ifdef POCL_DEVICE_ADDRESS_BITS
/* PoCL defines the plain word `inline` as nothing. */
#define GN_BUILT_IN extern __inline__ __attribute__((overloadable, always_inline, gnu_inline))

// clang-format off
#define GN_FLOAT_BUILT_INS(type, suffix) \
    GN_BUILT_IN type sqrt(type x) { return __builtin_sqrt##suffix(x); } \
    GN_BUILT_IN type fabs(type x) { return __builtin_fabs##suffix(x); } \
    GN_BUILT_IN type copysign(type x, type y) { return __builtin_copysign##suffix(x, y); } \
    GN_BUILT_IN type min(type x, type y) { return y < x ? y : x; } \
    GN_BUILT_IN type max(type x, type y) { return x < y ? y : x; } \
    GN_BUILT_IN type fmin(type x, type y) { return y < x || x != x ? y : x; } \
    GN_BUILT_IN type fmax(type x, type y) { return x < y || x != x ? y : x; } \
    GN_BUILT_IN type clamp(type x, type low, type high) { return fmin(fmax(x, low), high); } \
    GN_BUILT_IN type step(type edge, type x) { return x < edge ? 0 : 1; } \
    GN_BUILT_IN type sign(type x) { return x > 0 ? 1 : x < 0 ? -1 : x == x ? x : 0; } \
    GN_BUILT_IN int isnan(type x) { return x != x; } \
    GN_BUILT_IN int isinf(type x) { return fabs(x) == INFINITY; } \
    GN_BUILT_IN int isfinite(type x) { return fabs(x) < INFINITY; }

#define GN_ROUNDING_BUILT_INS(type, suffix) \
    GN_BUILT_IN type fma(type x, type y, type z) { return __builtin_fma##suffix(x, y, z); } \
    GN_BUILT_IN type floor(type x) { return __builtin_floor##suffix(x); } \
    GN_BUILT_IN type ceil(type x) { return __builtin_ceil##suffix(x); } \
    GN_BUILT_IN type trunc(type x) { return __builtin_trunc##suffix(x); } \
    GN_BUILT_IN type rint(type x) { return __builtin_rint##suffix(x); } \
    GN_BUILT_IN type round(type x) { return trunc(x) + copysign((type)(fabs(x - trunc(x)) >= 0.5f), x); }

#define GN_INTEGER_BUILT_INS(type, unsigned_type) \
    GN_BUILT_IN type min(type x, type y) { return y < x ? y : x; } \
    GN_BUILT_IN type max(type x, type y) { return x < y ? y : x; } \
    GN_BUILT_IN type clamp(type x, type low, type high) { return min(max(x, low), high); } \
    GN_BUILT_IN unsigned_type abs(type x) { return x < 0 ? -(unsigned_type)x : x; } \
    GN_BUILT_IN type popcount(type x) { return __builtin_popcountl((unsigned_type)x); }

GN_FLOAT_BUILT_INS(float, f)
GN_INTEGER_BUILT_INS(char, uchar)
GN_INTEGER_BUILT_INS(uchar, uchar)
GN_INTEGER_BUILT_INS(int, uint)
GN_INTEGER_BUILT_INS(uint, uint)
GN_INTEGER_BUILT_INS(long, ulong)
GN_INTEGER_BUILT_INS(ulong, ulong)
GN_BUILT_IN uint rotate(uint x, uint bits) { return __builtin_rotateleft32(x, bits); }
GN_BUILT_IN uint mul_hi(uint x, uint y) { return (ulong)x * y >> 32; }
#if GN_HAS_F64
GN_FLOAT_BUILT_INS(double, )
#endif

/* Where these are not single instructions, they would become calls into the C library. */
#if defined(__FMA__) || defined(__aarch64__)
GN_ROUNDING_BUILT_INS(float, f)
#if GN_HAS_F64
GN_ROUNDING_BUILT_INS(double, )
#endif
#endif
// clang-format on
#endif
