/* Simulated time: a queue of calls, made in the order of their times, and then of their entry. */
#pragma once

#include "base/units.h"

typedef void agenda_call(void *subject, int64_t detail);

struct appointment {
    int64_t at, serial;
    agenda_call *call;
    void *subject;
    int64_t detail;
};

struct agenda {
    int64_t now;
    int64_t serial;
    VEC(struct appointment) heap;
};

/* A call cannot be withdrawn: its subject must outlive it, and tell a stale one by the detail. */
void agenda_after(struct agenda *agenda, int64_t delay_us, agenda_call *call, void *subject, int64_t detail);
/* Makes the next call. If none is due by `limit`, time moves on to that and the result is false. */
bool agenda_step(struct agenda *agenda, int64_t limit);
void agenda_free(struct agenda *agenda);
