/* NumPy's .npz: a zip archive of .npy files. */
#include "job/formats/copy.h"
#include "job/formats/isolation.h"
#include "job/formats/variables.h"
#include "sonames.h"

#include <unistd.h>
#include <zip.h>

// clang-format off
#define SYMBOLS(X) \
    X(zip_source_filep_create) X(zip_open_from_source) X(zip_error_strerror) X(zip_strerror) X(zip_get_name) \
    X(zip_get_num_entries) X(zip_stat_index) X(zip_fopen_index) X(zip_fread) X(zip_file_strerror)
// clang-format on

static struct {
    SYMBOLS(SYMBOL_POINTER)
} lib;

enum { PIECE_BYTES = 1 << 18 };

struct member {
    FILE *archive;
    zip_file_t *file;
    zip_stat_t status;
    char piece[PIECE_BYTES];
    int64_t piece_bytes;
};

static void list_members(zip_t *zip, struct variables *variables)
{
    for (int64_t i = 0, count = lib.zip_get_num_entries(zip, 0); i < count; i++) {
        const char *name = lib.zip_get_name(zip, (zip_uint64_t)i, 0), *dot = name ? strrchr(name, '.') : NULL;
        if (dot && !strcmp(dot, ".npy") && !text_after(name, "__MACOSX/"))
            variables_add(variables, (struct listed){.name = pool_format(&variables->pool, "%.*s",
                                                                         (int)(dot - name), name),
                                                     .index = i});
    }
}

static bool open_member(const struct container_request *request, struct member *member, struct error *error)
{
    zip_error_t failure = {0};
    member->archive = fdopen(request->fd, "rb");
    zip_source_t *source = lib.zip_source_filep_create(member->archive, 0, -1, &failure);
    zip_t *zip = source ? lib.zip_open_from_source(source, ZIP_RDONLY, &failure) : NULL;
    if (!zip)
        return error_set(error, EXIT_BAD_INPUT, ARRAY_DAMAGED("%s"), lib.zip_error_strerror(&failure));
    struct variables variables = {0};
    list_members(zip, &variables);
    const struct listed *chosen = variables_choose(&variables, request->variable, error);
    if (chosen && !lib.zip_stat_index(zip, (zip_uint64_t)chosen->index, 0, &member->status))
        member->file = lib.zip_fopen_index(zip, (zip_uint64_t)chosen->index, 0);
    if (chosen && !member->file)
        error_format(error, EXIT_BAD_INPUT, "cannot open the array (%s); save it again with numpy.savez",
                     lib.zip_strerror(zip));
    variables_free(&variables);
    return member->file;
}

static bool read_piece(struct member *member, struct error *error)
{
    isolation_allow(PIECE_BYTES);
    member->piece_bytes = lib.zip_fread(member->file, member->piece, PIECE_BYTES);
    return member->piece_bytes >= 0 ||
           error_set(error, EXIT_BAD_INPUT, ARRAY_DAMAGED("%s"), lib.zip_file_strerror(member->file));
}

/* libzip does not tell where a stored member lies, but it has just read the first piece from there. */
static void find_in_place(const struct member *member, int fd, struct stored_array *array)
{
    static char same[PIECE_BYTES];
    int64_t start = ftello(member->archive) - member->piece_bytes;
    size_t bytes = (size_t)member->piece_bytes;
    array->is_in_place = member->status.comp_method == ZIP_CM_STORE &&
                         pread(fd, same, bytes, start) == member->piece_bytes &&
                         !memcmp(same, member->piece, bytes);
    array->header.data_offset += array->is_in_place ? start : 0;
}

/* To the end, where libzip compares the checksum. */
static bool read_through(struct member *member, int copy_fd, int64_t needed, struct error *error)
{
    int64_t done = 0;
    if (copy_fd >= 0 && !copy_check_room(copy_fd, needed, error))
        return false;
    while (member->piece_bytes) {
        int64_t wanted = min64(member->piece_bytes, needed - done);
        if (copy_fd >= 0 && !copy_write(copy_fd, member->piece, wanted, done, error))
            return false;
        done += wanted;
        if (!read_piece(member, error))
            return false;
    }
    return done == needed || error_set(error, EXIT_BAD_INPUT, ARRAY_DAMAGED("the array is truncated"));
}

bool npz_read(const struct container_request *request, struct stored_array *array, struct error *error)
{
    static const struct symbol symbols[] = {SYMBOLS(SYMBOL_ROW)};
    static struct member member;
    struct npy_header *header = &array->header;
    if (!isolation_load(SONAME_ZIP, symbols, COUNT_OF(symbols), error))
        return false;
    isolation_confine();
    if (!open_member(request, &member, error) || !read_piece(&member, error) ||
        !npy_parse_header(member.piece, (size_t)min64(member.piece_bytes, NPY_MAX_HEADER_BYTES), header,
                          error))
        return false;
    int64_t needed = header->data_offset + header->count * header->dtype.bytes;
    if (member.status.size < (zip_uint64_t)needed)
        return error_set(error, EXIT_BAD_INPUT, ARRAY_DAMAGED("the array is truncated"));
    find_in_place(&member, request->fd, array);
    return !request->reads_values || read_through(&member, request->copy_fd, needed, error);
}
