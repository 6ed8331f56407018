/* The file of one of the monitor's arrays: NAME.npy, with a row for each row of monitor.csv. It grows in
 * place, and ahead of that file, which says how many of its rows count. */
#pragma once

#include "output/folder.h"

struct bin_file {
    const struct folder *folder;
    struct file_name name;
    int fd;
    int64_t bins, rows;
};

bool bin_file_has(const struct folder *folder, const struct job_value *array, int64_t rows);
/* Keeps so many rows. Close it even if this fails. */
bool bin_file_open(struct bin_file *file, const struct folder *folder, const struct job_value *array,
                   int64_t rows, struct error *error);
void bin_file_close(struct bin_file *file);
bool bin_file_add(struct bin_file *file, const double *row, struct error *error);
bool bin_file_flush(struct bin_file *file, struct error *error);
