// Heat with a loss that depends on the temperature. The cells that start at 2 or more stay as they are.
STAGE(init)
{
    NEXT(u) = 1.1 + ripple(I, J, K);
}

STAGE(update)
{
    if (u(0,0,0) >= 2)
        return;
    real around = u(-1,0,0) + u(1,0,0) + u(0,-1,0) + u(0,1,0) + u(0,0,-1) + u(0,0,1);
    NEXT(u) = u(0,0,0) * (0.4 - 0.1 * exp(-0.5 * u(0,0,0))) + 0.1 * around;
}
