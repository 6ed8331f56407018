/* The families of maths functions are written once, in these words, and compiled once for each GN_WIDTH.
 * Their literals are floats, which a double holds exactly. math_end.cl takes the words back. */

#if GN_WIDTH == 32
#define real float
#define word uint
#define whole int
#define OWN(name) gn_##name##_f32
#define CONST(NAME) GN_##NAME##_F32
#define BY_WIDTH(f32, f64) f32
#define AS_REAL(bits) as_float(bits)
#define AS_WORD(x) as_uint(x)
#else
#define real double
#define word ulong
#define whole long
#define OWN(name) gn_##name##_f64
#define CONST(NAME) GN_##NAME##_F64
#define BY_WIDTH(f32, f64) f64
#define AS_REAL(bits) as_double(bits)
#define AS_WORD(x) as_ulong(x)
#endif

#define FRACTION_BITS BY_WIDTH(23, 52)
#define FMA OWN(fma)
#define ABS OWN(abs)
#define INF BY_WIDTH(GN_INFINITY_F32, GN_INFINITY_F64)
#define UNDEFINED BY_WIDTH(GN_NAN_F32, GN_NAN_F64)
/* The size, with the sign of x if it has none of its own. */
#define SIGNED(size, x) OWN(flip)(size, AS_WORD(x))
