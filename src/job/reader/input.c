#include "job/reader/input.h"

#include "base/random.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum {
    PIECE_VALUES = 1 << 15, /* small enough to stay in cache between reading and converting */
    GAP_BYTES = 4096,       /* reading this much between two rows costs about as much as a system call */
    DIMENSIONS = 4,
};

/* A file with the buffers that its pieces pass through. */
struct stream {
    const struct job_input *input;
    int64_t type;
    struct npy_dtype dtype; /* of the values in `raw` */
    char *stored;           /* as the file has them; `raw` itself unless they are packed */
    char *raw, *converted;
    bool rounded;
    struct error *error;
};

/* One axis of a box. Strides count values. */
struct dimension {
    int64_t count, file_stride, out_stride;
};

struct shape_text input_shape_text(const int64_t *shape, int axes)
{
    struct shape_text out = {"["};
    size_t at = 1;
    for (int axis = 0; axis < axes; axis++)
        at += (size_t)sprintf(out.text + at, "%s%lld", axis ? ", " : "", (long long)shape[axis]);
    out.text[at] = ']';
    return out;
}

static bool unreadable(const char *path, struct error *error)
{
    return error_set(error, EXIT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
}

bool input_refuse_change(const struct job_input *input, struct error *error)
{
    return error_set(error, EXIT_BAD_INPUT, "%s has changed since the job was read; start the job again",
                     input->path);
}

static bool is_unchanged(const struct job_input *input, struct error *error)
{
    struct stat now;
    if (fstat(input->fd, &now))
        return unreadable(input->path, error);
    const struct stat *then = &input->opened;
    return (now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
            now.st_mtim.tv_nsec == then->st_mtim.tv_nsec) ||
           input_refuse_change(input, error);
}

static bool read_at(const struct job_input *input, char *to, int64_t bytes, int64_t offset,
                    struct error *error)
{
    for (int64_t done = 0; done < bytes;) {
        ssize_t got =
            pread(container_values_fd(&input->container), to + done, (size_t)(bytes - done), offset + done);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return got ? unreadable(input->path, error) : input_refuse_change(input, error);
        done += got;
    }
    return true;
}

static bool read_header(struct job_input *input, const char *variable, struct error *error)
{
    if (fstat(input->fd, &input->opened))
        return unreadable(input->path, error);
    if (!S_ISREG(input->opened.st_mode))
        return error_set(error, EXIT_BAD_INPUT,
                         "%s is not a plain file; name a .npy, .npz, HDF5 or NetCDF file", input->path);
    char start[NPY_MAX_HEADER_BYTES];
    int64_t size = input->opened.st_size, bytes = min64(size, sizeof start);
    if (!container_open(&input->container, input->fd, size, variable, error))
        return error_prefix(error, "%s", input->name);
    input->header = input->container.array.header;
    if (input->container.reader)
        return true;
    if (!read_at(input, start, bytes, 0, error))
        return false;
    if (!npy_parse_header(start, (size_t)bytes, &input->header, error))
        return error_prefix(error, "%s", input->path);
    return !variable ||
           error_set(error, EXIT_BAD_INPUT,
                     "%s is a .npy file, whose one array has no name; remove 'variable'", input->path);
}

bool input_open(struct job_input *input, const char *path, struct error *error)
{
    return input_open_variable(input, path, NULL, error);
}

bool input_open_variable(struct job_input *input, const char *path, const char *variable, struct error *error)
{
    /* O_NONBLOCK, or a named pipe would hang here. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return unreadable(path, error);
    *input = (struct job_input){.path = path, .fd = fd};
    input->name = variable ? mem_format("%s, variable '%.200s'", path, variable) : mem_text(path);
    if (read_header(input, variable, error))
        return true;
    input_close(input);
    return false;
}

void input_close(struct job_input *input)
{
    if (!input->path)
        return;
    container_close(&input->container);
    close(input->fd);
    free((char *)input->name);
    input->path = NULL;
}

static struct stream stream_start(const struct job_input *input, int64_t type, struct error *error)
{
    const struct packing *packing = &input->container.array.packing;
    struct npy_dtype dtype = packing_dtype(packing, input->header.dtype);
    size_t stored_bytes =
        packing_is_used(packing) ? (size_t)PIECE_VALUES * (size_t)input->header.dtype.bytes : 0;
    size_t raw_bytes = (size_t)PIECE_VALUES * (size_t)dtype.bytes;
    char *stored = mem_resize(NULL, stored_bytes + raw_bytes + PIECE_VALUES * (size_t)type_bytes(type), 1);
    char *raw = stored + stored_bytes;
    return (struct stream){.input = input,
                           .type = type,
                           .dtype = dtype,
                           .stored = stored,
                           .raw = raw,
                           .converted = raw + raw_bytes,
                           .error = error};
}

static bool stream_read(struct stream *stream, int64_t first, int64_t count)
{
    const struct npy_header *header = &stream->input->header;
    if (!read_at(stream->input, stream->stored, count * header->dtype.bytes,
                 header->data_offset + first * header->dtype.bytes, stream->error))
        return false;
    if (stream->raw != stream->stored)
        packing_apply(&stream->input->container.array.packing, header->dtype, stream->stored, count,
                      stream->raw);
    return true;
}

/* Of a value in the piece that starts at `first`. */
static bool refuse_value(struct stream *stream, int64_t first, int64_t index, const char *why)
{
    const struct npy_header *header = &stream->input->header;
    int64_t cell[NPY_MAX_AXES] = {0}, rest = first + index;
    for (int i = 0; i < header->axes; i++) {
        int axis = header->fortran ? i : header->axes - 1 - i;
        cell[axis] = rest % header->shape[axis];
        rest /= header->shape[axis];
    }
    long double stored = npy_load(header->dtype, stream->stored + index * header->dtype.bytes);
    if (packing_is_fill(&stream->input->container.array.packing, stored))
        return error_set(stream->error, EXIT_BAD_INPUT,
                         "%s: the fill value %.17Lg at %s stands for NaN, which %s", stream->input->name,
                         stored, input_shape_text(cell, header->axes).text, why);
    return error_set(stream->error, EXIT_BAD_INPUT, "%s: the value %.17Lg at %s %s", stream->input->name,
                     npy_load(stream->dtype, stream->raw + index * stream->dtype.bytes),
                     input_shape_text(cell, header->axes).text, why);
}

static int64_t leading_finite(int64_t type, const void *values, int64_t count)
{
    int64_t i = 0;
    if (type == TYPE_F32)
        while (i < count && isfinite(((const float *)values)[i]))
            i++;
    else if (type == TYPE_F64)
        while (i < count && isfinite(((const double *)values)[i]))
            i++;
    return type_is_float(type) ? i : count;
}

static bool survey_piece(struct stream *stream, int64_t first, int64_t count, bool allow_nan)
{
    if (!stream_read(stream, first, count))
        return false;
    int64_t good = (int64_t)npy_convert(stream->dtype, stream->raw, (size_t)count, stream->type,
                                        stream->converted, &stream->rounded);
    if (good < count) {
        char why[96];
        snprintf(why, sizeof why, "does not fit %s; change the file, or give it another type in the job",
                 type_name(stream->type));
        return refuse_value(stream, first, good, why);
    }
    good = allow_nan ? count : leading_finite(stream->type, stream->converted, count);
    return good == count ||
           refuse_value(stream, first, good,
                        "is not finite; replace it, or for a field set allow_nan: true and have the kernel "
                        "skip such cells with isnan");
}

static bool make_readable(const struct job_input *input, struct error *error)
{
    const struct container *container = &input->container;
    const struct npy_header *header = &input->header;
    int64_t needed = header->data_offset + header->count * header->dtype.bytes;
    if (container_values_fd(container) == input->fd && input->opened.st_size < needed)
        return error_set(
            error, EXIT_BAD_INPUT,
            "%s is truncated: it has %lld bytes, and its shape needs %lld; save or copy it again",
            input->path, (long long)input->opened.st_size, (long long)needed);
    if (!container->reader)
        return true;
    bool ok = container_unpack(container, error) || error_prefix(error, "%s", input->name);
    return is_unchanged(input, error) && ok;
}

bool input_survey(const struct job_input *input, int64_t type, bool allow_nan, struct input_summary *summary,
                  struct error *error)
{
    const struct npy_header *header = &input->header;
    if (!make_readable(input, error))
        return false;
    struct stream stream = stream_start(input, type, error);
    summary->hash = header->fortran;
    bool ok = true;
    for (int64_t first = 0; ok && first < header->count; first += PIECE_VALUES) {
        int64_t count = min64(PIECE_VALUES, header->count - first);
        ok = survey_piece(&stream, first, count, allow_nan);
        if (ok)
            summary->hash =
                hash_pair(summary->hash, hash_bytes(stream.converted, (size_t)(count * type_bytes(type))));
    }
    summary->rounded = stream.rounded;
    free(stream.stored);
    return ok;
}

static bool put_row(struct stream *stream, const char *raw, int64_t count, char *out, int64_t out_stride)
{
    char *converted = out_stride == 1 ? out : stream->converted;
    if (npy_convert(stream->dtype, raw, (size_t)count, stream->type, converted, &stream->rounded) <
        (size_t)count)
        return input_refuse_change(stream->input, stream->error);
    int64_t size = type_bytes(stream->type);
    for (int64_t i = 0; out_stride != 1 && i < count; i++) {
        /* With constant sizes, each of these is one move. */
        if (size == sizeof(float))
            memcpy(out + i * out_stride * size, converted + i * size, sizeof(float));
        else if (size == sizeof(double))
            memcpy(out + i * out_stride * size, converted + i * size, sizeof(double));
        else
            out[i * out_stride] = converted[i];
    }
    return true;
}

/* Rows that lie close together are read in one call, gaps and all; a long row takes several. */
static bool read_plane(struct stream *stream, int64_t first, struct dimension rows, struct dimension columns,
                       char *out)
{
    int64_t raw_size = stream->dtype.bytes, size = type_bytes(stream->type), together = 1;
    if (columns.count <= PIECE_VALUES && (rows.file_stride - columns.count) * raw_size <= GAP_BYTES)
        together += (PIECE_VALUES - columns.count) / rows.file_stride;
    for (int64_t row = 0; row < rows.count; row += together) {
        int64_t height = min64(together, rows.count - row);
        for (int64_t column = 0; column < columns.count; column += PIECE_VALUES) {
            int64_t width = min64(PIECE_VALUES, columns.count - column);
            if (!stream_read(stream, first + row * rows.file_stride + column,
                             (height - 1) * rows.file_stride + width))
                return false;
            for (int64_t r = 0; r < height; r++)
                if (!put_row(stream, stream->raw + r * rows.file_stride * raw_size, width,
                             out + ((row + r) * rows.out_stride + column * columns.out_stride) * size,
                             columns.out_stride))
                    return false;
        }
    }
    return true;
}

/* Lists the box's axes from the file's contiguous one outwards, and returns where the box starts. */
static int64_t lay_out(const struct npy_header *header, const int64_t shape[3], struct box box,
                       struct dimension dimensions[DIMENSIONS])
{
    int64_t components = header->count / (shape[0] * shape[1] * shape[2]);
    int64_t lengths[DIMENSIONS] = {shape[0], shape[1], shape[2], components};
    int64_t low[DIMENSIONS] = {box.low[0], box.low[1], box.low[2], 0};
    int64_t counts[DIMENSIONS] = {box.high[0] - low[0], box.high[1] - low[1], box.high[2] - low[2],
                                  components};
    int64_t out_strides[DIMENSIONS] = {counts[1] * counts[2], counts[2], 1, box_cells(box)};
    int64_t first = 0, stride = 1;
    int used = 0;
    for (int i = 0; i < DIMENSIONS; i++) {
        int axis = header->fortran ? i : DIMENSIONS - 1 - i;
        if (lengths[axis] > 1)
            dimensions[used++] = (struct dimension){
                .count = counts[axis], .file_stride = stride, .out_stride = out_strides[axis]};
        first += low[axis] * stride;
        stride *= lengths[axis];
    }
    while (used < DIMENSIONS)
        dimensions[used++] = (struct dimension){.count = 1, .file_stride = stride, .out_stride = 1};
    return first;
}

bool input_read_box(const struct job_input *input, const int64_t shape[3], struct box box, int64_t type,
                    void *out, struct error *error)
{
    if (box_is_empty(box))
        return true;
    struct dimension d[DIMENSIONS];
    int64_t first = lay_out(&input->header, shape, box, d);
    struct stream stream = stream_start(input, type, error);
    bool ok = true;
    for (int64_t a = 0; ok && a < d[3].count; a++)
        for (int64_t b = 0; ok && b < d[2].count; b++)
            ok = read_plane(&stream, first + a * d[3].file_stride + b * d[2].file_stride, d[1], d[0],
                            (char *)out + (a * d[3].out_stride + b * d[2].out_stride) * type_bytes(type));
    free(stream.stored);
    return ok && is_unchanged(input, error);
}

uint64_t input_stamp(const struct stat *status)
{
    return hash_pair(hash_pair(status->st_ino, (uint64_t)status->st_size), (uint64_t)status->st_mtime);
}

uint64_t input_folder_stamp(const struct stat *status)
{
    return hash_pair(status->st_ino, status->st_dev);
}
