// The central second derivative of eighth order, by distance from the centre.
constant real WEIGHT[5] = {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};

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
    if (I == source_depth && J == NJ / 2 && K == NK / 2 && STEP < LEN(wavelet))
        drive += wavelet(STEP) / dx;
    NEXT(p) = 2 * p(0,0,0) - before(0,0,0) + courant2(0,0,0) * drive;
    NEXT(before) = p(0,0,0);
}
