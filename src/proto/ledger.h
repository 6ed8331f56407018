/* What the queue keeps beside the jobs, and how clients ask about it. Times that end in _ms are on the wall
 * clock, since they must mean the same after a power cut. */
#pragma once

#include "base/codec.h"
#include "base/units.h"

enum { LEDGER_MOST_SHARES = 1000000, LEDGER_NO_LIMIT = -1 };
/* The longest window or turn. */
#define LEDGER_LONGEST_RULE_US (3650 * DAY)
/* Far off, yet safe to turn into microseconds and add up. */
#define LEDGER_LATEST_MS (NEVER / 4 / MILLISECOND)

// clang-format off
#define RESERVATION_FIELDS(X) \
    X(1, ID, token) /* random; it names the reservation, and is the same in each repeat of the request */ \
    X(2, INT, id)   /* the user's alias */ \
    X(3, TEXT, owner) \
    X(4, INT, cores) \
    X(5, INT, from_ms) \
    X(6, INT, until_ms) \
    X(7, BOOL, cancelled)
CODEC_STRUCT(reservation, RESERVATION_FIELDS);

#define ACCOUNT_FIELDS(X) \
    X(1, TEXT, owner) \
    X(2, INT, shares) /* 0 stands for the default, 1 */ \
    X(3, INT, shares_set_ms) \
    X(4, INT, newest) /* these two are a fairshare_account */ \
    X(5, REALS, used) \
    X(210, INT, most_cores) /* the owner's own limit, or LEDGER_NO_LIMIT; 0 stands for that of the rules */ \
    X(211, INT, most_cores_set_ms)
CODEC_STRUCT(account, ACCOUNT_FIELDS);

#define QUEUE_RULES_FIELDS(X) \
    X(1, INT, set_ms) \
    X(2, INT, policy) /* a backfill_policy */ \
    X(3, INT, window_us) \
    X(210, INT, most_cores) /* that one owner may hold at a time; 0 for no limit */ \
    X(211, INT, longest_reservation_us) /* likewise */ \
    X(4, INT, turn_us)
CODEC_STRUCT(queue_rules, QUEUE_RULES_FIELDS);

/* A device that has computed wrongly. No job uses it until the bar is lifted. */
#define BAR_FIELDS(X) \
    X(1, TEXT, node)  /* by name, which outlasts a restart */ \
    X(6, ID, identity) /* of the device, which holds when the numbers shift */ \
    X(2, INT, device) /* as --list-devices numbered it */ \
    X(3, INT, set_ms) /* of two copies, the later counts */ \
    X(4, BOOL, is_lifted) \
    X(5, INT, job_id) /* in which it was caught */
CODEC_STRUCT(bar, BAR_FIELDS);

#define QUEUE_LEDGER_FIELDS(X) \
    X(1, INT, stamp) /* rises with each of the users' commands */ \
    X(2, ONE, rules, queue_rules) \
    X(3, LIST, accounts, account) \
    X(4, LIST, reservations, reservation) \
    X(5, INT, last_id) \
    X(6, LIST, bars, bar)
CODEC_STRUCT(queue_ledger, QUEUE_LEDGER_FIELDS);

/* For the root. What is zero is left as it is, so an empty one only asks. Answered by `queue_report`. */
#define QUEUE_REQUEST_FIELDS(X) \
    X(1, ID, tag) \
    X(2, ONE, reserve, reservation) \
    X(3, INT, cancel) \
    X(4, BOOL, sets_policy) \
    X(210, BOOL, sets_most_cores) X(211, BOOL, sets_longest_reservation) \
    X(5, ONE, rules, queue_rules) \
    X(6, LIST, shares, account) \
    X(212, LIST, limits, account) \
    X(220, TEXT, user) /* the client's login name */
CODEC_STRUCT(queue_request, QUEUE_REQUEST_FIELDS);

#define STANDING_FIELDS(X) \
    X(1, TEXT, owner) X(2, INT, shares) X(3, REAL, target) X(4, REAL, share) X(5, REAL, core_seconds) \
    X(210, INT, most_cores) /* 0 for no limit */
CODEC_STRUCT(standing, STANDING_FIELDS);

#define QUEUE_REPORT_FIELDS(X) \
    X(1, ID, tag) \
    X(2, ONE, rules, queue_rules) \
    X(3, LIST, standings, standing) \
    X(4, LIST, reservations, reservation) \
    X(5, ONE, subject, reservation) /* made or cancelled */ \
    X(6, INT, earliest_ms)          /* if it was refused, and some time would fit */ \
    X(7, INT, endangered)           /* if it was refused for the deadline of this job */
CODEC_STRUCT(queue_report, QUEUE_REPORT_FIELDS);

/* What a node expects of itself, and asks. Zero where it has no forecast. */
#define AVAILABILITY_FIELDS(X) \
    X(1, BOOL, is_desktop) \
    X(2, REAL, price)    /* of a core for an hour */ \
    X(3, REAL, slowdown) /* the share of its best speed that other work will take */ \
    X(4, INT, changes_ms) /* when its user will come; or go, if the user is there */ \
    X(5, INT, changes_back_ms)
CODEC_STRUCT(availability, AVAILABILITY_FIELDS);

/* A node's note of its `struct habits`. */
#define HABIT_NOTE_FIELDS(X) X(1, REALS, counts)
CODEC_STRUCT(habit_note, HABIT_NOTE_FIELDS);
// clang-format on
