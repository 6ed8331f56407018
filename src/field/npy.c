#include "field/npy.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define MAGIC "\x93NUMPY"
#define BIG_ENDIAN_HOST (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

enum { MAGIC_BYTES = sizeof MAGIC - 1, VERSION_BYTES = 2, NEWEST_VERSION = 3, WORD_BYTES = 32 };

static const char TYPE_KINDS[TYPE_COUNT] = {
    [TYPE_F32] = 'f', [TYPE_F64] = 'f', [TYPE_I32] = 'i', [TYPE_I8] = 'i', [TYPE_U8] = 'u'};

/* Headers: a Python dictionary, as text that the cursor walks along. */

static bool damaged(struct error *error)
{
    return error_set(error, EXIT_BAD_INPUT, "its .npy header is damaged; save it again with numpy.save");
}

static bool skip(const char **at, const char *word)
{
    *at += strspn(*at, " \t\r\n");
    bool found = !strncmp(*at, word, strlen(word));
    *at += found ? strlen(word) : 0;
    return found;
}

static bool take_string(const char **at, char out[WORD_BYTES])
{
    skip(at, "u"); /* Python 2 */
    if (!skip(at, "'") && !skip(at, "\""))
        return false;
    const char *end = strchr(*at, (*at)[-1]);
    if (!end || end - *at >= WORD_BYTES)
        return false;
    for (; *at < end; ++*at)
        *out++ = isgraph((unsigned char)**at) ? **at : (char)'?';
    *out = 0;
    ++*at;
    return true;
}

static bool is_supported(struct npy_dtype dtype)
{
    int bytes = dtype.bytes;
    if (dtype.kind == 'f')
        return bytes == 2 || bytes == 4 || bytes == 8 || bytes == sizeof(long double);
    if (dtype.kind == 'i' || dtype.kind == 'u')
        return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
    return dtype.kind == 'b' && bytes == 1;
}

static const char *kind_in_words(char kind)
{
    if (kind == 'O')
        return "Python objects";
    if (kind == 'c')
        return "complex numbers";
    if (kind == 'M' || kind == 'm')
        return "dates or times";
    return kind == 'U' || kind == 'S' ? "text" : "values of an unknown type";
}

static bool take_dtype(const char **at, struct npy_header *header, struct error *error)
{
    char word[WORD_BYTES] = "";
    if (skip(at, "["))
        return error_set(error, EXIT_BAD_INPUT,
                         "it holds a structured array; save each of its columns to a file of its own");
    if (!take_string(at, word))
        return damaged(error);
    const char *code = word + (word[0] && strchr("<>|=", word[0]));
    if (!*code)
        return damaged(error);
    char *end;
    struct npy_dtype *dtype = &header->dtype;
    dtype->kind = *code;
    dtype->bytes = (int)clamp64(strtol(code + 1, &end, 10), 0, NPY_MAX_VALUE_BYTES + 1);
    dtype->swapped = dtype->bytes > 1 && word[0] == (BIG_ENDIAN_HOST ? '<' : '>');
    if (*end || !is_supported(*dtype))
        return error_set(error, EXIT_BAD_INPUT,
                         "it holds %s ('%s'); save an array of bools, integers or floats",
                         kind_in_words(*code), word);
    return true;
}

static bool take_order(const char **at, struct npy_header *header, struct error *error)
{
    header->fortran = skip(at, "True");
    return header->fortran || skip(at, "False") || damaged(error);
}

static bool take_shape(const char **at, struct npy_header *header, struct error *error)
{
    if (!skip(at, "("))
        return damaged(error);
    header->count = 1;
    while (!skip(at, ")")) {
        if (!isdigit((unsigned char)**at))
            return damaged(error);
        if (header->axes == NPY_MAX_AXES)
            return error_set(error, EXIT_BAD_INPUT,
                             "it has more than %d axes; a field has up to 3, and one for its components",
                             NPY_MAX_AXES);
        char *end;
        int64_t length = header->shape[header->axes++] = strtoll(*at, &end, 10);
        *at = end;
        if (__builtin_mul_overflow(header->count, length, &header->count) || header->count > NPY_MAX_COUNT)
            return damaged(error);
        skip(at, "L"); /* Python 2 */
        if (!skip(at, ",") && **at != ')')
            return damaged(error);
    }
    return true;
}

static bool take_dictionary(const char *at, struct npy_header *header, struct error *error)
{
    static const struct {
        const char *key;
        bool (*take)(const char **at, struct npy_header *header, struct error *error);
    } entries[] = {{"descr", take_dtype}, {"fortran_order", take_order}, {"shape", take_shape}};
    bool seen[COUNT_OF(entries)] = {0};
    if (!skip(&at, "{"))
        return damaged(error);
    for (size_t done = 0; done < COUNT_OF(entries); done++) {
        char key[WORD_BYTES];
        if (!take_string(&at, key) || !skip(&at, ":"))
            return damaged(error);
        size_t e = 0;
        while (e < COUNT_OF(entries) && strcmp(key, entries[e].key) != 0)
            e++;
        if (e == COUNT_OF(entries) || seen[e])
            return damaged(error);
        seen[e] = true;
        if (!entries[e].take(&at, header, error))
            return false;
        skip(&at, ",");
    }
    return skip(&at, "}") || damaged(error);
}

static bool not_npy(const uint8_t *bytes, size_t size, struct error *error)
{
    if (size >= 2 && !memcmp(bytes, "PK", 2))
        return error_set(error, EXIT_BAD_INPUT,
                         "it is a zip archive, such as .npz; save the one array with numpy.save");
    return error_set(error, EXIT_BAD_INPUT, "it is %s; save the array with numpy.save",
                     size ? "not a .npy file, nor .npz, HDF5 or NetCDF" : "empty");
}

bool npy_parse_header(const void *data, size_t size, struct npy_header *header, struct error *error)
{
    const uint8_t *bytes = data;
    *header = (struct npy_header){0};
    if (size < MAGIC_BYTES + VERSION_BYTES || memcmp(bytes, MAGIC, MAGIC_BYTES) != 0)
        return not_npy(bytes, size, error);
    int version = bytes[MAGIC_BYTES];
    if (version < 1 || version > NEWEST_VERSION)
        return error_set(error, EXIT_BAD_INPUT, "it is .npy version %d; save it as version 1 to %d", version,
                         NEWEST_VERSION);
    size_t start = MAGIC_BYTES + VERSION_BYTES + (version == 1 ? 2 : 4), length = 0;
    if (size < start)
        return damaged(error);
    for (size_t i = start; i-- > MAGIC_BYTES + VERSION_BYTES;)
        length = length << 8 | bytes[i];
    if (length > size - start)
        return damaged(error);
    char *text = memcpy(mem_zeroed(length + 1, 1), bytes + start, length);
    bool ok = take_dictionary(text, header, error);
    free(text);
    header->data_offset = (int64_t)(start + length);
    return ok;
}

void npy_format_header(int64_t type, const int64_t *shape, int axes, char out[NPY_HEADER_BYTES])
{
    assert(axes >= 0 && axes <= NPY_MAX_AXES);
    char text[2 * NPY_HEADER_BYTES];
    int bytes = (int)type_bytes(type), prefix = MAGIC_BYTES + VERSION_BYTES + 2;
    int at = sprintf(text, "%s%c%c%c%c{'descr': '%c%c%d', 'fortran_order': False, 'shape': (", MAGIC, 1, 0,
                     NPY_HEADER_BYTES - prefix, 0, bytes > 1 ? '<' : '|', TYPE_KINDS[type], bytes);
    for (int axis = 0; axis < axes; axis++)
        at += sprintf(text + at, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    at += sprintf(text + at, "%s), }", axes == 1 ? "," : "");
    assert(at < NPY_HEADER_BYTES);
    memset(out, ' ', NPY_HEADER_BYTES);
    memcpy(out, text, (size_t)at);
    out[NPY_HEADER_BYTES - 1] = '\n';
}

/* Values. */

bool npy_matches(struct npy_dtype dtype, int64_t type)
{
    return !dtype.swapped && dtype.kind == TYPE_KINDS[type] && dtype.bytes == type_bytes(type);
}

static float from_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = fraction ? NAN : INFINITY;
    if (exponent < 31)
        size = exponent ? ldexpf((float)(fraction + 1024), exponent - 25) : ldexpf((float)fraction, -24);
    return bits >> 15 ? -size : size;
}

/* Of a value of up to eight bytes. With constant sizes, each copy is one move. */
static inline uint64_t load_bits(struct npy_dtype dtype, const void *from)
{
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    switch (dtype.bytes) {
    case sizeof u16:
        memcpy(&u16, from, sizeof u16);
        return dtype.swapped ? __builtin_bswap16(u16) : u16;
    case sizeof u32:
        memcpy(&u32, from, sizeof u32);
        return dtype.swapped ? __builtin_bswap32(u32) : u32;
    case sizeof u64:
        memcpy(&u64, from, sizeof u64);
        return dtype.swapped ? __builtin_bswap64(u64) : u64;
    default:
        return *(const uint8_t *)from;
    }
}

static long double load_wide(bool swapped, const uint8_t *from)
{
    union {
        uint8_t bytes[sizeof(long double)];
        long double value;
    } wide;
    for (size_t i = 0; i < sizeof wide; i++)
        wide.bytes[i] = from[swapped ? sizeof wide - 1 - i : i];
    return wide.value;
}

long double npy_load(struct npy_dtype dtype, const void *from)
{
    if (dtype.bytes > (int)sizeof(uint64_t))
        return load_wide(dtype.swapped, from);
    uint64_t bits = load_bits(dtype, from);
    if (dtype.kind == 'i') {
        uint64_t sign = (uint64_t)1 << (8 * dtype.bytes - 1);
        return (int64_t)((bits ^ sign) - sign);
    }
    if (dtype.kind != 'f')
        return dtype.kind == 'b' ? bits != 0 : bits;
    if (dtype.bytes == sizeof(uint16_t))
        return from_half((uint16_t)bits);
    union {
        uint32_t bits;
        float value;
    } single = {.bits = (uint32_t)bits};
    union {
        uint64_t bits;
        double value;
    } twice = {.bits = bits};
    return dtype.bytes == sizeof single ? single.value : twice.value;
}

/* NumPy's default type into ours, which is common enough for a loop of its own. */
static size_t narrow_doubles(const char *from, size_t count, char *to, bool *rounded)
{
    bool lost = false;
    size_t i = 0;
    for (; i < count; i++) {
        double wide;
        memcpy(&wide, from + i * sizeof wide, sizeof wide);
        float narrow = (float)wide;
        if (isinf(narrow) && !isinf(wide))
            break;
        lost |= islessgreater((double)narrow, wide);
        memcpy(to + i * sizeof narrow, &narrow, sizeof narrow);
    }
    *rounded |= lost;
    return i;
}

size_t npy_convert(struct npy_dtype dtype, const void *from, size_t count, int64_t type, void *to,
                   bool *rounded)
{
    size_t size = (size_t)type_bytes(type);
    if (npy_matches(dtype, type)) {
        memcpy(to, from, count * size);
        return count;
    }
    if (type == TYPE_F32 && npy_matches(dtype, TYPE_F64))
        return narrow_doubles(from, count, to, rounded);
    for (size_t i = 0; i < count; i++) {
        long double exact = npy_load(dtype, (const char *)from + i * (size_t)dtype.bytes);
        double value = type == TYPE_F32 ? (float)exact : (double)exact;
        bool lost = islessgreater((long double)value, exact);
        if (lost ? isinf(value) || !type_is_float(type) : !type_holds(type, value))
            return i;
        *rounded |= lost;
        type_store(type, value, (char *)to + i * size);
    }
    return count;
}
