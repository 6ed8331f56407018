/* Controls an output folder. Nothing else deletes, renames or marks a file there, or writes summary.json.
 * It holds the folder's lock, and changes the folder in this order, which may be cut off anywhere:
 *
 *   1. open, scan     Nothing changes, so a refusal leaves all as it was.
 *   2. hide_summary   The job is accepted. restore_summary undoes this, if the job is refused after all.
 *   3. take           The job has compiled. summary.json goes. Files that are not this job's are set aside,
 *                     or deleted by --restart. Only then does the manifest name the job.
 *   4. (the writers)  Files appear whole, or grow by whole samples. mark_gap comes before any gap.
 *   5. begin_end      Snapshots that are not due are set aside, and the manifest gets the last step.
 *   6. (the writers)  The final fields replace those of an earlier end.
 *   7. report         summary.json appears.
 *
 * The folder is synced between any two of these whose order matters. */
#pragma once

#include "output/folder_scan.h"
#include "proto/client.h"

struct outdir;

/* Whether outdir_open would succeed. Creates nothing. */
bool outdir_check(const struct folder_claim *claim, struct error *error);
/* Makes the folder if need be, locks it and scans it. */
struct outdir *outdir_open(const struct folder_claim *claim, struct error *error);
/* Removes a folder that it made, if that is still empty. Accepts NULL. */
void outdir_close(struct outdir *outdir);
/* Scans it again, for this job or another. It is no longer taken, so its writers must be closed. */
bool outdir_scan(struct outdir *outdir, const struct folder_claim *claim, struct error *error);

const struct folder *outdir_folder(const struct outdir *outdir);
/* The same for every client that holds this folder on this machine. Never 0. */
uint64_t outdir_identity(const struct outdir *outdir);
/* For a submission. It lives in the pool. */
struct folder_state outdir_state(const struct outdir *outdir, struct pool *pool);

bool outdir_hide_summary(struct outdir *outdir, struct error *error);
void outdir_restore_summary(struct outdir *outdir);

/* Whether it holds results of the job that a device which computes wrongly has had a part in. */
bool outdir_is_spoiled(const struct outdir *outdir, const struct job_record *record);
/* Whether the job has shown that it runs, and that `until` does not end it short of what the folder holds. */
bool outdir_may_take(const struct outdir *outdir, const struct job *job, const struct job_record *record);
bool outdir_take(struct outdir *outdir, const struct folder_claim *claim, const struct job_record *record,
                 struct error *error);

/* Once it is taken. */

/* The step at which the output begins in this folder. */
int64_t outdir_output_from(const struct outdir *outdir, const struct job *job, const struct output *output);
/* Of the final fields that an earlier command wrote; 0 if there are none. */
int64_t outdir_earlier_end(const struct outdir *outdir);
/* For all files of a probe or the monitor. */
bool outdir_mark_gap(struct outdir *outdir, const struct output *output, struct error *error);
/* When a client stops short of the end: the manifest's checksum takes in the new rows of monitor.csv. */
bool outdir_note_rows(struct outdir *outdir, const struct job *job, struct error *error);
/* Before anything is written that is no part of the job's complete results. */
bool outdir_drop_summary(struct outdir *outdir, struct error *error);
/* For a flow's outputs that are no longer current. */
bool outdir_set_aside(struct outdir *outdir, const path_list *paths, struct error *error);
bool outdir_begin_end(struct outdir *outdir, const struct job *job, int64_t step, struct error *error);
/* Just before a final field takes this name: an input that has it is set aside. */
bool outdir_make_way(struct outdir *outdir, const char *name, struct error *error);
/* `name` is FOLDER_SUMMARY, which completes the folder, or FOLDER_UNFINISHED. */
bool outdir_report(struct outdir *outdir, const char *name, const json_t *report, struct error *error);
