/* Gives one of the engine's scalar functions all the overloads of the built-in that it replaces. For each
 * function that a kernel uses, the host writes GN_DEFINE_shape(name, own, type). */

#define GN_OVERLOAD GN_INLINE __attribute__((overloadable))

// clang-format off
/* A vector of n is split into the parts `a` and `b`, of na and nb. */
#define GN_WIDTHS(GN_X, name, type) \
    GN_X(name, type, 2, lo, hi, , ) GN_X(name, type, 3, s01, s2, 2, ) GN_X(name, type, 4, lo, hi, 2, 2) \
    GN_X(name, type, 8, lo, hi, 4, 4) GN_X(name, type, 16, lo, hi, 8, 8)

/* Named for their arguments: V is a vector, S a scalar, I a vector of ints, and P a pointer to the next. */
#define GN_FOR_V(name, type, n, a, b, na, nb) \
    GN_OVERLOAD type##n name(type##n x) { return (type##n)(name(x.a), name(x.b)); }
#define GN_FOR_VV(name, type, n, a, b, na, nb) \
    GN_OVERLOAD type##n name(type##n x, type##n y) { return (type##n)(name(x.a, y.a), name(x.b, y.b)); }
#define GN_FOR_VS(name, type, n, a, b, na, nb) \
    GN_OVERLOAD type##n name(type##n x, type y) { return name(x, (type##n)(y)); }
#define GN_FOR_VI(name, type, n, a, b, na, nb) \
    GN_OVERLOAD type##n name(type##n x, int##n y) { return (type##n)(name(x.a, y.a), name(x.b, y.b)); }
#define GN_FOR_VVV(name, type, n, a, b, na, nb) \
    GN_OVERLOAD type##n name(type##n x, type##n y, type##n z) \
    { return (type##n)(name(x.a, y.a, z.a), name(x.b, y.b, z.b)); }
#define GN_FOR_VSS(name, type, n, a, b, na, nb) \
    GN_OVERLOAD type##n name(type##n x, type y, type z) { return name(x, (type##n)(y), (type##n)(z)); }
#define GN_FOR_VVS(name, type, n, a, b, na, nb) \
    GN_OVERLOAD type##n name(type##n x, type##n y, type z) { return name(x, y, (type##n)(z)); }
#define GN_FOR_SSV(name, type, n, a, b, na, nb) \
    GN_OVERLOAD type##n name(type x, type y, type##n z) { return name((type##n)(x), (type##n)(y), z); }
#define GN_TWO_RESULTS(type, other, n, na, nb, calls) \
    { other##na p; other##nb q; type##n result = (type##n)calls; *out = (other##n)(p, q); return result; }
#define GN_FOR_VPV(name, type, n, a, b, na, nb) \
    GN_OVERLOAD type##n name(type##n x, type##n *out) \
    GN_TWO_RESULTS(type, type, n, na, nb, (name(x.a, &p), name(x.b, &q)))
#define GN_FOR_VPI(name, type, n, a, b, na, nb) \
    GN_OVERLOAD type##n name(type##n x, int##n *out) \
    GN_TWO_RESULTS(type, int, n, na, nb, (name(x.a, &p), name(x.b, &q)))
#define GN_FOR_VVPI(name, type, n, a, b, na, nb) \
    GN_OVERLOAD type##n name(type##n x, type##n y, int##n *out) \
    GN_TWO_RESULTS(type, int, n, na, nb, (name(x.a, y.a, &p), name(x.b, y.b, &q)))
#define GN_FOR_V_TO_INT(name, type, n, a, b, na, nb) \
    GN_OVERLOAD int##n name(type##n x) { return (int##n)(name(x.a), name(x.b)); }
#define GN_CODE_OF_float(n) uint##n
#define GN_CODE_OF_double(n) ulong##n
#define GN_FOR_CODE_TO_V(name, type, n, a, b, na, nb) \
    GN_OVERLOAD type##n name(GN_CODE_OF_##type(n) x) { return (type##n)(name(x.a), name(x.b)); }

#define GN_DEFINE_UNARY(name, own, type) \
    GN_OVERLOAD type name(type x) { return own(x); } GN_WIDTHS(GN_FOR_V, name, type)
#define GN_DEFINE_BINARY(name, own, type) \
    GN_OVERLOAD type name(type x, type y) { return own(x, y); } GN_WIDTHS(GN_FOR_VV, name, type)
#define GN_DEFINE_TERNARY(name, own, type) \
    GN_OVERLOAD type name(type x, type y, type z) { return own(x, y, z); } GN_WIDTHS(GN_FOR_VVV, name, type)
#define GN_DEFINE_WHOLE(name, own, type) \
    GN_OVERLOAD type name(type x, int n) { return own(x, n); } GN_WIDTHS(GN_FOR_VI, name, type)
#define GN_DEFINE_SINCOS(name, own, type) \
    GN_OVERLOAD type name(type x, type *out) { return own(x, out); } GN_WIDTHS(GN_FOR_VPV, name, type)
#define GN_DEFINE_SIGN(name, own, type) \
    GN_OVERLOAD type name(type x, int *out) { return own(x, out); } GN_WIDTHS(GN_FOR_VPI, name, type)
#define GN_DEFINE_QUOTIENT(name, own, type) \
    GN_OVERLOAD type name(type x, type y, int *out) { return own(x, y, out); } \
    GN_WIDTHS(GN_FOR_VVPI, name, type)
#define GN_DEFINE_EXPONENT(name, own, type) \
    GN_OVERLOAD int name(type x) { return own(x); } GN_WIDTHS(GN_FOR_V_TO_INT, name, type)
#define GN_DEFINE_CODE(name, own, type) \
    GN_OVERLOAD type name(GN_CODE_OF_##type() x) { return own(x); } GN_WIDTHS(GN_FOR_CODE_TO_V, name, type)
#define GN_DEFINE_BOUND(name, own, type) GN_DEFINE_BINARY(name, own, type) GN_WIDTHS(GN_FOR_VS, name, type)
#define GN_DEFINE_MIX(name, own, type) GN_DEFINE_TERNARY(name, own, type) GN_WIDTHS(GN_FOR_VVS, name, type)
#define GN_DEFINE_SMOOTHSTEP(name, own, type) \
    GN_DEFINE_TERNARY(name, own, type) GN_WIDTHS(GN_FOR_SSV, name, type)
#define GN_DEFINE_CLAMP(name, own, type) GN_DEFINE_TERNARY(name, own, type) GN_WIDTHS(GN_FOR_VSS, name, type)
#define GN_DEFINE_EXTREME GN_DEFINE_BOUND

/* min, max and clamp also take integers, for which `own` is the device's. */
#define GN_INTEGERS(GN_X, name, own) \
    GN_X(name, own, char) GN_X(name, own, uchar) GN_X(name, own, short) GN_X(name, own, ushort) \
    GN_X(name, own, int) GN_X(name, own, uint) GN_X(name, own, long) GN_X(name, own, ulong)

/* The geometric functions take up to four components, and math_geometry.cl takes a struct. */
#define GN_STRUCT_float gn_vector_f32
#define GN_STRUCT_double gn_vector_f64
#define GN_TO_STRUCT_(v) {v, 0, 0, 0}
#define GN_TO_STRUCT_2(v) {v.x, v.y, 0, 0}
#define GN_TO_STRUCT_3(v) {v.x, v.y, v.z, 0}
#define GN_TO_STRUCT_4(v) {v.x, v.y, v.z, v.w}
#define GN_FROM_STRUCT_(v) (v.x)
#define GN_FROM_STRUCT_2(v) (v.x, v.y)
#define GN_FROM_STRUCT_3(v) (v.x, v.y, v.z)
#define GN_FROM_STRUCT_4(v) (v.x, v.y, v.z, v.w)
#define GN_TO_STRUCT(type, n, v) (GN_STRUCT_##type)GN_TO_STRUCT_##n(v)
#define GN_SHORT_WIDTHS(GN_X, name, own, type) \
    GN_X(name, own, type, ) GN_X(name, own, type, 2) GN_X(name, own, type, 3) GN_X(name, own, type, 4)

#define GN_FOR_LENGTH(name, own, type, n) \
    GN_OVERLOAD type name(type##n a) { return own(GN_TO_STRUCT(type, n, a)); }
#define GN_FOR_PAIR(name, own, type, n) \
    GN_OVERLOAD type name(type##n a, type##n b) \
    { return own(GN_TO_STRUCT(type, n, a), GN_TO_STRUCT(type, n, b)); }
#define GN_FOR_NORMALIZE(name, own, type, n) \
    GN_OVERLOAD type##n name(type##n a) \
    { GN_STRUCT_##type c = own(GN_TO_STRUCT(type, n, a)); return (type##n)GN_FROM_STRUCT_##n(c); }
#define GN_FOR_CROSS(name, own, type, n) \
    GN_OVERLOAD type##n name(type##n a, type##n b) \
    { GN_STRUCT_##type c = own(GN_TO_STRUCT(type, n, a), GN_TO_STRUCT(type, n, b)); \
      return (type##n)GN_FROM_STRUCT_##n(c); }

#define GN_DEFINE_LENGTH(name, own, type) GN_SHORT_WIDTHS(GN_FOR_LENGTH, name, own, type)
#define GN_DEFINE_PAIR(name, own, type) GN_SHORT_WIDTHS(GN_FOR_PAIR, name, own, type)
#define GN_DEFINE_NORMALIZE(name, own, type) GN_SHORT_WIDTHS(GN_FOR_NORMALIZE, name, own, type)
#define GN_DEFINE_CROSS(name, own, type) GN_FOR_CROSS(name, own, type, 3) GN_FOR_CROSS(name, own, type, 4)
// clang-format on
