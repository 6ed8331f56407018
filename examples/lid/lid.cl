// A staggered grid. The last u of a row and the last w of a column lie on a wall, and stay 0.

real around(FIELD f) { return f(-1,0) + f(1,0) + f(0,-1) + f(0,1) - 4 * f(0,0); }

// Carries and diffuses one component for a step, given the velocity where that component lies.
real drift(FIELD f, real down, real right, real lid)
{
    real carried = down * (f(1,0) - f(-1,0) - lid) + right * (f(0,1) - f(0,-1));
    return dt * NJ * (NJ / reynolds * (around(f) + lid) - carried / 2);
}

STAGE(predict)
{
    // Above the lid, the boundary rule gives -u. Adding 2 makes the speed at the lid 1.
    if (J < NJ - 1)
        NEXT(u) += drift(u, (w(-1,0) + w(-1,1) + w(0,0) + w(0,1)) / 4, u(0,0), I == 0 ? 2 : 0);
    if (I < NI - 1)
        NEXT(w) += drift(w, w(0,0), (u(0,-1) + u(1,-1) + u(0,0) + u(1,0)) / 4, 0);
}

// What would still flow out of this cell after a projection with the present p.
real outflow(void) { return u(0,0) - u(0,-1) + w(0,0) - w(-1,0) - around(p); }

STAGE(red)
{
    if ((I + J) % 2 == 0)
        NEXT(p) -= omega / 4 * outflow();
}

STAGE(black)
{
    if ((I + J) % 2 == 1)
        NEXT(p) -= omega / 4 * outflow();
    REDUCE(divergence, fabs(outflow()));
}

STAGE(project)
{
    NEXT(u) -= p(0,1) - p(0,0);
    NEXT(w) -= p(1,0) - p(0,0);
    NEXT(speed) = hypot(NEXT(u), NEXT(w));
    REDUCE(change, fabs(NEXT(speed) - speed(0,0)));
}
