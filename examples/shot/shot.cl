// Fourth order in space, second in time.
real laplacian(FIELD f)
{
    real near = f(-1,0) + f(1,0) + f(0,-1) + f(0,1), far = f(-2,0) + f(2,0) + f(0,-2) + f(0,2);
    return (16 * near - far - 60 * f(0,0)) / (12 * SPACING(0) * SPACING(0));
}

// The damping grows over the 20 cells next to an edge.
real advance(FIELD now, FIELD before, real acceleration)
{
    real inside = max(20 - min(min(I, NI - 1 - I), min(J, NJ - 1 - J)), 0), loss = 0.0005 * inside * inside;
    return (2 * now(0,0) - (1 - loss) * before(0,0) + dt * dt * acceleration) / (1 + loss);
}

STAGE(update)
{
    real speed = COORD(0) < depth ? upper : lower;
    real scattered = (speed * speed - upper * upper) * laplacian(direct);
    NEXT(direct) = advance(direct, direct_before, upper * upper * laplacian(direct));
    NEXT(echo) = advance(echo, echo_before, speed * speed * laplacian(echo) + scattered);
    NEXT(direct_before) = direct(0,0);
    NEXT(echo_before) = echo(0,0);
}
