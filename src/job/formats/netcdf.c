/* NetCDF's classic formats. NetCDF-4 is HDF5, and is read as that. */
#include "job/formats/copy.h"
#include "job/formats/isolation.h"
#include "job/formats/variables.h"
#include "sonames.h"

#include <errno.h>
#include <netcdf.h>
#include <netcdf_mem.h>
#include <sys/mman.h>
#include <unistd.h>

// clang-format off
#define SYMBOLS(X) \
    X(nc_open) X(nc_open_mem) X(nc_strerror) X(nc_inq_nvars) X(nc_inq_var) X(nc_inq_varndims) X(nc_inq_dim) \
    X(nc_inq_att) X(nc_get_att) X(nc_get_vara) X(nc_get_var1) X(nc_get_var1_double) X(nc_inq_varid)
// clang-format on

static struct {
    SYMBOLS(SYMBOL_POINTER)
} lib;

/* libnetcdf reads a header in pages, and so beyond the end of a small file. */
enum { PADDING_BYTES = 1 << 16, MOST_NAME_BYTES = 1 << 16 };

static const struct npy_dtype DTYPES[] = {
    [NC_BYTE] = {'i', 1},  [NC_SHORT] = {'i', 2},  [NC_INT] = {'i', 4},  [NC_INT64] = {'i', 8},
    [NC_UBYTE] = {'u', 1}, [NC_USHORT] = {'u', 2}, [NC_UINT] = {'u', 4}, [NC_UINT64] = {'u', 8},
    [NC_FLOAT] = {'f', 4}, [NC_DOUBLE] = {'f', 8}, [NC_STRING] = {0},
};

struct variable {
    int file, id, axes;
    nc_type type;
    bool is_coordinate;
    int dimensions[NC_MAX_VAR_DIMS];
    uint64_t lengths[NC_MAX_VAR_DIMS];
    char name[MOST_NAME_BYTES];
};

static bool succeeds(int status, struct error *error)
{
    return status == NC_NOERR ||
           error_set(error, EXIT_BAD_INPUT, ARRAY_DAMAGED("%s"), lib.nc_strerror(status));
}

static struct npy_dtype dtype_of(nc_type type)
{
    return DTYPES[clamp64(type, 0, NC_STRING)];
}

static bool look_up(int file, int id, struct variable *variable, struct error *error)
{
    int *dimensions = variable->dimensions;
    char name[MOST_NAME_BYTES];
    *variable = (struct variable){.file = file, .id = id};
    if (!succeeds(lib.nc_inq_varndims(file, id, &variable->axes), error) ||
        !succeeds(variable->axes > NC_MAX_VAR_DIMS ? NC_EMAXDIMS : NC_NOERR, error) ||
        !succeeds(lib.nc_inq_var(file, id, variable->name, &variable->type, NULL, dimensions, NULL), error))
        return false;
    for (int axis = 0; axis < variable->axes; axis++) {
        size_t length;
        if (!succeeds(lib.nc_inq_dim(file, dimensions[axis], name, &length), error))
            return false;
        variable->lengths[axis] = length;
        variable->is_coordinate |=
            !axis && !strcmp(name, variable->name) && variable->axes == 1 + (variable->type == NC_CHAR);
    }
    return true;
}

static struct attribute get_attribute(const void *of, const char *name)
{
    const struct variable *variable = of;
    struct attribute attribute = {0};
    char values[PACKING_MAX_MISSING][NPY_MAX_VALUE_BYTES];
    nc_type type;
    size_t count;
    if (lib.nc_inq_att(variable->file, variable->id, name, &type, &count))
        return attribute;
    if (type == NC_CHAR && count < sizeof attribute.text)
        lib.nc_get_att(variable->file, variable->id, name, attribute.text);
    struct npy_dtype dtype = dtype_of(type);
    attribute.count = dtype.bytes ? (int64_t)count : 0;
    attribute.is_single = type == NC_FLOAT;
    if (dtype.bytes && count <= PACKING_MAX_MISSING &&
        !lib.nc_get_att(variable->file, variable->id, name, values))
        for (size_t i = 0; i < count; i++)
            attribute.numbers[i] = npy_load(dtype, (char *)values + i * (size_t)dtype.bytes);
    return attribute;
}

/* The file, followed by padding that can be changed. */
static char *map_padded(const struct container_request *request)
{
    size_t size = (size_t)request->file_bytes, rest = size % (size_t)sysconf(_SC_PAGESIZE),
           whole = size - rest;
    char *image = mmap(NULL, size + PADDING_BYTES, PROT_READ, MAP_PRIVATE, request->fd, 0);
    bool ok = image != MAP_FAILED &&
              mmap(image + whole, rest + PADDING_BYTES, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED &&
              pread(request->fd, image + whole, rest, (off_t)whole) >= 0;
    return ok ? image : NULL;
}

static bool ends_before(const struct variable *variable, char *padding)
{
    size_t last[NC_MAX_VAR_DIMS];
    uint64_t values[2] = {0};
    for (int axis = 0; axis < variable->axes; axis++) {
        if (!variable->lengths[axis])
            return true;
        last[axis] = variable->lengths[axis] - 1;
    }
    for (int i = 0; i < 2; i++) {
        memset(padding, i, PADDING_BYTES);
        if (lib.nc_get_var1(variable->file, variable->id, last, &values[i]))
            return false;
    }
    return values[0] == values[1];
}

/* libnetcdf gives zeros for what a truncated file lacks, and does not tell where a variable lies. So each
 * one's last value is read from an image of the file, to see that it does not depend on what follows that. */
static bool check_length(const struct container_request *request, struct error *error)
{
    char *image = map_padded(request);
    int file, count;
    if (!image)
        return error_set(error, EXIT_BAD_INPUT, "cannot read it: %s", strerror(errno));
    size_t size = (size_t)request->file_bytes;
    if (!succeeds(lib.nc_open_mem("image", NC_NOWRITE, size + PADDING_BYTES, image, &file), error) ||
        !succeeds(lib.nc_inq_nvars(file, &count), error))
        return false;
    for (int id = 0; id < count; id++) {
        struct variable variable;
        if (!look_up(file, id, &variable, error))
            return false;
        if (!ends_before(&variable, image + size))
            return error_set(error, EXIT_BAD_INPUT, "it is truncated in '%.200s'; save or copy it again",
                             variable.name);
    }
    return true;
}

static bool choose(int file, const char *name, struct variable *variable, struct error *error)
{
    struct variables variables = {0};
    int count = 0;
    bool ok = succeeds(lib.nc_inq_nvars(file, &count), error);
    for (int id = 0; id < count && (ok = look_up(file, id, variable, error)); id++) {
        variables_add(
            &variables,
            (struct listed){.name = variable->name, .index = id, .is_coordinate = variable->is_coordinate});
        variables_add_coordinates_of(&variables, get_attribute, variable);
    }
    const struct listed *chosen = ok ? variables_choose(&variables, name, error) : NULL;
    ok = chosen && look_up(file, (int)chosen->index, variable, error);
    variables_free(&variables);
    return ok;
}

static int direction_of(int file, const char *dimension)
{
    struct variable coordinate;
    double samples[3];
    int id;
    if (lib.nc_inq_varid(file, dimension, &id) || !look_up(file, id, &coordinate, &(struct error){0}) ||
        !coordinate.is_coordinate || coordinate.axes != 1)
        return 0;
    size_t places[3] = {0, 1, coordinate.lengths[0] - 1};
    for (int i = 0; i < 3; i++)
        if (lib.nc_get_var1_double(file, id, &places[i], &samples[i]))
            return 0;
    return array_direction(samples, get_attribute, &coordinate);
}

static bool describe_axes(const struct variable *variable, struct stored_axis *axes, struct error *error)
{
    char name[MOST_NAME_BYTES];
    for (int axis = 0; axis < variable->axes; axis++) {
        if (!succeeds(lib.nc_inq_dim(variable->file, variable->dimensions[axis], name, NULL), error))
            return false;
        snprintf(axes[axis].name, sizeof axes[axis].name, "%.200s", name);
        axes[axis].direction = direction_of(variable->file, name);
    }
    return true;
}

static bool read_tile(const void *of, const int64_t *low, const int64_t *counts, void *out,
                      struct error *error)
{
    const struct variable *variable = of;
    size_t start[NPY_MAX_AXES], count[NPY_MAX_AXES];
    for (int axis = 0; axis < variable->axes; axis++) {
        start[axis] = (size_t)low[axis];
        count[axis] = (size_t)counts[axis];
    }
    return succeeds(lib.nc_get_vara(variable->file, variable->id, start, count, out), error);
}

bool netcdf_read(const struct container_request *request, struct stored_array *array, struct error *error)
{
    static const struct symbol symbols[] = {SYMBOLS(SYMBOL_ROW)};
    struct npy_header *header = &array->header;
    struct variable variable;
    int file;
    if (!isolation_load(SONAME_NETCDF, symbols, COUNT_OF(symbols), error) ||
        !succeeds(lib.nc_open(isolation_path_of(request->fd).text, NC_NOWRITE, &file), error))
        return false;
    isolation_confine();
    if (!check_length(request, error) || !choose(file, request->variable, &variable, error))
        return false;
    header->dtype = dtype_of(variable.type);
    if (!header->dtype.bytes)
        return array_refuse_type("text", error);
    return array_set_shape(array, variable.lengths, variable.axes, error) &&
           describe_axes(&variable, array->axes, error) &&
           packing_read(get_attribute, &variable, true, &header->dtype, &array->packing, error) &&
           (!request->reads_values ||
            copy_tiles(request->copy_fd, header, NULL, read_tile, &variable, error));
}
