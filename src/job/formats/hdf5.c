/* HDF5, and so NetCDF-4 and MATLAB 7.3. The process ends after one array, so few handles are closed. */
#include "job/formats/copy.h"
#include "job/formats/isolation.h"
#include "job/formats/variables.h"
#include "sonames.h"

#include <hdf5.h>

// clang-format off
#define SYMBOLS(X) \
    X(H5open) X(H5Eset_auto2) X(H5Ewalk2) X(H5PLset_loading_state) X(H5Zfilter_avail) X(H5Fopen) X(H5Lvisit) \
    X(H5Oopen) X(H5Oclose) X(H5Iget_type) X(H5Aexists) X(H5Aopen) X(H5Aget_type) X(H5Aget_space) X(H5Aread) \
    X(H5Aclose) X(H5Dget_type) X(H5Dget_space) X(H5Dget_create_plist) X(H5Dget_offset) X(H5Dget_storage_size) \
    X(H5Dread) X(H5Pcreate) X(H5Pset_elink_cb) X(H5Pget_layout) X(H5Pget_external_count) X(H5Pget_chunk) \
    X(H5Pfill_value_defined) X(H5Pget_nfilters) X(H5Pget_filter2) X(H5Screate_simple) X(H5Sselect_hyperslab) X(H5Sclose) \
    X(H5Sget_simple_extent_dims) X(H5Sget_simple_extent_npoints) X(H5Tget_class) X(H5Tget_size) \
    X(H5Tget_sign) X(H5Tget_native_type) X(H5Tis_variable_str) X(H5Tequal) X(H5Tclose) \
    X(H5Tvlen_create) X(H5Rdereference2) X(H5Iget_name) X(H5Sselect_elements) X(H5T_STD_REF_OBJ_g) \
    X(H5P_CLS_LINK_ACCESS_ID_g) X(H5T_NATIVE_FLOAT_g) X(H5T_NATIVE_DOUBLE_g) X(H5T_NATIVE_LDOUBLE_g)
// clang-format on

static struct {
    SYMBOLS(SYMBOL_POINTER)
} lib;

/* NetCDF-4 keeps a dimension as a dataset with this NAME. A variable of the same name gets the prefix. */
#define BARE_DIMENSION "This is a netCDF dimension but not a netCDF variable"
#define CLASH_PREFIX "_nc4_non_coord_"

enum { CAUSE_BYTES = 200 };

struct source {
    hid_t file, link_access;
    bool has_met_external_link;
    struct variables variables;
    hid_t dataset, space, memory_type;
    int axes;
};

static herr_t keep_first(unsigned depth, const H5E_error2_t *entry, void *cause)
{
    if (!depth && entry->desc)
        snprintf(cause, CAUSE_BYTES, "%s", entry->desc);
    return 0;
}

/* Of the call just before. */
static bool succeeds(int64_t status, struct error *error)
{
    char cause[CAUSE_BYTES] = "libhdf5 gives no cause";
    if (status >= 0)
        return true;
    lib.H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, cause);
    if (strstr(cause, "to lock") || strstr(cause, "already open"))
        return error_set(error, EXIT_BAD_INPUT, "a program has it open for writing; close it there (%s)",
                         cause);
    return error_set(error, EXIT_BAD_INPUT, ARRAY_DAMAGED("%s"), cause);
}

static bool refuse_other_files(const char *how, struct error *error)
{
    return error_set(error, EXIT_BAD_INPUT,
                     "the array is %s, and other files are not read; name the file that has the values", how);
}

/* Attributes. */

static bool read_text(hid_t handle, hid_t type, struct attribute *attribute)
{
    char *text = NULL;
    if (lib.H5Tis_variable_str(type) <= 0)
        return lib.H5Tget_size(type) >= sizeof attribute->text ||
               lib.H5Aread(handle, type, attribute->text) >= 0;
    bool ok = lib.H5Aread(handle, type, &text) >= 0;
    snprintf(attribute->text, sizeof attribute->text, "%s", text ? text : "");
    free(text);
    return ok;
}

static bool read_attribute(hid_t handle, struct attribute *attribute)
{
    hid_t type = lib.H5Aget_type(handle), space = lib.H5Aget_space(handle);
    hssize_t count = lib.H5Sget_simple_extent_npoints(space);
    H5T_class_t kind = lib.H5Tget_class(type);
    bool ok = count >= 0 && kind != H5T_NO_CLASS;
    if (kind == H5T_STRING && count == 1)
        ok = read_text(handle, type, attribute);
    if (ok && (kind == H5T_INTEGER || kind == H5T_FLOAT)) {
        attribute->count = count;
        attribute->is_single = kind == H5T_FLOAT && lib.H5Tget_size(type) <= sizeof(float);
        ok = count > PACKING_MAX_MISSING ||
             lib.H5Aread(handle, *lib.H5T_NATIVE_LDOUBLE_g, attribute->numbers) >= 0;
    }
    lib.H5Sclose(space);
    lib.H5Tclose(type);
    return ok;
}

/* An attribute that cannot be read must not pass for one that is absent. */
static bool has_damaged_attribute;

static struct attribute get_attribute(const void *of, const char *name)
{
    struct attribute attribute = {0};
    hid_t object = *(const hid_t *)of;
    if (!lib.H5Aexists(object, name))
        return attribute;
    hid_t handle = lib.H5Aopen(object, name, H5P_DEFAULT);
    has_damaged_attribute |= handle < 0 || !read_attribute(handle, &attribute);
    lib.H5Aclose(handle);
    return attribute;
}

static bool attribute_begins(hid_t object, const char *name, const char *start)
{
    struct attribute attribute = get_attribute(&object, name);
    return text_after(attribute.text, start);
}

/* Finding the dataset. */

static bool is_array(hid_t object)
{
    return lib.H5Iget_type(object) == H5I_DATASET && !attribute_begins(object, "NAME", BARE_DIMENSION);
}

static herr_t refuse_link(const char *parent_file, const char *parent_group, const char *file,
                          const char *object, unsigned *flags, hid_t access, void *source)
{
    (void)parent_file, (void)parent_group, (void)file, (void)object, (void)flags, (void)access;
    ((struct source *)source)->has_met_external_link = true;
    return -1;
}

static herr_t list_link(hid_t group, const char *path, const H5L_info_t *link, void *of)
{
    struct source *source = of;
    struct variables *variables = &source->variables;
    if (link->type == H5L_TYPE_EXTERNAL)
        variables_add(variables, (struct listed){.name = path, .path = path});
    if (link->type != H5L_TYPE_HARD || text_after(path, "#refs#") || text_after(path, "#subsystem#"))
        return 0;
    hid_t object = lib.H5Oopen(group, path, source->link_access);
    if (object < 0)
        return -1;
    if (is_array(object)) {
        const char *base = basename(path), *plain = text_after(base, CLASH_PREFIX);
        const char *name =
            pool_format(&variables->pool, "%.*s%s", (int)(base - path), path, plain ? plain : base);
        bool is_scale = attribute_begins(object, "CLASS", "DIMENSION_SCALE");
        variables_add(variables, (struct listed){.name = name, .path = path, .is_coordinate = is_scale});
        variables_add_coordinates_of(variables, get_attribute, &object);
    }
    return lib.H5Oclose(object);
}

static bool open_dataset(struct source *source, const char *variable, struct error *error)
{
    source->dataset = variable ? lib.H5Oopen(source->file, variable, source->link_access) : -1;
    if (!source->has_met_external_link && (source->dataset < 0 || !is_array(source->dataset))) {
        if (!succeeds(lib.H5Lvisit(source->file, H5_INDEX_NAME, H5_ITER_INC, list_link, source), error))
            return false;
        const struct listed *chosen = variables_choose(&source->variables, variable, error);
        if (!chosen)
            return false;
        source->dataset = lib.H5Oopen(source->file, chosen->path, source->link_access);
    }
    return source->has_met_external_link ? refuse_other_files("behind an external link", error)
                                         : succeeds(source->dataset, error);
}

/* Describing it. */

static bool check_storage(hid_t creation, struct error *error)
{
    if (lib.H5Pget_layout(creation) == H5D_VIRTUAL)
        return refuse_other_files("a virtual dataset", error);
    if (lib.H5Pget_external_count(creation))
        return refuse_other_files("in external storage", error);
    for (int i = 0; i < lib.H5Pget_nfilters(creation); i++) {
        char name[64] = "";
        H5Z_filter_t filter =
            lib.H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (lib.H5Zfilter_avail(filter) <= 0)
            return error_set(
                error, EXIT_BAD_INPUT,
                "it needs the filter %d (%s), which libhdf5 lacks; compress it with gzip instead", filter,
                name);
    }
    return true;
}

static const char *kind_in_words(H5T_class_t kind)
{
    if (kind == H5T_COMPOUND)
        return "complex numbers or other records";
    return kind == H5T_STRING ? "text" : "values that are not plain numbers";
}

static hid_t float_type(size_t bytes)
{
    if (bytes <= sizeof(float))
        return *lib.H5T_NATIVE_FLOAT_g;
    return bytes <= sizeof(double) ? *lib.H5T_NATIVE_DOUBLE_g : *lib.H5T_NATIVE_LDOUBLE_g;
}

/* h5py keeps bools as an enumeration, and PyTables as bit fields. */
static bool read_type(struct source *source, hid_t type, struct npy_dtype *dtype, struct error *error)
{
    H5T_class_t kind = lib.H5Tget_class(type);
    if (attribute_begins(source->dataset, "MATLAB_class", "char"))
        kind = H5T_STRING;
    if (get_attribute(&source->dataset, "MATLAB_empty").count)
        return array_refuse_type("no values", error);
    if (kind != H5T_FLOAT && kind != H5T_INTEGER && kind != H5T_ENUM && kind != H5T_BITFIELD)
        return array_refuse_type(kind_in_words(kind), error);
    size_t bytes = lib.H5Tget_size(type);
    if (!bytes || bytes > (kind == H5T_FLOAT ? sizeof(long double) : sizeof(int64_t)))
        return array_refuse_type("numbers of an unknown width", error);
    source->memory_type =
        kind == H5T_FLOAT ? float_type(bytes) : lib.H5Tget_native_type(type, H5T_DIR_ASCEND);
    if (!succeeds(source->memory_type, error))
        return false;
    dtype->bytes = (int)lib.H5Tget_size(source->memory_type);
    dtype->kind = 'f';
    if (kind != H5T_FLOAT)
        dtype->kind = kind != H5T_BITFIELD && lib.H5Tget_sign(type) == H5T_SGN_2 ? 'i' : 'u';
    return true;
}

static bool read_shape(struct source *source, struct stored_array *array, struct error *error)
{
    hsize_t lengths[H5S_MAX_RANK], limits[H5S_MAX_RANK];
    uint64_t shape[H5S_MAX_RANK];
    if (!succeeds(source->space = lib.H5Dget_space(source->dataset), error) ||
        !succeeds(source->axes = lib.H5Sget_simple_extent_dims(source->space, lengths, limits), error))
        return false;
    for (int axis = 0; axis < source->axes; axis++)
        if ((shape[axis] = lengths[axis]) > limits[axis])
            return error_set(error, EXIT_BAD_INPUT, ARRAY_DAMAGED("an axis is longer than its own limit"));
    return array_set_shape(array, shape, source->axes, error);
}

/* Files from before 2016 have no mark at the top. In those, a dataset's fill value is still the default. */
static bool is_netcdf(const struct source *source, hid_t creation)
{
    H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
    lib.H5Pfill_value_defined(creation, &fill);
    return lib.H5Aexists(source->file, "_NCProperties") > 0 ||
           (lib.H5Aexists(source->dataset, "DIMENSION_LIST") > 0 && fill == H5D_FILL_VALUE_USER_DEFINED);
}

static void find_in_place(const struct source *source, hid_t type, struct stored_array *array)
{
    struct npy_header *header = &array->header;
    haddr_t offset = lib.H5Dget_offset(source->dataset);
    array->is_in_place =
        offset < (haddr_t)INT64_MAX / 2 && lib.H5Tequal(type, source->memory_type) > 0 &&
        lib.H5Dget_storage_size(source->dataset) == (hsize_t)header->count * (hsize_t)header->dtype.bytes;
    header->data_offset = array->is_in_place ? (int64_t)offset : 0;
}

static int direction_of(hid_t scale)
{
    hsize_t lengths[H5S_MAX_RANK];
    double samples[3];
    if (!is_array(scale) || !check_storage(lib.H5Dget_create_plist(scale), &(struct error){0}))
        return 0;
    hid_t space = lib.H5Dget_space(scale);
    if (lib.H5Sget_simple_extent_dims(space, lengths, NULL) != 1 || lengths[0] < 2)
        return 0;
    hsize_t places[3] = {0, 1, lengths[0] - 1}, count = 3;
    bool ok = lib.H5Sselect_elements(space, H5S_SELECT_SET, count, places) >= 0 &&
              lib.H5Dread(scale, *lib.H5T_NATIVE_DOUBLE_g, lib.H5Screate_simple(1, &count, NULL), space,
                          H5P_DEFAULT, samples) >= 0;
    return ok ? array_direction(samples, get_attribute, &scale) : 0;
}

/* By each axis's first dimension scale. Tools that copy one dataset leave references that lead nowhere. */
static void describe_axes(const struct source *source, struct stored_axis *axes)
{
    hvl_t scales[NPY_MAX_AXES] = {0};
    hid_t list = lib.H5Aopen(source->dataset, "DIMENSION_LIST", H5P_DEFAULT);
    if (list < 0 || lib.H5Sget_simple_extent_npoints(lib.H5Aget_space(list)) != source->axes ||
        lib.H5Aread(list, lib.H5Tvlen_create(*lib.H5T_STD_REF_OBJ_g), scales) < 0)
        return;
    for (int axis = 0; axis < source->axes; axis++) {
        char path[4096] = "";
        hid_t scale = scales[axis].len
                          ? lib.H5Rdereference2(source->file, H5P_DEFAULT, H5R_OBJECT, scales[axis].p)
                          : -1;
        free(scales[axis].p);
        if (scale < 0)
            continue;
        lib.H5Iget_name(scale, path, sizeof path);
        snprintf(axes[axis].name, sizeof axes[axis].name, "%.200s", basename(path));
        axes[axis].direction = direction_of(scale);
    }
}

static bool describe(struct source *source, hid_t creation, struct stored_array *array, struct error *error)
{
    struct npy_dtype *dtype = &array->header.dtype;
    hid_t type = lib.H5Dget_type(source->dataset);
    /* The storage comes first, as asking for a virtual dataset's shape opens its files. */
    if (!succeeds(type, error) || !check_storage(creation, error) || !read_type(source, type, dtype, error) ||
        !read_shape(source, array, error) ||
        !packing_read(get_attribute, &source->dataset, is_netcdf(source, creation), dtype, &array->packing,
                      error))
        return false;
    find_in_place(source, type, array);
    describe_axes(source, array->axes);
    return !has_damaged_attribute ||
           error_set(error, EXIT_BAD_INPUT, ARRAY_DAMAGED("an attribute cannot be read"));
}

/* Reading it. */

static bool read_tile(const void *of, const int64_t *low, const int64_t *counts, void *out,
                      struct error *error)
{
    const struct source *source = of;
    hsize_t start[NPY_MAX_AXES], count[NPY_MAX_AXES];
    for (int axis = 0; axis < source->axes; axis++) {
        start[axis] = (hsize_t)low[axis];
        count[axis] = (hsize_t)counts[axis];
    }
    hid_t tile = lib.H5Screate_simple(source->axes, count, NULL);
    bool ok =
        succeeds(tile, error) &&
        succeeds(lib.H5Sselect_hyperslab(source->space, H5S_SELECT_SET, start, NULL, count, NULL), error) &&
        succeeds(lib.H5Dread(source->dataset, source->memory_type, tile, source->space, H5P_DEFAULT, out),
                 error);
    lib.H5Sclose(tile);
    return ok;
}

static bool copy_values(const struct source *source, hid_t creation, int fd, const struct npy_header *header,
                        struct error *error)
{
    hsize_t lengths[NPY_MAX_AXES] = {0};
    int64_t chunk[NPY_MAX_AXES];
    bool is_chunked = lib.H5Pget_chunk(creation, NPY_MAX_AXES, lengths) > 0;
    for (int axis = 0; axis < NPY_MAX_AXES; axis++)
        chunk[axis] = (int64_t)lengths[axis];
    return copy_tiles(fd, header, is_chunked ? chunk : NULL, read_tile, source, error);
}

static bool open_file(struct source *source, int fd, struct error *error)
{
    static const struct symbol symbols[] = {SYMBOLS(SYMBOL_ROW)};
    if (!isolation_load(SONAME_HDF5, symbols, COUNT_OF(symbols), error))
        return false;
    lib.H5open();
    lib.H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    lib.H5PLset_loading_state(0);
    source->link_access = lib.H5Pcreate(*lib.H5P_CLS_LINK_ACCESS_ID_g);
    lib.H5Pset_elink_cb(source->link_access, refuse_link, source);
    /* H5F_ACC_RDONLY is 0, behind a call that would link the library. */
    source->file = lib.H5Fopen(isolation_path_of(fd).text, 0, H5P_DEFAULT);
    isolation_confine();
    return succeeds(source->file, error);
}

bool hdf5_read(const struct container_request *request, struct stored_array *array, struct error *error)
{
    struct source source = {0};
    bool ok = open_file(&source, request->fd, error) && open_dataset(&source, request->variable, error);
    variables_free(&source.variables);
    hid_t creation = ok ? lib.H5Dget_create_plist(source.dataset) : -1;
    return ok && succeeds(creation, error) && describe(&source, creation, array, error) &&
           (!request->reads_values || array->is_in_place ||
            copy_values(&source, creation, request->copy_fd, &array->header, error));
}
