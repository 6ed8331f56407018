#include "folder.h"

#include <ftw.h>
#include <stdio.h>

const char FULL_JOB[] = "format: 1\n"
                        "name: full\n"
                        "steps: 100\n"
                        "radius: [1, 2]\n"
                        "boundary: [wrap, [reflect, 1.5]]\n"
                        "params: {alpha: 0.1, rounds: {type: i32, value: 4}}\n"
                        "fields:\n"
                        "  u: {from: u.npy}\n"
                        "  f: {type: f64, components: 3, boundary: [periodic, edge]}\n"
                        "  k: {value: 2, constant: true}\n"
                        "tables: {w: {from: w.npy, type: i8}}\n"
                        "scalars: {t: {value: 0.5}, n: {type: i32}}\n"
                        "stages: [first, {name: second, writes: [u], reads: [u, k], radius: 0}]\n"
                        "monitor: {every: 5, values: {heat: sum, peak: max}, until: t > 4}\n"
                        "output:\n"
                        "  dir: results\n"
                        "  every: 20\n"
                        "  fields: [u]\n"
                        "  views: {mid: {field: f, at: [3, '::4'], every: 7}}\n"
                        "  probes: {line: {field: u, points: [[0, 1], [5, 7]], every: 2}}\n"
                        "checkpoint: {every: 30s, copies: 3}\n"
                        "needs: {cores: 8, time: 2h, deadline: '18:00', budget: 12.5}\n"
                        "math: exact\n"
                        "seed: 18446744073709551615\n"
                        "allow_nan: no\n"
                        "source: |\n"
                        "  STAGE(init) {}\n"
                        "  STAGE(first) {}\n"
                        "  STAGE(second) {}\n"
                        "  STAGE(monitor) { REDUCE(heat, u(0,0)); }\n"
                        "  STAGE(control) {}\n";

static struct pool pool;
static VEC(struct job_file *) files;
static char *folder;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void clean_up(void)
{
    vec_each (file, &files)
        job_file_free(*file);
    vec_free(&files);
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    pool_free(&pool);
}

struct pool *folder_pool(void)
{
    return &pool;
}

const char *folder_path(const char *name)
{
    if (!folder) {
        const char *base = getenv("TMPDIR");
        folder = mkdtemp(pool_format(&pool, "%s/job-test-XXXXXX", base ? base : "/tmp"));
        ck_assert_ptr_nonnull(folder);
        atexit(clean_up);
    }
    return pool_format(&pool, "%s/%s", folder, name);
}

void folder_put(const char *name, const void *bytes, size_t size)
{
    FILE *file = fopen(folder_path(name), "wb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
    ck_assert_int_eq(fclose(file), 0);
}

void folder_put_npy(const char *name, const char *descr, bool fortran, const char *shape, const void *values,
                    size_t size)
{
    char *bytes = pool_alloc(&pool, 128 + size, 1);
    int start = sprintf(bytes, "\x93NUMPY\1%c%c%c{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }", 0, 0,
                        0, descr, fortran ? "True" : "False", shape);
    bytes[8] = (char)(start - 10);
    memcpy(bytes + start, values, size);
    folder_put(name, bytes, (size_t)start + size);
}

void folder_put_full_inputs(void)
{
    folder_put_npy("u.npy", "<f4", false, "6, 8", (float[48]){1, 2, 3}, sizeof(float[48]));
    folder_put_npy("w.npy", "<f8", false, "3,", (double[]){-1, 0, 7}, sizeof(double[3]));
}

struct job_file *folder_read(const char *name, const char *settings, struct error *error)
{
    const char *split[8];
    size_t count = 0;
    for (char *rest = settings ? pool_text(&pool, settings) : NULL; rest && count < COUNT_OF(split);)
        split[count++] = strsep(&rest, ";");
    struct job_file *file = job_file_read(folder_path(name), split, count, error);
    vec_push(&files, file);
    return file;
}

struct job_file *accepted(const char *text, const char *settings)
{
    struct error error;
    folder_put("job.yaml", text, strlen(text));
    struct job_file *file = folder_read("job.yaml", settings, &error);
    ck_assert_msg(file, "%.300s", error.text);
    struct buf *spec = codec_encode(&job_codec, &file->job);
    ck_assert_msg(file->flow || job_decode(spec->data, spec->size, &pool, &error), "%.300s", error.text);
    buf_unref(spec);
    return file;
}

void refused(const char *text, const char *settings, const char *words)
{
    struct error error;
    folder_put("job.yaml", text, strlen(text));
    ck_assert_msg(!folder_read("job.yaml", settings, &error), "accepted, and not refused with: %s", words);
    ck_assert_int_eq(error.code, EXIT_BAD_INPUT);
    for (char *rest = pool_text(&pool, words); rest;)
        ck_assert_msg(strstr(error.text, strsep(&rest, "|")), "wanted '%s' in: %.300s", words, error.text);
}
