/* Files that hold several arrays by name: .npz, HDF5 and NetCDF. Errors do not name the file. */
#pragma once

#include "job/formats/array.h"

struct container {
    array_reader *reader; /* NULL for any other file */
    struct container_request request;
    struct stored_array array;
};

/* By the file's content. `fd` stays the caller's. After a failure there is nothing to close. */
bool container_open(struct container *container, int fd, int64_t file_bytes, const char *variable,
                    struct error *error);
void container_close(struct container *container);
/* Reads the array through, and compares what checksums it has. */
bool container_unpack(const struct container *container, struct error *error);
/* The file that the array's header describes, once it is unpacked. */
int container_values_fd(const struct container *container);
