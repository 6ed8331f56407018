/* Gives a helper function the names that a stage has as parameters. They are declared around its body, so the
 * helper's own variables hide them by the rules of C. */
#include "base/random.h"
#include "compute/codegen/syntax.h"
#include "compute/codegen/tables.h"

struct cell_name {
    const char *declaration;
    const struct word *body; /* the last that has it */
};

static void offer(struct syntax *syntax, const char *type, const char *name, const char *value)
{
    struct cell_name *offered = pool_alloc(syntax->pool, 1, sizeof *offered);
    offered->declaration = pool_format(syntax->pool, " const %s %s = %s;", type, name, value);
    map_put(&syntax->cell_names, hash_text(name), offered);
}

void cell_names_begin_kernel(struct syntax *syntax)
{
    const struct job *job = syntax->job;
    for (int axis = 0; axis < job->axes; axis++)
        offer(syntax, "int", pool_format(syntax->pool, "%c", 'I' + axis),
              pool_format(syntax->pool, "GN_INDEX_ON(%d)", 3 - (int)job->axes + axis));
    offer(syntax, "ulong", "CELL", "gn_cell->flat");
    offer(syntax, "long", "STEP", "gn_cell->numbers.step");
    for (size_t n = 0; n < job->scalars_count; n++)
        offer(syntax, TABLES_TYPES[job->scalars[n].type], job->scalars[n].name,
              pool_format(syntax->pool, "gn_cell->numbers.scalars.%s", job->scalars[n].name));
}

const char *cell_names_declare(struct syntax *syntax, const struct word *open)
{
    const char *text = "";
    for (const struct word *word = open; word < syntax->words + open->partner; word++) {
        struct cell_name *name = word->is_name ? map_get(&syntax->cell_names, hash_text(word->text)) : NULL;
        if (!name || name->body == open || scope_find(syntax, word))
            continue;
        name->body = open;
        text = pool_format(syntax->pool, "%s%s", text, name->declaration);
    }
    return text;
}
