/* The jobs that are built into the self-test, and their known answers. */
#pragma once

#include "gridctl/selftest/digest.h"
#include "job/parse/file.h"

struct builtin {
    const char *name, *text;
    int64_t timed_side; /* of the cube on which its rate is measured; 0 if it is not */
    bool is_quick;
    bool is_plain; /* it reads no neighbours, and fusing it would only multiply a long compile */
};

enum { CATALOG_JOBS = 12 };
extern const struct builtin CATALOG[CATALOG_JOBS];

/* Reads it by way of a file in the folder. */
struct job_file *catalog_read(const struct builtin *builtin, const char *folder, struct error *error);
/* From the file's line "# answers:". */
struct hashes catalog_answers(const struct builtin *builtin);
