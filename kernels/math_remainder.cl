/* Remainders, which have no error. With x = m 2^gap in units of y's last place, 2^gap modulo y comes from
 * repeated squaring, so the work is the same for any quotient. */

/* A whole number, less about the nearest multiple of the modulus. */
GN_INLINE real OWN(wrap)(real x, real modulus, real inverse)
{
    return FMA(-OWN(nearest)(x * inverse), modulus, x);
}

/* Of two numbers within half the modulus, a product that is within the modulus. */
GN_INLINE real OWN(wrap_product)(real x, real y, real modulus, real inverse)
{
    real product = x * y;
    return OWN(wrap)(product, modulus, inverse) + FMA(x, y, -product);
}

/* Appends a bit to the exponent of a power of two. */
GN_INLINE real OWN(wrap_square)(real power, whole bit, real modulus, real inverse)
{
    return OWN(wrap)(OWN(wrap_product)(power, power, modulus, inverse) * (bit ? 2 : 1), modulus, inverse);
}

/* For a finite x >= 0 and y > 0. */
GN_INLINE real OWN(modulo)(real x, real y)
{
    whole x_exponent, y_exponent;
    real digits = OWN(split)(x, &x_exponent) * OWN(two_to)(FRACTION_BITS);
    real modulus = OWN(split)(y, &y_exponent) * OWN(two_to)(FRACTION_BITS), inverse = 1 / modulus;
    whole gap = x_exponent - y_exponent;
    real power = OWN(two_to)(gap >> BY_WIDTH(4, 6));
#if GN_WIDTH == 64
    power = OWN(wrap_square)(power, gap & 32, modulus, inverse);
    power = OWN(wrap_square)(power, gap & 16, modulus, inverse);
#endif
    power = OWN(wrap_square)(power, gap & 8, modulus, inverse);
    power = OWN(wrap_square)(power, gap & 4, modulus, inverse);
    power = OWN(wrap_square)(power, gap & 2, modulus, inverse);
    power = OWN(wrap_square)(power, gap & 1, modulus, inverse);
    real rest = OWN(wrap_product)(power, OWN(wrap)(digits, modulus, inverse), modulus, inverse);
    rest = OWN(wrap)(rest, modulus, inverse);
    rest = OWN(scale)(rest + (rest < 0 ? modulus : 0), y_exponent - FRACTION_BITS);
    return x < y ? x : rest;
}

GN_INLINE real OWN(fmod)(real x, real y)
{
    real rest = OWN(modulo)(ABS(x), ABS(y));
    return ((ABS(x) < INF) & (ABS(y) > 0)) ? SIGNED(rest, x) : UNDEFINED;
}

/* The quotient has its sign and its last seven bits. */
GN_INLINE real OWN(remquo)(real x, real y, int *quotient)
{
    real unit = ABS(y), rest = OWN(modulo)(ABS(x), 128 * unit), count = OWN(nearest)(rest / unit);
    rest = FMA(-count, unit < INF ? unit : 0, rest);
    /* The division may have rounded to a tie that is none. */
    real more = 2 * ABS(rest) > unit ? SIGNED(1, rest) : 0;
    rest = more == 0 ? rest : FMA(-more, unit, rest);
    int bits = (int)OWN(to_whole)(count + more) & 127;
    bool defined = (ABS(x) < INF) & (unit > 0);
    *quotient = !defined ? 0 : (whole)(AS_WORD(x) ^ AS_WORD(y)) < 0 ? -bits : bits;
    return defined ? SIGNED(rest, x) : UNDEFINED;
}

GN_INLINE real OWN(remainder)(real x, real y)
{
    int quotient;
    return OWN(remquo)(x, y, &quotient);
}
