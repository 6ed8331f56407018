/* gridctl and gridtop as users run them. Their paths come from the build, in the environment. */
#include "expect.h"

#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs a line of words whose first names a variable. Its output lands in the files "said" and "logged". */
PRINTF_LIKE(1, 2) static int run(const char *format, ...)
{
    char line[256], *argv[16] = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *rest = line, **word = argv; rest; word++)
        *word = strsep(&rest, " ");
    char *program = getenv(line);
    ck_assert_msg(program, "set %s, as `meson test` does", line);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "said", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "logged", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t pid;
    int status;
    argv[0] = program;
    ck_assert(posix_spawn(&pid, program, &files, NULL, argv, environ) == 0 &&
              waitpid(pid, &status, 0) == pid);
    posix_spawn_file_actions_destroy(&files);
    ck_assert(WIFEXITED(status));
    return WEXITSTATUS(status);
}

TEST(gridctl_takes_a_job_through_its_life)
{
    struct mock *mock = mock_start();
    const char *grid = mock->addresses[1].text;
    save_text("job.yaml", FULL_JOB);
    mock->hold_at = 5;
    ck_assert_int_eq(run("GRIDCTL submit job.yaml --grid %s", grid), 0);
    ck_assert_str_eq(load_text("said"), "7\n");
    mock->laters = 2;
    ck_assert_int_eq(run("GRIDCTL --grid %s pause 7 --json", grid), 0);
    ck_assert_has(load_text("said"), "\"state\": \"paused\"");
    ck_assert_int_eq(run("GRIDCTL jobs --grid %s", grid), 0);
    ck_assert_has(load_text("said"), "drift ada   paused");
    ck_assert_int_eq(run("GRIDCTL fetch 7 --now --grid %s", grid), 0);
    ck_assert(exists("drift.out/u.00000005.npy") && exists("drift.out/pair.npy") &&
              !exists("drift.out/u.npy"));
    mock->hold_at = 0;
    ck_assert_int_eq(run("GRIDCTL resume 7 --grid %s", grid), 0);
    ck_assert_int_eq(run("GRIDCTL fetch 7 --output out --grid %s", grid), 0);
    expect_full_results(23);
    ck_assert_int_eq(run("GRIDCTL cancel 7 --grid %s", grid), 0);
    ck_assert_int_eq(run("GRIDCTL fetch 7 --output out --grid %s", grid), 1);
    ck_assert_has(load_text("logged"), "cancelled");
    ck_assert_int_eq(run("GRIDCTL forget 7 --grid %s", grid), 0);
    ck_assert_int_eq(run("GRIDCTL jobs --json --grid %s", grid), 0);
    ck_assert_str_eq(load_text("said"), "[]\n");
    ck_assert_int_eq(run("GRIDCTL drain n0 --grid %s", mock->addresses[0].text), 0);
    mock_stop(mock);
}

TEST(check_compiles_a_job_and_estimates_its_memory)
{
    struct mock *mock = mock_start();
    save_text("job.yaml", "{shape: [10, 10], steps: 1, fields: {u: {}}, kernel: k.cl}");
    save_text("k.cl", "STAGE(update) { NEXT(u) = u(3,0); }");
    ck_assert_int_eq(run("GRIDCTL check job.yaml --json --set type=f64"), 0);
    ck_assert_has(load_text("said"), "\"checkpoint_bytes\": 800");
    ck_assert_has(load_text("said"), "needs radius 3");
    save_text("k.cl", "\nSTAGE(update) { NEXT(u) = nonesuch; }");
    ck_assert_int_eq(run("GRIDCTL check job.yaml"), 2);
    ck_assert_has(load_text("logged"), "k.cl:2");
    mock_stop(mock);
}

TEST(mistakes_and_missing_grids_get_their_exit_codes)
{
    struct mock *mock = mock_start();
    const char *grid = mock->addresses[0].text;
    struct error error;
    struct key stranger;
    bool created;
    ck_assert_int_eq(run("GRIDCTL sumbit"), 2);
    ck_assert_has(load_text("logged"), "did you mean submit?");
    ck_assert_int_eq(run("GRIDCTL pause x --grid %s", grid), 2);
    ck_assert_int_eq(run("GRIDCTL fetch 8 --grid %s", grid), 2);
    ck_assert_has(load_text("logged"), "no such job");
    ck_assert(key_read_or_create("./other", &stranger, &created, &error));
    ck_assert_int_eq(run("GRIDTOP %s --key other", grid), 3);
    ck_assert_has(load_text("logged"), "refuses our key");
    kill(mock->pids[0], SIGKILL);
    ck_assert_int_eq(run("GRIDTOP %s", grid), 3);
    ck_assert_has(load_text("logged"), "cannot reach a grid");
    mock_stop(mock);
}

TEST(gridtop_prints_the_roots_status_or_else_the_cached_one)
{
    struct mock *mock = mock_start();
    const char *grid = mock->addresses[1].text, *root, *parent;
    mock->stride = 0;
    save_text("job.yaml", FULL_JOB);
    ck_assert_int_eq(run("GRIDCTL submit job.yaml --grid %s", grid), 0);
    ck_assert_int_eq(run("GRIDTOP %s --json", mock->addresses[0].text), 0);
    json_t *status = json_load_file("said", 0, NULL);
    double total, low;
    ck_assert(json_unpack(status, "{ss s[{sn sF} {ss}] s[{sn sn s{sF}}]}", "root", &root, "nodes", "parent",
                          "subtree_weight", &total, "parent", &parent, "jobs", "reason", "checkpoint_step",
                          "eta", "low", &low) == 0);
    ck_assert(strcmp(root, "n0") == 0 && strcmp(parent, "n0") == 0 && total == 6e9 && low == 51);
    json_decref(status);
    kill(mock->pids[0], SIGSTOP);
    ck_assert_int_eq(run("GRIDTOP %s --once", grid), 0);
    const char *text = load_text("said");
    ck_assert_has(text, "the root is silent");
    ck_assert_has(text, "n1 holds drift back");
    ck_assert_has(text, "\\x1b[31m");
    mock_stop(mock);
}
