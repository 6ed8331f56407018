/* The known-answer test. It is part of the job's own program, so that it is compiled exactly as the job is.
 */

#define GN_ARGUMENTS_1 x
#define GN_ARGUMENTS_2 x, y
#define GN_CASE(number, function, arguments) \
    case number:                             \
        return function(GN_ARGUMENTS_##arguments);

#define GN_ANSWER(type)                                                     \
    GN_INLINE type gn_answer_##type(long operation, type x, type y, type z) \
    {                                                                       \
        switch (operation) {                                                \
        case GN_MULTIPLY_ADD:                                               \
            return x * y + z;                                               \
        case GN_FMA:                                                        \
            return fma(x, y, z);                                            \
        case GN_DIVIDE:                                                     \
            return x / y;                                                   \
            GN_TESTED(GN_CASE)                                              \
        }                                                                   \
        return sqrt(x);                                                     \
    }

GN_ANSWER(float)
#if GN_HAS_F64
GN_ANSWER(double)
#endif
#undef GN_CASE

kernel void gn_answer(global struct gn_question *questions, long count)
{
    for (global struct gn_question *it = questions; it < questions + count; it++) {
        if (!it->is_f64)
            it->result = as_uint(gn_answer_float(it->operation, as_float((uint)it->x), as_float((uint)it->y),
                                                 as_float((uint)it->z)));
#if GN_HAS_F64
        else
            it->result = as_ulong(
                gn_answer_double(it->operation, as_double(it->x), as_double(it->y), as_double(it->z)));
#endif
    }
}
