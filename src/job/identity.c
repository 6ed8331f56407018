/* What makes two jobs the same job. Both questions are answered from one list of named parts. */
#include "base/map.h"
#include "base/random.h"
#include "job/job.h"
#include "job/token.h"

struct part {
    const char *label;
    uint64_t hash;
};

typedef VEC(struct part) part_list;

static void add(part_list *parts, const char *label, uint64_t content)
{
    vec_push(parts, (struct part){.label = label, .hash = hash_pair(hash_text(label), content)});
}

/* Checkpoints hold fields and scalars by position, so their order counts; that of the others does not. */
static void add_names(part_list *parts, const struct job *job, struct pool *pool)
{
    for (size_t f = 0; f < job->fields_count; f++) {
        struct job_field field = job->fields[f];
        field.rules_count = 0;
        add(parts, pool_format(pool, "fields.%s", field.name),
            hash_pair(f, codec_hash(&job_field_codec, &field)));
        struct job_field edges = {.rules = field.rules, .rules_count = job->fields[f].rules_count};
        add(parts, pool_format(pool, "the boundary of %s", field.name), codec_hash(&job_field_codec, &edges));
    }
    for (size_t s = 0; s < job->scalars_count; s++)
        add(parts, pool_format(pool, "scalars.%s", job->scalars[s].name),
            hash_pair(s, codec_hash(&job_number_codec, &job->scalars[s])));
    for (size_t p = 0; p < job->params_count; p++)
        add(parts, pool_format(pool, "params.%s", job->params[p].name),
            codec_hash(&job_number_codec, &job->params[p]));
    for (size_t t = 0; t < job->tables_count; t++) {
        const struct job_table *table = &job->tables[t];
        uint64_t hash =
            hash_pair((uint64_t)table->type, hash_bytes(table->entries.data, table->entries.size));
        for (size_t axis = 0; axis < table->shape_count; axis++)
            hash = hash_pair(hash, (uint64_t)table->shape[axis]);
        add(parts, pool_format(pool, "tables.%s", table->name), hash);
    }
}

/* Each counts only where it is used, so that jobs without it keep their identity. */
static void add_optional(part_list *parts, const struct job *job, struct pool *pool)
{
    const struct job_space *space = &job->space;
    const struct {
        const char *label;
        struct job content;
    } optional[] = {
        {"the totals", {.totals = job->totals, .totals_count = job->totals_count}},
        {"the loops", {.loops = job->loops, .loops_count = job->loops_count}},
        {"the series", {.forcings = job->forcings, .forcings_count = job->forcings_count}},
        {"the sources", {.sources = job->sources, .sources_count = job->sources_count}},
        {"the start", {.start = job->start}},
        {"the grid",
         {.space = {.origin = space->origin,
                    .origin_count = space->is_read ? space->origin_count : 0,
                    .spacing = space->spacing,
                    .spacing_count = space->is_read ? space->spacing_count : 0}}},
    };
    uint64_t unused = codec_hash(&job_codec, pool_alloc(pool, 1, sizeof *job));
    for (size_t n = 0; n < COUNT_OF(optional); n++) {
        uint64_t hash = codec_hash(&job_codec, &optional[n].content);
        if (hash != unused)
            add(parts, optional[n].label, hash);
    }
}

static part_list parts_of(const struct job *job, struct pool *pool)
{
    part_list parts = {0};
    struct job shape = {.axes = job->axes, .shape = {job->shape[0], job->shape[1], job->shape[2]}};
    add(&parts, "the shape", codec_hash(&job_codec, &shape));
    add(&parts, "the type", job->real_is_f64);
    add_names(&parts, job, pool);
    add(&parts, "the kernel", token_hash_source(job->source));
    struct job stages = {.stages = job->stages, .stages_count = job->stages_count};
    add(&parts, "the stages or their radius", codec_hash(&job_codec, &stages));
    add(&parts, "the seed", job->seed);
    add(&parts, "math", job->fast_math);
    add(&parts, "the input files", job->inputs_hash);
    add_optional(&parts, job, pool);
    if (job->monitor.feeds_kernel) {
        struct job_monitor fed = {.every = job->monitor.every,
                                  .values = job->monitor.values,
                                  .values_count = job->monitor.values_count,
                                  .arrays = &(struct job_value){0},
                                  .arrays_count = job->monitor.arrays_count >
                                                  0 /* which lengthens a checkpoint's head */};
        add(&parts, "the monitor", codec_hash(&job_monitor_codec, &fed));
    }
    return parts;
}

uint64_t job_identity(const struct job *job)
{
    struct pool pool = {0};
    part_list parts = parts_of(job, &pool);
    uint64_t identity = 0;
    vec_each (part, &parts)
        identity += part->hash;
    vec_free(&parts);
    pool_free(&pool);
    return identity;
}

static const char *first_missing(part_list *wanted, part_list *present)
{
    struct map hashes = {0};
    vec_each (part, present)
        map_put(&hashes, part->hash, part);
    const char *label = NULL;
    vec_each (part, wanted)
        if (!label && !map_get(&hashes, part->hash))
            label = part->label;
    map_free(&hashes);
    return label;
}

const char *job_difference(const struct job *a, const struct job *b, struct pool *pool)
{
    part_list of_a = parts_of(a, pool), of_b = parts_of(b, pool);
    const char *label = first_missing(&of_a, &of_b);
    if (!label)
        label = first_missing(&of_b, &of_a);
    vec_free(&of_a);
    vec_free(&of_b);
    return label;
}
