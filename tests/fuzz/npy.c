/* A header that is accepted describes its values truly, and they convert to every type. */
#include "fuzz.h"

#include "field/npy.h"
#include "job/parse/file.h"

/* As a job's input, which is read in pieces and in either order of axes. */
static void read_as_field(const uint8_t *data, size_t size)
{
    struct fuzz_file array = fuzz_file_make(data, size);
    char *text = mem_format("{steps: 1, fields: {u: {from: %s}}, source: 'STAGE(update) {}'}", array.path);
    struct fuzz_file input = fuzz_file_of_text(text);
    struct error error = {0};
    struct job_file *file = job_file_read(input.path, NULL, 0, &error);
    assert(file || (error.code == EXIT_BAD_INPUT && *error.text));
    if (file) {
        const int64_t *shape = file->job.shape;
        float *cells = mem_zeroed((size_t)(shape[0] * shape[1] * shape[2]), sizeof *cells);
        bool was_read =
            job_file_read_box(file, 0, (struct box){{0}, {shape[0], shape[1], shape[2]}}, cells, &error);
        assert(was_read);
        free(cells);
    }
    job_file_free(file);
    close(input.fd);
    close(array.fd);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct npy_header header;
    struct error error;
    if (!npy_parse_header(data, size, &header, &error))
        return 0;
    assert(header.count >= 0 && header.axes <= NPY_MAX_AXES && header.data_offset <= (int64_t)size);
    size_t count = (size_t)min64(header.count, ((int64_t)size - header.data_offset) / header.dtype.bytes);
    double *values = mem_zeroed(count + 1, sizeof *values);
    for (int type = 0; type < TYPE_COUNT; type++) {
        bool rounded = false;
        size_t converted =
            npy_convert(header.dtype, data + header.data_offset, count, type, values, &rounded);
        assert(converted == count || !npy_matches(header.dtype, type));
    }
    free(values);
    read_as_field(data, size);
    return 0;
}
