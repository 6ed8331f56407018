#include "cli/csv_rows.h"

#include "cli/plain.h"

#include <csv.h>

struct rows {
    csv_row_taker *take;
    void *context;
    bool is_wanted;
    int64_t line;
    struct csv_row row;
    VEC(char *) cells;
    struct pool pool;
};

static void end_cell(void *cell, size_t length, void *context)
{
    struct rows *rows = context;
    vec_push(&rows->cells, pool_text(&rows->pool, length ? cell : ""));
    if (length)
        rows->row.count = rows->cells.count;
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    struct rows *rows = context;
    rows->row.cells = rows->cells.at;
    if (rows->row.count)
        rows->is_wanted = rows->take(rows->context, &rows->row);
    rows->row = (struct csv_row){.line = rows->line + 1};
    rows->cells.count = 0;
    pool_free(&rows->pool);
}

int64_t csv_rows_read(const char *text, char separator, csv_row_taker *take, void *context)
{
    struct rows rows = {.take = take, .context = context, .is_wanted = true, .row = {.line = 1}};
    struct csv_parser parser;
    /* Strict, or one stray quote would swallow the rest of the file. */
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_APPEND_NULL);
    csv_set_delim(&parser, (unsigned char)separator);
    bool ok = true;
    for (size_t length; ok && rows.is_wanted && *text; text += length) {
        length = strcspn(text, "\n");
        length += text[length] == '\n';
        rows.line++;
        ok = csv_parse(&parser, text, length, end_cell, end_row, &rows) == length;
    }
    ok = ok && csv_fini(&parser, end_cell, end_row, &rows) == 0;
    csv_free(&parser);
    vec_free(&rows.cells);
    pool_free(&rows.pool);
    return ok ? 0 : rows.row.line;
}

char *csv_rows_quote(const char *cell)
{
    if (!strpbrk(cell, ",\"\r\n"))
        return mem_text(cell);
    size_t size = csv_write(NULL, 0, cell, strlen(cell));
    char *quoted = mem_zeroed(size + 1, 1);
    csv_write(quoted, size, cell, strlen(cell));
    return quoted;
}

char *csv_rows_text(const char *text)
{
    char *plain = plain_line(text);
    /* A spreadsheet would take a cell that starts with one of these for a formula. */
    char *harmless = mem_format("%s%s", strspn(plain, "=+-@") ? "'" : "", plain),
         *cell = csv_rows_quote(harmless);
    free(harmless);
    free(plain);
    return cell;
}
