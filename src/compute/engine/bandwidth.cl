/* The kernels that measure a device's copy bandwidth. */

/* Some memories move zeros faster than other data. */
kernel void gn_fill(global uint4 *cells)
{
    uint n = get_global_id(0) * 2654435761u;
    cells[get_global_id(0)] = (uint4)(n, n * n, ~n, n * 40503u);
}

kernel void gn_move(global const uint4 *restrict from, global uint4 *restrict to)
{
    to[get_global_id(0)] = from[get_global_id(0)];
}
