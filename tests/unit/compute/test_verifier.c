/* Samples that are computed aside, and `verify: full`. One job serves all, as each costs a compile. */
#include "rig.h"
#include "step/halo.h"
#include "unit.h"

#include <math.h>

enum { STEPS = 3, U = 1, U_BLOCK_BYTES = 16 * 64 * 4 };

/* A flip in `u` lasts, and one in `w` is gone after a step. The fields are sorted: k, u, w. */
#define JOB                                                                                                 \
    "shape: [128, 64]\nsteps: 99\nradius: 1\nboundary: wrap\nscalars: {t: 1}\nstages: [mix, keep]\n"        \
    "fields: {k: {constant: true}, u: {}, w: {}}\nmonitor: {every: 9, values: {total: sum}}\n"              \
    "output: {probes: {gauge: {field: w, points: [[0, 0]], every: 9}}}\n"                                   \
    "source: |\n"                                                                                           \
    "  STAGE(init) { NEXT(k) = I + 0.5 * J; NEXT(u) = RANDOM(0); }\n"                                       \
    "  STAGE(mix) { NEXT(u) = 0.25 * (u(-1,0) + u(1,1)) + t * k(1,0) + RANDOM(0) + MONITOR(total) * 1e-6; " \
    "}\n"                                                                                                   \
    "  STAGE(keep) { NEXT(w) = u(-1,-1); }\n"                                                               \
    "  STAGE(control) { NEXT(t) = t * 0.75 + STEP; }\n"                                                     \
    "  STAGE(monitor) { REDUCE(total, u(0,0)); }\n"

static void must(struct rig *rig, int engine, struct work work, struct bytes bulk, uint8_t *answer)
{
    ck_assert_msg(rig_command(rig, engine, work, bulk, answer), "%s", rig->done.text);
}

static void start(struct rig *rig, const char *keys, int count)
{
    ck_assert_msg(rig_start(rig, pool_format(&rig->pool, "%s%s", keys, JOB), count), "%s", rig->done.text);
    for (int e = 0; e < count; e++)
        must(rig, e, (struct work){WORK_FEED, .values = (double[]){123}, .values_count = 1},
             (struct bytes){0}, NULL);
}

static struct bytes take(struct rig *rig, struct work work)
{
    uint8_t *answer = pool_alloc(&rig->pool, (size_t)work.answer_bytes, 1);
    must(rig, 0, work, (struct bytes){0}, answer);
    return (struct bytes){answer, (size_t)work.answer_bytes};
}

static struct work export_of(const struct rig *rig, struct range blocks)
{
    return (struct work){WORK_EXPORT, blocks, .series = SERIES_STATE, .step = rig->step,
                         .answer_bytes = plan_chunk_bytes(rig->plan, &rig->plan->state, blocks)};
}

static uint64_t digest_of(struct rig *rig, int engine, struct range blocks, bool is_aside)
{
    must(rig, engine, (struct work){WORK_DIGEST, blocks, .step = rig->step, .is_aside = is_aside},
         (struct bytes){0}, NULL);
    ck_assert(rig->done.digest);
    return rig->done.digest;
}

/* A block of the first engine's, with its cone. */
struct audited_rig {
    struct rig rig;
    struct range blocks;
    struct halo halo;
    struct bytes chunk;
    VEC(struct bytes) cells; /* of the halo's transfers, `out` first */
};

static void pack(struct audited_rig *audited, const halo_transfers *transfers, enum work_op op)
{
    vec_each (transfer, transfers)
        vec_push(&audited->cells, take(&audited->rig, (struct work){op, .parts = transfer->parts,
                                                                    .parts_count = transfer->parts_count,
                                                                    .answer_bytes = transfer->bytes}));
}

static void pack_halo(struct rig *rig)
{
    struct audited_rig *audited = (struct audited_rig *)rig;
    pack(audited, &audited->halo.in, WORK_PACK_HALO);
}

static uint64_t compute_aside(struct audited_rig *audited, int engine)
{
    struct rig *rig = &audited->rig;
    struct work work = {WORK_OWN,       audited->blocks, audited->blocks, .step = rig->step - STEPS,
                        .steps = STEPS, .is_aside = true};
    const enum work_op first[] = {WORK_OWN, WORK_IMPORT, WORK_INNER};
    for (size_t n = 0; n < COUNT_OF(first); n++) {
        work.op = first[n];
        must(rig, engine, work, work.op == WORK_IMPORT ? audited->chunk : (struct bytes){0}, NULL);
    }
    for (size_t n = 0, owned = audited->halo.out.count; n < audited->cells.count; n++) {
        const struct halo_transfer *transfer =
            n < owned ? &audited->halo.out.at[n] : &audited->halo.in.at[n - owned];
        must(rig, engine,
             (struct work){WORK_HALO, .parts = transfer->parts, .parts_count = transfer->parts_count,
                           .is_aside = true},
             audited->cells.at[n], NULL);
    }
    work.op = WORK_OUTER;
    must(rig, engine, work, (struct bytes){0}, NULL);
    return digest_of(rig, engine, audited->blocks, true);
}

TEST_ROUNDS(a_sample_computed_aside_has_the_digest_that_its_own_frame_gave, 2)
{
    struct audited_rig audited = {0};
    struct rig *rig = &audited.rig;
    rig_use_driver(_i);
    start(rig, "", 2);
    ck_assert(rig_frame(rig, STEPS));
    rig->on_halos = pack_halo;
    for (int64_t block = 0; block < 2; block++) {
        audited.blocks = (struct range){block, block + 1};
        halo_plan_within(&audited.halo, rig->footprint, rig->owned[0], audited.blocks,
                         (struct halo_request){.steps = STEPS});
        ck_assert_int_eq(audited.halo.in.count > 0, block == 0);
        audited.chunk = take(rig, export_of(rig, audited.blocks));
        pack(&audited, &audited.halo.out, WORK_PACK);
        ck_assert_msg(rig_frame(rig, STEPS), "%s", rig->done.text);
        uint64_t own = digest_of(rig, 0, audited.blocks, false),
                 theirs = digest_of(rig, 1, rig->owned[1], false);
        ck_assert_uint_eq(compute_aside(&audited, (int)block), own);
        ck_assert_uint_eq(digest_of(rig, 1, rig->owned[1], false), theirs);
        ((uint8_t *)audited.chunk.data)[rig->plan->state.head_bytes + U_BLOCK_BYTES + 2] ^= 64;
        ck_assert_uint_ne(compute_aside(&audited, (int)block), own);
        halo_free(&audited.halo);
        vec_free(&audited.cells);
    }
    rig_free(rig);
}

/* Changes the first block's chunk in the first engine alone, behind its twin's back. */
static void flip(struct rig *rig, int64_t offset, uint32_t bits)
{
    struct bytes chunk = take(rig, export_of(rig, (struct range){0, 1}));
    uint32_t word;
    memcpy(&word, chunk.data + offset, sizeof word);
    word ^= bits;
    memcpy((uint8_t *)chunk.data + offset, &word, sizeof word);
    engine_run(rig->engines[0], &(struct work){WORK_IMPORT, {0, 1}, {0, 1}, .step = rig->step}, chunk, NULL,
               &rig->pool, &rig->done);
    ck_assert(!rig->done.fault);
}

static bool answers(struct rig *rig, struct work work)
{
    return rig_command(rig, 0, work, (struct bytes){0},
                       pool_alloc(&rig->pool, (size_t)work.answer_bytes + 1, 1));
}

TEST(verify_full_lets_no_flipped_bit_out)
{
    struct rig rig = {0};
    start(&rig, "verify: full\n", 1);
    const int64_t u = rig.plan->state.head_bytes + U * (int64_t)U_BLOCK_BYTES, w = u + U_BLOCK_BYTES;
    const struct {
        int64_t offset;
        uint32_t bits;
        struct work shows_it;
    } cases[] = {
        {u, 1, export_of(&rig, (struct range){0, 1})},
        {u, 1, {WORK_SAMPLE}},                                    /* in the monitor's last bits */
        {w, 1, {WORK_SAMPLE}},                                    /* in a probe, and nowhere after it */
        {u - U_BLOCK_BYTES + 4, 1 << 22, {WORK_RUN, .steps = 9}}, /* in the constant field */
        {4, 1 << 10, {WORK_RUN, .steps = 9}},                     /* in the scalar */
        {4, 1 << 30, {WORK_RUN, .steps = 1}},                     /* which is infinite then */
        {12, 1 << 19, {WORK_RUN, .steps = 9}},                    /* in what MONITOR gives */
    };
    for (size_t n = 0; n < COUNT_OF(cases); n++) {
        for (int is_flipped = 0; is_flipped < 2; is_flipped++) {
            ck_assert_msg(rig_init(&rig), "%s", rig.done.text);
            must(&rig, 0, (struct work){WORK_FEED, .values = (double[]){1e6}, .values_count = 1},
                 (struct bytes){0}, NULL);
            if (is_flipped)
                flip(&rig, cases[n].offset, cases[n].bits);
            ck_assert_msg(answers(&rig, cases[n].shows_it) == !is_flipped, "case %zu: %s", n, rig.done.text);
        }
        ck_assert_int_eq(rig.done.fault, FAULT_UNSTEADY);
        ck_assert(!answers(&rig, (struct work){WORK_DIGEST, {1, 2}})); /* it stays */
    }
    rig_free(&rig);
}

TEST(verify_full_agrees_with_itself_over_thin_and_deep_frames)
{
    struct rig rig = {0};
    start(&rig, "verify: full\n", 2);
    ck_assert_msg(rig_thin_frame(&rig, 4) && rig_frame(&rig, 5) &&
                      rig_sample(&rig, (double[1]){0}, (double[1]){0}),
                  "%s", rig.done.text);
    ck_assert(isfinite(*rig_read(&rig, &rig.plan->state, U)));
    rig_free(&rig);
}
