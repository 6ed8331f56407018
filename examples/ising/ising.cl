// A flip that costs energy is taken with Boltzmann's probability.
int metropolis(int own, int neighbours, float chance)
{
    return chance < exp(-2 * own * neighbours / temperature) ? -own : own;
}

STAGE(black)
{
    if ((I + J) % 2 == 0)
        NEXT(spin) = metropolis(spin(0,0), spin(-1,0) + spin(1,0) + spin(0,-1) + spin(0,1), RANDOM(0));
}

STAGE(white)
{
    if ((I + J) % 2 == 1)
        NEXT(spin) = metropolis(spin(0,0), spin(-1,0) + spin(1,0) + spin(0,-1) + spin(0,1), RANDOM(0));
}

STAGE(monitor)
{
    REDUCE(magnetisation, spin(0,0));
}
