#include "base/random.h"

#include <string.h>
#include <xxhash.h>

#define GOLDEN_GAMMA 0x9e3779b97f4a7c15ULL

/* SplitMix64's finaliser. */
static uint64_t mix(uint64_t x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

uint64_t random_next(struct random *random)
{
    return mix(random->state += GOLDEN_GAMMA);
}

int64_t random_below(struct random *random, int64_t bound)
{
    return (int64_t)(random_next(random) % (uint64_t)bound);
}

double random_unit(struct random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

uint64_t hash_pair(uint64_t a, uint64_t b)
{
    return mix(mix(a + GOLDEN_GAMMA) + b);
}

uint64_t hash_bytes(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}
