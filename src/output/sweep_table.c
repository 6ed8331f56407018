#include "output/sweep_table.h"

#include "base/map.h"
#include "base/random.h"
#include "cli/csv_rows.h"
#include "job/names.h"
#include "job/text.h"

#include <ctype.h>

struct column {
    const char *name;
    const struct sweep_member *member;
    const char *cell; /* of that member */
};

/* Members may have different monitors, so the columns are all of theirs, in the order of first appearance. */
struct table {
    FILE *stream;
    VEC(struct column *) columns;
    struct map by_name, headings;
    struct pool pool;
};

static struct column *add_column(struct table *table, const char *name)
{
    struct column *column = pool_alloc(&table->pool, 1, sizeof *column);
    column->name = name;
    vec_push(&table->columns, column);
    return column;
}

static void place_cells(struct table *table, const struct sweep_member *member)
{
    const struct last_row *row = &member->monitor;
    for (size_t i = 0; i < row->names_count; i++) {
        const char *name = row->names[i];
        struct column *column = map_get(&table->by_name, hash_text(name));
        if (!column)
            map_put(&table->by_name, hash_text(name), column = add_column(table, name));
        column->member = member;
        column->cell = i < row->cells_count ? row->cells[i] : "";
    }
}

static void put_text(struct table *table, const char *before, const char *text)
{
    char *cell = csv_rows_text(text);
    fprintf(table->stream, "%s%s", before, cell);
    free(cell);
}

/* A number keeps its sign, where text would get a guard. */
static void put_value(struct table *table, const char *text)
{
    struct text_number number;
    if (!isspace((uint8_t)*text) && text_to_number(text, &number))
        fprintf(table->stream, ",%s", text);
    else
        put_text(table, ",", text);
}

/* Programs find a column by its heading, so no two have the same. */
static void put_heading(struct table *table, const char *origin, const char *name)
{
    while (!name_add(&table->headings, name))
        name = pool_format(&table->pool, "%s.%s", origin, name);
    put_text(table, ",", name);
}

static void put_header(struct table *table, const struct flow_sweep *sweep)
{
    name_add(&table->headings, "task");
    name_add(&table->headings, "state");
    fputs("task", table->stream);
    for (size_t v = 0; v < sweep->variables_count; v++)
        put_heading(table, "sweep", sweep->variables[v].name);
    fputs(",state", table->stream);
    vec_each (column, &table->columns)
        put_heading(table, "monitor", (*column)->name);
    fputc('\n', table->stream);
}

static void put_row(struct table *table, const struct flow_sweep *sweep, const struct sweep_member *member,
                    size_t index)
{
    size_t stride = flow_sweep_members(sweep);
    put_text(table, "", member->name);
    for (size_t v = 0; v < sweep->variables_count; v++) {
        const struct flow_variable *variable = &sweep->variables[v];
        stride /= variable->values_count;
        put_value(table, variable->values[index / stride % variable->values_count]);
    }
    put_text(table, ",", member->state);
    vec_each (column, &table->columns)
        (*column)->member = NULL;
    place_cells(table, member);
    vec_each (column, &table->columns)
        put_value(table, (*column)->member ? (*column)->cell : "");
    fputc('\n', table->stream);
}

char *sweep_table_text(const struct flow_sweep *sweep, const struct sweep_member *members)
{
    char *text = NULL;
    size_t size = 0, count = flow_sweep_members(sweep);
    struct table table = {.stream = mem_stream(&text, &size)};
    for (size_t m = 0; m < count; m++)
        place_cells(&table, &members[m]);
    put_header(&table, sweep);
    for (size_t m = 0; m < count; m++)
        put_row(&table, sweep, &members[m], m);
    fclose(table.stream);
    vec_free(&table.columns);
    map_free(&table.by_name);
    map_free(&table.headings);
    pool_free(&table.pool);
    return text;
}
