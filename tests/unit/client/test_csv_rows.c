#include "unit.h"

#include "cli/csv_rows.h"

#include <stdio.h>

static bool list_row(void *listing, const struct csv_row *row)
{
    fprintf(listing, "%d:", (int)row->line);
    for (size_t i = 0; i < row->count; i++)
        fprintf(listing, "<%s>", row->cells[i]);
    return true;
}

TEST(quoted_cells_read_back_with_their_lines)
{
    char *plain = csv_rows_quote("heat"), *quoted = csv_rows_quote("a,\"b\"\nc"), listed[100] = "";
    ck_assert_str_eq(plain, "heat");
    char *text = mem_format("%s,%s,,\n\n,\n 1 ,,2\n\"open\n3", plain, quoted);
    FILE *listing = fmemopen(listed, sizeof listed, "w");
    ck_assert_int_eq(csv_rows_read(text, ',', list_row, listing), 6);
    fclose(listing);
    ck_assert_str_eq(listed, "1:<heat><a,\"b\"\nc>5:<1><><2>");
    free(text);
    free(quoted);
    free(plain);
}
