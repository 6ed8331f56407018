/* The decisions behind stepping aside for a desktop's user, free of I/O: which sessions mean that someone
 * is here, and how long to stay away once they have gone. */
#pragma once

#include "base/error.h"

/* When a desktop may be used. Each also allows what those below it allow. */
enum desktop_policy { DESKTOP_POLICY_IDLE, DESKTOP_POLICY_LOCKED, DESKTOP_POLICY_LOGGED_OUT };

struct desktop_state {
    bool present;
    bool suspending;  /* the machine waits, for a few seconds, for desktop_watch_allow_sleep */
    bool may_doze;    /* logind has refused to keep it awake for the work that it has */
    char reason[128]; /* for people; it names no user */
};

/* As logind describes it. What logind did not say stays zero, which reads as a session in use. */
struct login_session {
    char class[32], type[32], state[32];
    bool remote, locked, idle;
    int64_t idle_since_us; /* on CLOCK_MONOTONIC */
};

/* "logged-out", "locked", or a duration for DESKTOP_POLICY_IDLE. */
bool presence_parse_policy(const char *text, enum desktop_policy *policy, int64_t *idle_us,
                           struct error *error);

/* Why this session keeps the grid away, or NULL if it does not. */
const char *presence_judge(const struct login_session *session, enum desktop_policy policy, int64_t idle_us,
                           int64_t now_us);

/* Starts zeroed. */
struct presence {
    enum { PRESENCE_NEW, PRESENCE_AWAY, PRESENCE_LENT } phase;
    int64_t since_us; /* when the user was last seen, or when lending began */
    int short_spells; /* of lending, in a row */
};

/* `busy_reason` is why the user seems to be here just now, or NULL. The user gets the machine at once; the
 * grid gets it back after a quiet time, which grows while its spells keep being cut short. */
struct desktop_state presence_update(struct presence *presence, const char *busy_reason, int64_t now_us);
