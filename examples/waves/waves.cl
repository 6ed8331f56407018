// The central second derivative of eighth order, by distance from the centre.
constant real WEIGHT[5] = {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};

real ricker(real time)
{
    real phase = 3.141592653589793 * frequency * (time - delay);
    return (1 - 2 * phase * phase) * exp(-phase * phase);
}

STAGE(init)
{
    real courant = (I < rock_depth ? water : rock) * dt / dx;
    NEXT(courant2) = courant * courant;
}

STAGE(update)
{
    real drive = 3 * WEIGHT[0] * p(0,0,0);
    for (int d = 1; d <= 4; d++)
        drive += WEIGHT[d] * (p(-d,0,0) + p(d,0,0) + p(0,-d,0) + p(0,d,0) + p(0,0,-d) + p(0,0,d));
    // Scaled so that the direct wave at r metres is the wavelet / (4 pi r).
    if (I == source_depth && J == NJ / 2 && K == NK / 2)
        drive += pulse / dx;
    NEXT(p) = 2 * p(0,0,0) - before(0,0,0) + courant2(0,0,0) * drive;
    NEXT(before) = p(0,0,0);
}

// Once a step, and not once a cell.
STAGE(control)
{
    NEXT(pulse) = ricker((STEP + 1) * dt);
}
