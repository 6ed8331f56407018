#include "output/times.h"

#include "os/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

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
    char *row = mem_format("%s%" PRId64 ",%.17g\n", times->size ? "" : "step,time\n", step, time);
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

bool times_find(const struct times *times, int64_t step, double *time)
{
    const struct job *job = times->job;
    const double *kept = map_get(&times->by_step, (uint64_t)step + 1);
    *time = kept ? *kept : (double)step * (job->step_time > 0 ? job->step_time : 1);
    return kept || !job->clock;
}
