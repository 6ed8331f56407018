#include "os/files.h"

#include "base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { TREE_WALK_DESCRIPTORS = 16, MOST_NAME_DIGITS = 18 };

char *files_user_folder(const char *variable, const char *fallback)
{
    const char *base = getenv(variable), *home = getenv("HOME");
    if (base && *base == '/')
        return mem_format("%s/gridnode", base);
    if (!home || !*home) {
        const struct passwd *user = getpwuid(getuid());
        home = user ? user->pw_dir : ".";
    }
    return mem_format("%s/%s/gridnode", home, fallback);
}

static bool make_one_folder(const char *path, mode_t mode)
{
    struct stat status;
    if (!mkdir(path, mode))
        return true;
    int cause = errno;
    if (!stat(path, &status) && S_ISDIR(status.st_mode))
        return true;
    errno = cause == EEXIST ? ENOTDIR : cause;
    return false;
}

static bool make_folders(const char *path, mode_t mode)
{
    if (make_one_folder(path, mode))
        return true;
    if (errno != ENOENT || !*path)
        return false;
    char *part = mem_text(path);
    bool ok = true;
    for (char *slash = strchr(part + 1, '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        ok = make_one_folder(part, mode);
        *slash = '/';
    }
    free(part);
    return ok && make_one_folder(path, mode);
}

bool files_make_folder(const char *path)
{
    return make_folders(path, S_IRWXU);
}

bool files_make_open_folder(const char *path)
{
    return make_folders(path, ACCESSPERMS);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

bool files_remove_tree(const char *path)
{
    return !nftw(path, remove_entry, TREE_WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS) || errno == ENOENT;
}

bool files_is_noexec(const char *path)
{
    struct statvfs volume;
    return !statvfs(path, &volume) && volume.f_flag & ST_NOEXEC;
}

/* NFS has only the one call, FAT only the other. */
bool files_publish(const char *temp, const char *path)
{
    struct stat status;
    if (!link(temp, path))
        return true;
    if (errno != EEXIST)
        return !renameat2(AT_FDCWD, temp, AT_FDCWD, path, RENAME_NOREPLACE);
    /* If NFS lost the answer and asked again, the name that exists is our own. */
    bool is_own = !stat(temp, &status) && status.st_nlink > 1;
    errno = EEXIST;
    return is_own;
}

int64_t files_number_after(const char *name, const char *prefix)
{
    const char *digits = text_after(name, prefix);
    size_t count = digits ? strspn(digits, "0123456789") : 0;
    return count && count <= MOST_NAME_DIGITS && !digits[count] && *digits != '0' ? strtoll(digits, NULL, 10)
                                                                                  : 0;
}

bool files_write(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

bool files_write_at(int fd, const void *data, size_t size, int64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(pwrite(fd, (const char *)data + done, size - done, offset + (int64_t)done));
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

ssize_t files_read(int fd, void *data, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, (char *)data + done, size - done));
        if (count < 0)
            return -1;
        if (!count)
            break;
        done += (size_t)count;
    }
    return (ssize_t)done;
}

void files_close(int fd)
{
    int cause = errno;
    if (fd >= 0)
        close(fd);
    errno = cause;
}
