#include "compute/codegen/tables.h"

#include "compute/codegen/constants.h"

#include <inttypes.h>

_Static_assert((int)GN_MOST_FIELDS == (int)JOB_MAX_COMPONENTS, "every field needs its bit and its ring");

const char *const TABLES_TYPES[TYPE_COUNT] = {"float", "double", "int", "char", "uchar"};
static const uint64_t EXPONENT_BITS[TYPE_COUNT] = {0x7f800000, 0x7ff0000000000000};

/* The value's bits, repeated to fill 64. */
static uint64_t pattern_of(int64_t type, double value)
{
    uint8_t bytes[sizeof(uint64_t)];
    for (int64_t at = 0; at < (int64_t)sizeof bytes; at += type_bytes(type))
        type_store(type, value, bytes + at);
    uint64_t pattern;
    memcpy(&pattern, bytes, sizeof pattern);
    return pattern;
}

static void write_braced(FILE *out, const struct model *model, const int64_t triple[3])
{
    const int *axes = model->axes;
    fprintf(out, "{%" PRId64 ", %" PRId64 ", %" PRId64 "}", triple[axes[0]], triple[axes[1]],
            triple[axes[2]]);
}

static void write_triple(FILE *out, const struct model *model, const char *name, const int64_t triple[3])
{
    fprintf(out, "constant long %s[3] = ", name);
    write_braced(out, model, triple);
    fputs(";\n", out);
}

static void write_geometry(FILE *out, const struct model *model)
{
    const struct layout *layout = &model->plan->layout;
    const int64_t *shape = layout->shape, *grid = layout->grid;
    write_triple(out, model, "gn_axes", (int64_t[]){0, 1, 2});
    write_triple(out, model, "gn_shape", shape);
    write_triple(out, model, "gn_cell_strides", (int64_t[]){shape[1] * shape[2], shape[2], 1});
    write_triple(out, model, "gn_block_shape", layout->block_shape);
    write_triple(out, model, "gn_block_strides", (int64_t[]){grid[1] * grid[2], grid[2], 1});
    write_triple(out, model, "gn_periodic",
                 (int64_t[]){layout->periodic[0], layout->periodic[1], layout->periodic[2]});
    write_triple(out, model, "gn_reach", model->reach);
    for (int axis = 0; axis < 3; axis++)
        fprintf(out, "#define GN_REACH_%d %" PRId64 "\n", axis, model->reach[model->axes[axis]]);
    fprintf(out, "#define GN_INDICES(gn_%d, gn_%d, gn_%d) %s\n", model->axes[0], model->axes[1],
            model->axes[2], (const char *[]){"gn_2", "gn_1, gn_2", "gn_0, gn_1, gn_2"}[model->job->axes - 1]);
    fprintf(out, "#define GN_AXES %" PRId64 "\n", model->job->axes);
    fprintf(out, "enum { GN_VALUE = %d, GN_PERIODIC = %d, GN_CLAMP = %d, GN_SYMMETRIC = %d };\n", RULE_VALUE,
            RULE_PERIODIC, RULE_CLAMP, RULE_SYMMETRIC);
    fprintf(out, "enum { GN_SUM = %d, GN_MIN = %d };\n", REDUCE_SUM, REDUCE_MIN);
}

static bool has_uneven_corners(const struct job_field *field)
{
    const struct job_rule *fixed = NULL;
    for (const struct job_rule *rule = field->rules; rule < field->rules + field->rules_count; rule++) {
        if (rule->kind != RULE_VALUE)
            continue;
        if (fixed && pattern_of(field->type, fixed->value) != pattern_of(field->type, rule->value))
            return true;
        fixed = rule;
    }
    return false;
}

/* The drivers take an antisymmetric edge for a symmetric one, and the read itself changes the sign. */
static void write_rules(FILE *out, const struct model *model, const struct job_field *field)
{
    int negating_sides = 0;
    for (int side = 0; side < 6; side++) {
        int64_t kind = field->rules[2 * model->axes[side / 2] + side % 2].kind;
        negating_sides |= (kind == RULE_ANTISYMMETRIC) << side;
        fprintf(out, "%" PRId64 ", ", kind == RULE_ANTISYMMETRIC ? RULE_SYMMETRIC : kind);
    }
    fprintf(out, "}, %d, {", negating_sides);
}

static bool has_antisymmetric_edge(const struct job *job)
{
    bool found = false;
    for (size_t n = 0; n < job->fields_count * JOB_SIDES; n++)
        found |= job->fields[n / JOB_SIDES].rules[n % JOB_SIDES].kind == RULE_ANTISYMMETRIC;
    return found;
}

static void write_fields(FILE *out, const struct model *model)
{
    const struct job *job = model->job;
    fprintf(out, "#define GN_CHECKS_FINITE %d\n", !job->allow_nan);
    fprintf(out, "#define GN_NEGATES %d\n", has_antisymmetric_edge(job));
    fprintf(out, "#define GN_FIELD_COUNT %zu\nconstant struct gn_field gn_fields[] = {\n", job->fields_count);
    for (size_t f = 0; f < job->fields_count; f++) {
        const struct job_field *field = &job->fields[f];
        fprintf(out,
                "{%" PRId64 ", %" PRId64 ", %zu, %d, %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                ", %d, %#" PRIx64 "UL, {",
                type_bytes(field->type), field->components, model->fields[f].first_component,
                model->fields[f].pointwise, model->fields[f].offset, model->fields[f].twin,
                model->fields[f].spare_offset, model->fields[f].spare_twin, has_uneven_corners(field),
                EXPONENT_BITS[field->type]);
        write_rules(out, model, field);
        for (int side = 0; side < 6; side++)
            fprintf(out, "%#" PRIx64 "UL, ",
                    pattern_of(field->type, field->rules[2 * model->axes[side / 2] + side % 2].value));
        fputs("}", out);
        for (size_t n = 0; n < job->forcings_count; n++)
            if (job->forcings[n].field == (int64_t)f)
                fprintf(out, ", %" PRId64 ", %zu", job->forcings[n].second, n);
        fputs("},\n", out);
    }
    fprintf(out, "};\n#define GN_RING_COUNT %zu\nconstant uchar gn_ring_fields[] = {",
            model->footprint->components_count);
    for (size_t c = 0; c < model->footprint->components_count; c++)
        fprintf(out, "%zu, ", model->footprint->components[c].field);
    fputs("};\n", out);
}

static void write_stage_table(FILE *out, const struct model *model)
{
    fprintf(out, "#define GN_STEP_STAGES %" PRId64 "\n#define GN_MONITOR %" PRId64 "\n", model->init,
            model->monitor);
    fprintf(out, "#define GN_MONITOR_IS_IN_PASS %d\n", plan_monitors_in_frames(model->plan));
    fputs("constant struct gn_stage gn_stages[] = {\n", out);
    for (const struct model_stage *stage = model->stages; stage < model->stages + model->stage_count;
         stage++) {
        fputc('{', out);
        write_braced(out, model, border_hull(stage->reach, border_flip(stage->reach)).below);
        fprintf(out, ", %" PRId64 ", %" PRId64 ", {", stage->reach.above[model->axes[0]],
                stage->reach.above[model->axes[1]]);
        write_braced(out, model, stage->margin.below);
        fputs(", ", out);
        write_braced(out, model, stage->margin.above);
        fprintf(out, "}, %" PRId64 ", %" PRId64 ", {", stage->position, stage->body);
        for (size_t first = 0; first < model->job->fields_count; first += 32) {
            uint32_t bits = 0;
            for (size_t bit = 0; bit < 32; bit++)
                bits |= (uint32_t)stage->writes[first + bit] << bit;
            fprintf(out, "%" PRIu32 "u, ", bits);
        }
        fputs("}},\n", out);
    }
    fputs("};\n#define GN_SWEEPS(GN_X)", out);
    for (int64_t s = 0; s < model->control; s++)
        if (model->stages[s].exists && !model->stages[s].is_once && model->stages[s].body == s)
            fprintf(out, " GN_X(%" PRId64 ")", s);
    fputc('\n', out);
}

static void write_lists(FILE *out, const struct job *job, bool has_f64)
{
    fprintf(out, "#define GN_HAS_LOOPS %d\n#define GN_NUMBER_COUNT %zu\n", job->loops_count > 0,
            tables_row_slots(job));
    fputs("#define GN_SCALARS(GN_X)", out);
    for (size_t n = 0; n < job->scalars_count; n++)
        fprintf(out, " GN_X(%zu, %s, %s)", n, job->scalars[n].name, TABLES_TYPES[job->scalars[n].type]);

    fputs("\n#define GN_PARAMS(GN_X)", out);
    for (size_t n = 0; n < job->params_count; n++)
        fprintf(out, " GN_X(%zu, gn_param_%s, %s)", n, job->params[n].name,
                TABLES_TYPES[job->params[n].type]);
    fputs("\n#define GN_FED(GN_X)", out);
    for (size_t n = job->scalars_count; n < job_number_count(job); n++)
        fprintf(out, " GN_X(%zu, gn_%s_%s)", n,
                n < job->scalars_count + job->totals_count ? "total" : "value", job_number_name(job, n));
    fprintf(out, "\n#define GN_TYPES(GN_X) GN_X(float) GN_X(int) GN_X(char) GN_X(uchar) %s\n",
            has_f64 ? "GN_X(double)" : "");
    fprintf(out, "#define GN_HAS_F64 %d\ntypedef %s real;\n", has_f64, job->real_is_f64 ? "double" : "float");
}

static void write_reductions(FILE *out, const struct model *model)
{
    const struct job_monitor *monitor = &model->job->monitor;
    fprintf(out, "#define GN_HAS_TERMS %d\n#define GN_HAS_RANKED_BINS %d\n", model->most_reductions > 0,
            tables_has_ranked_bins(model->job));
    for (size_t n = 0; n < monitor->arrays_count; n++)
        fprintf(out, "enum { gn_number_of_%s = %zu, gn_bins_of_%s = %" PRId64 " };\n",
                monitor->arrays[n].name, n, monitor->arrays[n].name, monitor->arrays[n].bins);
}

/* A kernel that does not read the grid is the same program whatever that is. */
static void write_space(FILE *out, const struct job *job)
{
    for (int is_spacing = 0; is_spacing < 2; is_spacing++) {
        fprintf(out, "constant real gn_%s[] = {", is_spacing ? "spacings" : "origins");
        for (int64_t axis = 0; axis < job->axes; axis++) {
            double value =
                job->space.is_read ? (is_spacing ? job_spacing : job_origin)(job, axis) : is_spacing;
            fprintf(out, job->real_is_f64 ? "%a, " : "%af, ", job->real_is_f64 ? value : (float)value);
        }
        fputs("};\n", out);
    }
}

static void write_forcings(FILE *out, const struct job *job)
{
    fprintf(out, "#define GN_FORCING_COUNT %zu\n#define GN_INTERPOLATED(GN_X)", job->forcings_count);
    for (size_t n = 0; n < job->forcings_count; n++)
        if (job->forcings[n].second)
            fprintf(out, " GN_X(%zu, %s, %" PRId64 ")", n,
                    TABLES_TYPES[job->fields[job->forcings[n].field].type], job->forcings[n].every);
    fputc('\n', out);
}

/* Those that follow a stage with this body; for -1, all. */
static void list_sources(FILE *out, const struct model *model, int64_t body)
{
    const struct job *job = model->job;
    for (size_t n = 0; n < job->sources_count; n++)
        if (body < 0 || model->stages[job->sources[n].stage].body == body)
            fprintf(out, " GN_X(%zu, %" PRId64 ", %s)", n, job->sources[n].field,
                    TABLES_TYPES[job->fields[job->sources[n].field].type]);
    fputc('\n', out);
}

static void write_sources(FILE *out, const struct model *model)
{
    const struct job *job = model->job;
    fputs("#define GN_ALL_SOURCES(GN_X)", out);
    list_sources(out, model, -1);
    fputs("constant struct gn_source gn_source_list[] = {", out);
    for (size_t n = 0; n < job->sources_count; n++) {
        const struct job_source *source = &job->sources[n];
        struct source_place place = constants_place(model, n);
        int64_t rows =
            (int64_t)source->signal.size / type_bytes(job->fields[source->field].type) / source->columns;
        const int64_t members[] = {place.shares,      place.count,       place.filter,
                                   place.filter_bits, place.signal,      rows,
                                   source->columns,   source->component, source->stage};
        for (size_t m = 0; m < COUNT_OF(members); m++)
            fprintf(out, "%s%" PRId64, m ? ", " : "{", members[m]);
        fputs("},\n", out);
    }
    fputs("{0}};\n", out);
}

bool tables_has_ranked_bins(const struct job *job)
{
    for (size_t n = 0; n < job->monitor.arrays_count; n++)
        if (job->monitor.arrays[n].op != REDUCE_SUM)
            return true;
    return false;
}

void tables_write_job(const struct model *model, bool has_f64, FILE *out)
{
    write_geometry(out, model);
    write_fields(out, model);
    write_stage_table(out, model);
    write_lists(out, model->job, has_f64);
    write_reductions(out, model);
    write_space(out, model->job);
    write_forcings(out, model->job);
    write_sources(out, model);
    fprintf(out, "#define GN_SEED_OFFSET %" PRId64 "\n", model->table_offsets[model->job->tables_count]);
}

/* GN_WRITES gives each field as a member is declared, and GN_RESULTS with its number of components. */
static void write_results(FILE *out, const struct model *model, int64_t index)
{
    const struct job *job = model->job;
    const bool *writes = model->stages[index].writes;
    fputs("\n#define GN_RESULTS(GN_X)", out);
    for (size_t f = 0; f < job->fields_count; f++)
        if (writes[f])
            fprintf(out, " GN_X(%zu, %s, %s, %" PRId64 ")", f, job->fields[f].name,
                    TABLES_TYPES[job->fields[f].type], job->fields[f].components);
    fputs("\n#define GN_WRITES(GN_X)", out);
    for (size_t f = 0; f < job->fields_count; f++) {
        const struct job_field *field = &job->fields[f];
        if (writes[f] && field->has_components)
            fprintf(out, " GN_X(%zu, %s, %s, [%" PRId64 "])", f, field->name, TABLES_TYPES[field->type],
                    field->components);
        else if (writes[f])
            fprintf(out, " GN_X(%zu, %s, %s, )", f, field->name, TABLES_TYPES[field->type]);
    }
    for (size_t n = 0; model->stages[index].is_once && n < job->scalars_count; n++)
        fprintf(out, " GN_X(%zu, %s, %s, )", n, job->scalars[n].name, TABLES_TYPES[job->scalars[n].type]);
}

static void write_terms(FILE *out, const struct model *model, int64_t index)
{
    const struct job *job = model->job;
    const struct model_stage *stage = &model->stages[index];
    const struct job_monitor *monitor = index == model->monitor ? &job->monitor : &(struct job_monitor){0};
    fprintf(out, "#define GN_REDUCES %d\n#define GN_TERMS(GN_X)", stage->reductions > 0);
    for (size_t n = 0; n < (stage->listed ? stage->reductions : monitor->values_count); n++) {
        const struct job_value *value =
            stage->listed ? &job->totals[stage->listed->totals[n]] : &monitor->values[n];
        fprintf(out, " GN_X(%zu, gn_value_%s, %" PRId64 ")", n, value->name, value->op);
    }
    fputs("\n#define GN_ARRAYS(GN_X)", out);
    for (size_t n = 0, first = monitor->values_count; n < monitor->arrays_count;
         first += (size_t)monitor->arrays[n++].bins)
        fprintf(out, " GN_X(%zu, gn_array_%s, %" PRId64 ")", first, monitor->arrays[n].name,
                monitor->arrays[n].op);
    fputc('\n', out);
}

void tables_begin_stage(const struct model *model, int64_t index, FILE *out)
{
    const struct job *job = model->job;
    const struct model_stage *stage = &model->stages[index];
    bool is_repeat = false;
    for (int64_t s = 0; s < index; s++)
        is_repeat |= !strcmp(model->stages[s].name, stage->name);
    fprintf(out, "#define GN_OF(prefix) prefix##_%s\n#define GN_IS_REPEAT %d\n", stage->name, is_repeat);
    fprintf(out, "#define GN_AT(prefix) prefix##_%" PRId64 "\n#define GN_STAGE %" PRId64 "\n", index, index);
    write_terms(out, model, index);
    fprintf(out, "#define GN_IS_ONCE %d\n#define GN_SOURCES(GN_X)", stage->is_once);
    list_sources(out, model, index);
    fputs("#define GN_READS(GN_X)", out);
    for (size_t f = 0; f < job->fields_count; f++)
        if (stage->reads[f])
            fprintf(out, " GN_X(%zu, %s)", f, job->fields[f].name);
    fputs("\n#define GN_TOUCHES(GN_X)", out);
    for (size_t f = 0; f < job->fields_count; f++)
        if (stage->reads[f] || stage->writes[f])
            fprintf(out, " GN_X(%zu)", f);
    write_results(out, model, index);
    fprintf(out, "\n#define GN_EXISTS %d\n", stage->exists);
}

void tables_end_stage(FILE *out)
{
    static const char *const macros[] = {"AT",      "IS_REPEAT", "OF",      "STAGE",  "EXISTS",
                                         "TERMS",   "READS",     "TOUCHES", "WRITES", "RESULTS",
                                         "REDUCES", "ARRAYS",    "IS_ONCE", "SOURCES"};
    for (size_t n = 0; n < COUNT_OF(macros); n++)
        fprintf(out, "#undef GN_%s\n", macros[n]);
}
