#include "compute/engine/digest.h"

#include "base/random.h"

#include <math.h>

enum { PIECE_BYTES = 4096 };

static void unify_nans(int64_t type, uint8_t *values, size_t bytes)
{
    for (size_t at = 0, size = (size_t)type_bytes(type); at < bytes; at += size)
        if (isnan(type_load(type, values + at)))
            memset(values + at, UINT8_MAX, size);
}

struct digest {
    uint64_t hash;
    bool allows_nan;
};

/* Returns the end of the values. */
static const uint8_t *add_values(struct digest *digest, int64_t type, const void *values, int64_t count)
{
    const uint8_t *next = values;
    for (int64_t left = count * type_bytes(type), bytes; left > 0; left -= bytes, next += bytes) {
        uint8_t piece[PIECE_BYTES];
        bytes = min64(left, PIECE_BYTES);
        memcpy(piece, next, (size_t)bytes);
        if (digest->allows_nan && type_is_float(type))
            unify_nans(type, piece, (size_t)bytes);
        digest->hash = hash_pair(digest->hash, hash_bytes(piece, (size_t)bytes));
    }
    return next;
}

static void add_chunk(struct digest *digest, const struct plan *plan, const struct series *series,
                      struct range blocks, const uint8_t *next)
{
    const struct job *job = plan->job;
    box_list boxes = {0};
    layout_blocks(&plan->layout, blocks, slice_bounds(&series->slice), &boxes);
    next = add_values(digest, TYPE_F64, next, series->head_bytes / type_bytes(TYPE_F64));
    vec_each (block, &boxes) {
        int64_t cells = box_cells(slice_within(&series->slice, *block));
        for (size_t f = 0; f < job->fields_count; f++)
            if (series->fields[f])
                next = add_values(digest, job->fields[f].type, next, cells * job->fields[f].components);
    }
    vec_free(&boxes);
}

uint64_t digest_answer(const struct plan *plan, const struct work *work, const uint8_t *answer)
{
    struct digest digest = {.allows_nan = plan->job->allow_nan};
    if (work->op == WORK_EXPORT)
        add_chunk(&digest, plan, plan_series(plan, work->series), work->blocks, answer);
    for (size_t i = 0; work->op != WORK_EXPORT && i < work->parts_count; i++) {
        const struct halo_part *part = &work->parts[i];
        answer = add_values(&digest, plan->job->fields[part->field].type, answer,
                            box_cells(part->box) * part->components);
    }
    return digest.hash | 1;
}

/* Merging brings a sum's words into their one form. */
static void add_reductions(struct digest *digest, const struct job *job, const struct sample *sample)
{
    for (size_t v = 0; v < sample->words_count / REDUCE_WORDS; v++) {
        enum reduce_op op =
            job_reduction_op(job, sample->stage_end ? &job->stages[sample->stage_end - 1] : NULL, v);
        struct reduction total = {0};
        reduce_merge(&total, op, (const struct reduction *)sample->words + v);
        double result = reduce_result(&total, op);
        add_values(digest, TYPE_F64, &result, 1);
        if (isfinite(result))
            digest->hash = hash_pair(digest->hash, hash_bytes(&total, sizeof total));
    }
}

uint64_t digest_samples(const struct job *job, const struct work_done *done)
{
    struct digest digest = {.allows_nan = true};
    digest.hash = hash_pair((uint64_t)done->next_leg, (uint64_t)done->reached);
    add_values(&digest, TYPE_F64, (double[]){done->time_before, done->time}, 2);
    for (size_t n = 0; n < done->samples_count; n++) {
        const struct sample *sample = &done->samples[n];
        digest.hash = hash_pair(digest.hash, (uint64_t)sample->step);
        add_reductions(&digest, job, sample);
        add_values(&digest, TYPE_F64, sample->scalars, (int64_t)sample->scalars_count);
        add_values(&digest, TYPE_F64, sample->values, (int64_t)sample->values_count);
        add_values(&digest, TYPE_F64, sample->probe_values, (int64_t)sample->probe_values_count);
        if (sample->probe_slots_count)
            digest.hash = hash_pair(
                digest.hash, hash_bytes(sample->probe_slots, sample->probe_slots_count * sizeof(int64_t)));
    }
    return digest.hash;
}
