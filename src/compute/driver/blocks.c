#include "compute/driver/blocks.h"

#include "base/map.h"
#include "base/units.h"
#include "launch.h"

#include <sys/mman.h>

/* A new slab has room for this share of what is owned, so that growing block by block makes few of them. */
enum { SLAB_GROWTH_DIVISOR = 64 };

bool blocks_walk(const struct layout *layout, struct block_walk *walk)
{
    const int64_t *side = layout->block_shape;
    int axis = -1;
    if (walk->started) {
        for (axis = 2; axis >= 0 && walk->cells.high[axis] >= walk->box.high[axis];)
            axis--;
        if (axis < 0)
            return false;
        walk->cells.low[axis] += side[axis];
    }
    while (++axis < 3)
        walk->cells.low[axis] = walk->box.low[axis] / side[axis] * side[axis];
    walk->index = 0;
    for (axis = 0; axis < 3; axis++) {
        walk->cells.high[axis] = min64(walk->cells.low[axis] + side[axis], layout->shape[axis]);
        walk->index = walk->index * layout->grid[axis] + walk->cells.low[axis] / side[axis];
    }
    walk->started = true;
    return !box_is_empty(walk->box);
}

int64_t blocks_room(struct box cells)
{
    return divide_up(box_cells(cells), GN_CELL_PADDING) * GN_CELL_PADDING;
}

static const struct layout *layout_of(const struct blocks *blocks)
{
    return &blocks->model->plan->layout;
}

static int64_t bytes_of(const struct blocks *blocks, struct box cells, bool is_spare)
{
    return blocks_room(cells) *
           (is_spare ? blocks->model->spare_cell_bytes : blocks->model->block_cell_bytes);
}

static size_t table_bytes(const struct blocks *blocks)
{
    return 2 * (size_t)layout_of(blocks)->blocks * sizeof *blocks->table;
}

void blocks_start(struct blocks *blocks, const struct model *model, struct slab_maker maker)
{
    *blocks = (struct blocks){.model = model, .maker = maker};
    vec_push(&blocks->slabs, NULL);
    vec_push(&blocks->uses, (struct slab_use){0});
}

static struct free_places *free_places_of(struct blocks *blocks, int64_t bytes)
{
    vec_each (places, &blocks->free_places)
        if (places->bytes == bytes)
            return places;
    vec_push(&blocks->free_places, (struct free_places){.bytes = bytes});
    return vec_last(&blocks->free_places);
}

static void drop(struct blocks *blocks, const box_list *boxes, bool is_spare)
{
    int64_t first = is_spare ? layout_of(blocks)->blocks : 0;
    vec_each (box, boxes) {
        for (struct block_walk walk = {.box = *box}; blocks_walk(layout_of(blocks), &walk);) {
            uint64_t entry = blocks->table[first + walk.index];
            if (!entry)
                continue;
            struct free_places *places = free_places_of(blocks, bytes_of(blocks, walk.cells, is_spare));
            vec_push(&places->entries, entry);
            blocks->uses.at[entry >> GN_SLAB_SHIFT].blocks--;
            blocks->table[first + walk.index] = 0;
        }
    }
}

static void release_empty_slabs(struct blocks *blocks)
{
    for (size_t s = 1; s < blocks->slabs.count; s++) {
        if (blocks->slabs.at[s] && !blocks->uses.at[s].blocks) {
            blocks->maker.release(blocks->maker.context, blocks->slabs.at[s], blocks->uses.at[s].bytes);
            blocks->slabs.at[s] = NULL;
            blocks->uses.at[s] = (struct slab_use){0};
        }
    }
    vec_each (places, &blocks->free_places) {
        size_t kept = 0;
        vec_each (entry, &places->entries)
            if (blocks->slabs.at[*entry >> GN_SLAB_SHIFT])
                places->entries.at[kept++] = *entry;
        places->entries.count = kept;
    }
}

static bool open_slab(struct blocks *blocks, int64_t block_bytes, int64_t wanted_bytes, struct fault *fault)
{
    int64_t growth = blocks->owned_cells * blocks->model->block_cell_bytes / SLAB_GROWTH_DIVISOR;
    int64_t bytes = max64(min64(max64(wanted_bytes, growth), blocks->maker.slab_bytes), block_bytes);
    void *slab = blocks->maker.make(blocks->maker.context, bytes, fault);
    if (!slab)
        return false;
    size_t s = 1;
    while (s < blocks->slabs.count && blocks->slabs.at[s])
        s++;
    if (s == blocks->slabs.count) {
        vec_push(&blocks->slabs, NULL);
        vec_push(&blocks->uses, (struct slab_use){0});
    }
    blocks->slabs.at[s] = slab;
    blocks->uses.at[s] = (struct slab_use){.bytes = bytes};
    blocks->open_slab = s;
    return true;
}

/* `wanted_bytes` counts this block and those that follow it. */
static bool place(struct blocks *blocks, int64_t index, int64_t bytes, int64_t wanted_bytes,
                  struct fault *fault)
{
    struct free_places *places = free_places_of(blocks, bytes);
    if (places->entries.count) {
        blocks->table[index] = places->entries.at[--places->entries.count];
    } else {
        struct slab_use *use = &blocks->uses.at[blocks->open_slab];
        if (use->bytes - use->used < bytes && !open_slab(blocks, bytes, wanted_bytes, fault))
            return false;
        use = &blocks->uses.at[blocks->open_slab];
        blocks->table[index] = (uint64_t)blocks->open_slab << GN_SLAB_SHIFT | (uint64_t)use->used;
        use->used += bytes;
    }
    blocks->uses.at[blocks->table[index] >> GN_SLAB_SHIFT].blocks++;
    return true;
}

static bool has_place(const struct blocks *blocks, const struct block_walk *walk, bool is_spare)
{
    return blocks->table[(is_spare ? layout_of(blocks)->blocks : 0) + walk->index] ||
           (!is_spare && blocks->maker.is_housed &&
            blocks->maker.is_housed(blocks->maker.context, walk->cells));
}

/* Gives a place to each block that the boxes touch and that has none. Those are appended to `added`. */
static bool add(struct blocks *blocks, const box_list *boxes, bool is_spare, box_list *added,
                struct fault *fault)
{
    int64_t first = is_spare ? layout_of(blocks)->blocks : 0;
    struct map missing = {0}; /* boxes may share a block */
    int64_t wanted_bytes = 0;
    vec_each (box, boxes) {
        for (struct block_walk walk = {.box = *box}; blocks_walk(layout_of(blocks), &walk);) {
            if (has_place(blocks, &walk, is_spare) || map_get(&missing, (uint64_t)walk.index + 1))
                continue;
            map_put(&missing, (uint64_t)walk.index + 1, blocks);
            wanted_bytes += bytes_of(blocks, walk.cells, is_spare);
        }
    }
    map_free(&missing);
    for (size_t b = 0; b < boxes->count && wanted_bytes; b++) {
        for (struct block_walk walk = {.box = boxes->at[b]}; blocks_walk(layout_of(blocks), &walk);) {
            if (has_place(blocks, &walk, is_spare))
                continue;
            if (!place(blocks, first + walk.index, bytes_of(blocks, walk.cells, is_spare), wanted_bytes,
                       fault))
                return false;
            wanted_bytes -= bytes_of(blocks, walk.cells, is_spare);
            if (added)
                vec_push(added, walk.cells);
        }
    }
    return true;
}

/* The cells of the blocks that are in `range` but not in `other`. */
static box_list difference(const struct blocks *blocks, struct range range, struct range other)
{
    box_list boxes = {0};
    struct range both = range_intersect(range, other);
    if (!range_length(both))
        both = (struct range){range.end, range.end};
    layout_boxes(layout_of(blocks), (struct range){range.begin, both.begin}, &boxes);
    layout_boxes(layout_of(blocks), (struct range){both.end, range.end}, &boxes);
    return boxes;
}

static bool change_range(struct blocks *blocks, struct range range, struct fault *fault)
{
    box_list leaving = difference(blocks, blocks->owned, range),
             coming = difference(blocks, range, blocks->owned);
    drop(blocks, &blocks->ghosts, false);
    drop(blocks, &blocks->spare_blocks, true);
    drop(blocks, &leaving, false);
    memset(blocks->ahead, 0, sizeof blocks->ahead);
    release_empty_slabs(blocks);
    blocks->owned = range;
    blocks->owned_cells = layout_cells(layout_of(blocks), range);
    blocks->ghosts.count = blocks->spare_blocks.count = blocks->boxes.count = 0;
    layout_boxes(layout_of(blocks), range, &blocks->boxes);
    bool ok = blocks->maker.house ? blocks->maker.house(blocks->maker.context, fault)
                                  : add(blocks, &coming, false, NULL, fault);
    vec_free(&leaving);
    vec_free(&coming);
    return ok;
}

bool blocks_own(struct blocks *blocks, struct range range, struct fault *fault)
{
    int64_t bytes = layout_cells(layout_of(blocks), range) * blocks->model->block_cell_bytes;
    if (!blocks->table) {
        /* Mapped, as only the pages near this worker's own blocks are ever touched. */
        void *table = mmap(NULL, table_bytes(blocks), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (table == MAP_FAILED)
            return fault_set(fault, FAULT_UNFIT,
                             "there is too little memory for the table of the job's blocks");
        blocks->table = table;
    }
    bool ok = bytes <= blocks->maker.total_bytes
                  ? change_range(blocks, range, fault)
                  : fault_set(fault, FAULT_UNFIT,
                              "the device was given %s of blocks, but may use only %s of memory",
                              units_size(bytes).text, units_size(blocks->maker.total_bytes).text);
    if (!ok)
        change_range(blocks, (struct range){0}, fault);
    return ok;
}

bool blocks_add_ghosts(struct blocks *blocks, const box_list *boxes, struct fault *fault)
{
    return add(blocks, boxes, false, &blocks->ghosts, fault);
}

bool blocks_add_spares(struct blocks *blocks, const box_list *boxes, struct fault *fault)
{
    return !blocks->model->spare_cell_bytes || add(blocks, boxes, true, &blocks->spare_blocks, fault);
}

int64_t blocks_generation(const struct blocks *blocks, size_t field)
{
    return blocks->ahead[field] ? blocks->ahead[field] - 1 : blocks->generation;
}

void blocks_free(struct blocks *blocks)
{
    vec_each (use, &blocks->uses)
        use->blocks = 0;
    release_empty_slabs(blocks);
    if (blocks->table)
        munmap(blocks->table, table_bytes(blocks));
    vec_each (places, &blocks->free_places)
        vec_free(&places->entries);
    vec_free(&blocks->free_places);
    vec_free(&blocks->slabs);
    vec_free(&blocks->uses);
    vec_free(&blocks->boxes);
    vec_free(&blocks->ghosts);
    vec_free(&blocks->spare_blocks);
}

int64_t blocks_owned_within(const struct blocks *blocks, struct box box)
{
    int64_t cells = 0;
    vec_each (own, &blocks->boxes)
        cells += box_cells(box_intersect(*own, box));
    return cells;
}

int64_t portion_bytes(const struct model *model, const struct portion *portion)
{
    const int64_t *count = portion->cells.count;
    return count[0] * count[1] * count[2] * portion->components *
           type_bytes(model->job->fields[portion->field].type);
}
