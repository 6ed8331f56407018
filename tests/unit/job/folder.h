/* A scratch folder for one test, and job files written in it. All is freed and removed when the test ends. */
#pragma once

#include "job/parse/file.h"
#include "unit.h"

#define UPDATE "source: 'STAGE(update) {}'\n"
/* Four lines: a 6 x 8 job with a field u. */
#define SMALL_JOB "shape: [6, 8]\nsteps: 10\nfields: {u: {}}\n" UPDATE

/* A job that uses every key. It needs folder_put_full_inputs. */
extern const char FULL_JOB[];
void folder_put_full_inputs(void);

struct pool *folder_pool(void);
const char *folder_path(const char *name);
void folder_put(const char *name, const void *bytes, size_t size);
/* `descr` and `shape` are as in the header: "<f4", "6, 8". */
void folder_put_npy(const char *name, const char *descr, bool fortran, const char *shape, const void *values,
                    size_t size);

/* Reads a file of the folder. `settings` is NULL, or the KEY=VALUE of --set with ';' between them. */
struct job_file *folder_read(const char *name, const char *settings, struct error *error);
/* These write the text to job.yaml, and assert the outcome. `words` has '|' between the wanted parts. */
struct job_file *accepted(const char *text, const char *settings);
void refused(const char *text, const char *settings, const char *words);
