#include "client/probe_file.h"

#include "client/partial.h"
#include "field/npy.h"
#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/sendfile.h>
#include <unistd.h>

struct probe_file {
    const struct folder *folder;
    const struct job_probe *probe;
    const struct job_field *field;
    struct file_name name, hidden; /* the hidden file has the samples with no header */
    int fd;
    int64_t numbers, sample_bytes, samples;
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

/* A job whose steps were raised carries on from its published array. */
static bool adopt_published(const struct probe_file *file)
{
    int published = openat(file->folder->fd, file->name.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (published < 0)
        return true;
    bool ok =
        copy_bytes(file->fd, published, NPY_HEADER_BYTES, lseek(published, 0, SEEK_END) - NPY_HEADER_BYTES);
    close(published);
    return ok;
}

struct probe_file *probe_file_open(const struct folder *folder, const struct job *job,
                                   const struct job_probe *probe, struct error *error)
{
    struct probe_file *file = mem_zeroed(1, sizeof *file);
    *file = (struct probe_file){folder, probe, &job->fields[probe->field], folder_name(probe->name, ".npy")};
    file->hidden = partial_name(file->name.text, PARTIAL_GROWING);
    file->numbers = (int64_t)(probe->points_count / 3) * file->field->components;
    file->sample_bytes = file->numbers * type_bytes(file->field->type);
    file->sample = mem_zeroed((size_t)file->sample_bytes + 1, 1);
    file->fd = openat(folder->fd, file->hidden.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (file->fd < 0 || (lseek(file->fd, 0, SEEK_END) == 0 && !adopt_published(file))) {
        folder_fail(folder, file->name.text, error);
        probe_file_close(file);
        return NULL;
    }
    file->samples = lseek(file->fd, 0, SEEK_END) / max64(file->sample_bytes, 1);
    return file;
}

void probe_file_close(struct probe_file *file)
{
    if (!file)
        return;
    files_close(file->fd);
    free(file->sample);
    free(file);
}

int64_t probe_file_reach(const struct probe_file *file)
{
    return file->samples * file->probe->every;
}

bool probe_file_add(struct probe_file *file, int64_t step, const double **numbers, struct error *error)
{
    if (step % file->probe->every)
        return true;
    int64_t type = file->field->type, bytes = type_bytes(type), index = step / file->probe->every;
    for (; file->samples <= index; file->samples++) {
        for (int64_t n = 0; n < file->numbers; n++) {
            double value = file->samples == index ? (*numbers)[n] : NAN;
            type_store(type, type_holds(type, value) ? value : 0, file->sample + n * bytes);
        }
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

bool probe_file_publish(struct probe_file *file, int64_t step, bool is_final, struct error *error)
{
    int64_t samples = min64(file->samples, step / file->probe->every + 1);
    int64_t shape[] = {samples, (int64_t)(file->probe->points_count / 3), file->field->components};
    if (!samples)
        return true;
    char header[NPY_HEADER_BYTES];
    npy_format_header(file->field->type, shape, file->field->has_components ? 3 : 2, header);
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
