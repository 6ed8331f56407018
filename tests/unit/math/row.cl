/* Asks the same question of each function in ROW_FUNCTIONS, cell by cell. */

#define ASK(function) results[function * COUNT + i] = ANSWER(function, x[i], y[i], z[i], n[i]);

kernel void row(global const REAL *restrict x, global const REAL *restrict y, global const REAL *restrict z,
                global const int *restrict n, global REAL *restrict results)
{
    for (int i = 0; i < COUNT; i++) {
        ROW_FUNCTIONS(ASK)
    }
}
