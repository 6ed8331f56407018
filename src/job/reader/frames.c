#include "job/reader/frames.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <strings.h>

static int by_step(const void *a, const void *b)
{
    int64_t first = ((const struct snapshot *)a)->step, second = ((const struct snapshot *)b)->step;
    return (first > second) - (first < second);
}

static bool list_snapshots(struct frames *frames, const char *path, struct pool *pool, struct error *error)
{
    const char *folder = dirname(pool_text(pool, path)), *name = basename(pool_text(pool, path));
    DIR *listing = opendir(folder);
    if (!listing)
        return error_set(error, EXIT_BAD_INPUT, "cannot read %s: %s", folder, strerror(errno));
    VEC(struct snapshot) found = {0};
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *rest = text_after(entry->d_name, name);
        size_t digits = rest && *rest == '.' ? strspn(rest + 1, "0123456789") : 0;
        if (digits && !strcmp(rest + 1 + digits, ".npy"))
            vec_push(&found, (struct snapshot){.path = pool_format(pool, "%s/%s", folder, entry->d_name),
                                               .step = strtoll(rest + 1, NULL, 10)});
    }
    closedir(listing);
    frames->snapshots = pool_copy(pool, found.at, found.count, sizeof *found.at);
    frames->count = (int64_t)found.count;
    qsort(frames->snapshots, found.count, sizeof *found.at, by_step);
    vec_free(&found);
    return frames->count || error_set(error, EXIT_BAD_INPUT,
                                      "there is no file %s, and %s has no snapshots such as %s.00000010.npy; "
                                      "output.every writes those",
                                      path, folder, name);
}

bool frames_names_snapshots(const char *path)
{
    static const char *const endings[] = {".npy", ".npz", ".h5",  ".hdf5", ".hdf",
                                          ".he5", ".nc",  ".nc4", ".cdf",  ".mat"};
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (!strcasecmp(ending, endings[i]))
            return false;
    return true;
}

bool frames_open(struct frames *frames, const char *path, const char *variable, struct pool *pool,
                 struct error *error)
{
    struct stat status;
    bool exists = !stat(path, &status);
    if (exists && S_ISDIR(status.st_mode))
        return error_set(error, EXIT_BAD_INPUT,
                         "%s is a folder; add the name of the field whose snapshots it holds, as in %s/u",
                         path, path);
    if (!exists && !variable && frames_names_snapshots(path))
        return list_snapshots(frames, path, pool, error);
    if (!input_open_variable(&frames->file, path, variable, error))
        return false;
    const struct npy_header *header = &frames->file.header;
    frames->count = header->axes > 1 && header->count ? header->shape[0] : 0;
    if (!frames->count)
        return error_set(
            error, EXIT_BAD_INPUT,
            "%s has the shape %s, and a series needs a first axis for its frames, before the field's own",
            frames->file.name, input_shape_text(header->shape, header->axes).text);
    return !header->fortran || error_set(error, EXIT_BAD_INPUT,
                                         "%s is in Fortran order, which scatters each frame over the whole "
                                         "file; save np.ascontiguousarray(a) instead",
                                         path);
}

void frames_close(struct frames *frames)
{
    input_close(&frames->file);
}

static bool open_snapshot(struct frames *frames, int64_t frame, struct error *error)
{
    struct snapshot *snapshot = &frames->snapshots[frame];
    if (frames->file.path && frames->open == frame)
        return true;
    input_close(&frames->file);
    if (!input_open(&frames->file, snapshot->path, error))
        return false;
    frames->open = frame;
    if (!snapshot->stamp)
        snapshot->stamp = input_stamp(&frames->file.opened);
    return snapshot->stamp == input_stamp(&frames->file.opened) || input_refuse_change(&frames->file, error);
}

bool frames_get(struct frames *frames, int64_t frame, struct job_input *input, struct error *error)
{
    frame = frames->is_reversed ? frames->count - 1 - frame : frame;
    if (frames->snapshots && !open_snapshot(frames, frame, error))
        return false;
    *input = frames->file;
    if (frames->snapshots)
        return true;
    struct npy_header *header = &input->header;
    memmove(header->shape, header->shape + 1, (size_t)--header->axes * sizeof *header->shape);
    header->count /= frames->count;
    header->data_offset += frame * header->count * header->dtype.bytes;
    return true;
}
