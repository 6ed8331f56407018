#include "output/array_file.h"

#include "field/npy.h"

struct job_view array_whole_view(const struct job *job, int64_t field)
{
    return (struct job_view){
        .name = job->fields[field].name, .field = field, .slice = slice_whole(job->shape)};
}

struct array_axis array_axis_of(const struct job_view *view, int64_t axis)
{
    int64_t start = view->slice.start[axis], stride = view->slice.stride[axis];
    return view->reversed[axis] ? (struct array_axis){start + (view->slice.count[axis] - 1) * stride, -stride}
                                : (struct array_axis){start, stride};
}

static bool begin(struct array_file *file, struct error *error)
{
    if (file->partial.folder)
        return true;
    const struct job_field *field = &file->job->fields[file->view.field];
    int64_t shape[NPY_MAX_AXES];
    int axes = 0;
    for (int64_t axis = 3 - file->job->axes; axis < 3; axis++)
        if (!file->view.dropped[axis])
            shape[axes++] = file->view.slice.count[axis];
    if (field->has_components)
        shape[axes++] = field->components;
    char header[NPY_HEADER_BYTES];
    npy_format_header(field->type, shape, axes, header);
    return partial_open(&file->partial, file->folder, file->name.text, error) &&
           partial_write(&file->partial, header, sizeof header, 0, error);
}

/* Constant sizes let the compiler make each copy one move. */
static void copy_spaced(uint8_t *to, int64_t gap, const uint8_t *from, int64_t count, int64_t bytes)
{
    for (int64_t n = 0; n < count; n++, to += gap, from += bytes) {
        if (bytes == sizeof(float))
            memcpy(to, from, sizeof(float));
        else if (bytes == sizeof(double))
            memcpy(to, from, sizeof(double));
        else
            *to = *from;
    }
}

/* The patch as the file has it: components last, and reversed axes turned round. The caller frees it. */
static uint8_t *rearrange(const struct patch *patch, const struct job_field *field, const int64_t reversed[3])
{
    struct box box = patch->box;
    int64_t bytes = type_bytes(field->type), cell_bytes = bytes * field->components;
    int64_t row_cells = box.high[2] - box.low[2];
    uint8_t *cells = mem_resize(NULL, (size_t)box_cells(box), (size_t)cell_bytes);
    const uint8_t *from = patch->data;
    for (int64_t c = 0; c < field->components; c++) {
        for (int64_t i = box.low[0]; i < box.high[0]; i++) {
            for (int64_t j = box.low[1]; j < box.high[1]; j++, from += row_cells * bytes) {
                int64_t at[3] = {i, j, box.low[2]};
                for (int axis = 0; axis < 3; axis++)
                    at[axis] = reversed[axis] ? box.low[axis] + box.high[axis] - 1 - at[axis] : at[axis];
                copy_spaced(cells + box_offset(box, at[0], at[1], at[2]) * cell_bytes + c * bytes,
                            reversed[2] ? -cell_bytes : cell_bytes, from, row_cells, bytes);
            }
        }
    }
    return cells;
}

/* One write for each stretch that is contiguous in the file. */
static bool write_box(const struct array_file *file, struct box box, const uint8_t *cells, int64_t cell_bytes,
                      struct error *error)
{
    const int64_t *count = file->view.slice.count;
    struct box whole = {.high = {count[0], count[1], count[2]}};
    int64_t row_cells = box.high[2] - box.low[2];
    int64_t rows = row_cells == count[2] ? box.high[1] - box.low[1] : 1;
    int64_t planes = row_cells == count[2] && rows == count[1] ? box.high[0] - box.low[0] : 1;
    size_t size = (size_t)(planes * rows * row_cells * cell_bytes);
    for (int64_t i = box.low[0]; i < box.high[0]; i += planes) {
        for (int64_t j = box.low[1]; j < box.high[1]; j += rows, cells += size) {
            int64_t offset = NPY_HEADER_BYTES + box_offset(whole, i, j, box.low[2]) * cell_bytes;
            if (!partial_write(&file->partial, cells, size, offset, error))
                return false;
        }
    }
    return true;
}

bool array_file_take(void *array_file, const struct patch *patch, struct error *error)
{
    struct array_file *file = array_file;
    const struct job_view *view = &file->view;
    if ((int64_t)patch->field != view->field)
        return true;
    const struct job_field *field = &file->job->fields[view->field];
    struct box box = patch->box;
    bool is_in_order = field->components == 1;
    for (int axis = 0; axis < 3; axis++) {
        if (view->reversed[axis]) {
            box.low[axis] = view->slice.count[axis] - patch->box.high[axis];
            box.high[axis] = view->slice.count[axis] - patch->box.low[axis];
            is_in_order = false;
        }
    }
    uint8_t *rearranged = is_in_order ? NULL : rearrange(patch, field, view->reversed);
    bool ok = begin(file, error) && write_box(file, box, is_in_order ? patch->data : rearranged,
                                              type_bytes(field->type) * field->components, error);
    free(rearranged);
    return ok;
}

bool array_file_publish(struct array_file *file, struct error *error)
{
    return begin(file, error) && partial_publish(&file->partial, error);
}

void array_file_discard(struct array_file *file)
{
    partial_discard(&file->partial);
}
