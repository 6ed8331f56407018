#include "output/probe_file.h"

#include "field/npy.h"
#include "job/spread.h"
#include "os/files.h"
#include "output/partial.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

struct probe_file {
    const struct folder *folder;
    const struct job_probe *probe;
    const struct job_field *field;
    struct file_name name, hidden; /* the hidden file has the samples with no header */
    int fd;
    int64_t first; /* the step of its first sample, over `every` */
    int64_t type, from, numbers, sample_bytes, samples;
    uint8_t *sample;
    bool is_dirty;
};

/* Appends at the position of `to`. */
static bool copy_bytes(int to, int from, off_t offset, int64_t size)
{
    for (off_t end = offset + size; offset < end;) {
        ssize_t copied = sendfile(to, from, &offset, (size_t)(end - offset));
        if (copied == 0)
            errno = EIO;
        if (copied <= 0 && errno != EINTR)
            return false;
    }
    return true;
}

static int64_t count_samples(const struct probe_file *file, const char *name, int64_t header_bytes)
{
    struct stat status;
    if (fstatat(file->folder->fd, name, &status, 0) != 0)
        return 0;
    return max64(status.st_size - header_bytes, 0) / max64(file->sample_bytes, 1);
}

static struct probe_file describe(const struct folder *folder, const struct job *job,
                                  const struct job_probe *probe, int64_t from)
{
    const struct job_field *field = &job->fields[probe->field];
    struct probe_file file = {.folder = folder,
                              .probe = probe,
                              .field = field,
                              .name = folder_name(probe->name, ".npy"),
                              .first = divide_up(job->start.step, probe->every),
                              .type = from > job->start.step && !type_is_float(field->type) ? TYPE_F64
                                                                                            : field->type,
                              .from = from,
                              .numbers = probe_positions(probe, job) * field->components};
    file.hidden = partial_name(file.name.text, PARTIAL_GROWING);
    file.sample_bytes = file.numbers * type_bytes(file.type);
    file.samples = max64(count_samples(&file, file.hidden.text, 0),
                         count_samples(&file, file.name.text, NPY_HEADER_BYTES));
    return file;
}

int64_t probe_file_last_step(const struct folder *folder, const struct job *job,
                             const struct job_probe *probe, int64_t from)
{
    struct probe_file file = describe(folder, job, probe, from);
    int64_t last = (file.first + file.samples - 1) * probe->every;
    return last < from || !file.samples ? -1 : last;
}

static void format_header(const struct probe_file *file, int64_t samples, char header[NPY_HEADER_BYTES])
{
    int64_t shape[] = {samples, file->numbers / file->field->components, file->field->components};
    npy_format_header(file->type, shape, file->field->has_components ? 3 : 2, header);
}

bool probe_file_is_sound(const struct folder *folder, const struct job *job, const struct job_probe *probe,
                         int64_t from)
{
    struct probe_file file = describe(folder, job, probe, from);
    FILE *stream = folder_read(folder, file.name.text);
    if (!stream)
        return true;
    char found[NPY_HEADER_BYTES], wanted[NPY_HEADER_BYTES];
    format_header(&file, count_samples(&file, file.name.text, NPY_HEADER_BYTES), wanted);
    bool is_sound = fread(found, sizeof found, 1, stream) && !memcmp(found, wanted, sizeof found);
    fclose(stream);
    return is_sound;
}

/* A job whose steps were raised carries on from its published array. */
static bool adopt_published(const struct probe_file *file)
{
    int published = openat(file->folder->fd, file->name.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool ok = published >= 0 &&
              copy_bytes(file->fd, published, NPY_HEADER_BYTES, file->samples * file->sample_bytes);
    files_close(published);
    return ok;
}

struct probe_file *probe_file_open(const struct folder *folder, const struct job *job,
                                   const struct job_probe *probe, int64_t from, struct error *error)
{
    struct probe_file *file = mem_zeroed(1, sizeof *file);
    *file = describe(folder, job, probe, from);
    file->sample = mem_zeroed((size_t)file->sample_bytes + 1, 1);
    file->fd = openat(folder->fd, file->hidden.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (file->fd < 0 ||
        (count_samples(file, file->hidden.text, 0) < file->samples && !adopt_published(file))) {
        folder_fail(folder, file->name.text, error);
        probe_file_close(file);
        return NULL;
    }
    return file;
}

void probe_file_close(struct probe_file *file)
{
    if (!file)
        return;
    if (!file->samples)
        unlinkat(file->folder->fd, file->hidden.text, 0);
    files_close(file->fd);
    free(file->sample);
    free(file);
}

int64_t probe_file_reach(const struct probe_file *file)
{
    return max64((file->first + file->samples) * file->probe->every, file->from);
}

bool probe_file_add(struct probe_file *file, int64_t step, const double **numbers, struct error *error)
{
    if (step % file->probe->every)
        return true;
    int64_t bytes = type_bytes(file->type), index = step / file->probe->every - file->first;
    bool takes_it = step >= file->from && (index == file->samples || type_is_float(file->type));
    for (; takes_it && file->samples <= index; file->samples++) {
        for (int64_t n = 0; n < file->numbers; n++)
            type_store(file->type, file->samples == index ? (*numbers)[n] : NAN, file->sample + n * bytes);
        if (!files_write_at(file->fd, file->sample, (size_t)file->sample_bytes,
                            file->samples * file->sample_bytes))
            return folder_fail(file->folder, file->name.text, error);
        file->is_dirty = true;
    }
    *numbers += file->numbers;
    return true;
}

bool probe_file_flush(struct probe_file *file, struct error *error)
{
    bool ok =
        !file->is_dirty || fdatasync(file->fd) == 0 || folder_fail(file->folder, file->name.text, error);
    file->is_dirty = false;
    return ok;
}

bool probe_file_publish(struct probe_file *file, bool is_final, struct error *error)
{
    int64_t samples = file->samples;
    if (!samples)
        return true;
    char header[NPY_HEADER_BYTES];
    format_header(file, samples, header);
    struct partial partial;
    bool ok = partial_open(&partial, file->folder, file->name.text, error) &&
              partial_write(&partial, header, sizeof header, 0, error);
    if (ok && (lseek(partial.fd, 0, SEEK_END) < 0 ||
               !copy_bytes(partial.fd, file->fd, 0, samples * file->sample_bytes)))
        ok = folder_fail(file->folder, file->name.text, error);
    ok = ok && partial_publish(&partial, error);
    partial_discard(&partial);
    if (ok && is_final)
        unlinkat(file->folder->fd, file->hidden.text, 0);
    return ok;
}
