/* Watches, on a thread of its own, whether this machine's owner wants it: through logind, the site's own
 * shell test, or both. Whatever cannot be found out counts as the owner being here. */
#pragma once

#include "node/desktop/presence.h"

struct owner_options {
    bool desktop; /* ask logind */
    enum owner_policy policy;
    int64_t idle_us; /* for OWNER_POLICY_IDLE; 0 means ten minutes */
    /* A shell command, or NULL. The watch reaps its own children, so the process must neither ignore
     * SIGCHLD nor wait for any child but its own. */
    const char *busy_when;
};

struct owner_watch;

/* Copies the options. The owner counts as present until the first check is in. */
struct owner_watch *owner_watch_start(const struct owner_options *options, struct error *error);
/* Readable from a change of state until the next owner_watch_read. */
int owner_watch_fd(const struct owner_watch *watch);
/* Never waits for a check. */
struct owner_state owner_watch_read(struct owner_watch *watch);
/* Call it when the state says `suspending` and the node holds no work. Otherwise it does nothing. */
void owner_watch_allow_sleep(struct owner_watch *watch);
/* Accepts NULL. Takes up to two seconds if logind is not answering. */
void owner_watch_stop(struct owner_watch *watch);
