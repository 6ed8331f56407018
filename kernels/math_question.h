/* A question of the known-answer test: bits in, and bits out. This file is C and OpenCL C at once, and
 * follows launch.h. */
#ifndef GN_MATH_QUESTION_H
#define GN_MATH_QUESTION_H

/* Operations below these are `enum math_function`. */
enum { GN_MULTIPLY_ADD = 1000, GN_FMA, GN_DIVIDE, GN_SQRT };

/* A float's bits lie in the low word. */
struct gn_question {
    gn_i64 operation, is_f64;
    gn_i64 n; /* an argument that is an int; or which of several results is wanted */
    gn_u64 x, y, z, result;
};

#endif
