#include "os/clock.h"

#include "base/units.h"

#include <errno.h>
#include <time.h>

int64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

void clock_pause(int64_t us)
{
    struct timespec left = {us / SECOND, us % SECOND * 1000};
    while (nanosleep(&left, &left) && errno == EINTR)
        continue;
}
