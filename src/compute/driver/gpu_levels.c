#include "compute/driver/gpu_levels.h"

#include <inttypes.h>
#include <stdio.h>

static const struct model_stage *stage_of(const struct model *model, int64_t level)
{
    return &model->stages[(level - 1) % model->init];
}

/* A clamp or a mirror may turn any offset into none. */
static struct gn_border reach_of(const struct levels *levels, const struct footprint *footprint,
                                 int64_t level, size_t component)
{
    struct reads reads = footprint_reads(footprint, (size_t)((level - 1) % levels->model->init), component);
    return model_turn_border(levels->model, border_hull(reads.border, (struct border){0}));
}

static bool is_read(const struct model *model, int64_t level, size_t component)
{
    return footprint_reads(model->footprint, (size_t)((level - 1) % model->init), component).any;
}

/* Finds who has made what the level reads, and puts the level so far behind that all of it is ready. */
static void follow_makers(struct levels *levels, int64_t level)
{
    const struct model *model = levels->model;
    int *lag = &levels->at[level].lag;
    for (size_t c = 0; c < model->footprint->components_count; c++) {
        size_t field = model->footprint->components[c].field;
        int64_t maker = level - 1, ahead = reach_of(levels, model->footprint, level, c).above[0];
        while (maker && !stage_of(model, maker)->writes[field])
            maker--;
        levels->lines[level][c] = (struct gn_line){.maker = (int)maker,
                                                   .is_last = level >= levels->count - model->init &&
                                                              stage_of(model, level)->finishes[field]};
        if (is_read(model, level, c))
            *lag = (int)max64(*lag, levels->at[maker].lag + ahead + 1);
    }
}

/* What the last tick has made has the age 0. A ring has one more plane than is read, for the one that is
 * written meanwhile. */
static void keep_for(struct levels *levels, int64_t level, size_t component)
{
    int maker = levels->lines[level][component].maker;
    struct gn_line *line = &levels->lines[maker][component];
    struct gn_border all = reach_of(levels, levels->model->footprint, level, component),
                     aside = reach_of(levels, levels->aside, level, component);
    int64_t age = levels->at[level].lag - levels->at[maker].lag - 1;
    line->length = (int)max64(line->length, age + all.below[0] + 1);
    if (!all.below[1] && !all.above[1] && !all.below[2] && !all.above[2])
        return;
    int64_t youngest = age - min64(aside.above[0], all.above[0]),
            oldest = age + min64(aside.below[0], all.below[0]);
    if (line->planes) {
        oldest = max64(oldest, line->youngest + line->planes - 2);
        youngest = min64(youngest, line->youngest);
    }
    line->youngest = (int)youngest;
    line->planes = (int)(oldest - youngest + 2);
}

bool levels_fit(const struct model *model, int64_t steps)
{
    return 1 + steps * model->init <= MOST_LEVELS &&
           model->footprint->components_count <= MOST_FUSED_COMPONENTS;
}

void levels_plan(struct levels *levels, const struct model *model, const struct footprint *aside,
                 int64_t steps)
{
    const struct footprint *footprint = model->footprint;
    struct pass pass = pass_make(model, 0, model->init, steps);
    *levels = (struct levels){.model = model,
                              .aside = aside,
                              .count = 1 + steps * model->init,
                              .at = {{.border = model_turn_border(model, pass.border)}},
                              .longest_queue = 1};
    for (int64_t n = 1; n < levels->count; n++) {
        struct gn_level *level = &levels->at[n];
        level->border = model_turn_border(
            model, border_add(stage_of(model, n)->margin, steps - 1 - (n - 1) / model->init, pass.growth));
        follow_makers(levels, n);
        for (size_t c = 0; c < footprint->components_count; c++)
            if (is_read(model, n, c))
                keep_for(levels, n, c);
        levels->extra_ticks =
            max64(levels->extra_ticks, levels->at->border.below[0] + level->lag + level->border.above[0]);
    }
    for (int64_t n = 0; n < levels->count; n++) {
        for (size_t c = 0; c < footprint->components_count; c++) {
            struct gn_line *line = &levels->lines[n][c];
            int64_t words = divide_up(footprint->components[c].bytes, sizeof(uint32_t));
            line->queue = (int)levels->queue_words;
            line->ring = (int)levels->ring_planes;
            levels->queue_words += words * line->length;
            levels->ring_planes += words * line->planes;
            levels->longest_queue = max64(levels->longest_queue, line->length);
        }
    }
}

static void write_border(FILE *out, struct gn_border border)
{
    fprintf(out, "{{%" PRId64 ", %" PRId64 ", %" PRId64 "}, {%" PRId64 ", %" PRId64 ", %" PRId64 "}}",
            border.below[0], border.below[1], border.below[2], border.above[0], border.above[1],
            border.above[2]);
}

char *levels_describe(const struct levels *levels, int64_t columns)
{
    const struct model *model = levels->model;
    char *text = NULL;
    size_t size, components = model->footprint->components_count;
    FILE *out = mem_stream(&text, &size);
    fprintf(out,
            "#define GN_IS_FUSED 1\nenum { GN_COLUMNS = %" PRId64 ", GN_QUEUE_WORDS = %" PRId64
            ", GN_LONGEST_QUEUE = %" PRId64 ", GN_RING_PLANES = %" PRId64 ", GN_EXTRA_TICKS = %" PRId64
            ", GN_ROWS_PER_STEP = %d };\n#define GN_EACH_COLUMN(GN_X)",
            columns, levels->queue_words, levels->longest_queue, levels->ring_planes, levels->extra_ticks,
            model->job->has_control);
    for (int64_t n = 0; n < columns; n++)
        fprintf(out, " GN_X(%" PRId64 ")", n);
    fputs("\n#define GN_LEVELS(GN_X)", out);
    for (int64_t n = levels->count; --n > 0;)
        fprintf(out, " GN_X(%" PRId64 ", %" PRId64 ")", n, stage_of(model, n)->body);
    fputs("\n#define GN_LOADS(GN_X)", out);
    for (size_t c = 0; c < components; c++)
        if (levels->lines[0][c].length)
            fprintf(out, " GN_X(%zu, %" PRId64 ")", model->footprint->components[c].field,
                    model->footprint->components[c].index);
    fputs("\nconstant struct gn_level gn_levels[] = {", out);
    for (int64_t n = 0; n < levels->count; n++) {
        fputc('{', out);
        write_border(out, levels->at[n].border);
        fprintf(out, ", %d}, ", levels->at[n].lag);
    }
    fprintf(out, "};\nconstant struct gn_line gn_lines[][%zu] = {\n", components);
    for (int64_t n = 0; n < levels->count; n++) {
        fputc('{', out);
        for (const struct gn_line *line = levels->lines[n]; line < levels->lines[n] + components; line++)
            fprintf(out, "{%d, %d, %d, %d, %d, %d, %d}, ", line->maker, line->is_last, line->queue,
                    line->length, line->ring, line->planes, line->youngest);
        fputs("},\n", out);
    }
    fputs("};\n", out);
    fclose(out);
    return text;
}
