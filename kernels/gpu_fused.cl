/* All stages of some steps in one launch. A group streams through the planes of its part, which it takes with
 * a rim. At each tick every level takes one plane, so far behind the level before it that it reads only what
 * earlier ticks have made. So one barrier serves them all. A tick's loads come first and are passed on last,
 * so that memory works while the stages do. */

/* `cell` counts from the part's first. */
GN_INLINE void gn_enter_level(struct gn_place *place, const struct gn_part *part, int cell[3], int level,
                              int tick)
{
    place->level = level;
    place->tick = tick;
    cell[0] = tick - (int)gn_levels[0].border.below[0] - gn_levels[level].lag;
    place->at[0] = gn_wrap(part->low[0] + cell[0], 0);
}

GN_INLINE void gn_enter_column(struct gn_place *place, const struct gn_part *part, int cell[3], int number)
{
    const int row = number >> place->window->row_shift;
    cell[1] = row - (int)gn_levels[0].border.below[1];
    cell[2] = number - (row << place->window->row_shift) - (int)gn_levels[0].border.below[2];
    place->at[1] = gn_wrap(part->low[1] + cell[1], 1);
    place->at[2] = gn_wrap(part->low[2] + cell[2], 2);
    place->shared += number;
}

GN_INLINE ulong gn_load_cell(const struct gn_place *place, const struct gn_part *part, const int cell[3],
                             int field, int component)
{
    return gn_lies_in(part, cell, gn_levels[0].border) && gn_is_in_field(place)
               ? gn_load_bits(gn_address(place, place->window->from, field, component, place->at),
                              gn_fields[field].bytes)
               : gn_outside_bits(place, field);
}

GN_GROUP_KERNEL void gn_fused(GN_LAUNCH_PARAMETERS)
{
    local uint gn_shared[GN_RING_PLANES ? GN_RING_PLANES * GN_PLANE_CELLS : GN_PLANE_CELLS];
    const struct gn_part gn_part = gn_find_part(&gn_window, get_group_id(0));
    struct gn_mistake gn_mistake = {0};
#define GN_NUMBERS(level, body)                                                                        \
    const struct gn_numbers gn_numbers_##level = gn_numbers_at(                                        \
        gn_rows, gn_window.numbers_row + GN_ROWS_PER_STEP * ((level - 1) / GN_STEP_STAGES), gn_tables, \
        gn_window.step + (level - 1) / GN_STEP_STAGES, (level - 1) % GN_STEP_STAGES);
    GN_LEVELS(GN_NUMBERS)
#undef GN_NUMBERS
    uint gn_queues[GN_COLUMNS][GN_QUEUE_WORDS + 1] = {{0}};
    const int gn_ticks = gn_part.count[0] ? gn_part.count[0] + GN_EXTRA_TICKS : 0;
    for (int gn_tick = 0; gn_tick < gn_ticks; gn_tick++) {
        ulong gn_loaded[GN_COLUMNS][GN_RING_COUNT];
#define GN_IN_COLUMN(column, statements)                                                               \
    {                                                                                                  \
        ulong *gn_values = gn_loaded[column];                                                          \
        int gn_cell[3];                                                                                \
        struct gn_place gn_place = {                                                                   \
            .cells = gn_cells, .window = &gn_window, .queue = gn_queues[column], .shared = gn_shared}; \
        gn_enter_column(&gn_place, &gn_part, gn_cell, get_local_id(0) + column * GN_GROUP);            \
        gn_enter_level(&gn_place, &gn_part, gn_cell, 0, gn_tick);                                      \
        statements                                                                                     \
    }
#define GN_LOAD(field, q) \
    gn_values[gn_fields[field].first + q] = gn_load_cell(&gn_place, &gn_part, gn_cell, field, q);
#define GN_LEVEL(level, body)                                     \
    gn_enter_level(&gn_place, &gn_part, gn_cell, level, gn_tick); \
    gn_level_##body(&gn_place, &gn_numbers_##level, &gn_part, gn_cell, &gn_mistake);
#define GN_PASS_ON(field, q) gn_pass_on(&gn_place, field, q, gn_values[gn_fields[field].first + q]);
#define GN_LOAD_COLUMN(column) GN_IN_COLUMN(column, GN_LOADS(GN_LOAD))
#define GN_COMPUTE_COLUMN(column) GN_IN_COLUMN(column, GN_LEVELS(GN_LEVEL))
#define GN_PASS_COLUMN_ON(column) GN_IN_COLUMN(column, GN_LOADS(GN_PASS_ON))
        GN_EACH_COLUMN(GN_LOAD_COLUMN)
        GN_EACH_COLUMN(GN_COMPUTE_COLUMN)
        GN_EACH_COLUMN(GN_PASS_COLUMN_ON)
        if (GN_RING_PLANES)
            barrier(CLK_LOCAL_MEM_FENCE);
    }
    gn_sound_alarm(gn_alarms, &gn_window, gn_mistake);
}
