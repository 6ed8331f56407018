/* Reads the header and the last row of a CSV file, whatever its columns are. */
#pragma once

#include "proto/tasks.h"

/* The row lives in the pool. It is empty after a failure, and if the file is absent or has no rows. */
bool last_row_read(const char *path, struct pool *pool, struct last_row *row, struct error *error);
