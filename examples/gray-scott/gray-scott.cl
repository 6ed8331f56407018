// A rough square of v in each 128 x 128 cells.
STAGE(init)
{
    if (I % 128 >= 56 && I % 128 < 72 && J % 128 >= 56 && J % 128 < 72) {
        NEXT(u) = 0.5;
        NEXT(v) = 0.2 + 0.1 * RANDOM(0);
    }
}

STAGE(update)
{
    real a = u(0,0), b = v(0,0), reaction = a * b * b;
    NEXT(u) = a + spread_u * (u(-1,0) + u(1,0) + u(0,-1) + u(0,1) - 4 * a) - reaction + feed * (1 - a);
    NEXT(v) = b + spread_v * (v(-1,0) + v(1,0) + v(0,-1) + v(0,1) - 4 * b) + reaction - (feed + kill) * b;
}
