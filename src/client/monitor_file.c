#include "client/monitor_file.h"

#include "client/partial.h"
#include "client/plain.h"
#include "os/files.h"

#include <fcntl.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_PENDING_BYTES = 1 << 20 };

struct monitor_file {
    const struct folder *folder;
    const struct plan *plan;
    FILE *stream; /* only read through; rows are written to its descriptor */
    int64_t size, reach;
    VEC(char) pending;
};

static void append(struct monitor_file *file, const char *text)
{
    for (; *text; text++)
        vec_push(&file->pending, *text);
}

static void append_name(struct monitor_file *file, const char *name)
{
    char *plain = plain_line(name);
    /* A spreadsheet would take a name that starts with one of these for a formula. */
    bool is_formula = strspn(plain, "=+-@") > 0, is_quoted = strpbrk(plain, ",\"");
    append(file, is_quoted ? ",\"" : ",");
    append(file, is_formula ? "'" : "");
    for (const char *at = plain; *at; at++)
        append(file, *at == '"' ? "\"\"" : (char[]){*at, '\0'});
    append(file, is_quoted ? "\"" : "");
    free(plain);
}

static void append_header(struct monitor_file *file)
{
    const struct job *job = file->plan->job;
    append(file, "step");
    for (size_t v = 0; v < job->monitor.values_count; v++)
        append_name(file, job->monitor.values[v].name);
    for (size_t s = 0; s < job->scalars_count; s++)
        append_name(file, job->scalars[s].name);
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

static int64_t first_due(const struct job *job, int64_t from)
{
    int64_t regular = divide_up(from, job->monitor.every) * job->monitor.every;
    return from <= job->steps ? min64(regular, job->steps) : -1;
}

/* Finds where the sound rows end. The pending text is the header, which is dropped if the file has it. */
static void scan(struct monitor_file *file, int64_t due_from)
{
    char *line = NULL;
    size_t room = 0;
    ssize_t length = getline(&line, &room, file->stream);
    if (length > 0 && (size_t)length == file->pending.count &&
        memcmp(line, file->pending.at, (size_t)length) == 0) {
        file->size = length;
        file->pending.count = 0;
    }
    while (file->size && (length = getline(&line, &room, file->stream)) > 0 && line[length - 1] == '\n') {
        char *end;
        int64_t step = strtoll(line, &end, 10);
        /* The row just before `due_from` may be there only because that step was the last. */
        bool is_earlier = step >= file->reach && step < due_from - !plan_monitor_due(file->plan, step);
        if (end == line || !(is_earlier || step == first_due(file->plan->job, max64(file->reach, due_from))))
            break;
        file->size += length;
        file->reach = step + 1;
    }
    free(line);
}

struct monitor_file *monitor_file_open(const struct folder *folder, const struct plan *plan, int64_t due_from,
                                       struct error *error)
{
    struct monitor_file *file = mem_zeroed(1, sizeof *file);
    int fd = openat(folder->fd, FOLDER_MONITOR, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    *file = (struct monitor_file){folder, plan, fd < 0 ? NULL : fdopen(fd, "r")};
    if (file->stream) {
        append_header(file);
        scan(file, due_from);
        if (ftruncate(fd, file->size) == 0)
            return file;
    }
    folder_fail(folder, FOLDER_MONITOR, error);
    monitor_file_close(file);
    return NULL;
}

void monitor_file_close(struct monitor_file *file)
{
    if (!file)
        return;
    if (file->stream)
        fclose(file->stream);
    /* An empty file would count as a result, and keep a corrected job out of the folder. */
    if (file->stream && !file->size)
        unlinkat(file->folder->fd, FOLDER_MONITOR, 0);
    vec_free(&file->pending);
    free(file);
}

int64_t monitor_file_reach(const struct monitor_file *file)
{
    int64_t next = first_due(file->plan->job, file->reach);
    return next < 0 ? file->reach : next;
}

bool monitor_file_add(struct monitor_file *file, const struct row *row, struct error *error)
{
    if (row->step < file->reach || !plan_monitor_due(file->plan, row->step))
        return true;
    char step[24];
    snprintf(step, sizeof step, "%" PRId64, row->step);
    append(file, step);
    for (size_t c = 0; c < row->columns_count; c++)
        append_number(file, row->columns[c]);
    append(file, "\n");
    file->reach = row->step + 1;
    return file->pending.count < MOST_PENDING_BYTES || monitor_file_flush(file, error);
}

bool monitor_file_flush(struct monitor_file *file, struct error *error)
{
    int fd = fileno(file->stream);
    if (!file->pending.count || !file->reach)
        return true;
    if (!files_write_at(fd, file->pending.at, file->pending.count, file->size) || fdatasync(fd) != 0) {
        folder_fail(file->folder, FOLDER_MONITOR, error);
        if (ftruncate(fd, file->size) != 0)
            error_format_prefix(error, "the last row may be torn");
        return false;
    }
    file->size += (int64_t)file->pending.count;
    file->pending.count = 0;
    return true;
}
