// With L for the Laplacian, a step solves (1 + dt L (kappa L - 2)) rate = L mu, and adds dt x rate to c.
// The 2 keeps long steps stable.

real L(FIELD f) { return f(-1,0) + f(1,0) + f(0,-1) + f(0,1) - 4 * f(0,0); }
real LL(FIELD f) { return L(SHIFT(f, -1, 0)) + L(SHIFT(f, 1, 0)) + L(SHIFT(f, 0, -1)) + L(SHIFT(f, 0, 1)) - 4 * L(f); }
real square(real x) { return x * x; }
// A loop runs at least once, also if the residual is 0 already.
real ratio(real a, real b) { return b == 0 ? 0 : a / b; }

STAGE(init) { NEXT(c) += noise * (RANDOM(0) - 0.5); }

STAGE(potential) { NEXT(mu) = c(0,0) * (square(c(0,0)) - 1) - kappa * L(c); }

STAGE(begin)
{
    NEXT(r) = NEXT(p) = L(mu);
    REDUCE(rr, square(L(mu)));
    REDUCE(fastest, fabs(L(mu)));
}

STAGE(adapt)
{
    NEXT(dt) = fmin(change / TOTAL(fastest), longest);
    NEXT(t) = t + NEXT(dt);
    NEXT(enough) = 1e-6 * TOTAL(rr);
}

STAGE(keep) { NEXT(rr_before) = TOTAL(rr); }

STAGE(apply)
{
    NEXT(q) = p(0,0) + dt * (kappa * LL(p) - 2 * L(p));
    REDUCE(pq, p(0,0) * NEXT(q));
}

STAGE(descend)
{
    real alpha = ratio(rr_before, TOTAL(pq));
    NEXT(c) += dt * alpha * p(0,0);
    NEXT(r) -= alpha * q(0,0);
    REDUCE(rr, square(NEXT(r)));
}

STAGE(turn) { NEXT(p) = r(0,0) + ratio(TOTAL(rr), rr_before) * p(0,0); }

STAGE(monitor)
{
    REDUCE(mass, c(0,0));
    REDUCE(energy, square(square(c(0,0)) - 1) / 4 + kappa / 2 * (square(c(1,0) - c(0,0)) + square(c(0,1) - c(0,0))));
}
