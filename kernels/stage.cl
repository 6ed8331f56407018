/* One stage, for one cell. The host repeats this text for each stage, with GN_OF, GN_STAGE, GN_EXISTS,
 * GN_IS_ONCE, GN_READS, GN_WRITES, GN_RESULTS, GN_TOUCHES, GN_TERMS, GN_ARRAYS and GN_SOURCES defined. A
 * field that the stage may not use is no member here, and so does not compile. GN_OF names what belongs to
 * the user's STAGE. That may be listed with several radii, and GN_AT names what belongs to one of them. */

#if !GN_IS_REPEAT
struct GN_OF(gn_reads) {
#define GN_MEMBER(field, name) char name;
    GN_READS(GN_MEMBER)
#undef GN_MEMBER
    char gn_end;
};

/* Each is a variable of its own, so that a pointer into one is seen to run out of it. */
struct GN_OF(gn_writes) {
#define GN_MEMBER(field, name, type, extent) type(*name) extent;
    GN_WRITES(GN_MEMBER)
#undef GN_MEMBER
    char gn_end;
};

struct GN_OF(gn_results) {
#define GN_MEMBER(field, name, type, extent) type name extent;
    GN_WRITES(GN_MEMBER)
#undef GN_MEMBER
    char gn_end;
};

struct GN_OF(gn_terms) {
#define GN_MEMBER(index, name, op) struct gn_term name;
    GN_TERMS(GN_MEMBER)
    GN_ARRAYS(GN_MEMBER)
#undef GN_MEMBER
    char gn_end;
};

/* Only its members' sizes are used. A total and a value of the monitor may have one name and two operations.
 */
struct GN_OF(gn_kinds) {
#define GN_MEMBER(index, name, op) char name[op + 1];
    GN_TERMS(GN_MEMBER)
    GN_ARRAYS(GN_MEMBER)
#undef GN_MEMBER
    char gn_end;
};

struct GN_OF(gn_context) {
    struct gn_cell cell;
    struct GN_OF(gn_reads) reads;
    struct GN_OF(gn_writes) targets;
    struct GN_OF(gn_results) writes;
    struct GN_OF(gn_terms) terms;
    struct GN_OF(gn_kinds) * kinds;
};
#endif

#if GN_EXISTS
GN_INLINE void GN_OF(gn_stage)(struct GN_OF(gn_context) * gn_context, GN_PARAMETERS);

/* The caller has filled in the cell's place, and begun its terms. */
GN_INLINE void GN_AT(gn_visit)(struct GN_OF(gn_context) * gn_context, const struct gn_numbers *gn_numbers,
                               int gn_i, int gn_j, int gn_k)
{
    struct gn_cell *gn_cell = &gn_context->cell;
    gn_cell->numbers = *gn_numbers;
    gn_cell->flat = gn_flat(gn_i, gn_j, gn_k);
    gn_cell->index = (struct gn_indices){{gn_i, gn_j, gn_k}};
    gn_cell->stage = GN_STAGE;
    gn_cell->bad = 0;
#if GN_IS_ONCE
#define GN_START(slot, name, type, extent)          \
    type gn_next_##slot = gn_numbers->scalars.name; \
    gn_context->targets.name = &gn_next_##slot;
#else
#define GN_START(field, name, type, extent)      \
    type gn_next_##field extent;                 \
    gn_context->targets.name = &gn_next_##field; \
    GN_EACH_COMPONENT(field, ((type *)&gn_next_##field)[gn_q] = GN_OLD(type, &gn_cell->place, field, gn_q))
#endif
    GN_WRITES(GN_START)
#undef GN_START
    GN_OF(gn_stage)
    (gn_context, GN_INDICES(gn_i, gn_j, gn_k), gn_cell->flat,
     gn_numbers->step GN_SCALARS(GN_SCALAR_ARGUMENT));
#ifdef GN_ADDS_SOURCES_BY_CELL
#define GN_ADD(source, field, type)                                                           \
    if (gn_numbers->position == gn_source_list[source].stage + 1 &&                           \
        gn_may_have_share(gn_numbers->tables, source, gn_turned_flat(gn_i, gn_j, gn_k)))      \
        for (global const struct gn_share *gn_share =                                         \
                 gn_find_share(gn_numbers->tables, source, gn_turned_flat(gn_i, gn_j, gn_k)); \
             gn_share < gn_shares_end(gn_numbers->tables, source) &&                          \
             gn_share->cell == gn_turned_flat(gn_i, gn_j, gn_k);                              \
             gn_share++)                                                                      \
            ((type *)&gn_next_##field)[gn_source_list[source].component] +=                   \
                GN_SHARE(type, gn_numbers->tables, source, gn_share, gn_numbers->step);
    GN_SOURCES(GN_ADD)
#undef GN_ADD
#endif
#if GN_IS_ONCE
#define GN_END(slot, name, type, extent) gn_context->writes.name = gn_next_##slot;
#else
#define GN_END(field, name, type, extent) \
    GN_EACH_COMPONENT(field, ((type *)&gn_context->writes.name)[gn_q] = ((type *)&gn_next_##field)[gn_q])
#endif
    GN_WRITES(GN_END)
#undef GN_END
}
#endif
