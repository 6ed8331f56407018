/* Lengths and products of vectors. They are structs here, as a loop with a vector type in it does not
 * vectorise. A shorter one ends in zeros. */

#define VECTOR OWN(vector)

typedef struct {
    real x, y, z, w;
} VECTOR;

GN_INLINE real OWN(dot)(VECTOR a, VECTOR b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

GN_INLINE VECTOR OWN(cross)(VECTOR a, VECTOR b)
{
    return (VECTOR){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x, 0};
}

GN_INLINE real OWN(square_of)(VECTOR a)
{
    return FMA(a.w, a.w, FMA(a.z, a.z, FMA(a.y, a.y, a.x * a.x)));
}

/* Scales a vector by a power of two, so that its square neither overflows nor underflows. A large one stays
 * near 1 or above, so that a component which turns denormal here is also denormal in the unit vector. */
GN_INLINE VECTOR OWN(in_range)(VECTOR a, real *undo)
{
    real size = ABS(a.x) + ABS(a.y) + ABS(a.z) + ABS(a.w);
    bool large = size > OWN(two_to)(BY_WIDTH(63, 511)), small = size < OWN(two_to)(BY_WIDTH(-40, -400));
    real scale = OWN(two_to)(large ? BY_WIDTH(-66, -514) : small ? BY_WIDTH(100, 700) : 0);
    *undo = OWN(two_to)(large ? BY_WIDTH(66, 514) : small ? BY_WIDTH(-100, -700) : 0);
    return (VECTOR){a.x * scale, a.y * scale, a.z * scale, a.w * scale};
}

GN_INLINE real OWN(length)(VECTOR a)
{
    real undo, square = OWN(square_of)(OWN(in_range)(a, &undo));
    return square == square ? sqrt(square) * undo : UNDEFINED;
}

GN_INLINE real OWN(distance)(VECTOR a, VECTOR b)
{
    return OWN(length)((VECTOR){a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w});
}

/* The smaller comes first, so that the order of the arguments does not matter. */
GN_INLINE real OWN(hypot)(real x, real y)
{
    bool swaps = ABS(x) > ABS(y);
    real result = OWN(length)((VECTOR){swaps ? y : x, swaps ? x : y, 0, 0});
    return ((ABS(x) == INF) | (ABS(y) == INF)) ? INF : result;
}

/* In an infinite vector, only the infinite components count. */
GN_INLINE real OWN(leading)(real x, bool is_infinite)
{
    return !is_infinite ? x : ABS(x) == INF ? SIGNED(1, x) : 0 * x;
}

GN_INLINE VECTOR OWN(normalize)(VECTOR a)
{
    bool is_infinite = (ABS(a.x) == INF) | (ABS(a.y) == INF) | (ABS(a.z) == INF) | (ABS(a.w) == INF);
    a = (VECTOR){OWN(leading)(a.x, is_infinite), OWN(leading)(a.y, is_infinite),
                 OWN(leading)(a.z, is_infinite), OWN(leading)(a.w, is_infinite)};
    real undo;
    a = OWN(in_range)(a, &undo);
    real size = sqrt(OWN(square_of)(a));
    size = size == 0 ? 1 : size;
    return (VECTOR){a.x / size, a.y / size, a.z / size, a.w / size};
}

#undef VECTOR
