/* A workflow record is read, or refused with a cause. */
#include "fuzz.h"

#include "sites/wfformat.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_file input = fuzz_file_make(data, size);
    struct pool pool = {0};
    struct dag dag = {0};
    struct error error = {0};
    if (wfformat_recognises(input.path) && !wfformat_read(input.path, &pool, &dag, &error))
        assert(error.code == EXIT_BAD_INPUT && *error.text);
    close(input.fd);
    pool_free(&pool);
    return 0;
}
