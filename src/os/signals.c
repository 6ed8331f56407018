#include "os/signals.h"

#include "base/units.h"

sigset_t signals_warnings(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGUSR2);
    sigaddset(&signals, SIGXCPU);
    return signals;
}

sigset_t signals_to_leave(void)
{
    sigset_t signals = signals_warnings();
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    return signals;
}

bool signals_is_warning(int number)
{
    sigset_t warnings = signals_warnings();
    return sigismember(&warnings, number) > 0;
}

bool signals_take(const sigset_t *signals, int64_t wait_us)
{
    struct timespec wait = {.tv_sec = wait_us / SECOND, .tv_nsec = wait_us % SECOND * 1000};
    return sigtimedwait(signals, NULL, &wait) > 0;
}
