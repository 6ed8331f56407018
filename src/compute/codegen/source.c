#include "compute/codegen/source.h"

#include "kernel_texts.h"
#include "launch.h"

#include <inttypes.h>

_Static_assert((int)GN_MOST_FIELDS == (int)JOB_MAX_COMPONENTS, "every field needs its bit and its ring");

static const char *const TYPE_NAMES[TYPE_COUNT] = {"float", "double", "int", "char", "uchar"};
static const uint64_t EXPONENT_BITS[TYPE_COUNT] = {0x7f8000007f800000, 0x7ff0000000000000};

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

static void write_braced(FILE *out, const int64_t triple[3])
{
    fprintf(out, "{%" PRId64 ", %" PRId64 ", %" PRId64 "}", triple[0], triple[1], triple[2]);
}

static void write_triple(FILE *out, const char *name, const int64_t triple[3])
{
    fprintf(out, "constant long %s[3] = ", name);
    write_braced(out, triple);
    fputs(";\n", out);
}

static void write_geometry(FILE *out, const struct model *model)
{
    const struct layout *layout = &model->plan->layout;
    write_triple(out, "gn_shape", layout->shape);
    write_triple(out, "gn_block_shape", layout->block_shape);
    write_triple(out, "gn_grid", layout->grid);
    write_triple(out, "gn_periodic",
                 (int64_t[]){layout->periodic[0], layout->periodic[1], layout->periodic[2]});
    write_triple(out, "gn_reach", model->reach);
    for (int axis = 0; axis < 3; axis++)
        fprintf(out, "#define GN_REACH_%d %" PRId64 "\n", axis, model->reach[axis]);
    fprintf(out, "#define GN_AXES %" PRId64 "\n#define GN_SEED %" PRIu64 "UL\n", model->job->axes,
            model->job->seed);
    fprintf(out, "enum { GN_VALUE = %d, GN_PERIODIC = %d, GN_CLAMP = %d, GN_SYMMETRIC = %d };\n", RULE_VALUE,
            RULE_PERIODIC, RULE_CLAMP, RULE_SYMMETRIC);
    fprintf(out, "enum { GN_SUM = %d, GN_MIN = %d };\n", REDUCE_SUM, REDUCE_MIN);
}

static void write_fields(FILE *out, const struct model *model)
{
    const struct job *job = model->job;
    fprintf(out, "#define GN_FIELD_COUNT %zu\nconstant struct gn_field gn_fields[] = {\n", job->fields_count);
    for (size_t f = 0; f < job->fields_count; f++) {
        const struct job_field *field = &job->fields[f];
        fprintf(out, "{%" PRId64 ", %" PRId64 ", %d, %" PRId64 ", %" PRId64 ", %#" PRIx64 "UL, {",
                type_bytes(field->type), field->components, model->fields[f].pointwise,
                model->fields[f].offset, model->fields[f].twin, EXPONENT_BITS[field->type]);
        for (size_t side = 0; side < field->rules_count; side++)
            fprintf(out, "%" PRId64 ", ", field->rules[side].kind);
        fputs("}, {", out);
        for (size_t side = 0; side < field->rules_count; side++)
            fprintf(out, "%#" PRIx64 "UL, ", pattern_of(field->type, field->rules[side].value));
        fputs("}},\n", out);
    }
    fputs("};\n", out);
}

static void write_stage_table(FILE *out, const struct model *model)
{
    fprintf(out, "#define GN_STEP_STAGES %" PRId64 "\n", model->init);
    fprintf(out, "#define GN_CONTROL %" PRId64 "\nconstant struct gn_stage gn_stages[] = {\n",
            model->control);
    for (const struct model_stage *stage = model->stages; stage < model->stages + model->stage_count;
         stage++) {
        int64_t finished_bytes = 0;
        for (size_t f = 0; f < model->job->fields_count; f++)
            finished_bytes += stage->finishes[f] ? model->fields[f].bytes : 0;
        fputc('{', out);
        write_braced(out, border_hull(stage->reach, border_flip(stage->reach)).below);
        fprintf(out, ", %" PRId64 ", {", stage->reach.above[0]);
        write_braced(out, stage->margin.below);
        fputs(", ", out);
        write_braced(out, stage->margin.above);
        fprintf(out, "}, %" PRId64 ", %" PRId64 ", {", stage->position, finished_bytes);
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
        if (model->stages[s].exists)
            fprintf(out, " GN_X(%" PRId64 ", gn_sweep_%" PRId64 ")", s, s);
    fputc('\n', out);
}

static void write_lists(FILE *out, const struct job *job, const struct usage *usage)
{
    size_t values = job->monitor.values_count;
    fprintf(out, "#define GN_SCALAR_COUNT %zu\n#define GN_VALUE_COUNT %zu\n#define GN_NUMBER_COUNT %zu\n",
            job->scalars_count, values, job->scalars_count + values);
    fputs("#define GN_SCALARS(GN_X)", out);
    for (size_t n = 0; n < job->scalars_count; n++)
        fprintf(out, " GN_X(%zu, %s, %s)", n, job->scalars[n].name, TYPE_NAMES[job->scalars[n].type]);

    fputs("\n#define GN_VALUES(GN_X)", out);
    for (size_t n = 0; n < values; n++)
        fprintf(out, " GN_X(%zu, gn_value_%s, %" PRId64 ")", n, job->monitor.values[n].name,
                job->monitor.values[n].op);
    fprintf(out, "\n#define GN_TYPES(GN_X) GN_X(float) GN_X(int) GN_X(char) GN_X(uchar) %s\n",
            usage->f64 ? "GN_X(double)" : "");
    fprintf(out, "#define GN_HAS_F64 %d\ntypedef %s real;\ntypedef %s gn_term;\n", usage->f64,
            job->real_is_f64 ? "double" : "float", usage->f64 ? "double" : "float");
}

static void write_stage(FILE *out, const struct model *model, int64_t index, const char *driver_text)
{
    const struct job *job = model->job;
    const struct model_stage *stage = &model->stages[index];
    bool is_repeat = false;
    for (int64_t s = 0; s < index; s++)
        is_repeat |= !strcmp(model->stages[s].name, stage->name);
    fprintf(out, "#define GN_OF(prefix) prefix##_%s\n#define GN_IS_REPEAT %d\n", stage->name, is_repeat);
    fprintf(out, "#define GN_AT(prefix) prefix##_%" PRId64 "\n#define GN_STAGE %" PRId64 "\n", index, index);
    fprintf(out, "#define GN_TERMS(GN_X) %s\n#define GN_READS(GN_X)",
            index == model->monitor ? "GN_VALUES(GN_X)" : "");
    for (size_t f = 0; f < job->fields_count; f++)
        if (stage->reads[f])
            fprintf(out, " GN_X(%zu, %s)", f, job->fields[f].name);
    fputs("\n#define GN_FINISHES(GN_X)", out);
    for (size_t f = 0; f < job->fields_count; f++)
        if (stage->finishes[f])
            fprintf(out, " GN_X(%zu)", f);
    fputs("\n#define GN_WRITES(GN_X)", out);
    for (size_t f = 0; f < job->fields_count; f++) {
        const struct job_field *field = &job->fields[f];
        if (stage->writes[f] && field->has_components)
            fprintf(out, " GN_X(%zu, %s, %s, [%" PRId64 "])", f, field->name, TYPE_NAMES[field->type],
                    field->components);
        else if (stage->writes[f])
            fprintf(out, " GN_X(%zu, %s, %s, )", f, field->name, TYPE_NAMES[field->type]);
    }
    for (size_t n = 0; index == model->control && n < job->scalars_count; n++)
        fprintf(out, " GN_X(%zu, %s, %s, )", n, job->scalars[n].name, TYPE_NAMES[job->scalars[n].type]);
    fprintf(out, "\n#define GN_EXISTS %d\n%s", stage->exists, kernel_stage);
    /* In place of the text's own #line, so that a warning says which stage it is about. */
    if (stage->exists)
        fprintf(out, "#line 1 \"gridnode/STAGE(%s)\"%s", stage->name,
                strchr(index == model->control ? kernel_control : driver_text, '\n'));
    fputs("#undef GN_AT\n#undef GN_IS_REPEAT\n#undef GN_OF\n#undef GN_STAGE\n#undef GN_EXISTS\n"
          "#undef GN_TERMS\n#undef GN_READS\n#undef GN_WRITES\n#undef GN_FINISHES\n",
          out);
}

/* Integers are enumerators where they can be, so that they may size an array. */
static void write_param(FILE *out, const struct job_number *param)
{
    const char *type = TYPE_NAMES[param->type];
    uint64_t bits = pattern_of(param->type, param->value);
    if (param->type == TYPE_I32)
        fprintf(out, "enum { %s = %" PRId64 " };\n", param->name, (int64_t)param->value);
    else if (__builtin_isfinite(param->value))
        fprintf(out, "static constant %s %s = %a%s;\n", type, param->name, type_load(param->type, &bits),
                param->type == TYPE_F64 ? "" : "f");
    else
        fprintf(out, "static constant %s %s = %s;\n", type, param->name,
                param->value > 0   ? "INFINITY"
                : param->value < 0 ? "-INFINITY"
                                   : "NAN");
}

static void write_user_names(FILE *out, const struct model *model)
{
    static const char *const offsets[] = {"gn_k", "gn_j, gn_k", "gn_i, gn_j, gn_k"}, *const zeros[] = {
                                                                                         "0, 0, ", "0, ", ""};
    const struct job *job = model->job;
    for (int64_t axis = 0; axis < job->axes; axis++)
        fprintf(out, "enum { N%c = %" PRId64 " };\n", (int)('I' + axis), job->shape[3 - job->axes + axis]);
    for (size_t n = 0; n < job->params_count; n++)
        write_param(out, &job->params[n]);
    for (size_t t = 0; t < job->tables_count; t++) {
        const struct job_table *table = &job->tables[t];
        fprintf(out, "enum { gn_length_%s = %" PRId64 " };\n", table->name,
                (int64_t)table->entries.size / type_bytes(table->type));
        fprintf(out,
                "#define %s(gn_n) gn_look_up_%s(&gn_context->cell, %zu, %" PRId64 ", gn_length_%s, gn_n)\n",
                table->name, TYPE_NAMES[table->type], t, model->table_offsets[t], table->name);
    }
    for (size_t f = 0; f < job->fields_count; f++) {
        const struct job_field *field = &job->fields[f];
        const char *given = offsets[job->axes - 1];
        fprintf(out, "#define %s(%s%s) gn_read_%s(GN_READER(%s), %zu, %s%s, %s)\n", field->name, given,
                field->has_components ? ", gn_q" : "", TYPE_NAMES[field->type], field->name, f,
                zeros[job->axes - 1], given, field->has_components ? "gn_q" : "0");
    }
}

static void write_engine(FILE *out, const struct model *model, const struct usage *usage,
                         const struct driver_source *driver)
{
    fputs(kernel_common, out);
    functions_write(&usage->functions, usage->f64, out);
    if (!driver->is_survey && !model->job->fast_math)
        functions_write_test(&usage->functions, out);
    if (!driver->is_survey && model->job->monitor.values_count)
        fputs(kernel_total, out);
    fprintf(out, "%s%s%s", driver->place, kernel_language, driver->helpers);
    for (int64_t s = 0; s < model->stage_count; s++)
        write_stage(out, model, s, driver->stage);
    fputs(driver->kernels, out);
}

static int64_t last_line(const struct job *job)
{
    int64_t line = job->source_line;
    for (const char *at = job->source; *at; at++)
        line += at[0] == '\n' && at[1];
    return line;
}

char *source_write(const struct model *model, const struct usage *usage, const struct driver_source *driver)
{
    const struct job *job = model->job;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();
    fprintf(out, "#pragma OPENCL FP_CONTRACT OFF\n%s",
            usage->f64 ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "");
    fprintf(out, "%s#line 1 \"gridnode/job\"\n%s", kernel_launch, driver->definitions);
    write_geometry(out, model);
    write_fields(out, model);
    write_stage_table(out, model);
    write_lists(out, job, usage);
    write_engine(out, model, usage, driver);
    fputs("#line 1 \"gridnode/names\"\nGN_BEGIN_KERNEL\n", out);
    functions_write_names(&usage->functions, out);
    write_user_names(out, model);
    fprintf(out, "%s#line %" PRId64 " \"%s\"\n", job->fast_math ? "#pragma OPENCL FP_CONTRACT ON\n" : "",
            job->source_line, job->source_name);
    rewrite_kernel(job, usage, out);
    /* A missing brace is then blamed on the user's last line. */
    fprintf(out, "\n\n#line %" PRId64 "\nGN_END_KERNEL", last_line(job));
    fclose(out);
    return text;
}
