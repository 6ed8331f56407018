// Half a sine wave, which is 0 one cell outside each end of the axis.
real arch(int index, int cells)
{
    return sin(3.141592653589793 * (index + 1) / (cells + 1));
}

STAGE(init)
{
    NEXT(u) = peak * arch(I, NI) * arch(J, NJ) * arch(K, NK);
}

STAGE(update)
{
    real around = u(-1,0,0) + u(1,0,0) + u(0,-1,0) + u(0,1,0) + u(0,0,-1) + u(0,0,1);
    NEXT(u) = u(0,0,0) + alpha * (around - 6 * u(0,0,0));
}

STAGE(monitor)
{
    REDUCE(heat, u(0,0,0));
    REDUCE(hottest, u(0,0,0));
}
