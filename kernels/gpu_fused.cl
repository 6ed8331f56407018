/* All stages of some steps in one launch. A group streams through the planes of its part, which it computes
 * with a rim. At each tick every level takes one plane, so far behind the level before it that it reads only
 * what earlier ticks have made. So one barrier serves them all. */

GN_GROUP_KERNEL void gn_fused(GN_LAUNCH_PARAMETERS)
{
    local uint gn_shared[GN_RING_PLANES ? GN_RING_PLANES * GN_PLANE_CELLS : GN_PLANE_CELLS];
    uint gn_queues[GN_COLUMNS][GN_QUEUE_WORDS + 1] = {{0}};
    const struct gn_part gn_part = gn_find_part(&gn_window, get_group_id(0));
    struct gn_mistake gn_mistake = {0};
#define GN_NUMBERS(number, body)                                                                           \
    const struct gn_numbers gn_numbers_##number = gn_numbers_at(                                           \
        gn_rows, gn_window.numbers_row + GN_ROWS_PER_STEP * (number / GN_STEP_STAGES), gn_tables,          \
        gn_window.step + number / GN_STEP_STAGES, number % GN_STEP_STAGES);
    GN_LEVELS(GN_NUMBERS)
#undef GN_NUMBERS
    const int gn_ticks = gn_part.count[0] ? gn_part.count[0] + GN_EXTRA_TICKS : 0;
    for (int gn_tick = 0; gn_tick < gn_ticks; gn_tick++) {
#define GN_LEVEL(number, body)                                                 \
    gn_place.level = number;                                                   \
    gn_cell[0] = gn_tick - (int)gn_rim.below[0] - gn_levels[number].lag;       \
    gn_place.at[0] = gn_wrap(gn_part.low[0] + gn_cell[0], 0);                  \
    gn_level_##body(&gn_place, &gn_numbers_##number, &gn_part, gn_cell, &gn_mistake);
#define GN_COLUMN(column)                                                                                  \
    {                                                                                                      \
        const int gn_n = get_local_id(0) + column * GN_GROUP, gn_row = gn_n >> gn_window.row_shift;        \
        int gn_cell[3] = {0, gn_row - (int)gn_rim.below[1],                                                \
                          gn_n - (gn_row << gn_window.row_shift) - (int)gn_rim.below[2]};                  \
        struct gn_place gn_place = {                                                                       \
            .cells = gn_cells,                                                                             \
            .window = &gn_window,                                                                          \
            .at = {0, gn_wrap(gn_part.low[1] + gn_cell[1], 1), gn_wrap(gn_part.low[2] + gn_cell[2], 2)},   \
            .queue = gn_queues[column],                                                                    \
            .shared = gn_shared + gn_n,                                                                    \
            .tick = gn_tick};                                                                              \
        GN_LEVELS(GN_LEVEL)                                                                                \
    }
        GN_EACH_COLUMN(GN_COLUMN)
#undef GN_COLUMN
#undef GN_LEVEL
        if (GN_RING_PLANES)
            barrier(CLK_LOCAL_MEM_FENCE);
    }
    gn_sound_alarm(gn_alarms, &gn_window, gn_mistake);
}
