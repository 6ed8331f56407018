#include "job/formats/array.h"

bool array_set_shape(struct stored_array *array, const uint64_t *lengths, int axes, struct error *error)
{
    struct npy_header *header = &array->header;
    if (axes > NPY_MAX_AXES)
        return error_set(error, EXIT_BAD_INPUT,
                         "it has more than %d axes; a field has up to 3, and one for its components",
                         NPY_MAX_AXES);
    header->axes = axes;
    header->count = 1;
    for (int axis = 0; axis < axes; axis++) {
        header->shape[axis] = (int64_t)lengths[axis];
        if (header->shape[axis] < 0 || __builtin_mul_overflow(header->count, lengths[axis], &header->count) ||
            header->count > NPY_MAX_COUNT)
            return error_set(error, EXIT_BAD_INPUT, ARRAY_DAMAGED("no array is that large"));
    }
    return true;
}

int array_direction(const double samples[3], attribute_reader *get, const void *variable)
{
    int rises = samples[0] < samples[1] && samples[0] < samples[2];
    int falls = samples[0] > samples[1] && samples[0] > samples[2];
    return get(variable, "scale_factor").numbers[0] < 0 ? falls - rises : rises - falls;
}

bool array_refuse_type(const char *what, struct error *error)
{
    return error_set(error, EXIT_BAD_INPUT, "it holds %s; name an array of bools, integers or floats", what);
}
