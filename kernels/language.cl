/* The words of the kernel language, over a driver's `struct gn_place` and GN_FETCH. All of the engine's code
 * stands before the user's, so that no name of theirs can change it. */

#ifndef GN_OLD /* the value that NEXT starts from */
#define GN_OLD(type, place, field, component) GN_FETCH(type, place, field, 0, 0, 0, component)
#endif

#define GN_SCALAR_MEMBER(slot, name, type) type name;
#define GN_SCALAR_PARAMETER(slot, name, type) , const type name
#define GN_SCALAR_ARGUMENT(slot, name, type) , gn_numbers->scalars.name
#define GN_VALUE_MEMBER(slot, name) real name;
#define GN_EACH_COMPONENT(field, statement)                                          \
    _Pragma("unroll") for (int gn_q = 0; gn_q < gn_fields[field].components; gn_q++) \
    {                                                                                \
        statement;                                                                   \
    }

struct gn_scalars {
    GN_SCALARS(GN_SCALAR_MEMBER)
    char gn_end;
};

struct gn_params {
    GN_PARAMS(GN_SCALAR_MEMBER)
    ulong gn_seed;
};

/* What TOTAL and MONITOR give. */
struct gn_fed {
    GN_FED(GN_VALUE_MEMBER)
    char gn_end;
};

/* Where a step lies between two frames of a series. */
struct gn_phase {
    ulong weight; /* in the field's type */
    bool is_odd;  /* the earlier frame is in the hidden field */
};

/* Correctly rounded, also on a device whose own division is not. */
GN_INLINE float gn_ratio_float(ulong part, ulong whole)
{
    int shift = 0;
    for (int stride = 32; stride; stride /= 2)
        shift += part << shift >> (64 - stride) ? 0 : stride;
    part <<= shift;
    return (float)(part / whole | (part % whole != 0)) * as_float((127 - shift) << 23);
}
#define gn_ratio_double(part, whole) ((double)(part) / (whole))

/* What is the same for every cell of a step. In memory each number has 8 bytes: those of job_number_name, and
 * then the two rounds. */
struct gn_numbers {
    struct gn_scalars scalars;
    struct gn_fed fed;
    struct gn_phase phases[GN_FORCING_COUNT + 1];
    struct gn_params params;
    global const uchar *tables;
    long step;
    int round;
    uint position, rounds_finished; /* of the stage, and of all loops together, for RANDOM */
};

GN_INLINE struct gn_numbers gn_numbers_at(global const ulong *gn_rows, long gn_row,
                                          global const uchar *gn_tables, long gn_step, long gn_stage)
{
    struct gn_numbers gn_numbers;
    gn_rows += gn_row * GN_NUMBER_COUNT;
#define GN_LOAD(slot, name, type) gn_numbers.scalars.name = *(global const type *)(gn_rows + slot);
    GN_SCALARS(GN_LOAD)
#undef GN_LOAD
#define GN_LOAD(slot, name) gn_numbers.fed.name = *(global const real *)(gn_rows + slot);
    GN_FED(GN_LOAD)
#undef GN_LOAD
#define GN_LOAD(forcing, type, every) \
    gn_numbers.phases[forcing] =      \
        (struct gn_phase){GN_BITS_##type(gn_ratio_##type(gn_step % every, every)), gn_step / every % 2};
    GN_INTERPOLATED(GN_LOAD)
#undef GN_LOAD
    gn_numbers.round = GN_HAS_LOOPS ? gn_rows[GN_NUMBER_COUNT - 2] : 0;
    gn_numbers.rounds_finished = GN_HAS_LOOPS ? gn_rows[GN_NUMBER_COUNT - 1] : 0;
    global const ulong *gn_given = (global const ulong *)(gn_tables + GN_SEED_OFFSET);
#define GN_LOAD(index, name, type) gn_numbers.params.name = *(global const type *)(gn_given + 1 + index);
    GN_PARAMS(GN_LOAD)
#undef GN_LOAD
    gn_numbers.params.gn_seed = *gn_given;
    gn_numbers.tables = gn_tables;
    gn_numbers.step = gn_step;
    gn_numbers.position = gn_stages[gn_stage].position;
    return gn_numbers;
}

/* On the driver's axes. */
struct gn_indices {
    int on[3];
};

struct gn_cell {
    struct gn_place place;
    struct gn_numbers numbers;
    ulong flat;
    struct gn_indices index;
    int stage;
    uint bad;
};

GN_INLINE uint gn_worse(uint a, uint b)
{
    return a > b ? a : b;
}

/* The three checks below send a bad read to a harmless place and note it. They vanish for literals. */
GN_INLINE int gn_offset(struct gn_cell *cell, int field, int axis, int offset)
{
    uint distance = offset < 0 ? -(uint)offset : (uint)offset;
    bool fits = distance <= (gn_fields[field].pointwise ? 0 : (uint)gn_stages[cell->stage].radius[axis]);
    distance = distance < GN_BAD_FARTHEST ? distance : GN_BAD_FARTHEST;
    uint bad = GN_BAD_RADIUS << GN_BAD_KIND_SHIFT | distance << GN_BAD_DISTANCE_SHIFT |
               axis << GN_BAD_AXIS_SHIFT | field;
    cell->bad = gn_worse(cell->bad, fits ? 0 : bad);
    return fits ? offset : 0;
}

GN_INLINE int gn_component(struct gn_cell *cell, int field, int component)
{
    bool fits = (uint)component < (uint)gn_fields[field].components;
    cell->bad = gn_worse(cell->bad, fits ? 0 : GN_BAD_COMPONENT << GN_BAD_KIND_SHIFT | field);
    return fits ? component : 0;
}

GN_INLINE int gn_entry(struct gn_cell *cell, int table, int axis, int length, long entry)
{
    bool fits = (ulong)entry < (ulong)length;
    cell->bad =
        gn_worse(cell->bad, fits ? 0 : GN_BAD_TABLE << GN_BAD_KIND_SHIFT | (GN_TABLE_AXES * table + axis));
    return fits ? (int)entry : 0;
}

#define GN_READERS(type)                                                                                  \
    GN_INLINE type gn_read_##type(struct gn_cell *cell, int field, int di, int dj, int dk, int component) \
    {                                                                                                     \
        di = gn_offset(cell, field, 0, di);                                                               \
        dj = gn_offset(cell, field, 1, dj);                                                               \
        dk = gn_offset(cell, field, 2, dk);                                                               \
        component = gn_component(cell, field, component);                                                 \
        const bool is_negated = gn_is_negated(cell->index.on, field, di, dj, dk);                         \
        const type first = GN_FETCH(type, &cell->place, field, di, dj, dk, component);                    \
        if (!gn_fields[field].second)                                                                     \
            return GN_WITH_SIGN(type, first, is_negated);                                                 \
        const struct gn_phase phase = cell->numbers.phases[gn_fields[field].forcing];                     \
        const type second = GN_FETCH(type, &cell->place, gn_fields[field].second, di, dj, dk, component); \
        const type a = phase.is_odd ? second : first, b = phase.is_odd ? first : second;                  \
        const type blend = phase.weight ? a + (b - a) * GN_FROM_BITS_##type(phase.weight) : a;            \
        return GN_WITH_SIGN(type, blend, is_negated);                                                     \
    }                                                                                                     \
    GN_INLINE type gn_look_up_##type(struct gn_cell *cell, long offset, int entry)                        \
    {                                                                                                     \
        return ((global const type *)(cell->numbers.tables + offset))[entry];                             \
    }
GN_TYPES(GN_READERS)

/* Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011). */
GN_INLINE float gn_random(const struct gn_cell *cell, uint draw)
{
    uint a = (uint)cell->flat, b = (uint)(cell->flat >> 32) + (cell->numbers.position << 16);
    uint c = (uint)cell->numbers.step, d = draw, key_low = (uint)cell->numbers.params.gn_seed,
         key_high = (uint)(cell->numbers.params.gn_seed >> 32) + cell->numbers.rounds_finished;
#pragma unroll
    for (int turn = 0; turn < 10; turn++) {
        ulong first = (ulong)a * 0xD2511F53u, second = (ulong)c * 0xCD9E8D57u;
        a = (uint)(second >> 32) ^ b ^ key_low;
        b = (uint)second;
        c = (uint)(first >> 32) ^ d ^ key_high;
        d = (uint)first;
        key_low += 0x9E3779B9u;
        key_high += 0xBB67AE85u;
    }
    return (float)(int)(a >> 8) * 0x1p-24f;
}

#if GN_AXES == 1
#define GN_INDEX_PARAMETERS const int I
#elif GN_AXES == 2
#define GN_INDEX_PARAMETERS const int I, const int J
#else
#define GN_INDEX_PARAMETERS const int I, const int J, const int K
#endif

/* Indices and scalars are parameters, not macros, so that a helper function may use the same names. */
#define GN_PARAMETERS GN_INDEX_PARAMETERS, const ulong CELL, const long STEP GN_SCALARS(GN_SCALAR_PARAMETER)
#define STAGE(name) GN_INLINE void gn_stage_##name(struct gn_context_##name *gn_context, GN_PARAMETERS)
#define NEXT(name) (*gn_context->targets.name)
#define GN_PARAM(name) (+gn_cell->numbers.params.gn_param_##name)
#define GN_THIRD(a, b, c, ...) c
/* The name is pasted at once, as it may also be that of a macro. */
#define REDUCE(name, ...)                                         \
    GN_THIRD(__VA_ARGS__, GN_REDUCE_TO_BIN, GN_REDUCE_TO_VALUE, ) \
    (gn_value_##name, gn_array_##name, gn_number_of_##name, gn_bins_of_##name, __VA_ARGS__)
#define GN_IS_FLOAT(x) _Generic((x), float : true, default : false)
#define GN_REDUCE_TO_VALUE(value, array, number, bins, x) \
    gn_reduce(&gn_context->terms.value, sizeof gn_context->kinds->value - 1, (x), GN_IS_FLOAT(x))
#define GN_REDUCE_TO_BIN(value, array, number, bins, bin, x)                                  \
    ({                                                                                        \
        const __auto_type gn_bin = (bin);                                                     \
        enum { gn_op = sizeof gn_context->kinds->array - 1 };                                 \
        bool gn_fits = gn_require(gn_cell, GN_BAD_BIN, number, gn_bin >= 0 && gn_bin < bins); \
        GN_REDUCE_BIN(&gn_context->terms.array, gn_op, gn_fits ? (int)gn_bin : 0, (x));       \
    })
#define GN_ON_AXIS(list, axis) \
    list[gn_require(gn_cell, GN_BAD_INDEX, __LINE__, (uint)(axis) < GN_AXES) ? (axis) : 0]
#define GN_SPACING(axis) (+GN_ON_AXIS(gn_spacings, axis))
#define GN_COORD(axis) (GN_ON_AXIS(gn_origins, axis) + GN_INDEX_ON(((axis) + 3 - GN_AXES)) * GN_SPACING(axis))
#define MONITOR(name) ((real)gn_cell->numbers.fed.gn_value_##name)
#define RANDOM(n) gn_random(gn_cell, (uint)(n))
/* I, J or K in a helper function. The axis is the job's, padded to three. */
#define GN_INDEX_ON(axis) gn_cell->index.on[gn_axes[0] == axis ? 0 : gn_axes[1] == axis ? 1 : 2]
#define LEN(name) gn_length_##name
/* The host wraps the index of NEXT(f)[q] in this. */
#define GN_COMPONENT(field, ...) gn_component(&gn_context->cell, field, (__VA_ARGS__))
/* The host defines each field's name as a macro that reads through this. */
#define GN_READER(name) ((void)sizeof gn_context->reads.name, &gn_context->cell)

/* A zero that the optimiser finds out about only just before it vectorises. Added to one side of a
 * comparison, it keeps a chain of comparisons from being turned into a switch, which the vectoriser refuses.
 */
#ifdef __clang__
GN_INLINE int gn_is_known(long number)
{
    return __builtin_constant_p(number);
}
#define GN_LATE_ZERO gn_is_known((long)gn_shape)
#endif

/* A row vectorises only if the user's helper functions are inlined and their loops unrolled. */
#if defined(__clang__) && __clang_major__ >= 5
#define GN_UNROLL _Pragma("clang loop unroll(full)")
#define GN_BEGIN_KERNEL                                              \
    _Pragma("clang diagnostic error \"-Warray-bounds\"")             \
        _Pragma("clang diagnostic error \"-Wuninitialized\"")        \
            _Pragma("clang diagnostic error \"-Wdivision-by-zero\"") \
                _Pragma("clang attribute push(__attribute__((always_inline)), apply_to = function)")
#define GN_END_KERNEL _Pragma("clang attribute pop")
#else
#define GN_UNROLL
#define GN_BEGIN_KERNEL
#define GN_END_KERNEL
#endif
