#define JOIN(a, b) a##b
#define TEXT(x) #x
#define SUM(first, ...) (first + max(__VA_ARGS__))
#define EACH(X) X(0, 1) \
                X(-1, 0)
#define TERM(i, j) + u(i, j) /* a comment */
#if defined(M_PI) && (__OPENCL_VERSION__ >= 120 ? 1 << 3 : 7 / 2) > 'a' % 3
#define WIDTH 2
#elif !defined WIDTH
#error no width
#else
#undef TERM
#endif
#ifndef JOIN
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
STAGE(update) {
    JOIN(float, 2) v = sizeof TEXT(a "b") + __LINE__; // another
#pragma unroll
    for (int i = 0; i < WIDTH; i++) NEXT(u) += SUM(v.x, a, t) EACH(TERM);
}
