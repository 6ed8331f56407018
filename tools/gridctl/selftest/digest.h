/* Hashes all that a job gives, in an order that does not depend on its blocks.
 *
 * A job may run on a larger shape than its file's, and still be checked against the file's answer. It must
 * start from a pattern that repeats after DIGEST_PERIOD cells, both shapes must be multiples of that, and its
 * steps must reach no farther. Each cell then has a twin in the file's shape: at the same distance from an
 * edge if it is near one, and else at the same place in the pattern. */
#pragma once

#include "job/plan.h"
#include "proto/worker.h"

#include <sodium.h>

enum { DIGEST_PERIOD = 16, HASH_DIGITS = 16 };
enum part { PART_FIELDS, PART_MONITOR, PART_PROBES, PART_COUNT };
extern const char *const PART_NAMES[PART_COUNT];

/* The first digits of SHA-256, or "none" for a part that the job lacks. */
struct hashes {
    char of[PART_COUNT][HASH_DIGITS + 1];
};

struct digest {
    const struct plan *plan;
    const int64_t *shape;  /* the file's */
    uint8_t *values;       /* each component of each field in turn, in C order */
    bool *is_known;        /* at the first byte of each stretch: up to DIGEST_PERIOD cells of a row */
    int64_t odd_stretches; /* that differ from their twins */
    int64_t first_odd[3];  /* the cell at which the first of those begins */
    crypto_hash_sha256_state monitor, probes;
};

/* It lives in the pool, and keeps both pointers. */
struct digest *digest_start(const struct plan *plan, const int64_t file_shape[3], struct pool *pool);
/* A chunk of the state. */
void digest_add_chunk(struct digest *digest, struct range blocks, const uint8_t *chunk);
/* A sample of the whole field, with its `values`. Give them in the order of their steps. */
void digest_add_sample(struct digest *digest, const struct sample *sample);
struct hashes digest_finish(struct digest *digest);
