/* The signals that ask a node to leave. A batch system or systemd may send them to all of its processes. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* SIGUSR1, SIGUSR2 and SIGXCPU, which warn of an end that is near. They may repeat, and SIGTERM may follow.
 */
sigset_t signals_warnings(void);
/* Those, and SIGTERM, SIGINT and SIGHUP. */
sigset_t signals_to_leave(void);
bool signals_is_warning(int number);
/* Takes one of these blocked signals, waiting so long for it. Returns whether there was one. */
bool signals_take(const sigset_t *signals, int64_t wait_us);
