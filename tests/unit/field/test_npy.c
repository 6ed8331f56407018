#include "field/npy.h"
#include "unit.h"

#include <math.h>

static struct error error;
static struct npy_header header;

static bool parse(int version, const char *dictionary)
{
    uint8_t bytes[512] = {0x93, 'N', 'U', 'M', 'P', 'Y', (uint8_t)version, 0, (uint8_t)strlen(dictionary)};
    size_t start = version == 1 ? 10 : 12;
    memcpy(bytes + start, dictionary, strlen(dictionary) + 1);
    return npy_parse_header(bytes, start + strlen(dictionary), &header, &error);
}

TEST_ROUNDS(written_headers_read_back, TYPE_COUNT)
{
    int64_t shape[NPY_MAX_AXES] = {INT32_MAX, 4096, 2, 256};
    for (int axes = 0; axes <= NPY_MAX_AXES; axes++) {
        char text[NPY_HEADER_BYTES];
        npy_format_header(_i, shape, axes, text);
        ck_assert(npy_parse_header(text, sizeof text, &header, &error));
        ck_assert(npy_matches(header.dtype, _i) && !header.fortran);
        ck_assert_int_eq(header.axes, axes);
        ck_assert(!memcmp(header.shape, shape, (size_t)axes * sizeof *shape));
        ck_assert_int_eq(header.data_offset, NPY_HEADER_BYTES);
    }
}

TEST(a_written_header_is_what_numpy_writes)
{
    static const char start[] = "\x93NUMPY\1\0v\0{'descr': '<f4', 'fortran_order': False, 'shape': (7,), }  ";
    char text[NPY_HEADER_BYTES];
    npy_format_header(TYPE_F32, (int64_t[]){7}, 1, text);
    ck_assert_mem_eq(text, start, sizeof start - 1);
    ck_assert(text[NPY_HEADER_BYTES - 1] == '\n');
}

TEST(headers_of_every_version_and_writer_parse)
{
    for (int version = 1; version <= 3; version++) {
        ck_assert(parse(version, "{\"shape\":(2L,3L),'fortran_order':True, u'descr': '>i8'}\n"));
        ck_assert(header.fortran && header.dtype.swapped && header.dtype.kind == 'i');
        ck_assert_int_eq(header.count, 6);
    }
}

TEST(unusable_headers_name_the_cause)
{
    static const char *const cases[][2] = {
        {"{'descr': '|O', 'fortran_order': False, 'shape': (2,)}", "objects"},
        {"{'descr': '<c8', 'fortran_order': False, 'shape': (2,)}", "complex"},
        {"{'descr': '<U3', 'fortran_order': False, 'shape': (2,)}", "text"},
        {"{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (2,)}", "structured"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (1,1,1,1,1,1)}", "axes"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (-2,)}", "damaged"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (4294967296, 4294967296)}", "damaged"},
        {"{'descr': '<f4', 'descr': '<f4', 'shape': (2,)}", "damaged"},
        {"{'descr': '<f4', 'shape': (2,)}", "damaged"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(!parse(1, cases[i][0]) && strstr(error.text, cases[i][1]), "%s", cases[i][0]);
    ck_assert(!parse(4, "{}") && strstr(error.text, "version 4"));
    ck_assert(!npy_parse_header("PK\3\4 and so on", 12, &header, &error) && strstr(error.text, ".npz"));
}

TEST(every_cut_of_a_header_is_refused)
{
    char text[NPY_HEADER_BYTES];
    npy_format_header(TYPE_U8, (int64_t[]){3, 4}, 2, text);
    for (size_t size = 0; size < sizeof text; size++)
        ck_assert(!npy_parse_header(text, size, &header, &error));
}

TEST(values_of_every_width_and_order_load)
{
    static const struct {
        struct npy_dtype dtype;
        const char *bytes;
        double value;
    } cases[] = {
        {{'b', 1}, "\2", 1},
        {{'i', 1}, "\xff", -1},
        {{'u', 1}, "\xff", 255},
        {{'i', 2, true}, "\xff\xfe", -2},
        {{'u', 4}, "\0\0\0\x80", 0x1p31},
        {{'i', 8}, "\0\0\0\0\0\0\0\x80", -0x1p63},
        {{'u', 8, true}, "\x80\0\0\0\0\0\0\0", 0x1p63},
        {{'f', 2}, "\xff\x7b", 65504},
        {{'f', 2}, "\1\x80", -0x1p-24},
        {{'f', 2, true}, "\x7c\0", INFINITY},
        {{'f', 4, true}, "\x3f\xc0\0\0", 1.5},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(npy_load(cases[i].dtype, cases[i].bytes) == cases[i].value, "case %zu", i);
    long double wide = 2.5L;
    ck_assert(npy_load((struct npy_dtype){'f', sizeof wide}, &wide) == wide);
}

TEST(conversion_reports_rounding_and_stops_at_a_misfit)
{
    const struct npy_dtype f64 = {'f', 8}, i64 = {'i', 8};
    float floats[4];
    uint8_t bytes[4];
    bool rounded = false;
    ck_assert_uint_eq(npy_convert(f64, (double[]){0.5, NAN, INFINITY}, 3, TYPE_F32, floats, &rounded), 3);
    ck_assert_uint_eq(npy_convert(f64, (double[]){-0.0, 255, 256}, 3, TYPE_U8, bytes, &rounded), 2);
    ck_assert_uint_eq(npy_convert(f64, (double[]){1, 1.5}, 2, TYPE_U8, bytes, &rounded), 1);
    ck_assert_uint_eq(npy_convert(f64, (double[]){NAN}, 1, TYPE_I8, bytes, &rounded), 0);
    ck_assert_uint_eq(npy_convert(i64, (int64_t[]){-128, -129}, 2, TYPE_I8, bytes, &rounded), 1);
    ck_assert(!rounded);
    ck_assert_uint_eq(npy_convert(f64, (double[]){0.1, 1e300}, 2, TYPE_F32, floats, &rounded), 1);
    ck_assert(rounded && floats[0] == 0.1F);
}

TEST(a_wide_integer_is_rounded_once)
{
    /* By way of a double it would become a tie, and then round down. */
    int64_t value = ((int64_t)1 << 60) + ((int64_t)1 << 36) + 1;
    float result;
    bool rounded = false;
    ck_assert_uint_eq(npy_convert((struct npy_dtype){'i', 8}, &value, 1, TYPE_F32, &result, &rounded), 1);
    ck_assert(rounded && result == 0x1.000002p60F);
}
