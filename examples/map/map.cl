real f(real x)
{
    return x * (1 - x);
}

STAGE(init)
{
    NEXT(matrix) = 0.05 + 0.9 * RANDOM(0);
}

STAGE(update)
{
    NEXT(matrix) = G * f(matrix(0,0,0));
}
