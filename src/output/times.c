#include "output/times.h"

#include "field/ranges.h"
#include "os/files.h"
#include "output/partial.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define HEADER "step,time\n"
#define ROW "%" PRId64 ",%.17g\n"

static void remember(struct times *times, int64_t step, double time)
{
    map_put(&times->by_step, (uint64_t)step + 1, pool_copy(&times->pool, &time, 1, sizeof time));
}

void times_read(struct times *times, const struct folder *folder, const struct job *job)
{
    *times = (struct times){.folder = folder, .job = job};
    FILE *stream = job->clock ? folder_read(folder, FOLDER_TIMES) : NULL;
    if (!stream)
        return;
    for (char line[128], *end; fgets(line, sizeof line, stream) && strchr(line, '\n');) {
        int64_t step = clamp64(strtoll(line, &end, 10), 0, JOB_MAX_STEPS);
        if (end > line && *end == ',')
            remember(times, step, strtod(end + 1, NULL));
        times->size += (int64_t)strlen(line);
    }
    fclose(stream);
}

void times_free(struct times *times)
{
    map_free(&times->by_step);
    pool_free(&times->pool);
}

bool times_add(struct times *times, int64_t step, double time, struct error *error)
{
    if (times_find(times, step, &(double){0}))
        return true;
    char *row = mem_format("%s" ROW, times->size ? "" : HEADER, step, time);
    int fd = openat(times->folder->fd, FOLDER_TIMES, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    bool ok = (fd >= 0 && !ftruncate(fd, times->size) && files_write_at(fd, row, strlen(row), times->size) &&
               !fdatasync(fd)) ||
              folder_fail(times->folder, FOLDER_TIMES, error);
    if (ok) {
        times->size += (int64_t)strlen(row);
        remember(times, step, time);
    }
    files_close(fd);
    free(row);
    return ok;
}

static range_set steps_with_files(const struct folder *folder)
{
    name_list names = {0};
    range_set steps = {0};
    folder_list(folder, &names);
    vec_each (name, &names) {
        int64_t step = folder_parse_name(name->text, &(struct file_name){0});
        if (step >= 0 && step <= JOB_MAX_STEPS)
            range_set_add(&steps, (struct range){step, step + 1});
    }
    vec_free(&names);
    return steps;
}

bool times_tidy(struct times *times, int64_t last_step, struct error *error)
{
    if (!times->job->clock)
        return true;
    range_set steps = steps_with_files(times->folder);
    range_set_add(&steps, (struct range){last_step, last_step + 1});
    char *text = NULL;
    size_t size = 0;
    FILE *stream = mem_stream(&text, &size);
    fputs(HEADER, stream);
    double time;
    vec_each (range, &steps)
        for (int64_t step = range->begin; step < range->end; step++)
            if (times_find(times, step, &time))
                fprintf(stream, ROW, step, time);
    fclose(stream);
    bool ok = partial_write_whole(times->folder, FOLDER_TIMES, text, size, error);
    free(text);
    vec_free(&steps);
    times_free(times);
    times_read(times, times->folder, times->job);
    return ok;
}

bool times_find(const struct times *times, int64_t step, double *time)
{
    const struct job *job = times->job;
    const double *kept = map_get(&times->by_step, (uint64_t)step + 1);
    *time = kept ? *kept : (double)step * (job->step_time > 0 ? job->step_time : 1);
    return kept || !job->clock;
}
