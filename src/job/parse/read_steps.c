/* The sections of a job file that say what a step does: stages, radii, boundaries and the monitor. */
#include "base/random.h"
#include "job/parse/reader.h"
#include "job/text.h"

#include <math.h>
#include <strings.h>

static bool has_one_per_axis(struct reader *reader, const struct entry *list, const char *hint)
{
    return list->count == reader->job->axes ||
           reader_fail(reader, list, "a list needs one entry for each axis, which is %d and not %u%s",
                       (int)reader->job->axes, list->count, hint);
}

static bool read_radius(struct reader *reader, const struct entry *entry, int64_t radius[3])
{
    bool is_list = entry && entry->kind == ENTRY_LIST;
    if (is_list && !has_one_per_axis(reader, entry, ""))
        return false;
    const struct entry *item = is_list ? entry->first : entry;
    for (int64_t axis = 3 - reader->job->axes; item && axis < 3; axis++, item = is_list ? item->next : item)
        if (!read_count(reader, item, 0, JOB_MAX_RADIUS, &radius[axis]))
            return false;
    return true;
}

/* The entry is a name, a map, or NULL for the default stage. */
static bool read_stage(struct reader *reader, const struct entry *entry, struct job_stage *stage)
{
    const struct job *job = reader->job;
    const struct entry *name = entry, *writes = entry_get(entry, "writes");
    const char *text = "update";
    if (entry && entry->kind == ENTRY_MAP) {
        if (!read_keys(reader, entry, WORDS("name", "writes", "reads", "radius")) ||
            !read_required(reader, entry, "name", text))
            return false;
        name = entry_get(entry, "name");
    }
    memcpy(stage->radius, job->radius, sizeof stage->radius);
    if (!read_text(reader, name, &text) || !read_name(reader, name, text, NAME_STAGE) ||
        !read_radius(reader, entry_get(entry, "radius"), stage->radius) ||
        !read_field_set(reader, entry_get(entry, "reads"), true, &stage->reads, &stage->reads_count) ||
        !read_field_set(reader, writes, false, &stage->writes, &stage->writes_count))
        return false;
    stage->name = pool_text(reader->pool, text);
    for (size_t w = 0; w < stage->writes_count; w++)
        if (job->fields[stage->writes[w]].constant)
            return reader_fail(reader, writes, "the field '%s' is constant, so only STAGE(init) may write it",
                               job->fields[stage->writes[w]].name);
    return true;
}

static bool is_same_set(const int64_t *a, size_t a_count, const int64_t *b, size_t b_count)
{
    return a_count == b_count && (!a_count || !memcmp(a, b, a_count * sizeof *a));
}

/* A stage may be listed again, as in Strang splitting, but its code is compiled for one set of fields. */
static bool check_repeat(struct reader *reader, const struct entry *entry, struct job_stage *stage,
                         struct map *earlier)
{
    const struct job_stage *first = map_get(earlier, hash_text(stage->name));
    map_put(earlier, hash_text(stage->name), stage);
    return !first ||
           (is_same_set(first->reads, first->reads_count, stage->reads, stage->reads_count) &&
            is_same_set(first->writes, first->writes_count, stage->writes, stage->writes_count)) ||
           reader_fail(reader, entry, "'%s' is listed again, so give it the same 'reads' and 'writes'",
                       stage->name);
}

bool read_stages(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *stages = entry_get(reader->root, "stages");
    if (!read_radius(reader, entry_get(reader->root, "radius"), job->radius))
        return false;
    if (stages && (stages->kind != ENTRY_LIST || !stages->count))
        return reader_fail(reader, stages, "expected a list of at least one stage, such as [update]");
    if (entry_count(stages) > JOB_MAX_STAGES)
        return reader_fail(reader, stages, "there are more stages than the limit of %d", JOB_MAX_STAGES);
    job->stages = pool_alloc(reader->pool, stages ? stages->count : 1, sizeof *job->stages);
    const struct entry *entry = entry_first(stages);
    struct map earlier = {0};
    bool ok;
    do {
        struct job_stage *stage = &job->stages[job->stages_count++];
        ok = read_stage(reader, entry, stage) && check_repeat(reader, entry, stage, &earlier);
    } while (ok && entry && (entry = entry->next));
    map_free(&earlier);
    return ok;
}

static bool read_rule(struct reader *reader, const struct entry *entry, int64_t type, struct job_rule *rule)
{
    static const struct {
        const char *name;
        enum rule_kind kind;
    } rules[] = {{"periodic", RULE_PERIODIC}, {"wrap", RULE_PERIODIC},       {"clamp", RULE_CLAMP},
                 {"edge", RULE_CLAMP},        {"symmetric", RULE_SYMMETRIC}, {"reflect", RULE_REFLECT}};
    const char *text = "";
    if (!read_text(reader, entry, &text))
        return false;
    for (size_t r = 0; r < COUNT_OF(rules); r++) {
        if (!strcasecmp(text, rules[r].name)) {
            rule->kind = rules[r].kind;
            return true;
        }
    }
    if (!text_to_number(text, &(struct text_number){0}))
        return reader_fail(reader, entry,
                           "'%.60s' is not a rule; use periodic, clamp, symmetric, reflect or a number",
                           text);
    return read_number(reader, entry, type, &rule->value);
}

static bool read_axis_rules(struct reader *reader, const struct entry *entry, int64_t type,
                            struct job_rule sides[2])
{
    bool is_pair = entry->kind == ENTRY_LIST;
    if (is_pair && entry->count != 2)
        return reader_fail(reader, entry, "expected one rule, or a pair [low, high]");
    if (!read_rule(reader, is_pair ? entry->first : entry, type, &sides[0]) ||
        !read_rule(reader, is_pair ? entry->first->next : entry, type, &sides[1]))
        return false;
    return (sides[0].kind == RULE_PERIODIC) == (sides[1].kind == RULE_PERIODIC) ||
           reader_fail(reader, entry, "an axis is periodic on both sides or on neither");
}

static bool read_rules(struct reader *reader, const struct entry *entry, int64_t type, struct job_rule *rules)
{
    bool is_list = entry->kind == ENTRY_LIST;
    if (is_list && !has_one_per_axis(reader, entry, "; two sides of one axis are written [[low, high], ...]"))
        return false;
    const struct entry *item = is_list ? entry->first : entry;
    for (int64_t axis = 3 - reader->job->axes; item && axis < 3; axis++, item = is_list ? item->next : item)
        if (!read_axis_rules(reader, item, type, rules + 2 * axis))
            return false;
    return true;
}

static bool reads_neighbours(const struct job *job)
{
    bool any = job->radius[0] || job->radius[1] || job->radius[2];
    for (size_t s = 0; s < job->stages_count; s++)
        any |= job->stages[s].radius[0] || job->stages[s].radius[1] || job->stages[s].radius[2];
    return any;
}

/* Makes the field agree with another about the periodic axes: by force if it has no rules of its own. */
static bool match_periodic(struct reader *reader, const struct entry *boundary, struct job_field *field,
                           const struct job_field *model)
{
    for (size_t side = 0; side < JOB_SIDES; side++) {
        bool periodic = model->rules[side].kind == RULE_PERIODIC;
        if (!boundary && periodic)
            field->rules[side].kind = RULE_PERIODIC;
        if ((field->rules[side].kind == RULE_PERIODIC) != periodic)
            return reader_fail(
                reader, boundary,
                "axis %d is periodic for only one of '%s' and '%s'; it must be for all fields or none",
                (int)(side / 2) - (3 - (int)reader->job->axes), model->name, field->name);
    }
    return true;
}

bool read_boundaries(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *common = entry_get(reader->root, "boundary"), *given[JOB_MAX_COMPONENTS] = {0};
    if (common && !read_rules(reader, common, TYPE_F64, (struct job_rule[JOB_SIDES]){0}))
        return false;
    const struct job_field *model = NULL;
    const struct entry *entry = entry_first(entry_get(reader->root, "fields"));
    for (size_t f = 0; entry; f++, entry = entry->next) {
        struct job_field *field = &job->fields[f];
        field->rules_count = JOB_SIDES;
        field->rules = pool_alloc(reader->pool, JOB_SIDES, sizeof *field->rules);
        given[f] = entry_get(entry, "boundary") ? entry_get(entry, "boundary") : common;
        if (!given[f] && reads_neighbours(job))
            return reader_fail(reader, NULL,
                               "a radius above 0 needs a 'boundary', and the field '%s' has none; add one of "
                               "periodic, clamp, symmetric, reflect or a number",
                               field->name);
        if (given[f] && !read_rules(reader, given[f], field->type, field->rules))
            return false;
        model = !model && given[f] ? field : model;
    }
    for (size_t f = 0; model && f < job->fields_count; f++)
        if (!match_periodic(reader, given[f], &job->fields[f], model))
            return false;
    return true;
}

static const char *column_name(const struct job *job, size_t column)
{
    size_t values = job->monitor.values_count;
    return column < values ? job->monitor.values[column].name : job->scalars[column - values].name;
}

static bool read_until(struct reader *reader, const struct entry *entry)
{
    struct job *job = reader->job;
    const char *text = "";
    if (!read_text(reader, entry, &text))
        return false;
    char *name = pool_text(&reader->scratch, text), *sign = strpbrk(name, "<>");
    struct text_number limit;
    if (!sign || !text_to_number(text_trim(sign + 1), &limit) || isnan(limit.f64))
        return reader_fail(reader, entry, "'%.80s' is not a condition; write NAME < NUMBER or NAME > NUMBER",
                           text);
    job->monitor.has_until = true;
    job->monitor.until_above = *sign == '>';
    job->monitor.until_limit = limit.f64;
    *sign = 0;
    struct text_nearest nearest = {.word = text_trim(name)};
    for (size_t column = 0; column < job->monitor.values_count + job->scalars_count; column++) {
        job->monitor.until_column = (int64_t)column;
        if (!strcmp(nearest.word, column_name(job, column)))
            return true;
        text_offer(&nearest, column_name(job, column));
    }
    return reader_fail(reader, entry, "'%.80s' is neither a monitor value nor a scalar; did you mean '%s'?",
                       nearest.word, nearest.best);
}

static bool read_values(struct reader *reader, const struct entry *values)
{
    struct job_monitor *monitor = &reader->job->monitor;
    monitor->values = pool_alloc(reader->pool, entry_count(values), sizeof *monitor->values);
    for (const struct entry *entry = entry_first(values); entry; entry = entry->next) {
        struct job_value *value = &monitor->values[monitor->values_count++];
        value->name = pool_text(reader->pool, entry->key);
        const struct entry *variable = map_get(&reader->variables, hash_text(value->name));
        if (variable && variable->parent == entry_get(reader->root, "scalars"))
            return reader_fail(reader, entry, "the name '%s' is taken by a scalar; choose another",
                               entry->key);
        if (!read_choice(reader, entry, WORDS("sum", "min", "max"), &value->op))
            return false;
    }
    return true;
}

bool read_monitor(struct reader *reader)
{
    struct job *job = reader->job;
    const struct entry *monitor = entry_get(reader->root, "monitor");
    const struct entry *values = entry_get(monitor, "values"), *until = entry_get(monitor, "until");
    if (!monitor)
        return true;
    job->monitor.every = 1;
    if (!read_keys(reader, monitor, WORDS("every", "values", "until")) ||
        !read_count(reader, entry_get(monitor, "every"), 1, JOB_MAX_STEPS, &job->monitor.every) ||
        !read_names(reader, values, NAME_VALUE) || !read_values(reader, values))
        return false;
    if (!job->monitor.values_count && !job->scalars_count)
        return reader_fail(reader, monitor,
                           "there is nothing to sample; add values, as in values: {heat: sum}");
    return !until || read_until(reader, until);
}
