#include "output/last_row.h"

#include "base/units.h"
#include "cli/csv_rows.h"

#include <errno.h>

/* The root keeps a row for each task, and sends many in one message. */
enum { MOST_BYTES = 64 << 10 };

struct cells {
    struct pool *pool;
    const char **at;
    size_t count;
};

static bool take_cells(void *context, const struct csv_row *row)
{
    struct cells *cells = context;
    cells->at = pool_alloc(cells->pool, row->count, sizeof *cells->at);
    for (; cells->count < row->count; cells->count++)
        cells->at[cells->count] = pool_text(cells->pool, row->cells[cells->count]);
    return false;
}

static bool split_lines(const char *header, const char *last, struct pool *pool, struct last_row *row,
                        struct error *error)
{
    struct cells names = {.pool = pool}, cells = {.pool = pool};
    if (strlen(header) + strlen(last) > MOST_BYTES)
        return error_set(error, EXIT_JOB_FAILED, "its header and last row exceed the limit of %d KiB",
                         (int)(MOST_BYTES / KIB));
    csv_rows_read(header, ',', take_cells, &names);
    csv_rows_read(last, ',', take_cells, &cells);
    *row = (struct last_row){
        .names = names.at, .names_count = names.count, .cells = cells.at, .cells_count = cells.count};
    return true;
}

bool last_row_read(const char *path, struct pool *pool, struct last_row *row, struct error *error)
{
    *row = (struct last_row){0};
    FILE *stream = fopen(path, "re");
    if (!stream)
        return errno == ENOENT || error_set(error, EXIT_JOB_FAILED, "%s", strerror(errno));
    char *line = NULL, *header = NULL, *last = NULL;
    for (size_t room = 0; getline(&line, &room, stream) > 0;) {
        char **kept = header ? &last : &header;
        free(*kept);
        *kept = mem_text(line);
    }
    bool ok = (!ferror(stream) || error_set(error, EXIT_JOB_FAILED, "%s", strerror(errno))) &&
              (!last || split_lines(header, last, pool, row, error));
    fclose(stream);
    free(line);
    free(header);
    free(last);
    return ok;
}
