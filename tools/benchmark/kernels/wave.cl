// Sound in an uneven medium: eighth order in space, second in time.
constant real WEIGHT[5] = {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};

STAGE(init)
{
    NEXT(u) = NEXT(before) = ripple(I, J, K);
    NEXT(courant2) = 0.05 + 0.1 * ripple(K, J, I);
}

STAGE(update)
{
    real curve = 3 * WEIGHT[0] * u(0,0,0);
    for (int d = 1; d <= 4; d++)
        curve += WEIGHT[d] * (u(-d,0,0) + u(d,0,0) + u(0,-d,0) + u(0,d,0) + u(0,0,-d) + u(0,0,d));
    NEXT(u) = 2 * u(0,0,0) - before(0,0,0) + courant2(0,0,0) * curve;
    NEXT(before) = u(0,0,0);
}
