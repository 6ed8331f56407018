/* The output folder and its writers, with no grid. */
#include "expect.h"

#include "cli/plain.h"
#include "field/npy.h"
#include "os/files.h"
#include "output/array_file.h"
#include "output/outdir.h"
#include "output/picture.h"
#include "output/xdmf.h"

#include <fcntl.h>
#include <float.h>
#include <math.h>
#include <png.h>
#include <sys/stat.h>
#include <unistd.h>

struct desk {
    char path[32];
    struct job_file *file;
    struct folder_claim claim;
};

static struct desk desk_open(const char *shape)
{
    struct desk desk = {"/tmp/gridnode-test-XXXXXX"};
    struct error error;
    ck_assert(mkdtemp(desk.path) && chdir(desk.path) == 0);
    save_text("job.yaml", "{steps: 1, type: u8, fields: {u: {}}, source: 'STAGE(update) {}'}");
    desk.file = job_file_read("job.yaml", &shape, 1, &error);
    ck_assert_msg(desk.file, "%s", error.text);
    desk.claim = (struct folder_claim){"a/b", &desk.file->job};
    return desk;
}

static void desk_close(struct desk *desk)
{
    job_file_free(desk->file);
    files_remove_tree(desk->path);
}

TEST(names_stay_in_the_folder_and_stay_text)
{
    ck_assert_str_eq(folder_name("../../etc/x", ".npy").text, "_._.._etc_x.npy");
    ck_assert_str_eq(folder_name("caf\u00e9 \033", "").text, "caf\u00e9 _x1b");
    ck_assert_str_eq(folder_step_name("u", 2147483647).text, "u.2147483647.npy");
    struct file_name pattern;
    ck_assert_int_eq(folder_parse_name("a.b.00001000.npy", &pattern), 1000);
    ck_assert_str_eq(pattern.text, "a.b.*.npy");
    ck_assert_int_eq(folder_parse_name("u.00001000.npy.old", &pattern), -1);
    char *plain = plain_lines("a\033[2J\xff\n\u00e9\r");
    ck_assert_str_eq(plain, "a\\x1b[2J\\xff\n\u00e9\\x0d");
    free(plain);
}

TEST(a_report_keeps_every_bit_of_its_numbers)
{
    struct desk desk = desk_open("shape=[4]");
    struct error error;
    struct outdir *outdir = outdir_open(&desk.claim, &error);
    json_t *report = json_pack("{s[ffff]}", "numbers", 0.1 + 0.2, 1e-310, -DBL_MAX, 0.5);
    ck_assert(outdir && partial_write_json(outdir_folder(outdir), FOLDER_SUMMARY, report, &error));
    json_t *found = folder_read_json(outdir_folder(outdir), FOLDER_SUMMARY);
    ck_assert(json_equal(found, report));
    json_decref(found);
    json_decref(report);
    outdir_close(outdir);
    desk_close(&desk);
}

TEST(unusable_and_occupied_folders_are_refused_before_any_work)
{
    struct desk desk = desk_open("shape=[4]");
    struct error error;
    struct outdir *outdir;
    ck_assert(outdir_check(&desk.claim, &error) && !exists("a"));
    ck_assert(!outdir_check(&(struct folder_claim){"job.yaml/out", desk.claim.job}, &error));
    ck_assert_has(error.text, "Not a directory");
    save_text("u.npy", "someone's data");
    ck_assert(!outdir_check(&(struct folder_claim){".", desk.claim.job}, &error));
    ck_assert_has(error.text, "u.npy that this job did not write");
    ck_assert((outdir = outdir_open(&desk.claim, &error)));
    ck_assert(!outdir_check(&desk.claim, &error));
    ck_assert_has(error.text, "another program");
    outdir_close(outdir);
    ck_assert(!exists("a/b") && mkdir("a/b", 0700) == 0);
    save_text("a/b/.gridnode.json", "{\"format\": 3}");
    ck_assert(!outdir_check(&desk.claim, &error));
    ck_assert_has(error.text, "newer version");
    desk_close(&desk);
}

TEST(an_array_has_no_name_until_whole_and_reaches_past_4_gib)
{
    struct desk desk = desk_open("shape=[1100, 2000, 2000]");
    const struct job *job = desk.claim.job;
    struct error error;
    struct outdir *outdir;
    ck_assert((outdir = outdir_open(&desk.claim, &error)));
    struct array_file file = {outdir_folder(outdir), job, array_whole_view(job, 0), folder_name("u", ".npy")};
    uint8_t cells[] = {1, 2, 3, 4}, found[2];
    ck_assert(
        array_file_take(&file, &(struct patch){0, {{1099, 1998, 1998}, {1100, 2000, 2000}}, cells}, &error));
    ck_assert(!exists("a/b/u.npy"));
    ck_assert(array_file_publish(&file, &error));
    int fd = open("a/b/u.npy", O_RDONLY);
    off_t end = lseek(fd, 0, SEEK_END);
    ck_assert_int_eq(end, NPY_HEADER_BYTES + 4400000000);
    ck_assert(pread(fd, found, 2, end - 2002) == 2 && found[0] == 1 && found[1] == 2);
    close(fd);
    outdir_close(outdir);
    desk_close(&desk);
}

TEST(histograms_are_set_aside_with_a_monitor_that_has_a_gap)
{
    struct desk desk = desk_open("shape=[4]");
    struct job *job = &desk.file->job;
    job->monitor =
        (struct job_monitor){.every = 1, .arrays = &(struct job_value){"h", .bins = 2}, .arrays_count = 1};
    struct pool pool = {0};
    struct error error;
    struct outdir *outdir = outdir_open(&desk.claim, &error);
    ck_assert(outdir && outdir_take(outdir, &desk.claim, &(struct job_record){0}, &error));
    save_text("a/b/h.npy", "rows");
    ck_assert(outdir_mark_gap(outdir, outputs_list(job, &pool).at, &error));
    ck_assert(outdir_take(outdir, &desk.claim, &(struct job_record){0}, &error));
    ck_assert(exists("a/b/h.npy.old") && !exists("a/b/h.npy"));
    pool_free(&pool);
    outdir_close(outdir);
    desk_close(&desk);
}

TEST(the_index_escapes_names)
{
    struct desk desk = desk_open("shape=[4]");
    struct error error;
    struct outdir *outdir;
    desk.file->job.name = "<a&b\">";
    ck_assert(
        (outdir = outdir_open(&desk.claim, &error)) &&
        xdmf_write(&(struct times){.folder = outdir_folder(outdir), .job = desk.claim.job}, 1, true, &error));
    ck_assert_has(load_text("a/b/<a&b\">.xdmf"), "Name=\"&#60;a&#38;b&#34;&#62;\"");
    outdir_close(outdir);
    desk_close(&desk);
}

TEST(a_picture_shows_the_middle_slice_with_its_first_row_on_top)
{
    struct desk desk = desk_open("shape=[3, 2, 4]");
    uint8_t cells[24] = {[0] = 200, [8] = 10}, pixels[256 * 128 * 3];
    struct picture picture = picture_make(desk.claim.job, 0, 100);
    ck_assert(picture_take(&picture, &(struct patch){0, {{0, 0, 0}, {3, 2, 4}}, cells}, NULL));
    ck_assert(picture_scale(&picture).high == 10);
    struct buf *png = picture_png(&picture);
    png_image image = {.version = PNG_IMAGE_VERSION};
    ck_assert(png_image_begin_read_from_memory(&image, png->data, png->size) && image.width == 256 &&
              image.height == 128);
    image.format = PNG_FORMAT_RGB;
    ck_assert(png_image_finish_read(&image, NULL, pixels, 0, NULL));
    struct colour high = picture_colour(1), low = picture_colour(0);
    ck_assert_mem_eq(pixels, &high, 3);
    ck_assert_mem_eq(pixels + sizeof pixels - 3, &low, 3);
    buf_unref(png);
    picture_free(&picture);
    desk_close(&desk);
}

TEST(colours_grow_lighter_with_the_value)
{
    double before = -1;
    for (int n = 0; n <= 32; n++) {
        struct colour colour = picture_colour(n / 32.0);
        double luminance =
            0.2126 * pow(colour.red, 2.2) + 0.7152 * pow(colour.green, 2.2) + 0.0722 * pow(colour.blue, 2.2);
        ck_assert(luminance > before);
        before = luminance;
    }
    ck_assert(picture_level((struct picture_scale){-1e308, 1e308}, 0) == 0.5);
    ck_assert(picture_level((struct picture_scale){0, 1}, INFINITY) == 1);
}
