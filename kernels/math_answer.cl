/* Answers a question of the known-answer test, on a device and on the host alike. GN_TESTED lists the
 * functions that may be asked for. */

#define GN_VECTOR_A ((OWN(vector)){x, y, z, x})
#define GN_VECTOR_B ((OWN(vector)){z, x, y, y})

#define GN_CALL_UNARY(f) f(x)
#define GN_CALL_BINARY(f) f(x, y)
#define GN_CALL_BOUND GN_CALL_BINARY
#define GN_CALL_EXTREME GN_CALL_BINARY
#define GN_CALL_TERNARY(f) f(x, y, z)
#define GN_CALL_CLAMP GN_CALL_TERNARY
#define GN_CALL_MIX GN_CALL_TERNARY
#define GN_CALL_SMOOTHSTEP GN_CALL_TERNARY
#define GN_CALL_WHOLE(f) f(x, n)
#define GN_CALL_EXPONENT(f) (real) f(x)
#define GN_CALL_CODE(f) f(AS_WORD(x))
#define GN_CALL_SINCOS(f) (x = f(x, &y), n & 1 ? y : x)
#define GN_CALL_SIGN(f) (x = f(x, &second), n & 1 ? (real)second : x)
#define GN_CALL_QUOTIENT(f) (x = f(x, y, &second), n & 1 ? (real)second : x)
#define GN_CALL_LENGTH(f) f(GN_VECTOR_A)
#define GN_CALL_PAIR(f) f(GN_VECTOR_A, GN_VECTOR_B)
#define GN_CALL_CROSS(f) f(GN_VECTOR_A, GN_VECTOR_B).y
#define GN_CALL_NORMALIZE(f) f(GN_VECTOR_A).y

#define GN_CASE(number, own, shape) \
    case number:                    \
        return GN_CALL_##shape(BY_WIDTH(own##_f32, own##_f64));

GN_INLINE real OWN(answer)(int operation, real x, real y, real z, int n)
{
    int second __attribute__((unused));
    switch (operation) {
        GN_TESTED(GN_CASE)
    case GN_MULTIPLY_ADD:
        return x * y + z;
    case GN_FMA:
        return fma(x, y, z);
    case GN_DIVIDE:
        return x / y;
    default:
        return sqrt(x);
    }
}

#undef GN_CASE
