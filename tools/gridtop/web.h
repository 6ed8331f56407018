/* gridtop --web: listens, prints the page's URL, and serves whether or not the grid answers. */
#pragma once

#include "base/error.h"

/* `listen` is as the user wrote it. Returns when it is interrupted. */
bool web_run(const char *grid, const char *key_file, const char *listen, struct error *error);
