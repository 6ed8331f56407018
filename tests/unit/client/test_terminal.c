/* The programs on a pseudo-terminal. */
#include "expect.h"

#include <pty.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct terminal {
    pid_t pid;
    int fd;
    char shown[1 << 20];
    size_t length;
};

static struct terminal *terminal_start(const char *variable, const char *const argv[])
{
    struct terminal *terminal = mem_zeroed(1, sizeof *terminal);
    const char *program = getenv(variable);
    ck_assert_msg(program, "set %s, as `meson test` does", variable);
    setenv("TERM", "xterm-256color", true);
    unsetenv("LINES");
    unsetenv("COLUMNS");
    terminal->pid = forkpty(&terminal->fd, NULL, NULL, &(struct winsize){24, 80});
    if (terminal->pid == 0) {
        signal(SIGINT, SIG_DFL); /* a test run in the background inherits it ignored */
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL); /* a profiler blocks SIGWINCH */
        execv(program, (char *const *)argv);
        _exit(EXIT_FAILURE);
    }
    ck_assert_int_gt(terminal->pid, 0);
    return terminal;
}

/* Returns false once the program has closed the terminal. */
static bool read_more(struct terminal *terminal)
{
    ssize_t got =
        read(terminal->fd, terminal->shown + terminal->length, sizeof terminal->shown - terminal->length - 1);
    terminal->length += got > 0 ? (size_t)got : 0;
    return got > 0;
}

static void await_text(struct terminal *terminal, const char *text)
{
    while (!strstr(terminal->shown, text))
        ck_assert_msg(read_more(terminal), "the program ended before it showed '%s'", text);
}

static void type(const struct terminal *terminal, const char *keys)
{
    ck_assert_int_eq(write(terminal->fd, keys, strlen(keys)), (ssize_t)strlen(keys));
}

static int terminal_end(struct terminal *terminal)
{
    int status = 0;
    while (read_more(terminal))
        continue;
    ck_assert(waitpid(terminal->pid, &status, 0) == terminal->pid && WIFEXITED(status));
    close(terminal->fd);
    free(terminal);
    return WEXITSTATUS(status);
}

TEST_ROUNDS(the_full_screen_shows_a_thousand_nodes_in_colour_or_in_plain_ascii, 2)
{
    bool is_plain = _i;
    struct mock *mock = mock_start();
    mock->extra_nodes = 1000 - MOCK_MEMBERS;
    run_job(mock, FULL_JOB, NULL);
    setenv("LC_ALL", is_plain ? "C" : "C.UTF-8", true);
    setenv("NO_COLOR", is_plain ? "1" : "", true);
    struct terminal *terminal =
        terminal_start("GRIDTOP", (const char *[]){"gridtop", mock->addresses[1].text, NULL});
    await_text(terminal, "1000 nodes");
    type(terminal, "e");
    await_text(terminal, "step 23:");
    type(terminal, "*");
    await_text(terminal, "+363");
    ck_assert(!strstr(terminal->shown, "ADDRESS"));
    ioctl(terminal->fd, TIOCSWINSZ, &(struct winsize){40, 140});
    await_text(terminal, "ADDRESS");
    ck_assert((strstr(terminal->shown, "\033[48;5;") == NULL) == is_plain);
    ck_assert((strpbrk(terminal->shown, "\xe2\xc3") == NULL) == is_plain);
    type(terminal, "q");
    ck_assert_int_eq(terminal_end(terminal), EXIT_DONE);
    mock_stop(mock);
}

TEST(a_waiting_submit_draws_a_bar_and_detaches_on_ctrl_c)
{
    struct mock *mock = mock_start();
    mock->hold_at = 12;
    save_text("job.yaml", FULL_JOB);
    struct terminal *terminal =
        terminal_start("GRIDCTL", (const char *[]){"gridctl", "submit", "job.yaml", "--wait", "--grid",
                                                   mock->addresses[0].text, NULL});
    await_text(terminal, "[##########----------]  52% drift: step 12 of 23, 8.8 G cells/s, 58s left");
    type(terminal, "\003");
    await_text(terminal, "gridctl fetch 7");
    ck_assert_int_eq(terminal_end(terminal), EXIT_INTERRUPTED);
    ck_assert_int_eq(mock->state, JOB_RUNNING);
    mock_stop(mock);
}
