/* Takes the place of logind.c in a build without libsystemd, where no struct logind can exist. */
#include "node/desktop/logind.h"

struct logind *logind_new(enum desktop_policy policy, int64_t idle_us, struct error *error)
{
    (void)policy;
    (void)idle_us;
    error_format(
        error, EXIT_BAD_INPUT,
        "--desktop needs libsystemd, which this build lacks: install libsystemd-dev and build again, "
        "or use --busy-when");
    return NULL;
}

struct logind_status logind_check(struct logind *logind)
{
    (void)logind;
    return (struct logind_status){.busy_reason = "this build cannot ask logind"};
}

bool logind_keep_awake(struct logind *logind, bool is_wanted)
{
    (void)logind;
    return !is_wanted;
}

void logind_allow_sleep(struct logind *logind)
{
    (void)logind;
}

void logind_free(struct logind *logind)
{
    (void)logind;
}
