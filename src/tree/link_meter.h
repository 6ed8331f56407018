/* A link's rate and delay, measured in passing from the packets that it carries anyway.
 * Each packet bears the sender's clock. The least lag seen is the delay plus the offset between the two
 * clocks; what a large packet takes beyond that is its time on the wire. */
#pragma once

#include <stdint.h>

/* A link that carries nothing is measured by a sounding: a packet of one byte, and one of this size. */
enum { LINK_TEST_BYTES = 256 << 10 };

/* All of these start zeroed. */
struct lag {
    int64_t least[2]; /* in this period and the last, so that it follows drift */
    int64_t period;
};

struct throughput {
    double bytes, busy_us; /* older packets fade */
    int64_t free_at;
};

/* Zero where nothing is known. */
struct link_quality {
    double bytes_per_second; /* towards this node */
    int64_t delay_us;        /* one way */
};

void lag_add(struct lag *lag, int64_t sent_at, int64_t now);
int64_t lag_least(const struct lag *lag);
/* `due_at` is when the packet would have come had it been empty. */
void throughput_add(struct throughput *throughput, int64_t bytes, int64_t due_at, int64_t now);
double throughput_rate(const struct throughput *throughput);
