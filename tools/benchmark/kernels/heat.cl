STAGE(init)
{
    NEXT(u) = 1 + ripple(I, J, K);
}

STAGE(update)
{
    NEXT(u) = 0.4 * u(0,0,0) + 0.1 * (u(-1,0,0) + u(1,0,0) + u(0,-1,0) + u(0,1,0) + u(0,0,-1) + u(0,0,1));
}
