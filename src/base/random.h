/* Seeded random numbers, and hashes that name things. Neither is for secrets.
 * Stored names depend on the hashes, so they must never change. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct random {
    uint64_t state; /* the seed, at first */
};

uint64_t random_next(struct random *random);
/* In [0, bound), for bound > 0. */
int64_t random_below(struct random *random, int64_t bound);
/* In [0, 1). */
double random_unit(struct random *random);

uint64_t hash_pair(uint64_t a, uint64_t b);
uint64_t hash_bytes(const void *data, size_t size);
uint64_t hash_text(const char *text);
