#include "job/cone.h"

/* Two generations in the worker, and the cells on their way: once in the node, and once in shared memory. */
enum { CONE_COPIES = 4 };
enum { ROOM_DIVISOR = 8, LEAST_ROOM_BYTES = CHUNK_BYTES /* which a node's own reserve has */ };

int64_t cone_cells(const struct footprint *footprint, struct range blocks, int64_t steps)
{
    const struct layout *layout = &footprint->plan->layout;
    box_list cells = {0};
    layout_halo(layout, layout_all(layout), blocks, footprint_depth(footprint, steps), &cells);
    int64_t count = box_list_cells(&cells);
    vec_free(&cells);
    return count;
}

/* A worker holds whole blocks. */
int64_t cone_memory(const struct footprint *footprint, struct range blocks, int64_t steps)
{
    const struct plan *plan = footprint->plan;
    range_set touched = {0};
    layout_neighbours(&plan->layout, blocks, footprint_depth(footprint, steps), &touched);
    int64_t cells = 0;
    vec_each (range, &touched)
        cells += layout_cells(&plan->layout, *range);
    vec_free(&touched);
    return CONE_COPIES * cells * plan->state.cell_bytes;
}

int64_t cone_room(int64_t device_memory)
{
    return max64(device_memory / ROOM_DIVISOR, LEAST_ROOM_BYTES);
}
