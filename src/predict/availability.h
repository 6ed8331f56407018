/* What this node expects of its own machine, from its history: how much of its speed other work will leave,
 * and when its owner will come and go. */
#pragma once

#include "predict/ensemble.h"
#include "predict/habits.h"
#include "proto/outbox.h"

/* Starts zeroed, but for the price and whether it is a desktop. */
struct outlook {
    struct prospect prospect;
    struct habits habits;
    struct ensemble slowdowns;
    uint64_t spec_hash;
    double best_weight; /* on that spec */
    int64_t sample_at;
    bool is_away;
};

void outlook_recall(struct outlook *outlook, struct buf *note);
/* The gauge is that of the node's first device while it computes, else NULL. Returns whether the prospect
 * has changed. */
bool outlook_advance(struct outlook *outlook, struct outbox *out, bool is_away, const struct gauge *gauge);
