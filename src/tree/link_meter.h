/* Measures a link. Each packet bears the sender's clock, and the least lag seen is the delay plus the offset
 * between the two clocks. The rate shows in the gaps within a train of large packets. */
#pragma once

#include <stdint.h>

/* A shaper may let the first few through at once, and a busy machine may take some late. The middle gap is
 * safe from both. */
enum { TRAIN_PACKETS = 9 };
/* A long train would block a slow link for so long that its node seems lost, so a short one goes first. */
enum { SHORT_TRAIN_PACKET_BYTES = 8 << 10, LONG_TRAIN_PACKET_BYTES = 128 << 10 };
#define LONG_TRAIN_LEAST_BYTES_A_SECOND 1e6

/* Both start zeroed. */
struct lag {
    int64_t least[2]; /* in this period and the last, so that it follows drift */
    int64_t period;
};

struct train {
    int64_t came_at[TRAIN_PACKETS];
    int64_t count;
};

void lag_add(struct lag *lag, int64_t sent_at, int64_t now);
int64_t lag_least(const struct lag *lag);
/* Returns bytes a second after the last packet, and on the way if the train is slow; else 0. */
double train_add(struct train *train, int64_t number, int64_t packet_bytes, int64_t now);
