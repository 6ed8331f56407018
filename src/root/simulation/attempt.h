/* An attempt runs a job from one stored state until it stops or loses a node. This grants its windows, a few
 * ahead, and counts each in when the progress that comes up covers the whole field. */
#pragma once

#include "partition/cost.h"
#include "root/simulation/journal.h"
#include "root/simulation/quiet.h"
#include "root/state/grid.h"

/* It serves one attempt after another. Starts zeroed but for the first three. */
struct attempt {
    struct grid *grid;
    struct job_entry *entry;
    struct spec *spec;

    uint64_t id;                /* 0 between attempts */
    VEC(struct window) windows; /* granted and not done */
    int64_t windows_done;
    int64_t step, granted; /* where the windows that are done end, and all of them */
    int64_t brake;         /* see `struct grant` */
    bool has_new_windows;
    progress_set progress;
    struct journal_writer journal;
    struct quiet_writer quiet;
    int64_t granted_at, granted_changes; /* the time and the catalog's count at the latest grant */

    int64_t window_done_at;
    int64_t stepped_at; /* when the first step began, or the latest ended */
    double step_us;     /* smoothed */
    int64_t window_steps;
};

void attempt_begin(struct attempt *attempt, int64_t step);
void attempt_end(struct attempt *attempt);

/* Whether a further window may be ahead now. */
bool attempt_may_grant(const struct attempt *attempt);
/* A whole number of frames, unless something is due sooner. */
int64_t attempt_next_window_end(struct attempt *attempt, int64_t frame, int64_t last_step);
/* From where the last one ends up to this step. It is valid until the next is added. */
struct window *attempt_add_window(struct attempt *attempt, int64_t to, int64_t assignment,
                                  struct framing framing);
/* Sends the grant down the tree: the windows that are not done, or that the attempt has ended. */
void attempt_send_grant(struct attempt *attempt);
/* Whether the devices lack the latest windows, or the latest holders of a series. */
bool attempt_has_news(const struct attempt *attempt);

/* The oldest window, if every block has finished it; else NULL. The caller then counts it in. */
const struct window *attempt_done_window(struct attempt *attempt);
void attempt_count_window(struct attempt *attempt);
/* Stores the journal's rows and the quiet steps now and then, and at once if a checkpoint at step `awaited`
 * waits for them. That is -1 if none does. The age is for how long this root has led the job. */
void attempt_store_rows(struct attempt *attempt, int64_t awaited, int64_t age_us);
