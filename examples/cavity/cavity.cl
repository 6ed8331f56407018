// x, y and z are axes 0, 1 and 2. Each electric component lies half a cell along its own axis from the
// cell's corner, and each magnetic one half a cell along the other two.

STAGE(init)
{
    real pi = 3.141592653589793;
    NEXT(ex) = sin(pi * J / NJ) * sin(pi * K / NK);
}

STAGE(magnetic)
{
    NEXT(hx) -= courant * ((ez(0,1,0) - ez(0,0,0)) - (ey(0,0,1) - ey(0,0,0)));
    NEXT(hy) -= courant * ((ex(0,0,1) - ex(0,0,0)) - (ez(1,0,0) - ez(0,0,0)));
    NEXT(hz) -= courant * ((ey(1,0,0) - ey(0,0,0)) - (ex(0,1,0) - ex(0,0,0)));
}

// The electric field along a metal wall stays 0.
STAGE(electric)
{
    if (J > 0 && K > 0)
        NEXT(ex) += courant * ((hz(0,0,0) - hz(0,-1,0)) - (hy(0,0,0) - hy(0,0,-1)));
    if (K > 0 && I > 0)
        NEXT(ey) += courant * ((hx(0,0,0) - hx(0,0,-1)) - (hz(0,0,0) - hz(-1,0,0)));
    if (I > 0 && J > 0)
        NEXT(ez) += courant * ((hy(0,0,0) - hy(-1,0,0)) - (hx(0,0,0) - hx(0,-1,0)));
}
