#include "job/formats/isolation.h"

#include "base/units.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* The time is the processor's, so a slow disk or a busy machine uses none up. */
enum { PATIENCE_S = 5, BUFFERS_PER_PIECE = 6 };
#define SLOWEST_BYTES_PER_S (2 * MIB)
#define SPARE_BYTES GIB
#define MOST_METADATA_BYTES (128 * MIB)

struct answer {
    bool ok;
    struct stored_array array;
    struct error error;
};

static int64_t inherited_bytes;

static int64_t data_bytes(void)
{
    enum { DATA_COLUMN = 5 };
    char line[256] = "", *at = line;
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    bool was_read = read(fd, line, sizeof line - 1) > 0;
    close(fd);
    int64_t pages = 0;
    for (int column = 0; was_read && column <= DATA_COLUMN; column++)
        pages = strtoll(at, &at, 10);
    return pages * sysconf(_SC_PAGESIZE);
}

void isolation_allow(int64_t bytes)
{
    struct itimerval timer = {.it_value.tv_sec = PATIENCE_S + bytes / SLOWEST_BYTES_PER_S};
    setitimer(ITIMER_PROF, &timer, NULL);
    struct rlimit memory;
    getrlimit(RLIMIT_DATA, &memory);
    rlim_t wanted = (rlim_t)(inherited_bytes + SPARE_BYTES + BUFFERS_PER_PIECE * bytes);
    memory.rlim_cur = wanted < memory.rlim_max ? wanted : memory.rlim_max;
    setrlimit(RLIMIT_DATA, &memory);
}

bool isolation_load(const char *library, const struct symbol *symbols, size_t count, struct error *error)
{
    void *handle = dlopen(library, RTLD_NOW), *address = handle;
    for (size_t i = 0; address && i < count; i++) {
        address = dlsym(handle, symbols[i].name);
        memcpy(symbols[i].pointer, &address, sizeof address);
    }
    return address || error_set(error, EXIT_BAD_INPUT,
                                "reading it needs %s (%s); install that, or save the array with numpy.save",
                                library, dlerror());
}

/* The readers refuse what leads to other files by themselves. This is for what they do not know of. */
void isolation_confine(void)
{
    static const char *const refused[] = {"open",    "openat", "openat2",  "creat",         "socket",
                                          "connect", "execve", "execveat", "io_uring_setup"};
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), seccomp_syscall_resolve_name(refused[i]), 0);
    seccomp_load(filter);
    seccomp_release(filter);
}

struct fd_path isolation_path_of(int fd)
{
    struct fd_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

/* Whatever the parent does with these signals, they end this process, and leave no message or core file. */
static void prepare_to_fail(void)
{
    static const int fatal[] = {SIGPROF, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        signal(fatal[i], SIG_DFL);
        sigaddset(&signals, fatal[i]);
    }
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
}

static _Noreturn void serve(array_reader *reader, const struct container_request *request, pid_t parent,
                            int out)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    prepare_to_fail();
    isolation_allow(min64(request->file_bytes, MOST_METADATA_BYTES));
    struct answer answer = {0};
    answer.ok = reader(request, &answer.array, &answer.error);
    _exit(write(out, &answer, sizeof answer) != sizeof answer);
}

static bool receive(int fd, struct answer *answer)
{
    size_t done = 0;
    for (ssize_t got = 1; got > 0 && done < sizeof *answer; done += (size_t)max64(got, 0))
        got = TEMP_FAILURE_RETRY(read(fd, (char *)answer + done, sizeof *answer - done));
    answer->error.text[sizeof answer->error.text - 1] = '\0';
    for (struct stored_axis *axis = answer->array.axes; axis < answer->array.axes + NPY_MAX_AXES; axis++)
        axis->name[sizeof axis->name - 1] = '\0';
    return done == sizeof *answer;
}

static bool explain_end(int status, struct error *error)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (number == SIGKILL)
        return error_set(error, EXIT_BAD_INPUT,
                         "its reader was killed, perhaps for lack of memory; save it in smaller chunks");
    return error_set(error, EXIT_BAD_INPUT, ARRAY_DAMAGED("its library %s"),
                     number == SIGPROF ? "gets nowhere with it" : "crashes on it");
}

static bool cannot_start(int failure, struct error *error)
{
    return error_set(error, EXIT_JOB_FAILED, "cannot start a process to read it: %s", strerror(failure));
}

bool isolation_run(array_reader *reader, const struct container_request *request, struct stored_array *array,
                   struct error *error)
{
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC))
        return cannot_start(errno, error);
    inherited_bytes = data_bytes(); /* in the sandbox, a child cannot read its own entry of /proc */
    pid_t parent = getpid(), child = fork();
    int failure = errno;
    if (!child)
        serve(reader, request, parent, ends[1]);
    close(ends[1]);
    struct answer answer;
    bool has_answered = receive(ends[0], &answer);
    close(ends[0]);
    if (child < 0)
        return cannot_start(failure, error);
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (!has_answered)
        return explain_end(status, error);
    *array = answer.array;
    return answer.ok || error_set(error, EXIT_BAD_INPUT, "%s", answer.error.text);
}
