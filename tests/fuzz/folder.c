/* An output folder, whatever has become of its files, is refused with a cause or can be carried on, started
 * from and read as a series. The input is what `tail -n +1 FILES` prints: each file after a line with its
 * name.
 */
#include "fuzz.h"

#include "job/parse/file.h"
#include "os/files.h"
#include "output/last_row.h"
#include "output/monitor_file.h"
#include "output/outdir.h"
#include "output/probe_file.h"
#include "output/written.h"
#include "output/xdmf.h"

#include <fcntl.h>

#define BEFORE_NAME "\n==> "
#define AFTER_NAME " <==\n"
/* The kept inputs are this job's results, and count as those only while its numbers stay the same. */
#define JOB                                                                                            \
    "{name: m, shape: [2], steps: 12, time: t, scalars: {t: 0}, totals: {mass: sum}, fields: {u: {}}," \
    " monitor: {every: 2, until: t > 9, values: {heat: sum, rows: {op: sum, bins: 2}}},"               \
    " output: {every: {time: 2}, probes: {ear: {field: u, points: [[1]]}}},"                           \
    " source: 'STAGE(update) { NEXT(u) += 1 + MONITOR(heat); REDUCE(mass, u(0)); }"                    \
    " STAGE(control) { NEXT(t) = t + 1; } STAGE(monitor) { REDUCE(heat, u(0)); REDUCE(rows, I, u(0)); }'}"

static void unpack(const char *folder, const char *at, const char *end, struct pool *pool)
{
    for (const char *content; (content = memmem(at, (size_t)(end - at), AFTER_NAME, strlen(AFTER_NAME)));) {
        const char *name = memrchr(at, ' ', (size_t)(content - at));
        name = name ? pool_format(pool, "%.*s", (int)(content - name - 1), name + 1) : "";
        content += strlen(AFTER_NAME);
        at = memmem(content, (size_t)(end - content), BEFORE_NAME, strlen(BEFORE_NAME));
        at = at ? at : end;
        if (strchr(name, '/'))
            continue;
        int fd = open(pool_format(pool, "%s/%s", folder, name), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        files_write(fd, content, (size_t)(at - content));
        files_close(fd);
    }
}

static struct job_file *read_job(const char *const *settings, size_t count)
{
    struct error error = {0};
    struct fuzz_file job = fuzz_file_of_text(JOB);
    struct job_file *file = job_file_read(job.path, settings, count, &error);
    assert(file || (error.code == EXIT_BAD_INPUT && *error.text));
    close(job.fd);
    return file;
}

static void read_as_input(const char *folder, struct pool *pool)
{
    const char *start = pool_format(pool, "start=%s", folder);
    const char *series[] = {"steps=1", pool_format(pool, "fields.v.series=%s/u", folder)};
    job_file_free(read_job(&start, 1));
    job_file_free(read_job(series, COUNT_OF(series)));
    struct error error = {0};
    if (!last_row_read(pool_format(pool, "%s/" FOLDER_MONITOR, folder), pool, &(struct last_row){0}, &error))
        assert(*error.text);
}

static bool carry_on(struct outdir *outdir, const struct job *job, struct pool *pool, struct error *error)
{
    const struct folder *folder = outdir_folder(outdir);
    struct outputs outputs = outputs_list(job, pool);
    bool ok = true;
    vec_each (output, &outputs) {
        int64_t from = outdir_output_from(outdir, job, output);
        if (output->kind == OUTPUT_PROBE) {
            struct probe_file *probe = probe_file_open(folder, job, &job->probes[output->index], from, error);
            ok &= probe && probe_file_publish(probe, false, error);
            probe_file_close(probe);
        } else if (output->kind == OUTPUT_MONITOR) {
            struct monitor_file *monitor = monitor_file_open(folder, job, from, error);
            ok &= monitor != NULL;
            monitor_file_close(monitor);
        }
    }
    struct times times;
    times_read(&times, folder, job);
    ok = ok && outdir_begin_end(outdir, job, job->steps, error) && times_tidy(&times, job->steps, error) &&
         xdmf_write(&times, job->steps, true, error);
    times_free(&times);
    struct written written = {folder};
    written_read(&written);
    written_free(&written);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[] = "/dev/shm/folder-XXXXXX"; /* where syncing costs nothing */
    bool was_made = mkdtemp(folder);
    assert(was_made);
    struct pool pool = {0};
    struct error error = {0};
    unpack(folder, (const char *)data, (const char *)data + size, &pool);
    read_as_input(folder, &pool);
    struct job_file *file = read_job(NULL, 0);
    const struct folder_claim claim = {folder, &file->job};
    struct outdir *outdir = outdir_open(&claim, &error);
    bool ok = outdir && outdir_take(outdir, &claim, &(struct job_record){.dataset = 1}, &error) &&
              carry_on(outdir, &file->job, &pool, &error);
    assert(ok || *error.text);
    outdir_close(outdir);
    job_file_free(file);
    files_remove_tree(folder);
    pool_free(&pool);
    return 0;
}
