/* The full-screen gridtop: owns the terminal, and turns keys and news into redraws. */
#pragma once

#include "roster.h"

/* Returns when the user quits. */
bool screen_run(const char *grid, const char *key_file, struct arrangement arrangement, bool is_unicode,
                struct error *error);
