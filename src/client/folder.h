/* The output folder: whose results it holds, the names in it, and files that appear only when whole. */
#pragma once

#include "job/file.h"

#include <limits.h>

#define FOLDER_MONITOR "monitor.csv"
#define FOLDER_SUMMARY "summary.json"

struct folder {
    const char *path; /* the caller's */
    int fd;
};

struct file_name {
    char text[NAME_MAX + 1];
};

/* A name from a job, changed where it could be a path, a hidden file or not text; then the suffix. */
struct file_name folder_name(const char *name, const char *suffix);
/* "u.00001000.npy" */
struct file_name folder_step_name(const char *name, int64_t step);
/* The step in such a name, with "u.*.npy" as its pattern; for any other name, -1 and the name itself. */
int64_t folder_parse_name(const char *name, struct file_name *pattern);

struct folder_claim {
    const char *path;
    const struct job *job;
    const struct job_input *inputs; /* one for each field, which are never deleted; may be NULL */
    bool restart;                   /* delete earlier results */
};

/* Whether folder_open would succeed. Creates nothing. */
bool folder_check(const struct folder_claim *claim, struct error *error);
/* Makes the folder, locks it and marks it as this job's. Files of the same job whose definition has changed
 * get ".old" added to their names. */
bool folder_open(struct folder *folder, const struct folder_claim *claim, struct error *error);
/* Accepts a folder whose fd is -1. */
void folder_close(struct folder *folder);

typedef VEC(struct file_name) name_list;

void folder_list(const struct folder *folder, name_list *names);
bool folder_has(const struct folder *folder, const char *name);
/* Sets the error from errno, and gives false. */
bool folder_fail(const struct folder *folder, const char *name, struct error *error);
