/* What a state folder may hold: a sealed file, or inside one a graph or a spec. */
#include "fuzz.h"

#include "run/spec.h"
#include "store/seal.h"
#include "tree/chart.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_file input = fuzz_file_make(data, size);
    struct buf *content = NULL;
    if (seal_read(input.fd, "note-graph", (int64_t)size, &content) == SEAL_SOUND)
        assert(buf_size(content) == size - SEAL_BYTES);
    close(input.fd);
    buf_unref(content);

    struct error error;
    content =
        buf_copy(data + (size < SEAL_BYTES ? size : SEAL_BYTES), size < SEAL_BYTES ? 0 : size - SEAL_BYTES);
    struct chart *chart = chart_decode(content);
    assert(!chart || chart->end[0] == chart->count);
    chart_free(chart);
    spec_unref(spec_decode(content, &error));
    buf_unref(content);
    return 0;
}
