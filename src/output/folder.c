#include "output/folder.h"

#include "base/random.h"
#include "cli/plain.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { STEP_DIGITS = 8, LONGEST_STEM = 200, CHECKSUM_PIECE_BYTES = 1 << 16 };

struct file_name folder_name(const char *name, const char *suffix)
{
    char *stem = plain_line(*name ? name : "_");
    size_t length = strnlen(stem, LONGEST_STEM);
    while ((stem[length] & 0xc0) == 0x80)
        length--;
    for (size_t i = 0; i < length; i++)
        if (strchr("/\\*:", stem[i]) || (i == 0 && strchr(".- ", stem[i])))
            stem[i] = '_';
    struct file_name safe;
    snprintf(safe.text, sizeof safe.text, "%.*s%s", (int)length, stem, suffix);
    free(stem);
    return safe;
}

struct file_name folder_step_name(const char *name, int64_t step)
{
    char suffix[32];
    snprintf(suffix, sizeof suffix, ".%0*" PRId64 ".npy", STEP_DIGITS, step);
    return folder_name(name, suffix);
}

int64_t folder_parse_name(const char *name, struct file_name *pattern)
{
    const char *ending = strrchr(name, '.');
    const char *dot = ending ? memrchr(name, '.', (size_t)(ending - name)) : NULL;
    size_t digits = dot ? strspn(dot + 1, "0123456789") : 0;
    if (digits < STEP_DIGITS || strcmp(dot + 1 + digits, ".npy") != 0) {
        snprintf(pattern->text, sizeof pattern->text, "%s", name);
        return -1;
    }
    snprintf(pattern->text, sizeof pattern->text, "%.*s.*.npy", (int)(dot - name), name);
    return strtoll(dot + 1, NULL, 10);
}

void folder_list(const struct folder *folder, name_list *names)
{
    struct dirent **entries;
    int count = scandirat(folder->fd, ".", &entries, NULL, NULL);
    for (int i = 0; i < count; i++) {
        struct file_name name;
        snprintf(name.text, sizeof name.text, "%s", entries[i]->d_name);
        vec_push(names, name);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

bool folder_has(const struct folder *folder, const char *name)
{
    return faccessat(folder->fd, name, F_OK, 0) == 0;
}

bool folder_fail(const struct folder *folder, const char *name, struct error *error)
{
    return error_set(error, EXIT_JOB_FAILED,
                     "cannot write %s/%s: %s; the results wait on the grid, so put that right and run the "
                     "command again, without --restart",
                     folder->path, name, strerror(errno));
}

static bool has_any(const struct folder *folder, const path_list *paths, const char *suffix)
{
    bool has = false;
    for (size_t i = 0; !has && i < paths->count; i++) {
        char *aside = mem_format("%s%s", paths->at[i], suffix);
        has = faccessat(folder->fd, aside, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
        free(aside);
    }
    return has;
}

bool folder_set_aside(const struct folder *folder, const path_list *paths, struct error *error)
{
    char suffix[32] = ".old";
    for (int n = 2; has_any(folder, paths, suffix); n++)
        snprintf(suffix, sizeof suffix, ".old.%d", n);
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++) {
        char *aside = mem_format("%s%s", paths->at[i], suffix);
        ok = renameat(folder->fd, paths->at[i], folder->fd, aside) == 0 || errno == ENOENT ||
             folder_fail(folder, aside, error);
        free(aside);
    }
    return ok;
}

bool folder_delete(const struct folder *folder, const char *name, struct error *error)
{
    return unlinkat(folder->fd, name, 0) == 0 || errno == ENOENT || folder_fail(folder, name, error);
}

/* Not every file system can; the files themselves are on disk already. */
void folder_sync(const struct folder *folder)
{
    fsync(folder->fd);
}

FILE *folder_read(const struct folder *folder, const char *name)
{
    int fd = openat(folder->fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? NULL : fdopen(fd, "r");
}

json_t *folder_read_json(const struct folder *folder, const char *name)
{
    FILE *file = folder_read(folder, name);
    json_t *json = file ? json_loadf(file, 0, NULL) : NULL;
    if (file)
        fclose(file);
    return json;
}

struct checksum folder_checksum(const struct folder *folder, const char *name, int64_t bytes)
{
    struct checksum sum = {0};
    FILE *file = folder_read(folder, name);
    if (!file)
        return sum;
    char piece[CHECKSUM_PIECE_BYTES];
    for (size_t got; (got = fread(piece, 1, (size_t)min64(bytes - sum.bytes, sizeof piece), file));) {
        sum.hash = hash_pair(sum.hash, hash_bytes(piece, got));
        sum.bytes += (int64_t)got;
    }
    fclose(file);
    return sum;
}
