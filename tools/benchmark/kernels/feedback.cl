// Each step needs the largest value of the one before, from every block.
STAGE(init)
{
    NEXT(u) = 1 + (I + J) % 7;
}

STAGE(update)
{
    NEXT(u) = 0.2 * (u(0,0) + u(0,-1) + u(0,1) + u(1,0) + u(-1,0)) / MONITOR(m);
}

STAGE(monitor)
{
    REDUCE(m, u(0,0));
}
