/* What this node expects of its own machine, from its history: how much of its speed other work will leave,
 * and when its user will come and go. */
#pragma once

#include "predict/ensemble.h"
#include "predict/habits.h"
#include "proto/outbox.h"

/* Starts zeroed, but for the price and whether it is a desktop. */
struct availability_model {
    struct availability availability;
    struct habits habits;
    struct ensemble slowdowns;
    uint64_t spec_hash;
    double best_weight; /* on that spec */
    int64_t sample_at;
    bool is_away;
};

void availability_model_recall(struct availability_model *model, struct buf *note);
/* The device report is that of the node's first device while it computes, else NULL. Returns whether the
 * availability has changed. */
bool availability_model_advance(struct availability_model *model, struct outbox *out, bool is_away,
                                const struct device_report *device_report);
