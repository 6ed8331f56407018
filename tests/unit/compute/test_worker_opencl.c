/* The real engine and driver inside the sandbox, from an empty cache, so that the driver must run its linker.
 */
#include "handle.h"

#include "job/parse/file.h"
#include "job/plan.h"

#include <linux/landlock.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CELLS = 64 };

static struct pool pool;

static struct worker_options private_options(void)
{
    unsetenv("GRID_KERNEL_CACHE");
    return (struct worker_options){
        .cache_dir = pool_text(&pool, scratch_file("cache").path), .threads = 1, .cpu_share = 1};
}

/* The prelude goes in after the job file's own checks, as it could in a spec from a peer. */
static struct buf *spec_with(const char *prelude)
{
    scratch_write("job.yaml", pool_format(&pool,
                                          "shape: [%d]\nsteps: 1\nfields: {u: {value: 2}}\n"
                                          "source: 'STAGE(update) { NEXT(u) = u(0) + I; }'\n",
                                          CELLS));
    struct error error;
    struct job_file *file = job_file_read(scratch_file("job.yaml").path, NULL, 0, &error);
    ck_assert_msg(file, "%s", error.text);
    file->job.source = pool_format(&pool, "%s\n%s", prelude, file->job.source);
    struct buf *spec = codec_encode(&job_codec, &file->job);
    job_file_free(file);
    return spec;
}

static void command(struct worker *worker, struct work work, struct buf *bulk, struct buf **answer)
{
    handle_send(worker, work, bulk);
    const struct work_done *done = handle_answer(worker, answer);
    ck_assert_msg(!done->fault, "%s", done->text);
}

TEST(a_confined_worker_compiles_and_computes)
{
    struct worker_options options = private_options();
    struct device *devices;
    size_t count;
    struct error error;
    ck_assert_msg(one_shot_list_devices(&options, &pool, &devices, &count, &error), "%s", error.text);
    ck_assert_msg(count, "no OpenCL device");
    struct worker *worker = worker_start(&options, devices, &error);
    struct range block = {0, 1};
    struct buf *answer;
    command(worker, (struct work){.op = WORK_LOAD}, spec_with(""), NULL);
    command(worker, (struct work){.op = WORK_OWN, .blocks = block}, NULL, NULL);
    command(worker, (struct work){.op = WORK_INIT, .blocks = block}, NULL, NULL);
    command(worker, (struct work){.op = WORK_INNER, .steps = 1}, NULL, NULL);
    command(worker, (struct work){.op = WORK_OUTER, .steps = 1}, NULL, NULL);
    command(worker,
            (struct work){.op = WORK_EXPORT,
                          .series = SERIES_STATE,
                          .blocks = block,
                          .answer_bytes = CELLS * sizeof(float)},
            NULL, &answer);
    worker_stop(worker);
    for (int i = 0; i < CELLS; i++)
        ck_assert_float_eq(((const float *)answer->data)[i], (float)(2 + i));
    buf_unref(answer);
}

TEST(having_no_driver_is_no_error)
{
    struct worker_options options = private_options();
    struct device *devices;
    size_t count;
    struct error error;
    ck_assert(files_make_folder(scratch_file("vendors").path));
    setenv("OCL_ICD_VENDORS", scratch_file("vendors").path, 1);
    ck_assert(one_shot_list_devices(&options, &pool, &devices, &count, &error) && !count);
}

TEST(the_compiler_cannot_quote_a_private_file)
{
    struct worker_options options = private_options();
    scratch_write("private", "#error a_private_word\n");
    struct buf *spec = spec_with(pool_format(&pool, "#include \"%s\"", scratch_file("private").path));
    struct check_result result;
    struct error error;
    ck_assert(!one_shot_check(&options, spec, -1, &pool, &result, &error));
    bool confined = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) > 0;
    ck_assert_msg(confined == !strstr(error.text, "a_private_word"), "%s", error.text);
    ck_assert_msg(!confined || strstr(error.text, "Permission denied"), "%s", error.text);
    buf_unref(spec);
}
