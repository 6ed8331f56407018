#include "node/desktop/presence.h"

#include "base/units.h"

#include <stdio.h>
#include <strings.h>

#define USUAL_QUIET_US (1500 * MILLISECOND) /* bridges one check that misses the user */
#define FIRST_BACK_OFF_US (10 * SECOND)
#define LONGEST_BACK_OFF_US (10 * MINUTE)
#define WORTHWHILE_SPELL_US (2 * MINUTE) /* a shorter one hardly pays for moving blocks in and out */

enum { FREE_SHORT_SPELLS = 2, MOST_SHORT_SPELLS = 16 };

bool presence_parse_policy(const char *text, enum desktop_policy *policy, int64_t *idle_us,
                           struct error *error)
{
    if (!strcasecmp(text, "logged-out"))
        *policy = DESKTOP_POLICY_LOGGED_OUT;
    else if (!strcasecmp(text, "locked"))
        *policy = DESKTOP_POLICY_LOCKED;
    else if (units_parse_duration(text, idle_us, error) && *idle_us > 0)
        *policy = DESKTOP_POLICY_IDLE;
    else
        return error_set(error, EXIT_BAD_INPUT,
                         "'%s' is not a desktop policy: use logged-out, locked, or an idle time such as 10m",
                         text);
    return true;
}

/* Greeters, cron jobs and what lingers after a logout have sessions too. A remote shell is nobody at the
 * desk, may never go idle, and is often what started this node. A remote desktop does count. */
static bool is_a_person(const struct login_session *session)
{
    bool graphical =
        !strcmp(session->type, "x11") || !strcmp(session->type, "wayland") || !strcmp(session->type, "mir");
    bool user = !session->class[0] || text_after(session->class, "user");
    return user && strcmp(session->state, "closing") != 0 && (graphical || !session->remote);
}

const char *presence_judge(const struct login_session *session, enum desktop_policy policy, int64_t idle_us,
                           int64_t now_us)
{
    if (!is_a_person(session))
        return NULL;
    if (policy == DESKTOP_POLICY_LOGGED_OUT)
        return "someone is logged in";
    bool switched_away = !strcmp(session->state, "online");
    if (session->locked || switched_away)
        return NULL;
    if (policy == DESKTOP_POLICY_LOCKED)
        return "someone's screen is not locked";
    /* logind goes by the terminal's last keystroke, and a desktop that was started from there sends it none.
     */
    if (!strcmp(session->type, "tty"))
        return "someone is logged in at a text console, whose idleness cannot be trusted";
    if (!session->idle)
        return "someone's session is in use, or does not report idleness";
    if (session->idle_since_us <= 0 || now_us - session->idle_since_us < idle_us)
        return "someone's session has not been idle for long enough";
    return NULL;
}

static int64_t quiet_needed_us(const struct presence *presence)
{
    if (presence->short_spells <= FREE_SHORT_SPELLS)
        return USUAL_QUIET_US;
    return min64(FIRST_BACK_OFF_US << (presence->short_spells - FREE_SHORT_SPELLS - 1), LONGEST_BACK_OFF_US);
}

struct desktop_state presence_update(struct presence *presence, const char *busy_reason, int64_t now_us)
{
    struct desktop_state state = {.present = true};
    int64_t elapsed_us = now_us - presence->since_us;
    if (busy_reason) {
        if (presence->phase == PRESENCE_LENT)
            presence->short_spells = elapsed_us < WORTHWHILE_SPELL_US
                                         ? (int)min64(presence->short_spells + 1, MOST_SHORT_SPELLS)
                                         : 0;
        presence->phase = PRESENCE_AWAY;
        presence->since_us = now_us;
        snprintf(state.reason, sizeof state.reason, "%s", busy_reason);
    } else if (presence->phase == PRESENCE_AWAY && elapsed_us < quiet_needed_us(presence)) {
        if (presence->short_spells <= FREE_SHORT_SPELLS)
            snprintf(state.reason, sizeof state.reason, "someone has just left");
        else
            snprintf(state.reason, sizeof state.reason, "someone keeps coming back: waiting for %s of quiet",
                     units_duration(quiet_needed_us(presence)).text);
    } else {
        if (presence->phase != PRESENCE_LENT)
            presence->since_us = now_us;
        presence->phase = PRESENCE_LENT;
        state = (struct desktop_state){.reason = "nobody is using this machine"};
    }
    return state;
}
