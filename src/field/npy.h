/* NumPy's .npy format, without I/O: reading and writing headers, and converting values to our types.
 * Errors do not name the file; the caller does. */
#pragma once

#include "base/error.h"
#include "field/type.h"

enum {
    NPY_MAX_AXES = 5,                /* time, three of space, and the components */
    NPY_MAX_HEADER_BYTES = 16 << 10, /* NumPy itself refuses more than 10,000 */
    NPY_HEADER_BYTES = 128,          /* of every header that we write */
    NPY_MAX_VALUE_BYTES = 16,
};

#define NPY_MAX_COUNT (INT64_MAX / 2 / NPY_MAX_VALUE_BYTES)

struct npy_dtype {
    char kind; /* 'b' bool, 'i' signed, 'u' unsigned, 'f' float */
    int bytes;
    bool swapped; /* its byte order is not this machine's */
};

struct npy_header {
    struct npy_dtype dtype;
    bool fortran; /* the first axis is contiguous */
    int axes;
    int64_t shape[NPY_MAX_AXES];
    int64_t count; /* of values; their bytes and the offset together fit an int64_t */
    int64_t data_offset;
};

/* `data` is the file's first NPY_MAX_HEADER_BYTES, or all of a shorter file. */
bool npy_parse_header(const void *data, size_t size, struct npy_header *header, struct error *error);
/* The header of a little-endian array in C order. Its length is fixed, so that the header of an array that
 * grows can be written again in place. */
void npy_format_header(int64_t type, const int64_t *shape, int axes, char out[NPY_HEADER_BYTES]);

/* Whether values of this dtype are already in that type, byte for byte. */
bool npy_matches(struct npy_dtype dtype, int64_t type);
/* One value, exactly where long double is wider than double. The memory need not be aligned. */
long double npy_load(struct npy_dtype dtype, const void *from);
/* Converts values up to the first that does not fit, and returns how many that is. A fraction does not fit
 * an integer type. Sets `*rounded` if a value lost precision, and never clears it. */
size_t npy_convert(struct npy_dtype dtype, const void *from, size_t count, int64_t type, void *to,
                   bool *rounded);
