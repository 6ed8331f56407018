// n never settles, and keeps u moving, so a wrong or skipped step shows in every later one.
STAGE(update) {
    NEXT(n) = (5 * n(0,0) + n(-1,0) + 3 * n(0,1) + (int)STEP + I) % 1009 + 1;
    NEXT(u) = 0.5 * (u(1,0) + u(0,-1)) + (real)(n(0,0) - 505) / 64;
}
STAGE(monitor) {
    REDUCE(heat, u(0,0));
    REDUCE(peak, n(0,0));
}
