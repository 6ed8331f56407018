#include "base/random.h"
#include "folder.h"
#include "job/reader/input.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#define FROM_FILE "steps: 1\nfields: {u: {from: u.npy}}\n" UPDATE

static struct error error;

/* An array of three axes and components, whose values follow from their place. */
struct ramp {
    int64_t lengths[4], count;
    bool fortran;
};

static int32_t ramp_value(int64_t index)
{
    return (int32_t)(index % 251);
}

/* The position in C order of the n-th value of a walk whose axes are listed from the fastest. */
static int64_t ramp_index(const struct ramp *ramp, const int order[4], const int64_t low[4],
                          const int64_t counts[4], int64_t n)
{
    int64_t at[4];
    for (int i = 0; i < 4; n /= counts[order[i]], i++)
        at[order[i]] = low[order[i]] + n % counts[order[i]];
    return ((at[0] * ramp->lengths[1] + at[1]) * ramp->lengths[2] + at[2]) * ramp->lengths[3] + at[3];
}

static void put_ramp(const struct ramp *ramp)
{
    int32_t *values = pool_alloc(folder_pool(), (size_t)ramp->count, sizeof *values);
    const int64_t *n = ramp->lengths;
    for (int64_t i = 0; i < ramp->count; i++)
        values[i] =
            ramp_value(ramp->fortran ? ramp_index(ramp, (int[]){0, 1, 2, 3}, (int64_t[4]){0}, n, i) : i);
    const char *shape =
        pool_format(folder_pool(), "%d, %d, %d, %d", (int)n[0], (int)n[1], (int)n[2], (int)n[3]);
    folder_put_npy("u.npy", "<i4", ramp->fortran, shape, values, (size_t)ramp->count * sizeof *values);
}

static void check_box(struct job_file *file, const struct ramp *ramp, struct box box)
{
    int64_t type = file->job.fields[0].type, count = box_cells(box) * ramp->lengths[3];
    int64_t low[4] = {box.low[0], box.low[1], box.low[2], 0};
    int64_t counts[4] = {box.high[0] - low[0], box.high[1] - low[1], box.high[2] - low[2], ramp->lengths[3]};
    char *out = mem_zeroed((size_t)count, (size_t)type_bytes(type));
    ck_assert(job_file_read_box(file, 0, box, out, &error));
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++)
        wrong += type_load(type, out + i * type_bytes(type)) !=
                 ramp_value(ramp_index(ramp, (int[]){2, 1, 0, 3}, low, counts, i));
    free(out);
    ck_assert_int_eq(wrong, 0);
}

TEST_ROUNDS(any_box_of_any_layout_is_read, 48)
{
    static const int64_t shapes[][4] = {{5, 6, 7, 1},     {5, 6, 7, 3},     {1, 1, 1, 1},
                                        {1, 2, 40000, 1}, {40000, 1, 2, 1}, {2, 1, 20000, 2},
                                        {3, 300, 200, 1}, {4, 3, 1500, 1}};
    static const char *const types[] = {"i32", "f64", "u8"};
    struct random random = {(uint64_t)_i};
    const int64_t *n = shapes[_i % 8];
    struct ramp ramp = {{n[0], n[1], n[2], n[3]}, n[0] * n[1] * n[2] * n[3], _i / 8 % 2};
    put_ramp(&ramp);
    struct job_file *file = accepted(
        FROM_FILE, pool_format(folder_pool(), "type=%s;fields.u.components=%d", types[_i / 16], (int)n[3]));
    struct box box = {.high = {n[0], n[1], n[2]}};
    for (int round = 0; round < 5; round++) {
        check_box(file, &ramp, box);
        for (int axis = 0; axis < 3; axis++) {
            box.low[axis] = random_below(&random, n[axis]);
            box.high[axis] = box.low[axis] + 1 + random_below(&random, n[axis] - box.low[axis]);
        }
    }
}

TEST(a_cell_past_four_gibibytes_is_read)
{
    folder_put_npy("u.npy", "|u1", false, "3, 2147483647", "", 0);
    int fd = open(folder_path("u.npy"), O_WRONLY); /* the hole takes no room */
    ck_assert_int_eq(pwrite(fd, "ab", 2, lseek(fd, 0, SEEK_END) + 3 * (int64_t)INT32_MAX - 2), 2);
    close(fd);
    struct job_input input;
    char out[5] = "xxxx";
    struct box corner = {{0, 1, INT32_MAX - 2}, {1, 3, INT32_MAX}};
    ck_assert(input_open(&input, folder_path("u.npy"), &error));
    ck_assert(input_read_box(&input, (int64_t[]){1, 3, INT32_MAX}, corner, TYPE_U8, out, &error));
    ck_assert_mem_eq(out, "\0\0ab", 4);
    input_close(&input);
}

TEST(lost_precision_is_noted)
{
    folder_put_npy("u.npy", "<f8", false, "2,", (double[]){1, 0.1}, 16);
    ck_assert_ptr_nonnull(strstr(accepted(FROM_FILE, NULL)->notes[0], "u.npy: values are rounded to f32"));
    ck_assert_uint_eq(accepted(FROM_FILE, "type=f64")->notes_count, 0);
}

TEST(a_bad_value_is_named_with_its_cell)
{
    folder_put_npy("u.npy", "<f4", true, "2, 3", (float[]){0, 1, 2, 300, NAN, 5}, 24);
    refused(FROM_FILE, "type=u8", "u.npy|300 at [1, 1]|u8");
    refused(FROM_FILE, NULL, "u.npy|nan at [0, 2]|allow_nan");
    ck_assert(accepted(FROM_FILE, "allow_nan=true")->job.allow_nan);
}

TEST(an_unfit_file_is_named_with_the_cause)
{
    refused(FROM_FILE, NULL, "job.yaml:2|u.npy|No such file");
    refused(FROM_FILE, "fields.u.from=.", "not a plain file");
    refused(FROM_FILE, "fields.u.from=job.yaml", "not a .npy file");
    folder_put_npy("u.npy", "|u1", false, "2, 3", "12345", 5);
    refused(FROM_FILE, NULL, "u.npy|truncated");
    refused(FROM_FILE, "shape=[3, 2]", "u.npy|[2, 3]|[3, 2]");
    refused(FROM_FILE, "fields.u.components=2", "u.npy|[2, 3]|[2, 2]|components");
    folder_put_npy("u.npy", "|u1", false, "0, 3", "", 0);
    refused(FROM_FILE, NULL, "u.npy|0 cells");
    folder_put_npy("u.npy", "|u1", false, "", "1", 1);
    refused(FROM_FILE, NULL, "u.npy|0 axes");
}

TEST(a_file_that_changes_is_noticed)
{
    folder_put_npy("u.npy", "|u1", false, "2,", "12", 2);
    struct job_file *file = accepted(FROM_FILE, NULL);
    ck_assert_int_eq(utimensat(AT_FDCWD, folder_path("u.npy"), (struct timespec[2]){{1}, {1}}, 0), 0);
    ck_assert(!job_file_read_box(file, 0, (struct box){.high = {1, 1, 2}}, (float[2]){0}, &error));
    ck_assert_ptr_nonnull(strstr(error.text, "has changed"));
}
