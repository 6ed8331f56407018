#include "job/formats/container.h"

#include "job/formats/copy.h"
#include "job/formats/isolation.h"

#include <unistd.h>

enum { FIRST_USER_BLOCK_BYTES = 512 };

static bool has_at(int fd, int64_t offset, const char *magic)
{
    char found[16];
    size_t length = strlen(magic);
    return pread(fd, found, length, offset) == (ssize_t)length && !memcmp(found, magic, length);
}

static array_reader *reader_of(int fd, int64_t file_bytes)
{
    if (has_at(fd, 0, "\x93NUMPY"))
        return NULL;
    if (has_at(fd, 0, "PK\3\4") || has_at(fd, 0, "PK\5\6"))
        return npz_read;
    if (has_at(fd, 0, "CDF\1") || has_at(fd, 0, "CDF\2") || has_at(fd, 0, "CDF\5"))
        return netcdf_read;
    /* HDF5 may follow a block of another program's, as in MATLAB's files. */
    for (int64_t offset = 0; offset < file_bytes; offset = max64(2 * offset, FIRST_USER_BLOCK_BYTES))
        if (has_at(fd, offset, "\x89HDF\r\n\x1a\n"))
            return hdf5_read;
    return NULL;
}

static bool refuse_relatives(int fd, struct error *error)
{
    if (has_at(fd, 0, "MATLAB 5"))
        return error_set(error, EXIT_BAD_INPUT, "it is in an older MATLAB format; save it with -v7.3");
    return !has_at(fd, 0, "\x0e\3\x13\1") ||
           error_set(error, EXIT_BAD_INPUT, "it is HDF4; convert it to HDF5 or NetCDF");
}

bool container_open(struct container *container, int fd, int64_t file_bytes, const char *variable,
                    struct error *error)
{
    array_reader *reader = reader_of(fd, file_bytes);
    struct container_request *request = &container->request;
    *container = (struct container){
        .request = {.fd = fd, .file_bytes = file_bytes, .variable = variable, .copy_fd = -1}};
    if (!reader)
        return refuse_relatives(fd, error);
    if (!isolation_run(reader, request, &container->array, error) ||
        (!container->array.is_in_place && (request->copy_fd = copy_create(error)) < 0))
        return false;
    container->reader = reader;
    return true;
}

void container_close(struct container *container)
{
    if (container->reader && !container->array.is_in_place)
        close(container->request.copy_fd);
    container->reader = NULL;
}

bool container_unpack(const struct container *container, struct error *error)
{
    struct container_request request = container->request;
    struct stored_array again;
    request.reads_values = true;
    return isolation_run(container->reader, &request, &again, error);
}

int container_values_fd(const struct container *container)
{
    return container->reader && !container->array.is_in_place ? container->request.copy_fd
                                                              : container->request.fd;
}
