/* Watches, on a thread of its own, whether this machine's user wants it: through logind, the administrator's
 * shell test, or both. Whatever cannot be found out counts as the user being here. */
#pragma once

#include "node/desktop/presence.h"

struct desktop_options {
    bool desktop; /* ask logind */
    enum desktop_policy policy;
    int64_t idle_us; /* for DESKTOP_POLICY_IDLE; 0 means ten minutes */
    /* A shell command, or NULL. The watch reaps its own children, so the process must neither ignore
     * SIGCHLD nor wait for any child but its own. */
    const char *busy_when;
};

struct desktop_watch;

/* Copies the options. The user counts as present until the first check is in. */
struct desktop_watch *desktop_watch_start(const struct desktop_options *options, struct error *error);
/* Readable from a change of state until the next desktop_watch_read. */
int desktop_watch_fd(const struct desktop_watch *watch);
/* Never waits for a check. */
struct desktop_state desktop_watch_read(struct desktop_watch *watch);
/* Call it when the state says `suspending` and the node holds no work. Otherwise it does nothing. */
void desktop_watch_allow_sleep(struct desktop_watch *watch);
/* While the node has work and the machine is lent, the watch keeps it from suspending, if logind allows. */
void desktop_watch_set_working(struct desktop_watch *watch, bool is_working);
/* Accepts NULL. Takes up to two seconds if logind is not answering. */
void desktop_watch_stop(struct desktop_watch *watch);
