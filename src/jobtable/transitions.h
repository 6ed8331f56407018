/* Every way in which a root changes a job. Each asserts what it needs to be true, so a caller checks first:
 * a peer's record may have replaced the one that it saw last.
 *
 *   from                      transition   to
 *   (none)                    admit        queued
 *   any but forgotten         revise       queued; or it stays active, or done
 *   active                    report       queued, running, recovering or waiting
 *   active                    pause        paused, after ask_pause
 *   active                    finish       done
 *   active                    fail         failed
 *   any but done, forgotten   resume       queued; or it stays active
 *   any but done, forgotten   cancel       cancelled
 *   done, not fetched         redo         queued
 *   any but forgotten         start over   queued; or it stays paused, failed, cancelled, or done and fetched
 *   any but active            forget       forgotten */
#pragma once

#include "jobtable/jobs.h"

/* Where a submission takes up what is stored. */
struct job_start {
    int64_t checkpoint_step, reached, fetched_to; /* as in the record */
    struct output_mark *late;
    size_t late_count;
    bool is_done; /* a job that is done has all that this asks for */
};

/* A submission that the root has accepted. Nothing in it need outlast the call. */
struct job_request {
    const struct submit *submit;
    struct spec *spec;
    struct terms terms;
    struct job_start start;
};

/* By users. These outrank all progress that another tree may have made. */

/* The key that jobs_admit gives a submission, so that two trees that are both sent it make one job. */
uint64_t jobs_key_of(uint64_t token);
/* A dataset of 0 is the job's own. `replaced` are forgotten by the root once the job is proven. */
struct job_entry *jobs_admit(struct jobs *jobs, const struct job_request *request, uint64_t dataset,
                             const id_list *replaced);
/* Its owner submits the job again, with the same name and numbers. */
void jobs_revise(struct jobs *jobs, struct job_entry *entry, const struct job_request *request);
void jobs_ask_pause(struct jobs *jobs, struct job_entry *entry);
void jobs_resume(struct jobs *jobs, struct job_entry *entry);
void jobs_cancel(struct jobs *jobs, struct job_entry *entry);
/* The reason is empty unless another job has replaced it. */
void jobs_forget(struct jobs *jobs, struct job_entry *entry, const char *reason);
void jobs_end_replacing(struct jobs *jobs, struct job_entry *entry);

/* By clients. */

void jobs_set_awaited(struct jobs *jobs, struct job_entry *entry, uint64_t client);
void jobs_note_fetched_to(struct job_entry *entry, int64_t step);
void jobs_note_fetched(struct jobs *jobs, struct job_entry *entry);

/* By the queue and the disks. */

void jobs_use_time(struct job_entry *entry, int64_t us);
/* Like jobs_ask_pause, but any command of the user's outranks it. */
void jobs_time_out(struct jobs *jobs, struct job_entry *entry);
void jobs_set_terms(struct jobs *jobs, struct job_entry *entry, const struct terms *terms);
/* The data of a job that was fetched or cancelled has been deleted for its room. */
void jobs_evict(struct jobs *jobs, struct job_entry *entry);
/* Its results were lost before they were fetched. */
void jobs_redo(struct jobs *jobs, struct job_entry *entry);

/* By whoever leads an active job. */

void jobs_report(struct jobs *jobs, struct job_entry *entry, enum job_state state, const char *reason);
void jobs_pause(struct jobs *jobs, struct job_entry *entry);
void jobs_finish(struct jobs *jobs, struct job_entry *entry);
void jobs_fail(struct jobs *jobs, struct job_entry *entry, enum exit_code code, const char *cause);
void jobs_add_active_time(struct job_entry *entry, int64_t us);
/* It has had the nodes that it waited for. */
void jobs_note_started(struct job_entry *entry);
void jobs_count_tasks(struct job_entry *entry, int64_t done);

/* The same, for simulations only. */

void jobs_begin_attempt(struct job_entry *entry, struct array_key start, bool is_rollback,
                        const char *warnings);
/* Every block has come to this step. */
void jobs_reach_step(struct job_entry *entry, int64_t step);
void jobs_prove(struct jobs *jobs, struct job_entry *entry);
void jobs_add_costs(struct job_entry *entry, struct traffic traffic, int64_t stepping_us);
/* The credits are added to those of the same names. */
void jobs_add_credits(struct job_entry *entry, const struct credit *credits, size_t count);
void jobs_count_audit(struct job_entry *entry);
void jobs_roll_back(struct jobs *jobs, struct job_entry *entry, const char *cause);
void jobs_commit_checkpoint(struct jobs *jobs, struct job_entry *entry, int64_t step);
/* A merge, a loss or another job has made this the newest that it can use; -1 for none. */
void jobs_find_checkpoint(struct job_entry *entry, int64_t step);

/* After an audit: all jobs of the dataset leave it for a new one, and go back to their input. */
void jobs_start_over(struct jobs *jobs, uint64_t dataset, const char *cause);
