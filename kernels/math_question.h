/* A question of the known-answer test: bits in, and bits out. This file is C and OpenCL C at once, and
 * follows launch.h. */

/* Operations below these are `enum math_function`. */
enum { GN_MULTIPLY_ADD = 1000, GN_FMA, GN_DIVIDE, GN_SQRT };

struct gn_question {
    gn_i64 operation, is_f64;
    gn_u64 x, y, z, result;
};
