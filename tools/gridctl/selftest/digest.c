#include "gridctl/selftest/digest.h"

const char *const PART_NAMES[PART_COUNT] = {"fields", "monitor", "probes"};

static int64_t state_bytes(const struct digest *digest)
{
    return digest->shape[0] * digest->shape[1] * digest->shape[2] * digest->plan->state.cell_bytes;
}

struct digest *digest_start(const struct plan *plan, const int64_t file_shape[3], struct pool *pool)
{
    struct digest *digest = pool_alloc(pool, 1, sizeof *digest);
    *digest = (struct digest){.plan = plan, .shape = file_shape};
    digest->values = pool_alloc(pool, (size_t)state_bytes(digest), 1);
    digest->is_known = pool_alloc(pool, (size_t)state_bytes(digest), sizeof(bool));
    crypto_hash_sha256_init(&digest->monitor);
    crypto_hash_sha256_init(&digest->probes);
    return digest;
}

static int64_t twin_of(const struct digest *digest, int axis, int64_t at)
{
    int64_t length = digest->plan->layout.shape[axis], added = length - digest->shape[axis];
    if (!added || at < DIGEST_PERIOD)
        return at;
    return at >= length - DIGEST_PERIOD ? at - added : DIGEST_PERIOD + at % DIGEST_PERIOD;
}

/* The array of this component begins so many bytes into the values. Returns where the row ends. */
static const uint8_t *add_row(struct digest *digest, int64_t array, int64_t size, const int64_t first[3],
                              int64_t end, const uint8_t *bytes)
{
    int64_t row = twin_of(digest, 0, first[0]) * digest->shape[1] + twin_of(digest, 1, first[1]);
    for (int64_t k = first[2], next; k < end; k = next) {
        next = min64(next_multiple(k, DIGEST_PERIOD), end);
        int64_t place = array + (row * digest->shape[2] + twin_of(digest, 2, k)) * size;
        size_t length = (size_t)((next - k) * size);
        if (!digest->is_known[place])
            memcpy(digest->values + place, bytes, length);
        else if (memcmp(digest->values + place, bytes, length) != 0 && !digest->odd_stretches++)
            memcpy(digest->first_odd, (int64_t[]){first[0], first[1], k}, sizeof digest->first_odd);
        digest->is_known[place] = true;
        bytes += length;
    }
    return bytes;
}

void digest_add_chunk(struct digest *digest, struct range blocks, const uint8_t *chunk)
{
    const struct plan *plan = digest->plan;
    int64_t cells = digest->shape[0] * digest->shape[1] * digest->shape[2];
    chunk += plan->state.head_bytes;
    for (int64_t block = blocks.begin; block < blocks.end; block++) {
        struct box box = layout_block(&plan->layout, block);
        int64_t array = 0;
        for (size_t f = 0; f < plan->job->fields_count; f++) {
            int64_t size = type_bytes(plan->job->fields[f].type);
            for (int64_t q = 0; q < plan->job->fields[f].components; q++, array += cells * size)
                for (int64_t i = box.low[0]; i < box.high[0]; i++)
                    for (int64_t j = box.low[1]; j < box.high[1]; j++)
                        chunk =
                            add_row(digest, array, size, (int64_t[]){i, j, box.low[2]}, box.high[2], chunk);
        }
    }
}

static void add_numbers(crypto_hash_sha256_state *state, const double *numbers, size_t count)
{
    if (count)
        crypto_hash_sha256_update(state, (const uint8_t *)numbers, count * sizeof *numbers);
}

void digest_add_sample(struct digest *digest, const struct sample *sample)
{
    add_numbers(&digest->monitor, sample->values, sample->values_count);
    add_numbers(&digest->monitor, sample->scalars, sample->scalars_count);
    int64_t count = plan_probe_numbers(digest->plan, sample->step);
    double *numbers = mem_zeroed((size_t)count, sizeof *numbers);
    for (size_t n = 0; n < sample->probe_slots_count && n < sample->probe_values_count; n++)
        if (sample->probe_slots[n] >= 0 && sample->probe_slots[n] < count)
            numbers[sample->probe_slots[n]] = sample->probe_values[n];
    add_numbers(&digest->probes, numbers, (size_t)count);
    free(numbers);
}

static void spell(crypto_hash_sha256_state *state, char *digits)
{
    uint8_t hash[crypto_hash_sha256_BYTES];
    crypto_hash_sha256_final(state, hash);
    sodium_bin2hex(digits, HASH_DIGITS + 1, hash, HASH_DIGITS / 2);
}

struct hashes digest_finish(struct digest *digest)
{
    struct hashes hashes = {.of = {[PART_MONITOR] = "none", [PART_PROBES] = "none"}};
    crypto_hash_sha256_state fields;
    crypto_hash_sha256_init(&fields);
    crypto_hash_sha256_update(&fields, digest->values, (size_t)state_bytes(digest));
    spell(&fields, hashes.of[PART_FIELDS]);
    if (digest->plan->job->monitor.every)
        spell(&digest->monitor, hashes.of[PART_MONITOR]);
    if (digest->plan->job->probes_count)
        spell(&digest->probes, hashes.of[PART_PROBES]);
    return hashes;
}
