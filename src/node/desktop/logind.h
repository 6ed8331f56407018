/* Asks logind, over the system bus, about sessions, power and a coming suspend, and holds the locks that
 * delay or block a suspend. It polls, because logind does not signal every change. */
#pragma once

#include "node/desktop/presence.h"

struct logind;

struct logind_status {
    const char *busy_reason; /* why the user counts as here, or NULL; lasts until the next check */
    bool suspending;
};

/* Fails only in a build without libsystemd. A bus that is down counts as the user being here, and is tried
 * again. */
struct logind *logind_new(enum desktop_policy policy, int64_t idle_us, struct error *error);
/* Blocks for two seconds at most. */
struct logind_status logind_check(struct logind *logind);
/* Takes or drops the lock that blocks a suspend. False if it is wanted and refused; it is asked for again
 * after a minute. Blocks for two seconds at most. */
bool logind_keep_awake(struct logind *logind, bool is_wanted);
/* Drops the lock that delays one. It is taken again after the machine has woken. */
void logind_allow_sleep(struct logind *logind);
/* Accepts NULL. */
void logind_free(struct logind *logind);
