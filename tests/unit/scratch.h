/* A folder for one test, deleted when its process ends. */
#pragma once

#include "unit.h"

#include "os/files.h"

#include <stdio.h>
#include <stdlib.h>

/* Weak, so that all the files of a test program share it. */
__attribute__((weak)) char scratch_path[256];

static inline void scratch_remove(void)
{
    files_remove_tree(scratch_path);
}

static inline const char *scratch_folder(void)
{
    if (!*scratch_path) {
        const char *base = getenv("TMPDIR");
        snprintf(scratch_path, sizeof scratch_path, "%s/gridnode-test-XXXXXX", base ? base : "/tmp");
        ck_assert(mkdtemp(scratch_path));
        atexit(scratch_remove);
    }
    return scratch_path;
}

struct scratch_file {
    char path[512];
};

static inline struct scratch_file scratch_file(const char *name)
{
    struct scratch_file file;
    snprintf(file.path, sizeof file.path, "%s/%s", scratch_folder(), name);
    return file;
}

static inline void scratch_write(const char *name, const char *text)
{
    FILE *file = fopen(scratch_file(name).path, "w");
    ck_assert(file && fputs(text, file) >= 0 && !fclose(file));
}
