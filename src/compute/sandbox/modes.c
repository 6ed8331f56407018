/* Changes modes for a confined command, whose calls seccomp holds meanwhile. A file is opened first and
 * judged by its descriptor, so the command cannot swap it for another in between. */
#include "compute/sandbox/sandbox.h"
#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <seccomp.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_path(int process, uint64_t address, char path[PATH_MAX])
{
    int memory = openat(process, "mem", O_RDONLY | O_CLOEXEC);
    ssize_t count = pread(memory, path, PATH_MAX, (off_t)address);
    files_close(memory);
    errno = EFAULT;
    return count > 0 && memchr(path, '\0', (size_t)count);
}

/* `process` is the caller's folder in /proc. Sets errno on failure. */
static int open_target(int process, const struct seccomp_data *call, struct pool *pool)
{
    bool has_path = call->nr != SCMP_SYS(fchmod), has_descriptor = call->nr != SCMP_SYS(chmod);
    int descriptor = has_descriptor ? (int)call->args[0] : AT_FDCWD;
    const char *base = descriptor == AT_FDCWD ? "cwd" : pool_format(pool, "fd/%d", descriptor);
    char path[PATH_MAX] = "";
    if (has_path && !read_path(process, call->args[has_descriptor], path))
        return -1;
    const char *of_self = text_after(path, "/proc/self/"); /* glibc's way not to follow a link */
    return openat(process,
                  !has_path                ? base
                  : of_self                ? of_self
                  : *path == '/' || !*path ? path
                                           : pool_format(pool, "%s/%s", base, path),
                  O_PATH | O_CLOEXEC);
}

/* Returns an errno. */
static int change_mode(int listener, const struct seccomp_notif *request, const char *folder,
                       struct pool *pool)
{
    int process = open(pool_format(pool, "/proc/%u", request->pid), O_PATH | O_CLOEXEC);
    int target = process >= 0 && !seccomp_notify_id_valid(listener, request->id)
                     ? open_target(process, &request->data, pool)
                     : -1;
    int failure = target < 0 ? errno : EPERM;
    const char *link = pool_format(pool, "/proc/self/fd/%d", target);
    mode_t mode = request->data.args[request->data.nr == SCMP_SYS(fchmodat) ? 2 : 1] & ACCESSPERMS;
    char place[PATH_MAX] = "";
    if (target >= 0 && readlink(link, place, sizeof place - 1) > 0 &&
        text_after(place, pool_format(pool, "%s/", folder)))
        failure = chmod(link, mode) ? errno : 0;
    files_close(target);
    files_close(process);
    return failure;
}

void sandbox_answer_chmod(int listener, const char *folder)
{
    struct pool pool = {0};
    struct seccomp_notif *request;
    struct seccomp_notif_resp *response;
    if (seccomp_notify_alloc(&request, &response))
        return;
    if (!seccomp_notify_receive(listener, request)) {
        response->id = request->id;
        response->error = -change_mode(listener, request, folder, &pool);
        seccomp_notify_respond(listener, response);
    }
    seccomp_notify_free(request, response);
    pool_free(&pool);
}
