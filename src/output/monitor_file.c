#include "output/monitor_file.h"

#include "cli/csv_rows.h"
#include "job/outputs.h"
#include "os/files.h"
#include "output/bin_file.h"

#include <fcntl.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_PENDING_BYTES = 1 << 20 };

struct monitor_file {
    const struct folder *folder;
    const struct job *job;
    int fd;
    int64_t size, next_step;
    bool has_new_rows;
    VEC(char) pending;
    VEC(struct bin_file) arrays;
};

static void append(struct monitor_file *file, const char *text)
{
    for (; *text; text++)
        vec_push(&file->pending, *text);
}

static void append_name(struct monitor_file *file, const char *name)
{
    char *cell = csv_rows_text(name);
    append(file, ",");
    append(file, cell);
    free(cell);
}

static void append_header(struct monitor_file *file)
{
    const struct job *job = file->job;
    append(file, "step");
    for (size_t c = 0; c < job_column_count(job); c++)
        append_name(file, job_column_name(job, c));
    append(file, "\n");
}

/* As few digits as read back exactly. */
static void append_number(struct monitor_file *file, double value)
{
    char text[32] = ",nan";
    for (int digits = DBL_DIG; !isnan(value) && digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, ",%.*g", digits, value);
        if (strtod(text + 1, NULL) == value)
            break;
    }
    append(file, text);
}

/* Past the last step if there is none. */
static int64_t first_due(const struct job *job, int64_t from)
{
    int64_t regular = divide_up(from, job->monitor.every) * job->monitor.every;
    return from <= job->steps ? min64(regular, job->steps) : from;
}

static bool meets_until(const struct job *job, int64_t step, const char *line)
{
    double *columns = mem_zeroed(job_column_count(job), sizeof *columns);
    size_t count = 0;
    while (count < job_column_count(job) && (line = strchr(line, ',')))
        columns[count++] = strtod(++line, NULL);
    bool is_met = count == job_column_count(job) && job_until_is_met(job, step, columns);
    free(columns);
    return is_met;
}

static void scan_rows(FILE *stream, const struct job *job, bool finds_from, struct monitor_scan *scan)
{
    char *line = NULL, *end;
    size_t room = 0;
    int64_t every = job->monitor.every;
    ssize_t length;
    while (scan->is_sound && (length = getline(&line, &room, stream)) > 0 && line[length - 1] == '\n') {
        int64_t step = clamp64(strtoll(line, &end, 10), -1, JOB_MAX_STEPS);
        int64_t regular = divide_up(max64(scan->reach, scan->from), every) * every;
        bool is_extra = step >= scan->from && step < regular && ungetc(getc(stream), stream) == EOF;
        if (finds_from && step != regular && !is_extra)
            scan->from = step + (step % every != 0);
        scan->is_sound = end > line && step >= scan->reach &&
                         (finds_from || step < scan->from || step == regular || is_extra);
        if (is_extra && step != job->steps)
            break;
        if (job->monitor.has_until && step % every == 0 && meets_until(job, step, line))
            scan->until_met_at = min64(scan->until_met_at, step);
        scan->size += length;
        scan->rows++;
        scan->reach = step + 1;
    }
    free(line);
}

struct monitor_scan monitor_file_scan(const struct folder *folder, const struct job *job, int64_t from)
{
    struct monitor_scan scan = {
        .is_sound = true, .from = max64(from, job->start.step), .until_met_at = NEVER};
    struct monitor_file header = {.job = job};
    append_header(&header);
    char *found = mem_zeroed(header.pending.count, 1);
    FILE *stream = folder_read(folder, FOLDER_MONITOR);
    if (stream) {
        size_t length = fread(found, 1, header.pending.count, stream);
        scan.is_sound = memcmp(found, header.pending.at, length) == 0;
        scan.size = (int64_t)length;
        scan_rows(stream, job, from < 0, &scan);
        fclose(stream);
    }
    free(found);
    vec_free(&header.pending);
    for (size_t n = 0; n < job->monitor.arrays_count; n++)
        scan.is_sound &= bin_file_has(folder, &job->monitor.arrays[n], scan.rows);
    scan.size = scan.reach ? scan.size : 0;
    scan.next_step = first_due(job, max64(scan.reach, scan.from));
    return scan;
}

int64_t monitor_file_last_step(const struct folder *folder)
{
    FILE *stream = folder_read(folder, FOLDER_MONITOR);
    char *line = NULL, *end;
    size_t room = 0;
    int64_t last = -1;
    while (stream && getline(&line, &room, stream) > 0) {
        int64_t step = strtoll(line, &end, 10);
        last = end > line && strchr(end, '\n') ? max64(last, step) : last;
    }
    if (stream)
        fclose(stream);
    free(line);
    return last;
}

struct monitor_file *monitor_file_open(const struct folder *folder, const struct job *job, int64_t from,
                                       struct error *error)
{
    struct monitor_scan scan = monitor_file_scan(folder, job, from);
    struct monitor_file *file = mem_zeroed(1, sizeof *file);
    *file = (struct monitor_file){
        .folder = folder,
        .job = job,
        .fd = openat(folder->fd, FOLDER_MONITOR, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666),
        .size = scan.size,
        .next_step = scan.next_step};
    if (!scan.size)
        append_header(file);
    bool ok =
        (file->fd >= 0 && ftruncate(file->fd, file->size) == 0) || folder_fail(folder, FOLDER_MONITOR, error);
    for (size_t n = 0; ok && n < job->monitor.arrays_count; n++) {
        vec_push(&file->arrays, (struct bin_file){0});
        ok = bin_file_open(vec_last(&file->arrays), folder, &job->monitor.arrays[n], scan.rows, error);
    }
    if (ok)
        return file;
    monitor_file_close(file);
    return NULL;
}

void monitor_file_close(struct monitor_file *file)
{
    if (!file)
        return;
    /* An empty file would count as a result, and keep a corrected job out of the folder. */
    if (file->fd >= 0 && !file->size)
        unlinkat(file->folder->fd, FOLDER_MONITOR, 0);
    files_close(file->fd);
    vec_each (array, &file->arrays)
        bin_file_close(array);
    vec_free(&file->arrays);
    vec_free(&file->pending);
    free(file);
}

int64_t monitor_file_reach(const struct monitor_file *file)
{
    return file->next_step;
}

bool monitor_file_add(struct monitor_file *file, const struct row *row, struct error *error)
{
    if (row->step < file->next_step || row->step != first_due(file->job, row->step))
        return true;
    const double *bins = row->bins;
    vec_each (array, &file->arrays) {
        if (!bin_file_add(array, bins, error))
            return false;
        bins += array->bins;
    }
    char step[24];
    snprintf(step, sizeof step, "%" PRId64, row->step);
    append(file, step);
    for (size_t c = 0; c < row->columns_count; c++)
        append_number(file, row->columns[c]);
    append(file, "\n");
    file->next_step = first_due(file->job, row->step + 1);
    file->has_new_rows = true;
    return file->pending.count < MOST_PENDING_BYTES || monitor_file_flush(file, error);
}

bool monitor_file_flush(struct monitor_file *file, struct error *error)
{
    if (!file->has_new_rows)
        return true;
    vec_each (array, &file->arrays)
        if (!bin_file_flush(array, error))
            return false;
    if (!files_write_at(file->fd, file->pending.at, file->pending.count, file->size) ||
        fdatasync(file->fd) != 0) {
        folder_fail(file->folder, FOLDER_MONITOR, error);
        if (ftruncate(file->fd, file->size) != 0)
            error_format_prefix(error, "the last row may be torn");
        return false;
    }
    file->size += (int64_t)file->pending.count;
    file->pending.count = 0;
    file->has_new_rows = false;
    return true;
}
