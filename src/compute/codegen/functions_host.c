/* The engine's maths functions, compiled as plain C: a second compiler and no vector unit. */
#include "compute/codegen/functions.h"

#include "launch.h"
#include "math_question.h"

#include <limits.h>
#include <string.h>
#include <tgmath.h>

#define uint uint32_t
#define ulong uint64_t
#define long int64_t

#define DEFINE_AS(name, type, from)             \
    static type name(from value)                \
    {                                           \
        type result;                            \
        memcpy(&result, &value, sizeof result); \
        return result;                          \
    }

DEFINE_AS(as_float, float, uint)
DEFINE_AS(as_int, int, float)
DEFINE_AS(as_uint, uint, float)
DEFINE_AS(as_double, double, ulong)
DEFINE_AS(as_long, int64_t, double)
DEFINE_AS(as_ulong, ulong, double)

#define __constant static const
#define GN_INLINE static inline
#define CASE(name, own, family, shape) GN_CASE(MATH_##name, gn_##own, shape)
#define GN_TESTED(GN_X) MATH_FUNCTIONS(CASE)

#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#if defined(__clang__) && __clang_major__ >= 14
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical" /* & and | make no branches */
#endif
#include "math_f32.cl"
#include "math_f64.cl"

#define GN_WIDTH 32
#include "math_families.h"
#define GN_WIDTH 64
#include "math_families.h"

uint64_t functions_answer(const struct gn_question *question)
{
    int operation = (int)question->operation, n = (int)question->n;
    if (question->is_f64)
        return as_ulong(gn_answer_f64(operation, as_double(question->x), as_double(question->y),
                                      as_double(question->z), n));
    return as_uint(gn_answer_f32(operation, as_float((uint)question->x), as_float((uint)question->y),
                                 as_float((uint)question->z), n));
}
