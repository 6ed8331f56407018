/* The tangent, and the functions of an angle that is given in half turns. */

/* Gives the sine of r + quarters pi/2, and its cosine. */
GN_INLINE real OWN(sincos_reduced)(real r, word quarters, real *cosine)
{
    *cosine = OWN(sin_reduced)(r, quarters + 1, 0);
    return OWN(sin_reduced)(r, quarters, 0);
}

GN_INLINE real OWN(sincos)(real x, real *cosine)
{
    *cosine = OWN(cos)(x);
    return OWN(sin)(x);
}

GN_INLINE real OWN(tan)(real x)
{
    word quarters;
    real r = OWN(angle_reduced)(ABS(x), &quarters);
    real cosine, sine = OWN(sincos_reduced)(r, quarters, &cosine);
    return ABS(x) < INF ? SIGNED(sine / cosine, x) : UNDEFINED;
}

/* Gives sin(pi |x|) and cos(pi x). Where one is zero, it is +0. */
GN_INLINE real OWN(sincospi)(real x, real *cosine)
{
    real size = ABS(x), half_turns = FMA(-2, OWN(nearest)(0.5f * size), size);
    real rounded = FMA(2, half_turns, CONST(ROUNDER));
    real quarters = FMA(2, half_turns, CONST(ROUNDER) - rounded);
    real r = FMA(quarters, CONST(HALF_PI_HEAD), quarters * CONST(HALF_PI_TAIL));
    real sine = OWN(sincos_reduced)(r, AS_WORD(rounded), cosine);
    *cosine += 0;
    return sine + 0;
}

GN_INLINE real OWN(sinpi)(real x)
{
    real cosine, sine = OWN(sincospi)(x, &cosine);
    return ABS(x) < INF ? SIGNED(sine, x) : UNDEFINED;
}

GN_INLINE real OWN(cospi)(real x)
{
    real cosine;
    OWN(sincospi)(x, &cosine);
    return ABS(x) < INF ? cosine : UNDEFINED;
}

GN_INLINE real OWN(tanpi)(real x)
{
    real cosine, sine = OWN(sincospi)(x, &cosine);
    return ABS(x) < INF ? SIGNED(sine / cosine, x) : UNDEFINED;
}
