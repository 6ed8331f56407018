#include "rig.h"

#include "step/halo.h"

#include <check.h>
#include <stdio.h>
#include <unistd.h>

void rig_use_driver(int round)
{
    setenv("GRID_DRIVER", round % 2 ? "gpu" : "cpu", 1);
}

static void write_table(const char *path, const char *layout, const double *table, size_t count)
{
    enum { HEADER_BYTES = 118 };
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fprintf(file, "\x93NUMPY\1%c%c%c{'descr':'<f8',%-*s\n", 0, HEADER_BYTES, 0,
            HEADER_BYTES - (int)strlen("{'descr':'<f8',\n"), layout);
    fwrite(table, sizeof *table, count, file);
    fclose(file);
}

static void read_job(struct rig *rig, const char *yaml)
{
    char *folder = mkdtemp(pool_text(&rig->pool, "/tmp/gridnode-engine-XXXXXX"));
    ck_assert_ptr_nonnull(folder);
    const char *path = pool_format(&rig->pool, "%s/job.yaml", folder);
    const char *table = pool_format(&rig->pool, "%s/table.npy", folder);
    const char *plane = pool_format(&rig->pool, "%s/plane.npy", folder);
    const char *box = pool_format(&rig->pool, "%s/box.npy", folder);
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(yaml, file);
    fclose(file);
    if (rig->table)
        write_table(table, "'fortran_order':False,'shape':(8,)}", rig->table, 8);
    double counted[24];
    for (size_t n = 0; n < COUNT_OF(counted); n++)
        counted[n] = (double)n;
    write_table(plane, "'fortran_order':True,'shape':(4,6)}", counted, COUNT_OF(counted));
    write_table(box, "'fortran_order':False,'shape':(2,3,4)}", counted, COUNT_OF(counted));
    struct error error;
    rig->file = job_file_read(path, NULL, 0, &error);
    unlink(path);
    unlink(table);
    unlink(plane);
    unlink(box);
    rmdir(folder);
    ck_assert_msg(rig->file, "%s", error.text);
    rig->job = &rig->file->job;
    rig->plan = plan_make(rig->job, &rig->pool);
}

bool rig_command(struct rig *rig, int engine, struct work work, struct bytes bulk, uint8_t *answer)
{
    verifier_run(&rig->verifiers[engine], &work, bulk, answer, &rig->pool, &rig->done);
    for (size_t n = 0; n < rig->done.samples_count; n++)
        vec_push(&rig->samples, rig->done.samples[n]);
    return !rig->done.fault;
}

static bool order(struct rig *rig, int engine, struct work work)
{
    return rig_command(rig, engine, work, (struct bytes){0}, NULL);
}

/* So that an interior is interrupted after each slice. */
static bool is_wanted_every_other_time(void *context)
{
    static int looks;
    (void)context;
    return ++looks % 2;
}

bool rig_load(struct rig *rig, const char *yaml, int count)
{
    read_job(rig, yaml);
    rig->options.cache_dir = getenv("ENGINE_TEST_CACHE");
    rig->options.is_wanted = is_wanted_every_other_time;
    rig->options.threads = rig->options.threads ? rig->options.threads : 2;
    struct buf *spec = codec_encode(&job_codec, rig->job);
    bool ok = true;
    for (; ok && rig->count < count; rig->count++) {
        struct error error;
        rig->engines[rig->count] = engine_create(&rig->options, &error);
        ck_assert_msg(rig->engines[rig->count], "%s", error.text);
        rig->verifiers[rig->count].first = rig->engines[rig->count];
        ok = rig_command(rig, rig->count, (struct work){WORK_LOAD}, (struct bytes){spec->data, spec->size},
                         NULL);
    }
    rig->footprint = footprint_make(rig->plan, rig->done.survey, &rig->pool);
    buf_unref(spec);
    return ok;
}

bool rig_init(struct rig *rig)
{
    int64_t blocks = rig->plan->layout.blocks;
    rig->step = rig->constant_steps = 0;
    for (int e = 0; e < rig->count; e++) {
        rig->owned[e] = (struct range){blocks * e / rig->count, blocks * (e + 1) / rig->count};
        if (!order(rig, e, (struct work){WORK_OWN, rig->owned[e]}) ||
            !order(rig, e, (struct work){WORK_INIT, rig->owned[e]}))
            return false;
    }
    return true;
}

bool rig_start(struct rig *rig, const char *yaml, int count)
{
    return rig_load(rig, yaml, count) && rig_init(rig);
}

void rig_free(struct rig *rig)
{
    for (int e = 0; e < rig->count; e++) {
        verifier_free(&rig->verifiers[e]);
        engine_free(rig->engines[e]);
    }
    vec_free(&rig->samples);
    job_file_free(rig->file);
    pool_free(&rig->pool);
}

static struct bytes export_blocks(struct rig *rig, int engine, const struct series *series,
                                  struct range blocks, int64_t step)
{
    int64_t size = plan_chunk_bytes(rig->plan, series, blocks);
    uint8_t *chunk = pool_alloc(&rig->pool, (size_t)size, 1);
    struct work work = {WORK_EXPORT, blocks, .series = series->id, .step = step, .answer_bytes = size};
    ck_assert_msg(rig_command(rig, engine, work, (struct bytes){0}, chunk), "%s", rig->done.text);
    return (struct bytes){chunk, (size_t)size};
}

bool rig_split(struct rig *rig, const int64_t *cuts)
{
    struct bytes chunks[RIG_MOST_ENGINES];
    struct range before[RIG_MOST_ENGINES];
    int count = rig->count;
    rig->constant_steps = 0;
    for (int e = 0; e < count; e++)
        chunks[e] = export_blocks(rig, e, &rig->plan->state, before[e] = rig->owned[e], rig->step);
    for (int e = 0; e < count; e++) {
        rig->owned[e] = (struct range){cuts[e], cuts[e + 1]};
        if (!order(rig, e, (struct work){WORK_OWN, rig->owned[e]}))
            return false;
        for (int giver = 0; giver < count; giver++) {
            struct work work = {WORK_IMPORT, range_intersect(before[giver], rig->owned[e]), before[giver]};
            if (giver != e && range_length(work.blocks) && !rig_command(rig, e, work, chunks[giver], NULL))
                return false;
        }
    }
    return true;
}

struct packed {
    int taker;
    struct work work;
    uint8_t *bytes;
};

typedef VEC(struct packed) packed_list;

static bool pack_halos(struct rig *rig, struct halo_request request, packed_list *packed)
{
    struct subdomain subdomains[RIG_MOST_ENGINES];
    size_t count = 0;
    bool ok = true;
    for (int e = 0; e < rig->count; e++)
        if (range_length(rig->owned[e]))
            subdomains[count++] = (struct subdomain){.device = e, .end = rig->owned[e].end};
    for (size_t s = 0; s < count; s++) {
        struct halo halo = {0};
        int giver = (int)subdomains[s].device;
        halo_plan(&halo, rig->footprint, subdomains, count, rig->owned[giver], request);
        vec_each (out, &halo.out) {
            struct work work = {
                WORK_PACK, .parts = pool_copy(&rig->pool, out->parts, out->parts_count, sizeof *out->parts),
                .parts_count = out->parts_count, .answer_bytes = out->bytes};
            vec_push(packed, (struct packed){(int)out->peer.device, work, mem_zeroed((size_t)out->bytes, 1)});
            ok = ok && rig_command(rig, giver, work, (struct bytes){0}, vec_last(packed)->bytes);
        }
        halo_free(&halo);
    }
    return ok;
}

/* Frees them, also if nothing is to be delivered. */
static bool deliver_halos(struct rig *rig, packed_list *packed, bool ok)
{
    vec_each (halo, packed) {
        halo->work.op = WORK_HALO;
        ok = ok && rig_command(rig, halo->taker, halo->work,
                               (struct bytes){halo->bytes, (size_t)halo->work.answer_bytes}, NULL);
        free(halo->bytes);
    }
    vec_free(packed);
    return ok;
}

bool rig_frame(struct rig *rig, int64_t steps)
{
    static const double shares[] = {1, 0.4, 0};
    packed_list packed = {0};
    bool ok =
        pack_halos(rig, (struct halo_request){steps, .has_constants = steps > rig->constant_steps}, &packed);
    rig->constant_steps = max64(rig->constant_steps, steps);
    rig->samples.count = 0;
    for (int e = 0; ok && e < rig->count; e++)
        ok = order(rig, e,
                   (struct work){WORK_INNER, .step = rig->step, .steps = steps,
                                 .inner_share = shares[(rig->step + e) % 3]});
    ok = deliver_halos(rig, &packed, ok);
    if (ok && rig->on_halos)
        rig->on_halos(rig);
    for (int e = 0; ok && e < rig->count; e++)
        ok = order(rig, e, (struct work){WORK_OUTER});
    rig->step += steps;
    return ok;
}

static bool order_all(struct rig *rig, struct work work)
{
    for (int e = 0; e < rig->count; e++)
        if (!order(rig, e, work))
            return false;
    return true;
}

bool rig_thin_frame(struct rig *rig, int64_t steps)
{
    size_t stages = rig->job->stages_count;
    bool ok = order_all(rig, (struct work){WORK_BEGIN_THIN, .step = rig->step, .steps = steps});
    for (size_t run = 0; ok && run < (size_t)steps * stages; run++) {
        packed_list packed = {0};
        ok = pack_halos(
                 rig,
                 (struct halo_request){.is_thin = true, .stage = run % stages, .has_constants = run < stages},
                 &packed) &&
             order_all(rig, (struct work){WORK_INTERIOR});
        ok = deliver_halos(rig, &packed, ok) && order_all(rig, (struct work){WORK_SKIN});
    }
    rig->step += steps;
    return ok && order_all(rig, (struct work){WORK_OUTER});
}

void rig_merge(struct rig *rig, int64_t step, double *values, double *probes)
{
    const struct job_monitor *monitor = &rig->job->monitor;
    struct reduction *totals = pool_alloc(&rig->pool, monitor->values_count, sizeof *totals);
    vec_each (sample, &rig->samples) {
        for (size_t v = 0; sample->step == step && v < sample->words_count / REDUCE_WORDS; v++)
            reduce_merge(&totals[v], (enum reduce_op)monitor->values[v].op,
                         (const struct reduction *)sample->words + v);
        for (size_t n = 0; sample->step == step && n < sample->probe_slots_count; n++)
            probes[sample->probe_slots[n]] = sample->probe_values[n];
    }
    for (size_t v = 0; v < monitor->values_count; v++)
        values[v] = reduce_result(&totals[v], (enum reduce_op)monitor->values[v].op);
}

bool rig_sample(struct rig *rig, double *values, double *probes)
{
    packed_list packed = {0};
    rig->samples.count = 0;
    if (!deliver_halos(rig, &packed,
                       pack_halos(rig, (struct halo_request){.has_constants = true}, &packed)) ||
        !order_all(rig, (struct work){WORK_SAMPLE, .step = rig->step}))
        return false;
    rig_merge(rig, rig->step, values, probes);
    return true;
}

/* Returns where the block's bytes of this field end. `into` is NULL for a field that is passed over. */
static const uint8_t *unpack_field(const struct job_field *field, const struct slice *slice, struct box box,
                                   const uint8_t *bytes, double *into)
{
    for (int64_t q = 0; q < field->components; q++)
        for (int64_t i = box.low[0]; i < box.high[0]; i++)
            for (int64_t j = box.low[1]; j < box.high[1]; j++)
                for (int64_t k = box.low[2]; k < box.high[2]; k++, bytes += type_bytes(field->type))
                    if (into)
                        into[((q * slice->count[0] + i) * slice->count[1] + j) * slice->count[2] + k] =
                            type_load(field->type, bytes);
    return bytes;
}

double *rig_read(struct rig *rig, const struct series *series, size_t field)
{
    return rig_read_at(rig, series, field, rig->step);
}

double *rig_read_at(struct rig *rig, const struct series *series, size_t field, int64_t step)
{
    const int64_t *count = series->slice.count;
    size_t size = (size_t)(count[0] * count[1] * count[2] * rig->job->fields[field].components);
    double *values = pool_alloc(&rig->pool, size, sizeof *values);
    for (int e = 0; e < rig->count; e++) {
        const uint8_t *bytes = export_blocks(rig, e, series, rig->owned[e], step).data + series->head_bytes;
        for (int64_t block = rig->owned[e].begin; block < rig->owned[e].end; block++) {
            struct box box = slice_within(&series->slice, layout_block(&rig->plan->layout, block));
            for (size_t f = 0; f < rig->job->fields_count; f++)
                if (series->fields[f])
                    bytes = unpack_field(&rig->job->fields[f], &series->slice, box, bytes,
                                         f == field ? values : NULL);
        }
    }
    return values;
}
