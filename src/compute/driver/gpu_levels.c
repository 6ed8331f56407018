#include "compute/driver/gpu_levels.h"

#include <inttypes.h>
#include <stdio.h>

/* A clamp or a mirror may turn any offset into none. */
static struct gn_border reach_of(const struct model *model, int64_t level, size_t component, bool *reads_it)
{
    struct reads reads = footprint_reads(model->footprint, (size_t)(level % model->init), component);
    *reads_it = reads.any;
    return model_turn_border(model, border_hull(reads.border, (struct border){0}));
}

/* Finds who has made what the level reads, and puts the level so far behind that all of it is ready. */
static void follow_makers(struct levels *levels, int64_t level)
{
    const struct model *model = levels->model;
    int *lag = &levels->at[level].lag;
    for (size_t c = 0; c < model->footprint->components_count; c++) {
        size_t field = model->footprint->components[c].field;
        int64_t maker = level - 1;
        while (maker >= 0 && !model->stages[maker % model->init].writes[field])
            maker--;
        levels->lines[level][c] =
            (struct gn_line){.maker = (int)maker,
                             .is_last = level >= levels->count - model->init &&
                                        model->stages[level % model->init].finishes[field]};
        bool reads_it;
        struct gn_border reach = reach_of(model, level, c, &reads_it);
        if (reads_it && maker >= 0)
            *lag = (int)max64(*lag, levels->at[maker].lag + reach.above[0] + 1);
    }
}

/* A ring has one more plane than is read, for the one that is written meanwhile. */
static void keep_for(struct levels *levels, int64_t level)
{
    for (size_t c = 0; c < levels->model->footprint->components_count; c++) {
        int maker = levels->lines[level][c].maker;
        bool reads_it;
        struct gn_border reach = reach_of(levels->model, level, c, &reads_it);
        if (!reads_it || maker < 0)
            continue;
        struct gn_line *line = &levels->lines[maker][c];
        int64_t length = levels->at[level].lag - levels->at[maker].lag + reach.below[0];
        line->length = (int)max64(line->length, length);
        if (reach.below[1] || reach.above[1] || reach.below[2] || reach.above[2])
            line->planes = (int)max64(line->planes, length + 1);
    }
}

bool levels_plan(struct levels *levels, const struct model *model, int64_t steps)
{
    const struct footprint *footprint = model->footprint;
    struct pass pass = pass_make(model, 0, model->init, steps);
    *levels = (struct levels){.model = model,
                              .count = steps * model->init,
                              .rim = model_turn_border(model, pass.computed),
                              .longest_queue = 1};
    if (levels->count > MOST_LEVELS || footprint->components_count > MOST_FUSED_COMPONENTS)
        return false;
    for (int64_t n = 0; n < levels->count; n++) {
        struct gn_level *level = &levels->at[n];
        level->border = model_turn_border(model, border_add(model->stages[n % model->init].margin,
                                                            steps - 1 - n / model->init, pass.growth));
        follow_makers(levels, n);
        keep_for(levels, n);
        levels->extra_ticks =
            max64(levels->extra_ticks, levels->rim.below[0] + level->lag + level->border.above[0]);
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
    return true;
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
    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();
    fprintf(out,
            "#define GN_IS_FUSED 1\nenum { GN_COLUMNS = %" PRId64 ", GN_QUEUE_WORDS = %" PRId64
            ", GN_LONGEST_QUEUE = %" PRId64 ", GN_RING_PLANES = %" PRId64 ", GN_EXTRA_TICKS = %" PRId64
            ", GN_ROWS_PER_STEP = %d };\n#define GN_EACH_COLUMN(GN_X)",
            columns, levels->queue_words, levels->longest_queue, levels->ring_planes, levels->extra_ticks,
            model->job->has_control);
    for (int64_t n = 0; n < columns; n++)
        fprintf(out, " GN_X(%" PRId64 ")", n);
    fputs("\n#define GN_LEVELS(GN_X)", out);
    for (int64_t n = levels->count; n-- > 0;)
        fprintf(out, " GN_X(%" PRId64 ", %" PRId64 ")", n, model->stages[n % model->init].body);
    fputs("\nconstant struct gn_border gn_rim = ", out);
    write_border(out, levels->rim);
    fputs(";\nconstant struct gn_level gn_levels[] = {", out);
    for (int64_t n = 0; n < levels->count; n++) {
        fputc('{', out);
        write_border(out, levels->at[n].border);
        fprintf(out, ", %d}, ", levels->at[n].lag);
    }
    fprintf(out, "};\nconstant struct gn_line gn_lines[][%zu] = {\n", components);
    for (int64_t n = 0; n < levels->count; n++) {
        fputc('{', out);
        for (const struct gn_line *line = levels->lines[n]; line < levels->lines[n] + components; line++)
            fprintf(out, "{%d, %d, %d, %d, %d, %d}, ", line->maker, line->is_last, line->queue, line->length,
                    line->ring, line->planes);
        fputs("},\n", out);
    }
    fputs("};\n", out);
    fclose(out);
    return text;
}
