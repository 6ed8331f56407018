/* What one stage can read, whatever its branches do. The host repeats this text for each stage, after
 * stage.cl. The stage is visited twice, with NEXT starting from other values: if the results are provably the
 * same, those values are not needed. */

GN_INLINE void GN_AT(gn_survey)(global uchar *gn_survey, global const ulong *gn_unknown, int gn_never)
{
    struct GN_OF(gn_context) gn_first, gn_second;
#define GN_DECLARE(field, components)                                                                 \
    struct gn_sides gn_notes_##field[components] = {{{0}}}, gn_spare_##field[components] = {{{0}}};   \
    gn_first.cell.place.of_field[field] = gn_second.cell.place.of_field[field] = gn_notes_##field[0]; \
    gn_first.cell.place.of_component[field] = gn_notes_##field;                                       \
    gn_second.cell.place.of_component[field] = gn_spare_##field;
    GN_FIELDS(GN_DECLARE)
#undef GN_DECLARE
    bool gn_are_same = true;
    if (gn_never) {
        struct gn_numbers gn_numbers = gn_numbers_at(
            gn_unknown, gn_unknown[0], (global const uchar *)gn_unknown[1], gn_unknown[2], gn_unknown[9]);
        int gn_i = gn_unknown[3], gn_j = gn_unknown[4], gn_k = gn_unknown[5];
        gn_first.cell.place.unknown = gn_second.cell.place.unknown = (global const ulong *)gn_unknown[6];
        gn_first.cell.place.old = gn_unknown[7];
        gn_second.cell.place.old = gn_unknown[8];
#define GN_START(index, name, op) gn_first.terms.name.trace = gn_second.terms.name.trace = 0;
        GN_TERMS(GN_START)
        GN_ARRAYS(GN_START)
#undef GN_START
        GN_AT(gn_visit)(&gn_first, &gn_numbers, gn_i, gn_j, gn_k);
#if GN_STAGE < GN_STEP_STAGES
        GN_AT(gn_visit)(&gn_second, &gn_numbers, gn_i, gn_j, gn_k);
        gn_are_same = gn_first.cell.bad == gn_second.cell.bad;
#define GN_COMPARE(field, name, type, extent)                                                        \
    GN_EACH_COMPONENT(field, gn_are_same &= GN_BITS_##type(((type *)&gn_first.writes.name)[gn_q]) == \
                                            GN_BITS_##type(((type *)&gn_second.writes.name)[gn_q]))
        GN_WRITES(GN_COMPARE)
#undef GN_COMPARE
#define GN_COMPARE(index, name, op) gn_are_same &= gn_first.terms.name.trace == gn_second.terms.name.trace;
        GN_TERMS(GN_COMPARE)
#undef GN_COMPARE
#endif
    }
    bool gn_keeps_old = !(__builtin_constant_p(gn_are_same) && gn_are_same);
#define GN_WRITE(number, field, component)                                       \
    gn_write_sides(gn_survey + 6 * number, &gn_first.cell.place.of_field[field], \
                   &gn_notes_##field[component], gn_keeps_old && gn_writes(GN_STAGE, field));
    GN_COMPONENTS(GN_WRITE)
#undef GN_WRITE
}
