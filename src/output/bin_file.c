#include "output/bin_file.h"

#include "field/npy.h"
#include "os/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static int64_t size_with(int64_t bins, int64_t rows)
{
    return NPY_HEADER_BYTES + rows * bins * (int64_t)sizeof(double);
}

bool bin_file_has(const struct folder *folder, const struct job_value *array, int64_t rows)
{
    struct stat status;
    return !rows || (!fstatat(folder->fd, folder_name(array->name, ".npy").text, &status, 0) &&
                     status.st_size >= size_with(array->bins, rows));
}

static bool write_header(const struct bin_file *file, struct error *error)
{
    char header[NPY_HEADER_BYTES];
    npy_format_header(TYPE_F64, (int64_t[]){file->rows, file->bins}, 2, header);
    return files_write_at(file->fd, header, sizeof header, 0) ||
           folder_fail(file->folder, file->name.text, error);
}

bool bin_file_open(struct bin_file *file, const struct folder *folder, const struct job_value *array,
                   int64_t rows, struct error *error)
{
    *file = (struct bin_file){
        .folder = folder, .name = folder_name(array->name, ".npy"), .bins = array->bins, .rows = rows};
    file->fd = openat(folder->fd, file->name.text, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (file->fd < 0)
        return folder_fail(folder, file->name.text, error);
    return write_header(file, error) &&
           (!ftruncate(file->fd, size_with(file->bins, rows)) || folder_fail(folder, file->name.text, error));
}

void bin_file_close(struct bin_file *file)
{
    if (file->fd >= 0 && !file->rows)
        unlinkat(file->folder->fd, file->name.text, 0);
    files_close(file->fd);
}

bool bin_file_add(struct bin_file *file, const double *row, struct error *error)
{
    return files_write_at(file->fd, row, (size_t)file->bins * sizeof *row,
                          size_with(file->bins, file->rows++)) ||
           folder_fail(file->folder, file->name.text, error);
}

bool bin_file_flush(struct bin_file *file, struct error *error)
{
    return write_header(file, error) &&
           (!fdatasync(file->fd) || folder_fail(file->folder, file->name.text, error));
}
