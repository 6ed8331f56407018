#include "output/patch.h"

struct block_place {
    struct box box;
    uint8_t *data; /* of the next field */
};

struct walk {
    const struct job *job;
    VEC(struct block_place) blocks; /* those that have selected cells */
    box_list boxes;
    bool packing;
    patch_visitor *visit;
    void *context;
};

static void copy_block(const struct walk *walk, struct block_place *block, const struct patch *patch)
{
    const struct job_field *field = &walk->job->fields[patch->field % walk->job->fields_count];
    struct box box = block->box;
    int64_t bytes = type_bytes(field->type), component_cells = box_cells(patch->box);
    size_t row_bytes = (size_t)((box.high[2] - box.low[2]) * bytes);
    for (int64_t c = 0; c < field->components; c++) {
        for (int64_t i = box.low[0]; i < box.high[0]; i++) {
            for (int64_t j = box.low[1]; j < box.high[1]; j++, block->data += row_bytes) {
                uint8_t *row =
                    patch->data + (c * component_cells + box_offset(patch->box, i, j, box.low[2])) * bytes;
                memcpy(walk->packing ? block->data : row, walk->packing ? row : block->data, row_bytes);
            }
        }
    }
}

static bool walk_patch(struct walk *walk, size_t field, struct box box, struct error *error)
{
    const struct job_field *about = &walk->job->fields[field % walk->job->fields_count];
    struct patch patch = {.field = field,
                          .box = box,
                          .data = mem_resize(NULL, (size_t)(box_cells(box) * about->components),
                                             (size_t)type_bytes(about->type))};
    bool ok = !walk->packing || walk->visit(walk->context, &patch, error);
    vec_each (block, &walk->blocks)
        if (ok && !box_is_empty(box_intersect(block->box, box)))
            copy_block(walk, block, &patch);
    ok = ok && (walk->packing || walk->visit(walk->context, &patch, error));
    free(patch.data);
    return ok;
}

static bool walk_chunk(struct walk walk, const struct plan *plan, const struct series *series,
                       struct range blocks, uint8_t *data, struct error *error)
{
    data += series->head_bytes;
    layout_blocks(&plan->layout, blocks, slice_bounds(&series->slice), &walk.boxes);
    vec_each (block, &walk.boxes) {
        struct box box = slice_within(&series->slice, *block);
        if (!box_is_empty(box)) {
            vec_push(&walk.blocks, (struct block_place){.box = box, .data = data});
            data += box_cells(box) * series->cell_bytes;
        }
    }
    walk.boxes.count = 0;
    layout_boxes(&plan->layout, blocks, &walk.boxes);
    bool ok = true;
    vec_each (cells, &walk.boxes) {
        struct box box = slice_within(&series->slice, *cells);
        for (size_t field = 0; ok && field < 2 * plan->job->fields_count && !box_is_empty(box); field++)
            ok = !series->fields[field] || walk_patch(&walk, field, box, error);
    }
    vec_free(&walk.blocks);
    vec_free(&walk.boxes);
    return ok;
}

bool patch_unpack_chunk(const struct plan *plan, const struct series *series, struct range blocks,
                        const struct buf *chunk, patch_visitor *visit, void *context, struct error *error)
{
    struct walk walk = {.job = plan->job, .visit = visit, .context = context};
    return !buf_size(chunk) || walk_chunk(walk, plan, series, blocks, chunk->data, error);
}

struct buf *patch_pack_chunk(const struct plan *plan, const struct series *series, struct range blocks,
                             patch_visitor *fill, void *context, struct error *error)
{
    struct buf *chunk = buf_new((size_t)plan_chunk_bytes(plan, series, blocks));
    struct walk walk = {.job = plan->job, .packing = true, .visit = fill, .context = context};
    if (walk_chunk(walk, plan, series, blocks, chunk->data, error))
        return chunk;
    buf_unref(chunk);
    return NULL;
}
