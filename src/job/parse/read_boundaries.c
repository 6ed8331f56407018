/* The boundaries in a job file. */
#include "job/reader/reader.h"
#include "job/text.h"

#include <strings.h>

static bool read_rule(struct reader *reader, const struct entry *entry, int64_t type, struct job_rule *rule)
{
    static const struct {
        const char *name;
        enum rule_kind kind;
    } rules[] = {{"periodic", RULE_PERIODIC},
                 {"wrap", RULE_PERIODIC},
                 {"clamp", RULE_CLAMP},
                 {"edge", RULE_CLAMP},
                 {"symmetric", RULE_SYMMETRIC},
                 {"reflect", RULE_REFLECT},
                 {"antisymmetric", RULE_ANTISYMMETRIC}};
    const char *text = "";
    if (!read_text(reader, entry, &text))
        return false;
    for (size_t r = 0; r < COUNT_OF(rules); r++) {
        if (!strcasecmp(text, rules[r].name)) {
            rule->kind = rules[r].kind;
            return rule->kind != RULE_ANTISYMMETRIC || type != TYPE_U8 ||
                   reader_fail(reader, entry,
                               "antisymmetric negates a field's values, which u8 cannot hold; make the u8 "
                               "field i8 or i32, or give it another 'boundary' of its own");
        }
    }
    if (!text_to_number(text, &(struct text_number){0}))
        return reader_fail(
            reader, entry,
            "'%.60s' is not a rule; use periodic, clamp, symmetric, antisymmetric, reflect or a number",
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
    if (is_list &&
        !read_one_per_axis(reader, entry, "; two sides of one axis are written [[low, high], ...]"))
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
            return reader_fail(reader, entry,
                               "a radius above 0 needs a 'boundary', and the field '%s' has none; add one of "
                               "periodic, clamp, symmetric, antisymmetric, reflect or a number",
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
