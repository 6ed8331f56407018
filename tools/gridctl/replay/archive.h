/* Text files that may be gzipped, as logs and load series are. */
#pragma once

#include "base/error.h"

/* The whole text, as text_decode leaves it. The caller frees it. */
char *archive_read_text(const char *path, struct error *error);
