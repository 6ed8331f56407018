/* Holds a kernel's uses of a table against the table's axes, and those of the grid against the job's. */
#include "compute/codegen/syntax.h"

void lookups_check_indices(struct syntax *syntax, const struct word *name, const struct symbol *table)
{
    static const char *const indices[] = {"i", "i, j", "i, j, k"};
    size_t axes = job_table_axes(&syntax->job->tables[table->index]);
    size_t given = syntax_count_arguments(syntax, name + 1);
    if (given != axes && word_is(syntax->words + name[1].partner, ")"))
        syntax_refuse(syntax, name, "table '%s' takes an index for each axis, as in %s(%s), and is given %zu",
                      table->name, table->name, indices[axes - 1], given);
}

void lookups_settle_length(struct syntax *syntax, struct word *name)
{
    struct word *close = syntax->words + name[1].partner;
    const struct symbol *symbol = scope_find_array(syntax, name + 2);
    if (!symbol || symbol->kind != SYMBOL_TABLE) {
        if (name[2].is_name && word_is(name + 3, ","))
            syntax_refuse(syntax, name, "LEN takes a table, and '%s' is not one", name[2].text);
        return;
    }
    const struct job_table *table = &syntax->job->tables[symbol->index];
    size_t axes = job_table_axes(table);
    if (name + 3 == close && axes == 1)
        return;
    int64_t axis;
    if (!word_is(name + 3, ",") || !word_is(close, ")") || !syntax_is_constant(syntax, name + 4) ||
        !scope_evaluate(syntax, name + 4, close, &axis) || (uint64_t)axis >= axes) {
        syntax_refuse(syntax, name, "LEN(%s, axis) needs an axis that is a constant from 0 to %zu",
                      table->name, axes - 1);
        return;
    }
    name->instead = pool_format(syntax->pool, "%lld", (long long)job_table_length(table, (size_t)axis));
    for (struct word *word = name + 1; word <= close; word++)
        word->instead = "";
}

void lookups_check_axis(struct syntax *syntax, const struct word *name)
{
    int64_t axis;
    if (syntax_is_constant(syntax, name + 2) &&
        scope_evaluate(syntax, name + 2, syntax->words + name[1].partner, &axis) &&
        (axis < 0 || axis >= syntax->job->axes))
        syntax_refuse(syntax, name, "the job has no axis %lld; give %s one from 0 to %d", (long long)axis,
                      name->text, (int)syntax->job->axes - 1);
}
