/* The names in an output folder, and plain operations on its files. outdir.h decides which are done. */
#pragma once

#include "job/job.h"

#include <jansson.h>
#include <limits.h>
#include <stdio.h>

#define FOLDER_MONITOR "monitor.csv"
#define FOLDER_SUMMARY "summary.json"
/* While a later command has been accepted, but may still be refused. */
#define FOLDER_HIDDEN_SUMMARY ".summary.json.hidden"
/* What would be the summary of a flow that is not complete. */
#define FOLDER_UNFINISHED "unfinished.json"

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

typedef VEC(const char *) path_list;
typedef VEC(struct file_name) name_list;

void folder_list(const struct folder *folder, name_list *names);
bool folder_has(const struct folder *folder, const char *name);
/* Both give NULL for a file that cannot be read. */
FILE *folder_read(const struct folder *folder, const char *name);
json_t *folder_read_json(const struct folder *folder, const char *name);
/* Of a file's first bytes. Manifests hold it, so it must never change. */
struct checksum {
    int64_t bytes;
    uint64_t hash;
};

/* It has fewer bytes if the file has. */
struct checksum folder_checksum(const struct folder *folder, const char *name, int64_t bytes);

/* Adds to all their names the first of ".old", ".old.2" and so on that is free for all. Like folder_delete,
 * it accepts a file that is not there. */
bool folder_set_aside(const struct folder *folder, const path_list *paths, struct error *error);
bool folder_delete(const struct folder *folder, const char *name, struct error *error);
/* Puts the changes of names so far on disk, ahead of any later ones. */
void folder_sync(const struct folder *folder);
/* Sets the error from errno, and gives false. */
bool folder_fail(const struct folder *folder, const char *name, struct error *error);
