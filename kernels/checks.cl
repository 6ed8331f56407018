/* What the host writes around a user's indices, pointers and divisions. Each check notes a mistake with its
 * line, and goes on with a harmless value. It vanishes wherever the compiler can see that it holds. */

GN_INLINE bool gn_require(struct gn_cell *cell, uint kind, uint line, bool holds)
{
    cell->bad = gn_worse(cell->bad, holds ? 0 : kind << GN_BAD_KIND_SHIFT | line);
    return holds;
}

/* The bytes from a pointer to the end of the variable that it points into: 0 outside it, and very many if
 * that is unknown. */
#if __has_builtin(__builtin_dynamic_object_size)
#define GN_ROOM(pointer) __builtin_dynamic_object_size(pointer, 0)
#else
#define GN_ROOM(pointer) __builtin_object_size(pointer, 0)
#endif
#define GN_HAS_ROOM(line, pointer, count) \
    gn_require(gn_cell, GN_BAD_INDEX, line, GN_ROOM(pointer) >= (count) * sizeof *(pointer))

/* Arrays and vectors have a length, and a pointer has its room. */
#define GN_INDEX(line, base, ...)                                                                     \
    base[({                                                                                           \
        typedef __typeof__(base) gn_base;                                                             \
        typedef __typeof__((*(gn_base *)0)[0]) gn_item;                                               \
        const __auto_type gn_index = (__VA_ARGS__);                                                   \
        enum { gn_is_pointer = __builtin_types_compatible_p(gn_base, gn_item *) };                    \
        gn_require(gn_cell, GN_BAD_INDEX, line,                                                       \
                   gn_is_pointer ? GN_ROOM(__builtin_choose_expr(gn_is_pointer, base, (gn_item *)0) + \
                                           (long)gn_index) >= sizeof(gn_item)                         \
                                 : (ulong)gn_index < sizeof(gn_base) / sizeof(gn_item))               \
            ? gn_index                                                                                \
            : 0;                                                                                      \
    })]

/* For a base that may be a pointer which takes work to find: GN_ROOM would not look into that. */
#define GN_IS_POINTER(base) __builtin_types_compatible_p(__typeof__(base), __typeof__(base[0]) *)
#define GN_INDEX_ONCE(line, base, ...)                                                               \
    __builtin_choose_expr(GN_IS_POINTER(base), *({                                                   \
                              const __auto_type gn_first =                                           \
                                  __builtin_choose_expr(GN_IS_POINTER(base), base, (char *)0);       \
                              const __auto_type gn_index = (__VA_ARGS__);                            \
                              gn_first + (GN_HAS_ROOM(line, gn_first + gn_index, 1) ? gn_index : 0); \
                          }),                                                                        \
                          GN_INDEX(line, base, __VA_ARGS__))

/* What would be written outside a variable goes to the function's gn_spare instead. */
#define GN_BEGIN_FUNCTION ulong16 gn_spare;
#define GN_BY_TYPE __attribute__((overloadable)) GN_INLINE

GN_BY_TYPE private void *gn_unless(bool is_wild, private const volatile void *pointer, private void *spare)
{
    return is_wild ? spare : (private void *)pointer;
}

GN_BY_TYPE constant void *gn_unless(bool is_wild, constant void *pointer, private void *spare)
{
    return pointer;
}

GN_BY_TYPE global void *gn_unless(bool is_wild, global const volatile void *pointer, private void *spare)
{
    return (global void *)pointer;
}

#define GN_POINTER(line, ...)                                                            \
    ({                                                                                   \
        __auto_type gn_pointer = (__VA_ARGS__);                                          \
        (__typeof__(gn_pointer + 0))gn_unless(!GN_HAS_ROOM(line, gn_pointer, 1) &&       \
                                                  sizeof *gn_pointer <= sizeof gn_spare, \
                                              gn_pointer, &gn_spare);                    \
    })

#define GN_VECTOR_AT(line, lanes, offset, pointer)                                 \
    ({                                                                             \
        const __auto_type gn_first = pointer;                                      \
        const long gn_index = (offset)*lanes;                                      \
        gn_first + (GN_HAS_ROOM(line, gn_first + gn_index, lanes) ? gn_index : 0); \
    })
#define GN_LOAD_VECTOR(line, load, lanes, offset, pointer) load(0, GN_VECTOR_AT(line, lanes, offset, pointer))
#define GN_STORE_VECTOR(line, store, lanes, value, offset, pointer) \
    store(value, 0, GN_VECTOR_AT(line, lanes, offset, pointer))

/* The least integer over -1 overflows. Over 1 it gives what that wraps round to. */
#define GN_INTEGER_DIVISOR(type, lanes)                                                                     \
    GN_BY_TYPE type##lanes gn_divisor(struct gn_cell *cell, uint line, type##lanes dividend, type##lanes x) \
    {                                                                                                       \
        const type least = (type)-1 < 0 ? (type)(1ul << (8 * sizeof(type) - 1)) : 0;                        \
        gn_require(cell, GN_BAD_DIVISION, line, !GN_ANY_OF##lanes(x == (type)0));                           \
        return (x == (type)0) | ((x == (type)-1) & (dividend == least)) ? (type##lanes)1 : x;               \
    }
#define GN_REAL_DIVISOR(type, lanes)                                                                        \
    GN_BY_TYPE type##lanes gn_divisor(struct gn_cell *cell, uint line, type##lanes dividend, type##lanes x) \
    {                                                                                                       \
        return x;                                                                                           \
    }
#define GN_FORBIDDEN_DIVISOR(type, lanes)                                                \
    __attribute__((overloadable, unavailable(GN_DIVISION_MARK))) type##lanes gn_divisor( \
        struct gn_cell *, uint, type##lanes, type##lanes);
#define GN_ANY_OF(x) (x)
#define GN_ANY_OF2 any
#define GN_ANY_OF3 any
#define GN_ANY_OF4 any
#define GN_ANY_OF8 any
#define GN_ANY_OF16 any
#define GN_EACH_WIDTH(GN_X, type) \
    GN_X(type, ) GN_X(type, 2) GN_X(type, 3) GN_X(type, 4) GN_X(type, 8) GN_X(type, 16)
// clang-format off
#define GN_EACH_INTEGER(GN_X) \
    GN_EACH_WIDTH(GN_X, char) GN_EACH_WIDTH(GN_X, uchar) GN_EACH_WIDTH(GN_X, short) GN_EACH_WIDTH(GN_X, ushort) \
    GN_EACH_WIDTH(GN_X, int) GN_EACH_WIDTH(GN_X, uint) GN_EACH_WIDTH(GN_X, long) GN_EACH_WIDTH(GN_X, ulong)
GN_EACH_INTEGER(GN_INTEGER_DIVISOR)
#ifdef GN_DIVISION_MARK
GN_EACH_WIDTH(GN_FORBIDDEN_DIVISOR, float)
#else
GN_EACH_WIDTH(GN_REAL_DIVISOR, float)
#endif
#if GN_HAS_F64
GN_EACH_WIDTH(GN_REAL_DIVISOR, double)
#endif
// clang-format on

/* The divisor takes the quotient's type first, so a real may be divided by an integer that is 0. */
#define GN_DIVIDE(line, dividend, operator, divisor)                                                     \
    ({                                                                                                   \
        const __auto_type gn_dividend = dividend;                                                        \
        const __auto_type gn_given = divisor;                                                            \
        typedef __typeof__(gn_dividend operator gn_given) gn_quotient;                                   \
        gn_dividend operator gn_divisor(gn_cell, line, (gn_quotient)gn_dividend, (gn_quotient)gn_given); \
    })

#define GN_ZERO(...) ((struct { __typeof__(__VA_ARGS__) gn_zero; }){}).gn_zero
#define GN_ZERO_FOR(variable) GN_ZERO(((void)0, variable))
