/* What the host writes where C leaves the result to the device: signed integers wrap round, a real that is
 * out of an integer's range saturates, and every NaN has the same bits. The host knows only roughly what
 * types it has before it, so each macro leaves all other types as they are. */

#if GN_HAS_F64
#define GN_IS_REAL(x) _Generic(x, float : true, double : true, default : false)
#else
#define GN_IS_REAL(x) _Generic(x, float : true, default : false)
#endif
#define GN_IS_WHOLE(x) \
    _Generic((x) + (char)0, int : true, uint : true, long : true, ulong : true, default : false)
#define GN_IF(holds, x, otherwise) __builtin_choose_expr(holds, x, otherwise)
#define GN_TYPE_OF(x) __typeof__((void)0, x) /* without its qualifiers */

/* Both operands are variables. */
#define GN_WRAP(a, operator, b)                                                                             \
    ({                                                                                                      \
        enum { gn_wraps = GN_IS_WHOLE(a) && GN_IS_WHOLE(b) };                                               \
        GN_IF(                                                                                              \
            gn_wraps,                                                                                       \
            (__typeof__(a operator b))((ulong)GN_IF(gn_wraps, a, 0) operator(ulong) GN_IF(gn_wraps, b, 0)), \
            a operator b);                                                                                  \
    })
#define GN_NEGATE(...)                                                                                 \
    ({                                                                                                 \
        const __auto_type gn_negated = (__VA_ARGS__);                                                  \
        enum { gn_wraps = GN_IS_WHOLE(gn_negated) };                                                   \
        GN_IF(gn_wraps, (__typeof__(-gn_negated))-(ulong)GN_IF(gn_wraps, gn_negated, 0), -gn_negated); \
    })
#define GN_MUL24(a, b)                     \
    ({                                     \
        const __auto_type gn_first = (a);  \
        const __auto_type gn_second = (b); \
        GN_WRAP(gn_first, *, gn_second);   \
    })
#define GN_MAD24(a, b, c)                                  \
    ({                                                     \
        const __auto_type gn_product = GN_MUL24((a), (b)); \
        const __auto_type gn_addend = (c);                 \
        GN_WRAP(gn_product, +, gn_addend);                 \
    })

/* A constant expression if x is one. Only a bool keeps anything of one half. NaN gives 0. */
#define GN_MOST(type) ((type)(~0ul >> (64 - 8 * sizeof(type) + ((type)-1 < 0))))
#define GN_LEAST(type) ((type)((type)-1 < 0 ? ~GN_MOST(type) : 0))
#define GN_SATURATE(type, x)                                       \
    ((type)((type)0.5f                            ? (type)(x)      \
            : (x) >= (__typeof__(x))GN_MOST(type) ? GN_MOST(type)  \
            : (x) > (__typeof__(x))GN_LEAST(type) ? (type)(x)      \
            : (x) < 0                             ? GN_LEAST(type) \
                                                  : 0))

#define GN_IS_SCALAR(x) (GN_IS_WHOLE(x) || GN_IS_REAL(x))
#define GN_LANE_OF(x) GN_IF(GN_IS_SCALAR(x), x, GN_IF(GN_IS_SCALAR(x), (char2)0, x).s0)

/* The value, on its way into something of the example's type, or into each of its lanes. */
#define GN_FIT_CONSTANT(example, ...) GN_SATURATE(GN_TYPE_OF(example), (__VA_ARGS__))
#define GN_FIT(example, ...)                                                      \
    ({                                                                            \
        const __auto_type gn_given = (__VA_ARGS__);                               \
        typedef GN_TYPE_OF(GN_IF(GN_IS_REAL(gn_given), example, 0.0f)) gn_target; \
        typedef GN_TYPE_OF(GN_LANE_OF(*(gn_target *)0)) gn_wanted;                \
        enum { gn_saturates = GN_IS_WHOLE(*(gn_wanted *)0) };                     \
        typedef GN_TYPE_OF(GN_IF(gn_saturates, *(gn_wanted *)0, 0)) gn_whole;     \
        const __auto_type gn_real = GN_IF(gn_saturates, gn_given, 0.0f);          \
        GN_IF(gn_saturates, GN_SATURATE(gn_whole, gn_real), gn_given);            \
    })
#define GN_ASSIGN(target, value) (target = GN_FIT(target, value))
/* For `+=`, `++` and the like. `computed` is in terms of gn_old and gn_value, and `result` is gn_old or
 * gn_new. It ends with an assignment, or the compiler would warn of an unused result in `i++, j--`. */
#define GN_UPDATE(result, computed, target, value)              \
    ({                                                          \
        const __auto_type gn_value = value;                     \
        const __auto_type gn_old = target;                      \
        const __auto_type gn_new = GN_ASSIGN(target, computed); \
        GN_TYPE_OF(gn_new) gn_result;                           \
        gn_result = result;                                     \
    })

/* The host does not know where an initialiser's item goes in a struct, nor which overload takes an argument.
 */
#define GN_REFUSE_UNSEEN_CONVERSIONS _Pragma("clang diagnostic error \"-Wfloat-conversion\"")

#define GN_ROUNDED(type)                                                                \
    GN_BY_TYPE type gn_rounded(type x, char way)                                        \
    {                                                                                   \
        return way == 'e' ? rint(x) : way == 'p' ? ceil(x) : way == 'n' ? floor(x) : x; \
    }
/* `way` is the last letter of the rounding mode, as of convert_int_rte. */
#define GN_CONVERTED(plain, way, x) \
    GN_IF(GN_IS_REAL(x), GN_FIT(plain, gn_rounded(GN_IF(GN_IS_REAL(x), x, 0.0f), way)), plain)
#define GN_CONVERT(convert, way, ...)                     \
    ({                                                    \
        const __auto_type gn_source = (__VA_ARGS__);      \
        GN_CONVERTED(convert(gn_source), way, gn_source); \
    })
#define GN_CONVERT_LANES(convert, way, lanes, ...)                                      \
    ({                                                                                  \
        const __auto_type gn_source = (__VA_ARGS__);                                    \
        __auto_type gn_lanes = convert(gn_source);                                      \
        GN_UNROLL for (int gn_lane = 0; gn_lane < lanes; gn_lane++) gn_lanes[gn_lane] = \
            GN_CONVERTED(gn_lanes[gn_lane], way, gn_source[gn_lane]);                   \
        gn_lanes;                                                                       \
    })

#define GN_NAN_float as_float(0x7fc00000)
#define GN_NAN_double as_double(0x7ff8000000000000)
#define GN_PLAIN_NAN(type, lanes)                       \
    GN_BY_TYPE type##lanes gn_plain_nan(type##lanes x)  \
    {                                                   \
        return x != x ? (type##lanes)GN_NAN_##type : x; \
    }
#define GN_NO_NAN(type, lanes)                         \
    GN_BY_TYPE type##lanes gn_plain_nan(type##lanes x) \
    {                                                  \
        return x;                                      \
    }
// clang-format off
GN_EACH_INTEGER(GN_NO_NAN)
GN_EACH_WIDTH(GN_PLAIN_NAN, float) GN_ROUNDED(float)
#if GN_HAS_F64
GN_EACH_WIDTH(GN_PLAIN_NAN, double) GN_ROUNDED(double)
#endif
    // clang-format on
