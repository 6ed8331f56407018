/* monitor.csv, which grows by whole rows and has each row once, however often its writer is restarted; and
 * the files of the monitor's arrays. */
#pragma once

#include "output/folder.h"
#include "proto/record.h"

struct monitor_scan {
    bool is_sound;        /* it has the job's header, and each row from `from` on in turn; or it is empty */
    int64_t from;         /* rows before this step need only be in order */
    int64_t size, reach;  /* without a torn row, or one that was due only at an earlier last step */
    int64_t rows;         /* in that size */
    int64_t next_step;    /* of the first row that it lacks */
    int64_t until_met_at; /* by the first row that meets it; else NEVER */
};

/* With a `from` below 0, it is the least that makes the file sound. */
struct monitor_scan monitor_file_scan(const struct folder *folder, const struct job *job, int64_t from);
/* Of any row, whatever the columns are; -1 if there is none. */
int64_t monitor_file_last_step(const struct folder *folder);

struct monitor_file;

/* The file must be sound or absent. */
struct monitor_file *monitor_file_open(const struct folder *folder, const struct job *job, int64_t from,
                                       struct error *error);
void monitor_file_close(struct monitor_file *file);

/* It has all rows before this step. */
int64_t monitor_file_reach(const struct monitor_file *file);
/* Passes over rows that it has, or that are not due. */
bool monitor_file_add(struct monitor_file *file, const struct row *row, struct error *error);
/* Puts the added rows on disk. */
bool monitor_file_flush(struct monitor_file *file, struct error *error);
