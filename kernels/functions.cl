/* Gives the engine's own exp, log, sin, cos, tanh and pow the names that users call. GN_FUNCTIONS lists those
 * that the kernel mentions. */

#define GN_OVERLOAD GN_INLINE __attribute__((overloadable))

// clang-format off
#define GN_OVERLOADS_1(name, type, scalar) \
    GN_OVERLOAD type name(type x) { return scalar(x); } \
    GN_OVERLOAD type##2 name(type##2 x) { return (type##2)(name(x.lo), name(x.hi)); } \
    GN_OVERLOAD type##3 name(type##3 x) { return (type##3)(name(x.s01), name(x.s2)); } \
    GN_OVERLOAD type##4 name(type##4 x) { return (type##4)(name(x.lo), name(x.hi)); } \
    GN_OVERLOAD type##8 name(type##8 x) { return (type##8)(name(x.lo), name(x.hi)); } \
    GN_OVERLOAD type##16 name(type##16 x) { return (type##16)(name(x.lo), name(x.hi)); }

#define GN_HALVES(name, vector) \
    GN_OVERLOAD vector name(vector x, vector y) { return (vector)(name(x.lo, y.lo), name(x.hi, y.hi)); }

#define GN_OVERLOADS_2(name, type, scalar) \
    GN_OVERLOAD type name(type x, type y) { return scalar(x, y); } \
    GN_HALVES(name, type##2) GN_HALVES(name, type##4) GN_HALVES(name, type##8) GN_HALVES(name, type##16) \
    GN_OVERLOAD type##3 name(type##3 x, type##3 y) { return (type##3)(name(x.s01, y.s01), name(x.s2, y.s2)); }

#define GN_DEFINE(name, arguments) GN_OVERLOADS_##arguments(gn_own_##name, float, gn_##name##_f32)
GN_FUNCTIONS(GN_DEFINE)
#undef GN_DEFINE
#if GN_HAS_F64
#define GN_DEFINE(name, arguments) GN_OVERLOADS_##arguments(gn_own_##name, double, gn_##name##_f64)
GN_FUNCTIONS(GN_DEFINE)
#undef GN_DEFINE
#endif
// clang-format on
