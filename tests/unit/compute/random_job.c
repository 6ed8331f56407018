#include "random_job.h"

#include <stdio.h>

enum { MODULUS = 101, MOST_CELLS = 40000, MOST_RADIUS = 3 };
enum { BIAS = 20 * MODULUS }; /* keeps a sum of negated taps above zero */

static const char *const RULE_NAMES[RULE_KIND_COUNT] = {NULL,        "periodic", "clamp",
                                                        "symmetric", "reflect",  "antisymmetric"};

static int below(struct random *random, int64_t bound)
{
    return (int)random_below(random, bound);
}

static struct tap make_tap(struct random *random, const struct random_job *job, const int64_t radius[3])
{
    struct tap tap = {below(random, job->field_count)};
    tap.component = below(random, job->fields[tap.field].components);
    for (int axis = 0; axis < 3 && !job->fields[tap.field].pointwise; axis++)
        tap.offset[axis] = below(random, 2) ? radius[axis] * (2 * below(random, 2) - 1)
                                            : below(random, 2 * radius[axis] + 1) - radius[axis];
    return tap;
}

static void choose_shape(struct random *random, const int64_t *shape, struct random_job *job)
{
    job->axes = shape ? 3 - !shape[0] - !shape[1] : 1 + (1 + below(random, 5)) / 2;
    job->cells = 1;
    for (int axis = 2; axis >= 0; axis--) {
        int64_t most = job->axes == 1 ? MOST_CELLS
                       : axis == 2    ? (below(random, 3) ? 90 : 2500)
                                      : MOST_CELLS / job->cells;
        most = axis == 1 && job->axes == 3 ? min64(most, 40) : most;
        bool is_tiny = job->axes > 1 && !below(random, 6);
        job->shape[axis] = axis < 3 - job->axes ? 1
                           : shape              ? shape[axis]
                                                : 1 + below(random, is_tiny ? 3 : max64(most, 1));
        job->radius[axis] = axis < 3 - job->axes ? 0 : below(random, 2) ? 1 : below(random, MOST_RADIUS + 1);
        job->cells *= job->shape[axis];
    }
}

static void choose_fields(struct random *random, struct random_job *job, struct pool *pool)
{
    static const int kinds[] = {RULE_VALUE, RULE_CLAMP, RULE_SYMMETRIC, RULE_REFLECT};
    bool periodic[3] = {!below(random, 3), !below(random, 3), !below(random, 3)};
    job->field_count = 1 + below(random, RANDOM_MOST_FIELDS);
    for (int f = 0; f < job->field_count; f++) {
        struct random_field *field = &job->fields[f];
        field->pointwise = f && below(random, 2);
        field->type = below(random, TYPE_COUNT);
        field->components = below(random, 2) ? 1 : 1 + below(random, RANDOM_MOST_COMPONENTS);
        for (int side = 0; side < 6; side++)
            field->rules[side] = (struct job_rule){
                periodic[side / 2] ? RULE_PERIODIC
                                   : kinds[below(random, job->is_staggered && below(random, 8) ? 2 : 4)],
                below(random, MODULUS)};
        for (struct job_rule *rule = field->rules; rule < field->rules + 6 && field->type != TYPE_U8; rule++)
            if ((rule->kind == RULE_SYMMETRIC || rule->kind == RULE_REFLECT) && (int)rule->value % 2)
                rule->kind = RULE_ANTISYMMETRIC;
        field->cells = pool_alloc(pool, (size_t)(job->cells * field->components), sizeof(int));
        for (int64_t n = 0; n < job->cells * field->components; n++)
            field->cells[n] = (int)((n % job->cells * 37 + n / job->cells * 11 + f) % MODULUS);
    }
}

/* Turns all of a stage's taps one way, on most axes. */
static void stagger(struct random *random, const struct random_job *job, struct random_stage *stage)
{
    for (int axis = 0; axis < 3; axis++) {
        int way = below(random, 5) ? 2 * below(random, 2) - 1 : 0;
        for (int f = 0; way && f < job->field_count; f++)
            for (struct tap *tap = stage->taps[f]; tap < stage->taps[f] + RANDOM_TAPS; tap++)
                tap->offset[axis] = way * llabs(tap->offset[axis]);
    }
}

static void choose_stages(struct random *random, struct random_job *job)
{
    job->stage_count = below(random, 2) ? 1 : 1 + below(random, RANDOM_MOST_STAGES);
    for (struct random_stage *stage = job->stages; stage < job->stages + job->stage_count; stage++) {
        for (int axis = 0; axis < 3; axis++)
            stage->radius[axis] = below(random, 4) ? job->radius[axis] : below(random, job->radius[axis] + 1);
        stage->writes[below(random, job->field_count)] = true;
        for (int f = 0; f < job->field_count; f++) {
            stage->writes[f] |= !below(random, 3);
            for (int t = 0; t < RANDOM_TAPS; t++)
                stage->taps[f][t] = make_tap(random, job, stage->radius);
        }
        if (job->is_staggered)
            stagger(random, job, stage);
    }
    job->watched = make_tap(random, job, below(random, 2) ? job->radius : (int64_t[3]){0});
    job->has_scalar = below(random, 2);
}

static void print_axes(FILE *out, const struct random_job *job, const int64_t numbers[3])
{
    for (int axis = 3 - job->axes; axis < 3; axis++)
        fprintf(out, "%lld%s", (long long)numbers[axis], axis < 2 ? ", " : "");
}

/* Each field has two helpers: one takes it as a parameter, and the other hands it to that one, shifted. */
static void print_helpers(FILE *out, const struct random_job *job)
{
    static const char *const parameters[] = {"int i", "int i, int j", "int i, int j, int k"};
    static const char *const offsets[] = {"i", "i, j", "i, j, k"}, *const zeros[] = {"0", "0, 0", "0, 0, 0"};
    static const char *const indices[] = {"I", "I + 2 * J", "I + 2 * J + 3 * K"};
    for (int f = 0; f < job->field_count; f++) {
        fprintf(out, "  int centre%d(FIELD f, int q) { return f(%s, q); }\n", f, zeros[job->axes - 1]);
        fprintf(out, "  int near%d(%s, int q) { return centre%d(SHIFT(f%d, %s), q); }\n", f,
                parameters[job->axes - 1], f, f, offsets[job->axes - 1]);
    }
    fprintf(out, "  int here(void) { return %s + %s; }\n", indices[job->axes - 1],
            job->has_scalar ? "clock" : "0");
}

static void print_tap(FILE *out, const struct random_job *job, const struct tap *tap, bool by_helper)
{
    fprintf(out, by_helper ? "near%d(" : "(int)f%d(", tap->field);
    print_axes(out, job, tap->offset);
    fprintf(out, ", %d)", tap->component);
}

static void print_fields(FILE *out, const struct random_job *job)
{
    fputs("fields:\n", out);
    for (int f = 0; f < job->field_count; f++) {
        const struct random_field *field = &job->fields[f];
        fprintf(out, "  f%d: {type: %s, components: %d, boundary: [", f, type_name(field->type),
                field->components);
        for (int side = 6 - 2 * job->axes; side < 6; side++) {
            fputs(side % 2 ? ", " : "[", out);
            if (field->rules[side].kind == RULE_VALUE)
                fprintf(out, "%g", field->rules[side].value);
            else
                fputs(RULE_NAMES[field->rules[side].kind], out);
            fputs(side % 2 ? "], " : "", out);
        }
        fputs("]}\n", out);
    }
    fputs("stages:\n", out);
    for (int s = 0; s < job->stage_count; s++) {
        fprintf(out, "  - {name: s%d, radius: [", s);
        print_axes(out, job, job->stages[s].radius);
        fputs("], writes: [", out);
        for (int f = 0; f < job->field_count; f++)
            if (job->stages[s].writes[f])
                fprintf(out, "f%d, ", f);
        fputs("]}\n", out);
    }
}

static void print_kernel(FILE *out, const struct random_job *job)
{
    fputs("source: |\n", out);
    print_helpers(out, job);
    fputs("  STAGE(init) {\n", out);
    for (int f = 0; f < job->field_count; f++)
        fprintf(out,
                "    for (int q = 0; q < %d; q++) NEXT(f%d)[q] = ((int)CELL * 37 + q * 11 + %d) %% %d;\n",
                job->fields[f].components, f, f, MODULUS);
    for (int s = 0; s < job->stage_count; s++) {
        fprintf(out, "  }\n  STAGE(s%d) {\n    if ((int)CELL %% 7 == (int)STEP %% 7) return;\n", s);
        for (int f = 0; f < job->field_count; f++) {
            if (!job->stages[s].writes[f])
                continue;
            fprintf(out, "    for (int q = 0; q < %d; q++) NEXT(f%d)[q] = (%d + q + here()",
                    job->fields[f].components, f, BIAS);
            fputs(s % 2 ? " + plane(STEP % LEN(plane, 0), I % LEN(plane, 1))" : " + box(I % 2, q, STEP % 4)",
                  out);
            for (int t = 0; t < RANDOM_TAPS; t++) {
                fprintf(out, " + %d * ", t + 2);
                print_tap(out, job, &job->stages[s].taps[f][t], t == 0);
            }
            fprintf(out, ") %% %d;\n", MODULUS);
        }
    }
    fputs("  }\n  STAGE(monitor) { int x = ", out);
    print_tap(out, job, &job->watched, job->has_scalar);
    fprintf(out, "; REDUCE(sum, x); REDUCE(least, x - (int)STEP); }\n%s",
            job->has_scalar ? "  STAGE(control) { NEXT(clock) = (3 * clock + STEP) % 50; }\n" : "");
}

/* Some jobs are sampled all the time, and others so seldom that thin frames can be long. */
static void print_outputs(FILE *out, struct random *random, const struct random_job *job)
{
    int gap = below(random, 3) ? 3 : 50;
    fprintf(out, "monitor: {every: %d, values: {sum: sum, least: min}}\n", 1 + below(random, gap));
    fprintf(out, "output:\n  probes: {p: {field: f%d, every: %d, points: [", below(random, job->field_count),
            1 + below(random, gap));
    for (int n = 0; n < RANDOM_POINTS; n++) {
        fputc('[', out);
        print_axes(out, job,
                   (int64_t[]){below(random, job->shape[0]), below(random, job->shape[1]),
                               below(random, job->shape[2])});
        fputs("], ", out);
    }
    fprintf(out, "]}}\n  views: {v: {field: f%d, every: %d, at: [", below(random, job->field_count),
            1 + below(random, gap));
    for (int axis = 3 - job->axes; axis < 3; axis++)
        fprintf(out, "'%d::%d', ", below(random, job->shape[axis] / 2 + 1),
                below(random, 2) ? 1 : 1 + below(random, 9));
    fputs("]}}\n", out);
}

struct random_job *random_job_make(struct random *random, const int64_t *shape, bool is_staggered,
                                   struct pool *pool)
{
    struct random_job *job = pool_alloc(pool, 1, sizeof *job);
    job->is_staggered = is_staggered;
    choose_shape(random, shape, job);
    choose_fields(random, job, pool);
    choose_stages(random, job);
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    print_outputs(out, random, job);
    fputs("steps: 1000\nshape: [", out);
    print_axes(out, job, job->shape);
    fputs("]\nradius: [", out);
    print_axes(out, job, job->radius);
    fprintf(out, "]\n%s", job->has_scalar ? "scalars: {clock: {type: i32, value: 0}}\n" : "");
    fputs("tables: {plane: {from: plane.npy, type: i32}, box: {from: box.npy, type: u8}}\n", out);
    print_fields(out, job);
    print_kernel(out, job);
    fclose(out);
    job->yaml = pool_text(pool, text);
    free(text);
    return job;
}

/* Takes the index back inside one reflection or wrap at a time, the last axis first. */
static int read_tap(const struct random_job *job, const struct tap *tap, int64_t cell)
{
    const struct random_field *field = &job->fields[tap->field];
    int64_t index = 0, stride = 1;
    int sign = 1;
    for (int axis = 2; axis >= 0; stride *= job->shape[axis--]) {
        int64_t size = job->shape[axis], at = cell / stride % size + tap->offset[axis];
        struct job_rule rule = field->rules[2 * axis + (at >= 0)];
        while (at < 0 || at >= size) {
            if (rule.kind == RULE_VALUE)
                return sign * (int)rule.value;
            sign = rule.kind == RULE_ANTISYMMETRIC ? -sign : sign;
            if (rule.kind == RULE_PERIODIC)
                at += at < 0 ? size : -size;
            else if (rule.kind == RULE_CLAMP || (rule.kind == RULE_REFLECT && size == 1))
                at = clamp64(at, 0, size - 1);
            else if (rule.kind != RULE_REFLECT)
                at = at < 0 ? -1 - at : 2 * size - 1 - at;
            else
                at = at < 0 ? -at : 2 * size - 2 - at;
        }
        index += at * stride;
    }
    return sign * field->cells[tap->component * job->cells + index];
}

static int64_t look_up(const struct random_job *job, const struct random_stage *stage, int64_t cell,
                       int64_t q)
{
    int64_t i = cell / (job->cells / job->shape[3 - job->axes]);
    return job->step % 4 + ((stage - job->stages) % 2 ? 4 * (i % 6) : 12 * (i % 2) + 4 * q);
}

static void compute_field(const struct random_job *job, const struct random_stage *stage, int f, int *next)
{
    for (int64_t cell = 0; cell < job->cells; cell++) {
        int64_t sum = BIAS + job->clock, rest = cell;
        for (int axis = 2; axis >= 3 - job->axes; rest /= job->shape[axis--])
            sum += rest % job->shape[axis] * (axis - 2 + job->axes);
        for (int t = 0; t < RANDOM_TAPS; t++)
            sum += (int64_t)(t + 2) * read_tap(job, &stage->taps[f][t], cell);
        bool stays = !stage->writes[f] || cell % 7 == job->step % 7;
        for (int64_t q = 0, at = cell; q < job->fields[f].components; q++, at += job->cells)
            next[at] =
                stays ? job->fields[f].cells[at] : (int)((sum + q + look_up(job, stage, cell, q)) % MODULUS);
    }
}

void random_job_step(struct random_job *job)
{
    size_t room = (size_t)job->cells * RANDOM_MOST_COMPONENTS;
    int *next = mem_zeroed(room * RANDOM_MOST_FIELDS, sizeof *next);
    for (int s = 0; s < job->stage_count; s++) {
        for (int f = 0; f < job->field_count; f++)
            compute_field(job, &job->stages[s], f, next + f * room);
        for (int f = 0; f < job->field_count; f++)
            memcpy(job->fields[f].cells, next + f * room,
                   (size_t)(job->cells * job->fields[f].components) * sizeof *next);
    }
    free(next);
    job->clock = job->has_scalar ? (int)((3 * (int64_t)job->clock + job->step) % 50) : 0;
    job->step++;
}

void random_job_monitor(const struct random_job *job, double values[2])
{
    values[0] = 0;
    values[1] = MODULUS;
    for (int64_t cell = 0; cell < job->cells; cell++) {
        int64_t x = read_tap(job, &job->watched, cell);
        values[0] += (double)x;
        values[1] = (double)min64((int64_t)values[1], x - job->step);
    }
}
