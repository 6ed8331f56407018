/* How a stage reads in the survey: it gets a number that the compiler knows nothing of, and the offsets are
 * noted. The survey asks what the optimiser can prove about those notes, and never runs the stage. */

/* The farthest offset on each side, plus GN_SURVEY_ZERO; 0 before any read. */
struct gn_sides {
    int side[6];
};

/* Each field's components lie in an array of their own, so that a computed component hides only that one. */
struct gn_place {
    global const ulong *unknown;
    long old; /* where the values that NEXT starts from lie in that */
    struct gn_sides of_field[GN_FIELD_COUNT];
    struct gn_sides *of_component[GN_FIELD_COUNT];
};

GN_INLINE void gn_widen(struct gn_sides *sides, int side, int offset)
{
    offset += GN_SURVEY_ZERO;
    sides->side[side] = offset > sides->side[side] ? offset : sides->side[side];
}

GN_INLINE void gn_note_read(struct gn_sides *sides, int di, int dj, int dk)
{
    gn_widen(sides, 0, -di);
    gn_widen(sides, 1, -dj);
    gn_widen(sides, 2, -dk);
    gn_widen(sides, 3, di);
    gn_widen(sides, 4, dj);
    gn_widen(sides, 5, dk);
}

GN_INLINE global const ulong *gn_fetch(struct gn_place *place, int field, int di, int dj, int dk,
                                       int component)
{
    if (GN_COUNTS(di, dj, dk)) {
        gn_note_read(&place->of_field[field], di, dj, dk);
        gn_note_read(&place->of_component[field][component], di, dj, dk);
    }
    return place->unknown + (((di * 64L + dj) * 64 + dk) * GN_MOST_FIELDS + field) * GN_MOST_FIELDS +
           component;
}

#define GN_FETCH(type, place, field, di, dj, dk, component) \
    (*(global const type *)gn_fetch(place, field, di, dj, dk, component))
#define GN_OLD(type, place, field, component) \
    (*(global const type *)((place)->unknown + (place)->old + (field)*GN_MOST_FIELDS + (component)))

/* It depends on the terms, as a result does. */
struct gn_term {
    uint trace;
};

#define gn_reduce(term, op, x, is_float) ((void)((term)->trace = (term)->trace * 3 + as_uint((float)(x))))
#define GN_REDUCE_BIN(term, op, bin, x) ((void)(bin), gn_reduce(term, op, x, false))

/* The least bound on a note that holds on every path to here. */
GN_INLINE int gn_proven_bound(int note, int radius)
{
    int bound = GN_SURVEY_ZERO + radius;
#pragma unroll
    for (int n = radius - 1; n >= -radius; n--)
        bound = __builtin_constant_p(note <= GN_SURVEY_ZERO + n) && note <= GN_SURVEY_ZERO + n
                    ? GN_SURVEY_ZERO + n
                    : bound;
    return __builtin_constant_p(note <= 0) && note <= 0 ? 0 : bound;
}

GN_INLINE void gn_write_side(global uchar *sides, const struct gn_sides *of_field,
                             const struct gn_sides *of_component, int side, int radius, bool keeps_old)
{
    int bound = gn_least(gn_proven_bound(of_field->side[side], radius),
                         gn_proven_bound(of_component->side[side], radius));
    sides[side] = keeps_old ? gn_most(bound, GN_SURVEY_ZERO) : bound;
}

GN_INLINE void gn_write_sides(global uchar *sides, const struct gn_sides *of_field,
                              const struct gn_sides *of_component, bool keeps_old)
{
    gn_write_side(sides, of_field, of_component, 0, GN_REACH_0, keeps_old);
    gn_write_side(sides, of_field, of_component, 1, GN_REACH_1, keeps_old);
    gn_write_side(sides, of_field, of_component, 2, GN_REACH_2, keeps_old);
    gn_write_side(sides, of_field, of_component, 3, GN_REACH_0, keeps_old);
    gn_write_side(sides, of_field, of_component, 4, GN_REACH_1, keeps_old);
    gn_write_side(sides, of_field, of_component, 5, GN_REACH_2, keeps_old);
}
