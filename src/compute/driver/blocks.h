/* The blocks that a worker holds: those it owns, and ghosts, which are neighbours' blocks with only their
 * halo cells filled in. Near its faces it may have spare blocks too. Each lies somewhere in a slab of the
 * driver's memory, and stays there until it is dropped. */
#pragma once

#include "compute/codegen/model.h"
#include "compute/opencl/fault.h"

struct slab_maker {
    void *(*make)(void *context, int64_t bytes, struct fault *fault);
    void (*release)(void *context, void *slab, int64_t bytes);
    /* These two may be NULL. With them the driver finds room for the owned blocks itself, whenever those have
     * changed, and maybe for some ghosts. Such blocks are not in the table. */
    bool (*house)(void *context, struct fault *fault);
    bool (*is_housed)(void *context, struct box block);
    void *context;
    int64_t slab_bytes, total_bytes; /* the most in one, and for all owned blocks */
};

struct slab_use {
    int64_t bytes, used, blocks;
};

/* Places that dropped blocks have left. Blocks come in at most sixteen sizes. */
struct free_places {
    int64_t bytes;
    VEC(uint64_t) entries;
};

struct blocks {
    const struct model *model;
    struct slab_maker maker;
    struct range owned;
    box_list boxes; /* the owned cells */
    int64_t owned_cells;
    int64_t generation; /* which of a field's two holds the state */
    uint8_t
        ahead[JOB_MAX_COMPONENTS]; /* during a thin frame, 1 + the generation of each field's skin; else 0 */

    /* For each block, in the C order of their grid, and then for each spare one: slab << GN_SLAB_SHIFT |
     * offset, or 0. */
    uint64_t *table;
    VEC(void *) slabs; /* the first is never used, and others may be NULL */
    VEC(struct slab_use) uses;
    size_t open_slab;
    VEC(struct free_places) free_places;
    box_list ghosts, spare_blocks;
};

/* Walks the blocks that a box of cells touches. Start with {.box = ...}; the box must lie inside the field.
 */
struct block_walk {
    struct box box;
    struct box cells; /* of the block */
    int64_t index;    /* in the table */
    bool started;
};

/* Some cells of some components of a field. Their bytes are, for each component, the cells in C order. */
struct portion {
    size_t field;
    int64_t component, components, generation;
    struct slice cells;
};

typedef VEC(struct portion) portion_list;

int64_t portion_bytes(const struct model *model, const struct portion *portion);
bool blocks_walk(const struct layout *layout, struct block_walk *walk);
/* The cells that each of a block's arrays has room for. */
int64_t blocks_room(struct box cells);

void blocks_start(struct blocks *blocks, const struct model *model, struct slab_maker maker);
void blocks_free(struct blocks *blocks);
/* Drops the ghosts and the spare blocks too. After a failure nothing is owned. */
bool blocks_own(struct blocks *blocks, struct range range, struct fault *fault);
bool blocks_add_ghosts(struct blocks *blocks, const box_list *boxes, struct fault *fault);
bool blocks_add_spares(struct blocks *blocks, const box_list *boxes, struct fault *fault);
/* The one that has the field's latest values near the faces, and so its halos. */
int64_t blocks_generation(const struct blocks *blocks, size_t field);
int64_t blocks_owned_within(const struct blocks *blocks, struct box box);
