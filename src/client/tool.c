#include "client/tool.h"

#include "cli/console.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

bool tool_read_key(const char *given, struct key *key, struct error *error)
{
    char *path = key_path(given);
    bool ok = key_read(path, key, error);
    free(path);
    return ok;
}

struct contact *tool_connect(const char *grid, const char *key_file, struct error *error)
{
    struct key key;
    return tool_read_key(key_file, &key, error) ? contact_open(grid, &key, error) : NULL;
}

static void on_interrupt(int number)
{
    (void)number;
    _exit(EXIT_INTERRUPTED);
}

void tool_exit_on_interrupt(void)
{
    signal(SIGINT, on_interrupt);
}

int tool_interrupt_fd(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        /* A blocked signal is queued even if it is ignored, which would defeat nohup. */
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, numbers[i]);
    }
    int fd = signalfd(-1, &set, SFD_CLOEXEC);
    if (fd >= 0)
        sigprocmask(SIG_BLOCK, &set, NULL);
    return fd;
}

int tool_flush_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_DONE;
    struct error error;
    error_format(&error, EXIT_JOB_FAILED, "cannot write to standard output: %s", strerror(errno));
    return console_fail(&error);
}
