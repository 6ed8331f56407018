/* How a stage finds its neighbours on a GPU: in a dense array that holds each field as a block does. The read
 * itself applies the boundary rules, each axis apart, so that a compiler can take most of that out of a loop
 * over planes. */

#define GN_ADDS_SOURCES_BY_CELL

#define GN_LAUNCH_PARAMETERS                                                                                 \
    global uchar *gn_cells, global uchar *gn_scratch, global const ulong *restrict gn_rows,                  \
        global const uchar *restrict gn_tables, global struct gn_alarm *gn_alarms, global uint *gn_partials, \
        const struct gn_window gn_window

struct gn_place {
    global uchar *cells, *scratch;
    const struct gn_window *window;
    gn_coordinate at[3]; /* in the field */
#if GN_IS_FUSED
    uint *queue;        /* this column's */
    local uint *shared; /* this column's word of the first plane */
    int level;
    uint tick;
#endif
};

GN_INLINE bool gn_is_beyond(gn_coordinate at, int axis, int offset)
{
    return offset < 0 ? at < -offset : offset > 0 && at >= (gn_coordinate)gn_shape[axis] - offset;
}

/* The coordinate that a read finds; for a fixed number, its own. */
GN_INLINE gn_coordinate gn_neighbour(int field, gn_coordinate at, int axis, int offset)
{
    const gn_coordinate size = gn_shape[axis], far = at + offset, edge = offset < 0 ? 0 : size - 1;
    const int rule = offset < 0 ? gn_fields[field].rules[2 * axis] : gn_fields[field].rules[2 * axis + 1];
    const int inwards = offset < 0 ? 1 : -1;
    gn_coordinate folded = rule == GN_VALUE         ? at
                           : gn_reach[axis] >= size ? gn_fold(far, size, rule)
                           : rule == GN_PERIODIC    ? far + inwards * size
                           : rule == GN_CLAMP       ? edge
                                                    : edge + (edge - far) - (rule == GN_SYMMETRIC) * inwards;
    return gn_is_beyond(at, axis, offset) ? folded : far;
}

/* Gives the number that shows at an offset if that is a fixed one, and else `bits`. At a corner, the number
 * of the job's last axis wins. */
GN_INLINE ulong gn_unless_fixed(int field, const bool is_below[3], const bool is_above[3], ulong bits)
{
#pragma unroll
    for (int n = 0; n < 9; n++) {
        const int axis = n % 3;
        if (gn_axes[axis] == n / 3 && gn_fields[field].rules[2 * axis] == GN_VALUE)
            bits = is_below[axis] ? gn_fields[field].values[2 * axis] : bits;
        if (gn_axes[axis] == n / 3 && gn_fields[field].rules[2 * axis + 1] == GN_VALUE)
            bits = is_above[axis] ? gn_fields[field].values[2 * axis + 1] : bits;
    }
    return bits;
}

/* `copies` is the window's `from` or its `to`. */
GN_INLINE global uchar *gn_address(const struct gn_place *place, const uint *copies, int field, int component,
                                   const gn_coordinate at[3])
{
    const struct gn_window *window = place->window;
    const uint copy = copies[field / GN_COPIES_PER_WORD] >> field % GN_COPIES_PER_WORD * 2;
    global uchar *first =
        GN_HAS_SCRATCH && copy & GN_IN_SCRATCH_COPY
            ? place->scratch +
                  window->room * (gn_fields[field].spare_offset + (copy & 1) * gn_fields[field].spare_twin)
            : place->cells + window->room * (gn_fields[field].offset + (copy & 1) * gn_fields[field].twin);
    uint number = component * window->room;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        gn_coordinate position = at[axis] - (gn_coordinate)window->origin[axis];
        position += gn_periodic[axis] && position < 0 ? (gn_coordinate)gn_shape[axis] : 0;
        number += gn_shape[axis] == 1 ? 0 : (uint)position * (axis == 2 ? 1 : window->pitch[axis]);
    }
    return first + (ulong)number * gn_fields[field].bytes;
}

#if !GN_IS_FUSED
GN_INLINE ulong gn_fetch(const struct gn_place *place, int field, int di, int dj, int dk, int component)
{
    const int offset[3] = {di, dj, dk};
    gn_coordinate at[3];
    bool is_below[3], is_above[3];
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        at[axis] = gn_neighbour(field, place->at[axis], axis, offset[axis]);
        is_below[axis] = offset[axis] < 0 && gn_is_beyond(place->at[axis], axis, offset[axis]);
        is_above[axis] = offset[axis] > 0 && gn_is_beyond(place->at[axis], axis, offset[axis]);
    }
    return gn_unless_fixed(
        field, is_below, is_above,
        gn_load_bits(gn_address(place, place->window->from, field, component, at), gn_fields[field].bytes));
}
#endif

#define GN_FETCH(type, place, field, di, dj, dk, component) \
    GN_FROM_BITS_##type(gn_fetch(place, field, di, dj, dk, component))

/* The window's cells are cut into parts, and a group of work items computes one at a time. */
struct gn_part {
    gn_coordinate low[3];
    int count[3];
};

GN_INLINE struct gn_part gn_find_part(const struct gn_window *window, uint number)
{
    struct gn_part part;
#pragma unroll
    for (int axis = 2; axis >= 0; axis--) {
        uint first = (axis ? number % window->parts[axis] : number) * window->side[axis];
        part.low[axis] = (gn_coordinate)window->low[axis] + (gn_coordinate)first;
        part.count[axis] = min(window->side[axis], window->count[axis] - first);
        number /= window->parts[axis];
    }
    return part;
}

/* The first that a work item has come upon. A launch's levels are the stages that it runs, in their order. */
struct gn_mistake {
    uint bad;
    int level;
    ulong cell;
};

/* Of several in a stage the worst is kept, but a value that is not finite keeps its cell. */
GN_INLINE void gn_note_mistake(struct gn_mistake *first, int level, uint bad, ulong cell)
{
    if (bad && (!first->bad || level < first->level ||
                (level == first->level && bad > first->bad && bad >> GN_BAD_KIND_SHIFT > GN_BAD_NAN)))
        *first = (struct gn_mistake){.bad = bad, .level = level, .cell = cell};
}

/* Each level of each launch has an alarm. Once they have all been used, the earlier launch keeps its own. */
GN_INLINE void gn_sound_alarm(global struct gn_alarm *alarms, const struct gn_window *window,
                              struct gn_mistake mistake)
{
    if (!mistake.bad)
        return;
    uint serial = window->serial + mistake.level;
    global struct gn_alarm *alarm = alarms + 1 + serial % GN_ALARMS;
    uint holder = atomic_cmpxchg(&alarm->serial, 0, serial);
    if (!holder) {
        atomic_inc(&alarms->serial);
        alarm->first = (struct gn_findings){.step = window->step + mistake.level / GN_STEP_STAGES,
                                            .stage = window->stage + mistake.level % GN_STEP_STAGES,
                                            .cell = mistake.cell,
                                            .bad = mistake.bad};
    }
    if ((!holder || holder == serial) && mistake.bad >> GN_BAD_KIND_SHIFT > GN_BAD_NAN)
        atomic_max(&alarm->worst, mistake.bad);
}
