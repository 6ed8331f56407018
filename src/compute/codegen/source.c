#include "compute/codegen/source.h"

#include "compute/codegen/tables.h"
#include "job/token.h"
#include "kernel_texts.h"

#include <inttypes.h>

static void write_stage(FILE *out, const struct model *model, int64_t index, const char *driver_text)
{
    const struct model_stage *stage = &model->stages[index];
    tables_begin_stage(model, index, out);
    fputs(kernel_stage, out);
    /* In place of the text's own #line, so that a warning says which stage it is about. */
    if (stage->exists)
        fprintf(out, "#line 1 \"gridnode/STAGE(%s)\"%s", stage->name,
                strchr(stage->is_once ? kernel_control : driver_text, '\n'));
    tables_end_stage(out);
}

/* Integers are enumerators where they can be, so that they may size an array. */
static void write_param(FILE *out, const struct job_number *param)
{
    const char *type = TABLES_TYPES[param->type];
    uint64_t bits;
    type_store(param->type, param->value, &bits);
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

/* Whether the job has a field, a table or a function of this name. */
static bool is_taken(const struct job *job, const char *name)
{
    bool taken = false;
    int64_t depth = 0;
    for (size_t f = 0; f < job->fields_count; f++)
        taken |= !strcmp(job->fields[f].name, name);
    for (size_t t = 0; t < job->tables_count; t++)
        taken |= !strcmp(job->tables[t].name, name);
    for (struct token token = {.text = job->source}; !taken && token_next(&token);) {
        depth += token.directive ? 0 : token_is(&token, "{") - token_is(&token, "}");
        taken = !depth && !token.directive && token_is(&token, name);
    }
    return taken;
}

/* These are words of the language only in jobs that have a use for them, and none of their own. */
static void write_optional_words(FILE *out, const struct job *job)
{
    if (job->totals_count)
        fputs("#define TOTAL(name) ((real)gn_cell->numbers.fed.gn_total_##name)\n", out);
    if (job->loops_count)
        fputs("#define ROUND (+gn_cell->numbers.round)\n", out);
    if (!is_taken(job, "COORD"))
        fputs("#define COORD(axis) GN_COORD(axis)\n", out);
    if (!is_taken(job, "SPACING"))
        fputs("#define SPACING(axis) GN_SPACING(axis)\n", out);
}

/* Each index is checked against its own axis. The rewriter has replaced LEN(w, axis) with a number. */
static void write_table(FILE *out, const struct model *model, size_t t)
{
    static const char *const indices[] = {"gn_0", "gn_0, gn_1", "gn_0, gn_1, gn_2"};
    const struct job_table *table = &model->job->tables[t];
    int64_t stride = (int64_t)table->entries.size / type_bytes(table->type);
    fprintf(out, "enum { gn_length_%s = %" PRId64 " };\n", table->name, stride);
    fprintf(out, "#define %s(%s) gn_look_up_%s(gn_cell, %" PRId64 ", 0", table->name,
            indices[job_table_axes(table) - 1], TABLES_TYPES[table->type], model->table_offsets[t]);
    for (size_t axis = 0; axis < job_table_axes(table); axis++) {
        int64_t length = job_table_length(table, axis);
        stride /= length;
        fprintf(out, " + %" PRId64 " * gn_entry(gn_cell, %zu, %zu, %" PRId64 ", gn_%zu)", stride, t, axis,
                length, axis);
    }
    fputs(")\n", out);
}

static void write_user_names(FILE *out, const struct model *model, const bool *fixed_params)
{
    static const char *const given[] = {"gn_k", "gn_j, gn_k", "gn_i, gn_j, gn_k"}, *const names[] = {"gn_i",
                                                                                                     "gn_j",
                                                                                                     "gn_k"};
    const char *offsets[3];
    const struct job *job = model->job;
    for (int64_t axis = 0; axis < job->axes; axis++)
        fprintf(out, "enum { N%c = %" PRId64 " };\n", (int)('I' + axis), job->shape[3 - job->axes + axis]);
    for (size_t n = 0; n < job->params_count; n++)
        if (fixed_params[n])
            write_param(out, &job->params[n]);
    for (size_t t = 0; t < job->tables_count; t++)
        write_table(out, model, t);
    for (int axis = 0; axis < 3; axis++)
        offsets[axis] = model->axes[axis] < 3 - job->axes ? "0" : names[model->axes[axis]];
    fprintf(out, "#define GN_SHIFT(gn_of, %s) gn_shifted(gn_of, %s, %s, %s)\n", given[job->axes - 1],
            offsets[0], offsets[1], offsets[2]);
    for (size_t f = 0; f < job->fields_count; f++) {
        const struct job_field *field = &job->fields[f];
        fprintf(out, "#define %s(%s%s) gn_read_%s(GN_READER(%s), %zu, %s, %s, %s, %s)\n", field->name,
                given[job->axes - 1], field->has_components ? ", gn_q" : "", TABLES_TYPES[field->type],
                field->name, f, offsets[0], offsets[1], offsets[2], field->has_components ? "gn_q" : "0");
    }
}

static void write_engine(FILE *out, const struct model *model, const struct rewritten *kernel,
                         const struct driver_source *driver)
{
    fputs(kernel_common, out);
    fputs(kernel_signs, out);
    functions_write(&kernel->functions, kernel->has_f64, out);
    if (!driver->is_survey && !model->job->fast_math)
        functions_write_test(&kernel->functions, out);
    if (model->most_reductions)
        fputs(driver->terms, out);
    fprintf(out, "%s%s%s%s%s%s%s", driver->place, kernel_language, kernel_handles, kernel_checks,
            kernel_undefined, kernel_sources, driver->helpers);
    for (int64_t s = 0; s < model->stage_count; s++)
        if (model->stages[s].body == s)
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

char *source_write(const struct model *model, const struct rewritten *kernel,
                   const struct driver_source *driver)
{
    const struct job *job = model->job;
    char *text = NULL;
    size_t size;
    FILE *out = mem_stream(&text, &size);
    fprintf(out, "#pragma OPENCL FP_CONTRACT OFF\n%s",
            kernel->has_f64 ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "");
    if (kernel->forbids_division)
        fprintf(out, "#define GN_DIVISION_MARK \"%s\"\n", REWRITE_DIVISION_MARK);
    fprintf(out, "%s#line 1 \"gridnode/job\"\n%s", kernel_launch, driver->definitions);
    tables_write_job(model, kernel->has_f64, out);
    write_engine(out, model, kernel, driver);
    fputs("#line 1 \"gridnode/names\"\nGN_BEGIN_KERNEL\n", out);
    functions_write_names(&kernel->functions, out);
    write_user_names(out, model, kernel->fixed_params);
    write_optional_words(out, job);
    fprintf(out, "%s#line %" PRId64 " \"%s\"\n",
            job->fast_math ? "#pragma OPENCL FP_CONTRACT ON\n" : "GN_REFUSE_UNSEEN_CONVERSIONS\n",
            job->source_line, job->source_name);
    fputs(kernel->text, out);
    if (!strcmp(job->stages[job->stages_count - 1].name, JOB_BLANK_STAGE))
        fputs("\nSTAGE(" JOB_BLANK_STAGE ") {}", out);
    /* A missing brace is then blamed on the user's last line. */
    fprintf(out, "\n\n#line %" PRId64 "\nGN_END_KERNEL", last_line(job));
    fclose(out);
    return text;
}
