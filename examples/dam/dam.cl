// Finite volumes of first order, with Rusanov's flux.

STAGE(init) { NEXT(h) = COORD(0) < dam_y && COORD(1) < dam_x ? high : low; }

real velocity(real q, real depth) { return depth > 1e-6 ? q / depth : 0; }

STAGE(measure)
{
    real current = velocity(fmax(fabs(qy(0,0)), fabs(qx(0,0))), h(0,0));
    REDUCE(fastest, current + sqrt(g * h(0,0)));
}

STAGE(adapt)
{
    real rest = ROUND == 0 ? span : left;
    NEXT(dt) = fmin(0.45 * SPACING(0) / TOTAL(fastest), rest);
    NEXT(left) = rest - NEXT(dt);
}

// The flux of f towards the neighbour at (i, j). `push` is the share of the pressure that acts on f.
real flux(FIELD f, int i, int j, real push)
{
    real here = velocity(i * qy(0,0) + j * qx(0,0), h(0,0)), there = velocity(i * qy(i,j) + j * qx(i,j), h(i,j));
    real wave = fmax(fabs(here) + sqrt(g * h(0,0)), fabs(there) + sqrt(g * h(i,j)));
    real pressures = g / 2 * (h(0,0) * h(0,0) + h(i,j) * h(i,j));
    return (here * f(0,0) + there * f(i,j) + push * pressures - wave * (f(i,j) - f(0,0))) / 2;
}

real loss(FIELD f, real y, real x)
{
    return (flux(f, 1, 0, y) + flux(f, -1, 0, -y) + flux(f, 0, 1, x) + flux(f, 0, -1, -x)) / SPACING(0);
}

STAGE(flow)
{
    NEXT(h) += dt * (rain(0,0) - loss(h, 0, 0));
    NEXT(qy) -= dt * loss(qy, 1, 0);
    NEXT(qx) -= dt * loss(qx, 0, 1);
}

STAGE(monitor) { REDUCE(volume, h(0,0) * SPACING(0) * SPACING(1)); }
