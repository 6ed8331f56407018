// The scheme and the absorbing edges of shot.cl.
STAGE(update)
{
    real near = back(-1,0) + back(1,0) + back(0,-1) + back(0,1);
    real far = back(-2,0) + back(2,0) + back(0,-2) + back(0,2);
    real courant = upper * dt / SPACING(0), drive = courant * courant * (16 * near - far - 60 * back(0,0)) / 12;
    real inside = max(20 - min(min(I, NI - 1 - I), min(J, NJ - 1 - J)), 0), loss = 0.0005 * inside * inside;
    NEXT(back) = (2 * back(0,0) - (1 - loss) * before(0,0) + drive) / (1 + loss);
    NEXT(before) = back(0,0);
}

// A line of sources sends out the integral of its signal. The difference in time undoes that.
STAGE(correlate)
{
    if (STEP % 4 == 0)
        NEXT(image) += incident(0,0) * (back(0,0) - before(0,0));
}
