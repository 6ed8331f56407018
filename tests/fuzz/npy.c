/* A header that is accepted describes its values truly, and they convert to every type. */
#include "fuzz.h"

#include "field/npy.h"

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
    return 0;
}
