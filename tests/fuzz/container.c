/* Whatever a library makes of a .npz, HDF5 or NetCDF file, it is refused with a cause, or can be read.
 * The libraries run in another process, so libFuzzer learns nothing from them. */
#include "fuzz.h"

#include "job/reader/input.h"

enum { MOST_VALUES = 1 << 20 };

static void read_all(const struct job_input *input)
{
    struct error error = {0};
    struct input_summary summary;
    int64_t count = input->header.count;
    if (!input_survey(input, TYPE_F64, true, &summary, &error)) {
        assert(error.code == EXIT_BAD_INPUT && *error.text);
        return;
    }
    double *values = mem_zeroed((size_t)count, sizeof *values);
    bool was_read = input_read_box(input, (int64_t[]){1, 1, count}, (struct box){.high = {1, 1, count}},
                                   TYPE_F64, values, &error);
    assert(was_read);
    free(values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* libhdf5 wants a file that has a name. */
    char path[] = "/tmp/container-XXXXXX";
    int fd = mkstemp(path);
    ssize_t written = write(fd, data, size);
    assert(written == (ssize_t)size);
    struct job_input input = {0};
    struct error error = {0};
    bool is_open = input_open(&input, path, &error);
    assert(is_open || (error.code == EXIT_BAD_INPUT && *error.text));
    if (is_open && input.header.count && input.header.count <= MOST_VALUES)
        read_all(&input);
    input_close(&input);
    unlink(path);
    close(fd);
    return 0;
}
