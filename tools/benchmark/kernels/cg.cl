// Conjugate gradients for Poisson's equation.
STAGE(init) { NEXT(r) = ripple(I, J, K); }

STAGE(begin)
{
    NEXT(d) = r(0,0,0);
    REDUCE(rr, r(0,0,0) * r(0,0,0));
}

STAGE(keep) { NEXT(old) = TOTAL(rr); }

STAGE(apply)
{
    NEXT(q) = 6 * d(0,0,0) - (d(-1,0,0) + d(1,0,0) + d(0,-1,0) + d(0,1,0) + d(0,0,-1) + d(0,0,1));
    REDUCE(dq, d(0,0,0) * NEXT(q));
}

STAGE(advance)
{
    real a = old / TOTAL(dq);
    NEXT(x) += a * d(0,0,0);
    NEXT(r) -= a * q(0,0,0);
    REDUCE(rr, NEXT(r) * NEXT(r));
}

STAGE(turn) { NEXT(d) = r(0,0,0) + TOTAL(rr) / old * d(0,0,0); }
