/* Runs the --busy-when command once a second, one at a time, without ever waiting for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Starts zeroed but for `command`, which it owns. */
struct busy_test {
    char *command;
    bool answered;           /* whether `busy_reason` means anything yet */
    const char *busy_reason; /* why the user counts as here, or NULL */
    pid_t pid;               /* of the run under way, or 0 */
    bool killed;
    int64_t next_run_us, deadline_us;
};

/* Returns when to call it again. */
int64_t busy_test_advance(struct busy_test *test, int64_t now_us);
/* Ends the run under way. */
void busy_test_free(struct busy_test *test);
