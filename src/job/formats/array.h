/* What the reader of a format is asked, and what it answers. Errors do not name the file; the caller does. */
#pragma once

#include "job/formats/packing.h"

struct container_request {
    int fd;
    int64_t file_bytes;
    const char *variable; /* NULL for the only one */
    bool reads_values;    /* else the array is only described */
    int copy_fd;          /* takes the values, unless they can be read in place */
};

/* What a file says of one axis. Zeroed, it says nothing. */
struct stored_axis {
    char name[256];
    int direction; /* 1 if its coordinates rise, -1 if they fall */
};

struct stored_array {
    struct npy_header header; /* of the values in the file itself, or else in the copy */
    struct packing packing;
    struct stored_axis axes[NPY_MAX_AXES];
    bool is_in_place;
};

typedef bool array_reader(const struct container_request *request, struct stored_array *array,
                          struct error *error);

array_reader npz_read, hdf5_read, netcdf_read;

#define ARRAY_DAMAGED(cause) "it is damaged (" cause "); save or copy it again"

/* `lengths` is read only if there are few enough axes. */
bool array_set_shape(struct stored_array *array, const uint64_t *lengths, int axes, struct error *error);
/* Of a coordinate variable, from its first, second and last stored values. 0 if they disagree, as
 * longitudes that wrap do. */
int array_direction(const double samples[3], attribute_reader *get, const void *variable);
/* `what` is the values' kind, as in "text". Gives false. */
bool array_refuse_type(const char *what, struct error *error);
