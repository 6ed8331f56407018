/* One stage as a level of a fused launch, on one cell, which counts from the part's first. The host repeats
 * this text for each stage, after stage.cl. */

#if GN_STAGE < GN_STEP_STAGES
GN_INLINE void GN_AT(gn_level)(const struct gn_place *gn_place, const struct gn_numbers *gn_numbers,
                               const struct gn_part *gn_part, const int gn_cell[3],
                               struct gn_mistake *gn_mistake)
{
    struct GN_OF(gn_context) gn_context;
    gn_context.cell.place = *gn_place;
    gn_context.cell.bad = gn_context.cell.flat = 0;
#define GN_FIX(field, name, type, extent)                              \
    GN_EACH_COMPONENT(field, ((type *)&gn_context.writes.name)[gn_q] = \
                                 GN_FROM_BITS_##type(gn_outside_bits(gn_place, field)))
    GN_WRITES(GN_FIX)
#undef GN_FIX
    if (gn_lies_in(gn_part, gn_cell, gn_levels[gn_place->level].border) & gn_is_in_field(gn_place)) {
        GN_AT(gn_visit)(&gn_context, gn_numbers, gn_place->at[0], gn_place->at[1], gn_place->at[2]);
        const bool gn_is_result = gn_lies_in(gn_part, gn_cell, (struct gn_border){0});
        uint gn_bad = gn_context.cell.bad;
#define GN_STORE(field, name, type, extent)                                                                \
    GN_EACH_COMPONENT(field, {                                                                             \
        type gn_value = ((type *)&gn_context.writes.name)[gn_q];                                           \
        if (gn_lines[gn_place->level][gn_fields[field].first].is_last && gn_is_result)                     \
            *(global type *)gn_address(gn_place, gn_place->window->to, field, gn_q, gn_place->at) =        \
                gn_value;                                                                                  \
        gn_bad = gn_worse(gn_bad, GN_CHECKS_FINITE ? gn_judge(GN_BITS_##type(gn_value), field, gn_q) : 0); \
    })
        GN_WRITES(GN_STORE)
#undef GN_STORE
        gn_note_mistake(gn_mistake, gn_place->level - 1, gn_bad, gn_context.cell.flat);
    }
#define GN_PASS_ON(field, name, type, extent) \
    GN_EACH_COMPONENT(                        \
        field, gn_pass_on(gn_place, field, gn_q, GN_BITS_##type(((type *)&gn_context.writes.name)[gn_q])))
    GN_WRITES(GN_PASS_ON)
#undef GN_PASS_ON
}
#endif
