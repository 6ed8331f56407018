#include "expect.h"

#include "field/npy.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

const char FULL_JOB[] = "name: drift\n"
                        "shape: [19, 50, 61]\n"
                        "steps: 23\n"
                        "fields: {u: {}, f: {components: 3, type: f64}, k: {constant: true, type: u8}}\n"
                        "scalars: {t: {value: 0}}\n"
                        "monitor: {every: 4, values: {total: sum}}\n"
                        "output:\n"
                        "  every: 10\n"
                        "  views:\n"
                        "    mid: {field: u, at: [9, ':', '::4'], every: 7}\n"
                        "    back: {field: f, at: ['::-2', 3, '50:10:-3'], every: 11}\n"
                        "  probes:\n"
                        "    pair: {field: f, points: [[0, 0, 0], [18, 25, 60]], every: 3}\n"
                        "source: |\n"
                        "  STAGE(update) { }\n"
                        "  STAGE(monitor) { REDUCE(total, u(0,0,0)); }\n"
                        "  STAGE(control) { NEXT(t) = t + 1; }\n";

enum { FIELD_F = 0, FIELD_U = 2, MOST_TEXT_BYTES = 1 << 20 };

void save_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

const char *load_text(const char *path)
{
    static char text[MOST_TEXT_BYTES];
    FILE *file = fopen(path, "r");
    ck_assert_msg(file, "%s is missing", path);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

struct session_options options_for(const struct mock *mock)
{
    return (struct session_options){.key = &mock->key,
                                    .grid = mock->addresses[2].text,
                                    .output_dir = "out",
                                    .interrupt_fd = -1,
                                    .abandon_fd = -1};
}

bool try_job(const struct session_options *options, const char *yaml, const char *setting,
             struct error *error)
{
    save_text("job.yaml", yaml);
    struct job_file *file = job_file_read("job.yaml", &setting, setting != NULL, error);
    ck_assert_msg(file, "%s", error->text);
    bool ok = session_run(file, options, error);
    job_file_free(file);
    return ok;
}

void run_job(const struct mock *mock, const char *yaml, const char *setting)
{
    struct error error;
    struct session_options options = options_for(mock);
    ck_assert_msg(try_job(&options, yaml, setting, &error), "%s", error.text);
}

/* Leaves the file at its first value. */
static FILE *open_array(const char *path, const int64_t *shape, int axes, struct npy_header *header)
{
    char bytes[NPY_HEADER_BYTES];
    struct error error;
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file && fread(bytes, sizeof bytes, 1, file), "%s is missing", path);
    ck_assert_msg(npy_parse_header(bytes, sizeof bytes, header, &error), "%s", error.text);
    ck_assert_int_eq(header->axes, axes);
    for (int axis = 0; axis < axes; axis++)
        ck_assert_int_eq(header->shape[axis], shape[axis]);
    return file;
}

static void expect_next(FILE *file, const struct npy_header *header, double value, const char *path)
{
    char bytes[NPY_MAX_VALUE_BYTES];
    /* Check records each assertion that passes, which is too slow for every cell. */
    if (!fread(bytes, (size_t)header->dtype.bytes, 1, file) || npy_load(header->dtype, bytes) != value)
        ck_abort_msg("%s is wrong before byte %ld", path, ftell(file));
}

void expect_array(const char *path, size_t field, int64_t step, struct selection cells)
{
    int64_t shape[NPY_MAX_AXES];
    int axes = 0;
    for (int axis = 0; axis < 3; axis++)
        if (cells.count[axis])
            shape[axes++] = cells.count[axis];
    if (cells.components)
        shape[axes++] = cells.components;
    struct npy_header header;
    FILE *file = open_array(path, shape, axes, &header);
    for (int64_t n = 0, components = max64(cells.components, 1); n < header.count; n++) {
        int64_t cell[3], rest = n / components;
        for (int axis = 2; axis >= 0; axis--) {
            cell[axis] = cells.start[axis] + rest % max64(cells.count[axis], 1) * cells.stride[axis];
            rest /= max64(cells.count[axis], 1);
        }
        expect_next(file, &header, mock_value(field, n % components, cell, step), path);
    }
    ck_assert_int_eq(fgetc(file), EOF);
    fclose(file);
}

static void expect_probes(int64_t steps)
{
    static const int64_t points[][3] = {{0, 0, 0}, {18, 25, 60}};
    struct npy_header header;
    FILE *file = open_array("out/pair.npy", (int64_t[]){steps / 3 + 1, 2, 3}, 3, &header);
    for (int64_t n = 0; n < header.count; n++)
        expect_next(file, &header, mock_value(FIELD_F, n % 3, points[n / 3 % 2], n / 6 * 3), "pair.npy");
    fclose(file);
}

static void expect_monitor(int64_t steps)
{
    const char *text = load_text("out/monitor.csv"), *header = "step,total,t\n";
    ck_assert(strncmp(text, header, strlen(header)) == 0);
    char *at = strchr(text, '\n');
    for (int64_t step = 0; step <= steps; step++) {
        if (step % 4 && step != steps)
            continue;
        ck_assert_int_eq(strtoll(at + 1, &at, 10), step);
        ck_assert(strtod(at + 1, &at) == mock_column(0, step));
        ck_assert(strtod(at + 1, &at) == mock_column(1, step));
    }
    ck_assert_str_eq(at, "\n");
}

static void expect_series(const char *name, int64_t every, int64_t steps, size_t field,
                          struct selection cells)
{
    for (int64_t step = 0; step <= steps; step++) {
        char *path = mem_format("out/%s.%08" PRId64 ".npy", name, step);
        if (step && step % every == 0)
            expect_array(path, field, step, cells);
        else
            ck_assert_msg(!exists(path), "%s is not due", path);
        free(path);
    }
}

void expect_full_results(int64_t steps)
{
    struct selection whole = {{0, 0, 0}, {1, 1, 1}, {19, 50, 61}}, vectors = whole;
    vectors.components = 3;
    expect_array("out/u.npy", FIELD_U, steps, whole);
    expect_array("out/f.npy", FIELD_F, steps, vectors);
    ck_assert(!exists("out/k.npy"));
    expect_series("u", 10, steps, FIELD_U, whole);
    expect_series("mid", 7, steps, FIELD_U, (struct selection){{9, 0, 0}, {1, 1, 4}, {0, 50, 16}});
    expect_series("back", 11, steps, FIELD_F, (struct selection){{18, 3, 50}, {-2, 1, -3}, {10, 0, 14}, 3});
    expect_probes(steps);
    expect_monitor(steps);
}
