/* Takes numbers apart, and puts them together. The other families build on it. */

/* The nearest whole number, or the even one of two. A result of zero is +0. */
GN_INLINE real OWN(nearest)(real x)
{
    real limit = BY_WIDTH(0x1p23f, 0x1p52f), rounder = SIGNED(ABS(x) < limit ? limit : 0, x);
    return (x + rounder) - rounder;
}

/* For a whole number below 2^22 in size. Anything else gives some integer, where a cast is undefined. */
GN_INLINE whole OWN(to_whole)(real x)
{
    return (whole)(AS_WORD(x + CONST(ROUNDER)) - AS_WORD(CONST(ROUNDER)));
}

/* x 2^n, where 2^n alone may be out of range. */
GN_INLINE real OWN(scale)(real x, whole n)
{
    return x * OWN(two_to)(n >> 1) * OWN(two_to)(n - (n >> 1));
}

/* x + y, whose rounding error is added to the tail. */
GN_INLINE real OWN(add)(real x, real y, real *tail)
{
    real sum = x + y, part = sum - x;
    *tail += (x - (sum - part)) + (y - part);
    return sum;
}

/* Gives m in [1, 2), where size = m 2^exponent, also for a denormal. */
GN_INLINE real OWN(split)(real size, whole *exponent)
{
    bool denormal = size < OWN(two_to)(BY_WIDTH(-126, -1022));
    word bits = AS_WORD(size * (denormal ? 0x1p60f : 1)), fraction = ((word)1 << FRACTION_BITS) - 1;
    *exponent = (whole)(bits >> FRACTION_BITS) - BY_WIDTH(127, 1023) - (denormal ? 60 : 0);
    return AS_REAL((bits & fraction) | AS_WORD((real)1));
}

/* OpenCL leaves the results for 0 and NaN to the device. */
GN_INLINE int OWN(ilogb)(real x)
{
    whole exponent;
    OWN(split)(ABS(x), &exponent);
    return x == 0 ? INT_MIN : ABS(x) < INF ? (int)exponent : INT_MAX;
}

/* And whether a NaN keeps its code. */
GN_INLINE real OWN(nan)(word code)
{
    (void)code;
    return UNDEFINED;
}
