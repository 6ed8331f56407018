// G * f(matrix): the logistic map. It is chaotic, so the peers agree only if all their bits do.
real f(real x)
{
    return x * (1 - x);
}

STAGE(init)
{
    NEXT(u) = 0.01 + ripple(I, J, K);
}

STAGE(update)
{
    NEXT(u) = 3.9 * f(u(0,0,0));
}
