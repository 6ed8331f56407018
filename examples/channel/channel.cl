// The 19 directions: at rest, then pairs of opposites.
constant int CI[19] = {0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0};
constant int CJ[19] = {0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1};
constant int CK[19] = {0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1};

int opposite(int q)
{
    return q == 0 ? 0 : q % 2 ? q + 1 : q - 1;
}

real weight(int q)
{
    return q == 0 ? 1.0 / 3 : q <= 6 ? 1.0 / 18 : 1.0 / 36;
}

STAGE(init)
{
    for (int q = 0; q < 19; q++)
        NEXT(f)[q] = weight(q);
}

STAGE(update)
{
    // Stream: take each particle from the cell that sent it, or back from the plate.
    real arrived[19], density = 0, ui = 0, uj = 0, uk = 0;
#pragma unroll
    for (int q = 0; q < 19; q++) {
        real sent = f(-CI[q], -CJ[q], -CK[q], q), bounced = f(0, 0, 0, opposite(q));
        arrived[q] = J - CJ[q] < 0 || J - CJ[q] >= NJ ? bounced : sent;
        density += arrived[q];
        ui += CI[q] * arrived[q];
        uj += CJ[q] * arrived[q];
        uk += CK[q] * arrived[q];
    }
    ui /= density;
    uj /= density;
    uk /= density;
    NEXT(speed) = uk + 0.5 * force / density;

    // Collide: relax towards equilibrium, and add the push.
    real still = 1 - 1.5 * (ui * ui + uj * uj + uk * uk), rate = 1 / tau;
#pragma unroll
    for (int q = 0; q < 19; q++) {
        real along = CI[q] * ui + CJ[q] * uj + CK[q] * uk;
        real equilibrium = weight(q) * density * (still + 3 * along + 4.5 * along * along);
        NEXT(f)[q] = arrived[q] + rate * (equilibrium - arrived[q]) + 3 * weight(q) * CK[q] * force;
    }
}

STAGE(monitor)
{
    REDUCE(fastest, speed(0,0,0));
}
